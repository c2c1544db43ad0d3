"""One network of a published classifier: a backbone that gives one vector for each picture."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mothwatch.pipeline.vision.backbones import Normalise, quick_precision
from mothwatch.pipeline.vision.encoder_network import sized_backbone
from mothwatch.pipeline.vision.manifest import EncoderSettings, Weights

LONGEST = "longest_features"


class MemberNetwork(nn.Module):
    def __init__(self, settings: EncoderSettings, weights: Weights, folder: Path | None, device: str) -> None:
        """Without `weights` it is the pretrained backbone."""
        super().__init__()
        self.device = device
        self.normalise = Normalise(settings.mean, settings.std)
        weights = dict(weights)
        self._longest = float(weights.pop(LONGEST)[0]) if LONGEST in weights else None
        self.backbone = sized_backbone(settings, folder, weights)
        self.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.backbone(self.normalise(pixels)).float()
        if self._longest is None:
            return features
        # A channel that never varied in training can swell a hundredfold on a station's crop.
        # Such features say nothing, so they shrink to nothing instead of giving a sure name.
        excess = (features.norm(dim=1, keepdim=True) / self._longest).clamp(min=1)
        return features / excess**2

    def features(self, squares: NDArray) -> NDArray:
        with torch.no_grad(), quick_precision(self.device):
            return self(torch.from_numpy(squares).to(self.device)).cpu().numpy()

    def features_and_saliency(self, squares: NDArray, selector: NDArray) -> tuple[NDArray, NDArray]:
        """How much each pixel moves the features on which the sparse `selector` bases its first class."""
        pixels = torch.from_numpy(squares).to(self.device).float().requires_grad_()
        with quick_precision(self.device):
            features = self(pixels)
        values = features.detach().cpu().numpy()
        used = selector[:-1].T[(values @ selector[:-1] + selector[-1]).argmax(axis=1)] != 0
        used |= ~used.any(axis=1, keepdims=True)
        chosen = torch.from_numpy(used.astype(np.float32)).to(self.device)
        (gradient,) = torch.autograd.grad(features, pixels, chosen)
        return values, gradient.abs().mean(dim=-1).cpu().numpy()
