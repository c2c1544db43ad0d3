"""Identifies a picture file, and writes a copy with its boxes and parts drawn."""

from pathlib import Path

from PIL import ImageDraw, ImageFont

from mothwatch.pipeline.captures.pictures import UnreadablePicture, decode_image
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.identification import Identification, identify_picture
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.storage.models import load_model

DRAWN_SIDE = 2000
KIND_COLOURS = {"moth": "#0072b2", "other_insect": "#d55e00", "fixture": "#555555"}
PART_COLOUR = "#f0e442"


def identify(
    picture: str | Path,
    model: str | Path | None = None,
    device: str = "auto",
    portrait: bool | None = None,
    locality: Locality | None = None,
) -> Identification:
    """Find and name the insects in a station's frame, or the one in a photo.

    `model` is a model folder, by default the shipped one. `portrait` says whether one animal fills the
    picture; by default the detector judges. `locality` applies a model's region and a checklist.
    """
    loaded = load_model(Path(model) if model else None, device)
    try:
        return identify_picture(Path(picture).read_bytes(), loaded, locality or Locality(), portrait)
    except UnreadablePicture as cause:
        raise MothwatchError(f"{picture}: {cause}") from cause
    except OSError as error:
        raise MothwatchError(f"{error.filename or picture}: {error.strerror}") from error


def draw_findings(picture: Path, identification: Identification, out: Path) -> None:
    image, width, _ = decode_image(picture.read_bytes(), DRAWN_SIDE)
    zoom, line = image.width / width, max(1, round(image.width / 900))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(12, image.width // 110))
    for finding in identification.findings:
        for part in finding.parts if finding.name else ():
            pen.rectangle([edge * zoom for edge in part], outline=PART_COLOUR, width=line)
        pen.rectangle(
            [edge * zoom for edge in finding.box], outline=KIND_COLOURS[finding.kind], width=line + 1
        )
    for finding in identification.findings:
        text = finding.name.taxon if finding.name else finding.kind.replace("_", " ")
        _, _, across, down = pen.textbbox((0, 0), text, font)
        corner = (
            min(finding.box[0] * zoom, image.width - across),
            max(0, finding.box[1] * zoom - down - line),
        )
        pen.text(corner, text, KIND_COLOURS[finding.kind], font, stroke_width=line + 1, stroke_fill="white")
    out.parent.mkdir(parents=True, exist_ok=True)
    image.save(out, quality=90, exif=b"")
