import json
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mothwatch.orchestration.model_options import DeviceOption, JsonOption, ModelOption
from mothwatch.pipeline.errors import MothwatchError

if TYPE_CHECKING:
    from mothwatch.pipeline.vision.identification import Finding

app = typer.Typer()


@app.command()
def identify(
    images: Annotated[list[Path], typer.Argument(help="Station frames or photos of single moths.")],
    as_json: JsonOption = False,
    draw: Annotated[Path | None, typer.Option(help="A folder for copies with boxes and parts drawn.")] = None,
    portrait: Annotated[
        bool | None,
        typer.Option("--photo/--frame", help="Whether one moth fills each picture. Default: judged."),
    ] = None,
    at: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LATITUDE LONGITUDE",
            help="Where they were taken. Default: the place in their EXIF.",
        ),
    ] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Find and name the moths in single pictures. Nothing is stored."""
    if at and not (abs(at[0]) <= 90 and abs(at[1]) <= 180):
        raise typer.BadParameter("--at takes latitude and longitude in degrees, in that order")
    from mothwatch.pipeline.vision.locality import Locality
    from mothwatch.storage import identifying
    from mothwatch.storage.models import load_model

    loaded, results, failed = load_model(model, device), [], False
    for number, image in enumerate(images, 1):
        locality = Locality(*at or _place_of(image))
        try:
            found = identifying.identify(image, model, device, portrait, locality)
        except MothwatchError as error:
            print(f"mothwatch: {error}", file=sys.stderr)
            failed = True
            continue
        if notice := loaded.region_notice(locality):
            print(f"{image}: {notice}", file=sys.stderr)
        if draw:
            namesakes = sum(other.stem == image.stem for other in images) > 1
            identifying.draw_findings(
                image, found, draw / f"{image.stem}{f'-{number}' * namesakes}_overlay.jpg"
            )
        if as_json:
            size = {"width": found.width, "height": found.height}
            results.append(
                {
                    "image": str(image),
                    "model": loaded.name,
                    **size,
                    "findings": list(map(_data, found.findings)),
                }
            )
        else:
            print(
                f"{image}:",
                *(map(_line, found.findings) if found.findings else ["  nothing found"]),
                sep="\n",
            )
    if as_json:
        print(json.dumps(results, indent=1))
    if failed:
        raise typer.Exit(1)


def _place_of(image: Path) -> tuple[float, float] | tuple[None, None]:
    from mothwatch.storage.observations_photos import place_in_exif

    # Identifying reports a file that cannot be read.
    with suppress(OSError):
        return place_in_exif(image.read_bytes()) or (None, None)
    return None, None


def _data(finding: "Finding") -> dict[str, Any]:
    data = asdict(finding)
    name = data.pop("name") or {"taxon": None, "rank": None, "confidence": None, "candidates": []}
    return data | name


def _line(finding: "Finding") -> str:
    place = f"  {', '.join(f'{edge:.0f}' for edge in finding.box):<24}"
    if not (name := finding.name):
        return place + finding.kind.replace("_", " ")
    line = f"{place}{name.taxon} ({name.rank}, {name.confidence:.0%})"
    return (
        line
        if name.taxon == name.candidates[0].taxon
        else f"{line}; nearest class: {name.candidates[0].taxon}"
    )
