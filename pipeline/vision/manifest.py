"""What a model folder says of itself. Preprocessing is saved here, so a model cannot be fed wrongly."""

import hashlib
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from mothwatch.pipeline.vision.locality import Region
from mothwatch.pipeline.vision.taxonomy import Taxon

Weights = dict[str, NDArray]


class DetectorSettings(BaseModel, frozen=True):
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    side: int = 960
    """The least longer side, in pixels, at which frames are searched."""


class SsdSettings(DetectorSettings, frozen=True):
    design: Literal["ssd300"]
    backbone: str = "vgg16.tv_in1k"
    side: int = 720


class EncoderSettings(BaseModel, frozen=True):
    backbone: str = "vit_base_patch14_reg4_dinov2.lvd142m"
    side: int = 224
    parts: int = 4
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    checksum: float | None = None
    """The backbone's mean absolute weight, which tells a wrong download or folder from the right one."""
    patches_across: int | None = Field(default=None, exclude_if=lambda across: across is None)
    """Given for a transformer that is spared the patches of plain ground."""


class MemberSettings(EncoderSettings, frozen=True):
    """Whole networks, as the published recipes train them. Any parts are found by saliency."""

    design: Literal["members"]

    @classmethod
    def over(cls, backbone: EncoderSettings, parts: int) -> "MemberSettings":
        return cls.model_validate(backbone.model_dump() | {"design": "members", "parts": parts})


class RankCalibration(BaseModel, frozen=True):
    """A logistic model of whether the best name at one rank is right, and the confidence that it needs."""

    weights: tuple[float, ...]
    bias: float
    threshold: float


class TaughtCalibration(RankCalibration, frozen=True):
    """The species' rule for classes that were added from a few of a station's own crops."""

    classes: tuple[int, ...]


class Calibration(BaseModel, frozen=True):
    sharpness: float
    """Turns similarities into log-probabilities."""
    species: RankCalibration
    genus: RankCalibration
    family: RankCalibration
    taught: TaughtCalibration | None = Field(default=None, exclude_if=lambda taught: taught is None)


class Manifest(BaseModel, frozen=True):
    format: Literal[1, 2] = 1
    """2 where a network has a `design`, which a reader of format 1 would overlook."""
    name: str
    region: Region | None = None
    detector: SsdSettings | DetectorSettings
    encoder: MemberSettings | EncoderSettings
    calibration: Calibration
    taxa: tuple[Taxon, ...]

    def changed(self, **changes: Any) -> "Manifest":
        """With the oldest format that can hold the changes."""
        new = self.model_copy(update=changes)
        has_design = isinstance(new.detector, SsdSettings) or isinstance(new.encoder, MemberSettings)
        return new.model_copy(update={"format": 2 if has_design else 1})


def weights_under(weights: Weights, prefix: str) -> Weights:
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in weights.items() if name.startswith(start)}


def fingerprint(*parts: str | BaseModel | Weights) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, dict):
            for name in sorted(part):
                digest.update(name.encode() + np.ascontiguousarray(part[name]).tobytes())
        else:
            digest.update((part if isinstance(part, str) else part.model_dump_json()).encode())
    return digest.hexdigest()[:16]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
