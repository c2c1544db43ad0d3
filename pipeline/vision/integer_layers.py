"""Rewrites a vision transformer's linear layers so that OpenVINO runs them in int8.

No photos are needed: each token is scaled to its own range as it passes, and a few drawn moths show which
channels are always large.
"""

from functools import partial

import numpy as np
import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn.functional import linear

from mothwatch.pipeline.simulation.camera import photographed
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.sheets import plain_sheet

LEVELS = 127
PROBES = 4


def use_integers(network: nn.Module, side: int) -> None:
    """Changes `network` in place. One without transformer blocks stays as it is."""
    layers = {
        name: layer
        for prefix, block in network.named_modules()
        if isinstance(block, Block)
        for name, layer in block.named_modules(prefix=prefix)
        if isinstance(layer, nn.Linear)
    }

    def swap(name: str, layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        network.set_submodule(name, _IntegerLinear(layer, inputs[0].flatten(0, -2)))

    for name, layer in layers.items():
        layer.register_forward_pre_hook(partial(swap, name))
    if layers:
        with torch.no_grad():
            network(_probes(side))


def _probes(side: int) -> Tensor:
    rng, scenes = np.random.default_rng(0), []
    for moth in drawn_specimens(PROBES, each=1):
        scene = plain_sheet(rng, side, side)
        paste(scene, Placement(moth, side / 2, side / 2, 0.75 * side, rng.uniform(0, 360)))
        scenes.append(photographed(scene, rng, harshness=0.5))
    return torch.from_numpy(np.stack(scenes))


class _IntegerLinear(nn.Module):
    def __init__(self, layer: nn.Linear, usual_inputs: Tensor) -> None:
        """Inputs and weights share each channel's size evenly (SmoothQuant), so neither has outliers."""
        super().__init__()
        self.centre, spread = usual_inputs.mean(dim=0), usual_inputs.std(dim=0)
        strength = layer.weight.square().mean(dim=0).sqrt()
        self.gain = ((strength + 1e-6) / (spread + 0.1 * spread.median() + 1e-6)).sqrt()
        self.weight, self.bias = layer.weight / self.gain, linear(self.centre, layer.weight, layer.bias)
        self.steps = self.weight.abs().amax(dim=1).clamp(min=1e-9) / LEVELS
        self.zeros = torch.zeros(len(self.steps), dtype=torch.int32)

    def forward(self, tokens: Tensor) -> Tensor:
        evened = (tokens - self.centre) * self.gain
        reach = evened.abs().amax(dim=-1, keepdim=True) + 1e-6
        inputs = torch.fake_quantize_per_tensor_affine(
            evened * (1 / reach), 1 / LEVELS, 0, -LEVELS - 1, LEVELS
        )
        weight = torch.fake_quantize_per_channel_affine(
            self.weight, self.steps, self.zeros, 0, -LEVELS, LEVELS
        )
        return linear(inputs, weight) * reach + self.bias
