"""Finds a moth's parts without part labels."""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from mothwatch.pipeline.vision.encoder_network import EncoderNetwork

GROUND_PROTOTYPES = 4


def find_prototypes(network: EncoderNetwork, crops: NDArray, device: str) -> NDArray:
    """Cluster the patches that show a moth into parts, and the others into kinds of ground.

    A crop's middle is nearly always moth and its corners nearly always ground, which tells the two apart.
    """
    network.to(device).eval()
    with torch.inference_mode():
        batches = torch.from_numpy(crops).to(device).split(16)
        patches = torch.cat([network.describe(batch)[1] for batch in batches]).cpu().numpy()
    grid = np.linspace(-1, 1, round(patches.shape[1] ** 0.5))
    radius = np.tile(np.hypot(grid, grid[:, None]).ravel(), len(patches))
    patches = normalize(patches.reshape(len(radius), -1))
    middle, corner = radius <= np.quantile(radius, 0.12), radius >= np.quantile(radius, 0.85)
    on_moth = (
        RidgeClassifier(alpha=10).fit(patches[middle | corner], middle[middle | corner]).predict(patches)
    )
    groups = ((patches[on_moth], network.part_count), (patches[~on_moth], GROUND_PROTOTYPES))
    return np.concatenate(
        [KMeans(count, random_state=0).fit(group).cluster_centers_ for group, count in groups]
    )
