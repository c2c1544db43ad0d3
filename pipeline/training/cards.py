"""The card that is written into a new model's folder."""

from collections.abc import Sequence

from mothwatch.pipeline.vision.manifest import SsdSettings
from mothwatch.pipeline.vision.model import Model


def model_card(model: Model, training: Sequence[str], left_out: Sequence[str]) -> str:
    encoder, region = model.manifest.encoder, model.region
    looked_at = f"whole moth and {encoder.parts} parts" if encoder.parts else "whole moth only"
    detector = model.manifest.detector
    reach = "as SSD300" if isinstance(detector, SsdSettings) else "for moths from 2% of the frame's width"
    lines = [
        f"# Model card: {model.name}",
        "",
        f"- Fingerprint: `{model.fingerprint}`",
        f"- Classes: {len(model.taxa)}, listed in `model.json`",
        f"- Region: {region.name if region else 'none stated, so it names moths at every station'}",
        f"- Classifier: `{encoder.backbone}` at {encoder.side} px, {looked_at}",
        f"- Detector: `{detector.backbone}`, {reach}",
        "",
        "## Training",
        "",
        *(f"- {line}" for line in training),
        "",
        "Run `mothwatch evaluate` on crops from your own stations before you publish its names. The terms of",
        "the photos, of the backbones and of any model that it was built on apply to these weights.",
    ]
    if left_out:
        lines += ["", "## Left out", "", *(f"- {note}" for note in left_out)]
    return "\n".join(lines) + "\n"
