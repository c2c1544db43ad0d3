"""Pretrained timm networks, and the passage of weights between torch and safetensors' arrays."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub.errors import HfHubHTTPError
from torch import Tensor, nn

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.manifest import Weights

FOLDER_VARIABLE = "MOTHWATCH_BACKBONES"


class BackboneUnavailable(MothwatchError):
    pass


def pretrained_backbone(name: str, folder: Path | None = None, **options: Any) -> Any:
    """From `folder`, else from the folder that the user names, else from huggingface.co."""
    if folder is None and (named := os.environ.get(FOLDER_VARIABLE)):
        folder = Path(named) / name if (Path(named) / name).is_dir() else Path(named)
    if folder is not None:
        if backbone_name(folder).split(".")[0] != name.split(".")[0]:
            raise MothwatchError(f"{folder} holds the backbone {backbone_name(folder)}, but {name} is needed")
    elif not timm.is_model(name):
        raise MothwatchError(f"the backbone {name} is neither a folder nor a model that timm knows")
    try:
        return timm.create_model(f"local-dir:{folder}" if folder else name, pretrained=True, **options)
    except (OSError, RuntimeError, HfHubHTTPError) as error:
        raise BackboneUnavailable(
            f"could not load the backbone {name} from {folder or 'huggingface.co'}: {error}\n"
            f"To work offline, set {FOLDER_VARIABLE} to a copy of huggingface.co/timm/{name}."
        ) from error


def backbone_name(folder: Path) -> str:
    try:
        return str(json.loads((folder / "config.json").read_bytes())["architecture"])
    except (OSError, ValueError, KeyError) as error:
        raise MothwatchError(f"{folder} is not a timm model folder with a config.json: {error}") from error


def quick_precision(device: str) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than full precision."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return torch.autocast(device, torch.bfloat16, enabled=native)


class Normalise(nn.Module):
    """Batches of RGB bytes, as decoders give them, to what a backbone expects."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std


def as_weights(tensors: dict[str, Tensor]) -> Weights:
    """Half precision, but for the running variances, which may leave its range."""
    return {
        name: tensor.detach()
        .float()
        .cpu()
        .numpy()
        .astype(np.float32 if "running" in name else np.float16, "C")
        for name, tensor in tensors.items()
        if tensor.is_floating_point()
    }


def as_tensors(weights: Weights) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array.astype(np.float32)) for name, array in weights.items()}
