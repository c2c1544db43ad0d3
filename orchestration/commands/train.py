import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mothwatch.orchestration.model_options import (
    DeviceOption,
    FoldsOption,
    ImagesOption,
    ModelOption,
    Recipe,
    TaxonomyOption,
    with_progress_bar,
)

app = typer.Typer()

RECIPES = (
    "parts: a new classifier, in minutes. add-species: more classes for --model. "
    "adapted-parts: also trains the backbone, best on a GPU. detector: a new detector from composed scenes. "
    "ssd300, inception-parts, efficientnet-ensemble: published systems, for comparison."
)
NOTES_SHOWN = 30


@app.command()
def train(
    dataset: Annotated[
        Path,
        typer.Argument(
            exists=True, help="One folder per class, or a COCO file to fine-tune the detector on."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The new model's folder.")],
    recipe: Annotated[Recipe, typer.Option(help=RECIPES)] = "parts",
    backbone: Annotated[str | None, typer.Option(help="A timm model's name or folder.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the data, each with new views.")
    ] = None,
    last_layer: Annotated[
        bool, typer.Option("--last-layer", help="inception-parts: leave the networks as they are.")
    ] = False,
    no_parts: Annotated[
        bool, typer.Option("--no-parts", help="inception-parts: only the whole moth.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")] = 0,
    model: ModelOption = None,
    taxonomy: TaxonomyOption = None,
    folds: FoldsOption = None,
    min_photos: Annotated[
        int | None,
        typer.Option(
            min=3, help="Leave out classes with fewer. Default: 3; for the ensemble 30 where possible."
        ),
    ] = None,
    max_photos: Annotated[int, typer.Option(min=3, help="Use no more of one class.")] = 400,
    region: Annotated[
        tuple[str, float, float, float, float] | None,
        typer.Option(metavar="NAME SOUTH WEST NORTH EAST", help="Where the species live, in degrees."),
    ] = None,
    others: Annotated[Path | None, typer.Option(help="Photos of insects that are not moths.")] = None,
    sheets: Annotated[Path | None, typer.Option(help="Photos of empty sheets, for the detector.")] = None,
    images: ImagesOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Make a model from your own photos or boxes. After an interruption, repeat the command to go on."""
    from mothwatch.orchestration import training
    from mothwatch.orchestration.training_request import TrainingRequest
    from mothwatch.pipeline.vision.locality import Region

    request = TrainingRequest(
        dataset=dataset,
        out=out,
        recipe=recipe,
        base=model,
        backbone=backbone,
        epochs=epochs,
        last_layer=last_layer,
        no_parts=no_parts,
        seed=seed,
        taxonomy=taxonomy,
        folds=tuple(folds or ()),
        least_photos=min_photos,
        most_photos=max_photos,
        region=Region.checked(*region) if region else None,
        others=others,
        sheets=sheets,
        images=images,
        device=device,
    )
    trained = training.train(request, with_progress_bar, partial(print, file=sys.stderr))
    for note in trained.left_out[-NOTES_SHOWN:]:
        print(f"Left out: {note}")
    if len(trained.left_out) > NOTES_SHOWN:
        print(f"Left out: {len(trained.left_out) - NOTES_SHOWN} more, listed in the model's card.")
    print(*trained.summary, sep="\n")
    if trained.model.region:
        print(f"It names moths only in {trained.model.region.name}; --region changes that.")
    print(f"Wrote {out}. Use it with --model {out}")
