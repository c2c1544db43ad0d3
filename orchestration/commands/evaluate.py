import sys
from pathlib import Path
from typing import Annotated

import typer

from mothwatch.orchestration.model_options import (
    DeviceOption,
    FoldsOption,
    ImagesOption,
    JsonOption,
    ModelOption,
    TaxonomyOption,
    with_progress_bar,
)

app = typer.Typer()


@app.command()
def evaluate(
    dataset: Annotated[
        Path, typer.Argument(exists=True, help="One folder per class, or a COCO or CSV file of boxes.")
    ],
    model: ModelOption = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write a report to this file.")
    ] = None,
    taxonomy: TaxonomyOption = None,
    folds: FoldsOption = None,
    one_look: Annotated[
        bool, typer.Option("--one-look", help="No second look at doubtful photos, as in published figures.")
    ] = False,
    images: ImagesOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Score a model on labelled photos or boxed frames."""
    from mothwatch.orchestration.evaluating import evaluate_boxes, evaluate_dataset
    from mothwatch.storage.evaluation_report import headline_figures, write_report

    scores = (
        evaluate_boxes(dataset, images, model, device, with_progress_bar)
        if dataset.is_file()
        else evaluate_dataset(dataset, model, device, taxonomy, folds or (), one_look, with_progress_bar)
    )
    for note in getattr(scores, "notes", ()):
        print(note, file=sys.stderr)
    if as_json:
        print(scores.model_dump_json(indent=1))
    else:
        print(*(f"{label:<44}{value}" for label, value in headline_figures(scores)), sep="\n")
    if html:
        write_report(scores, str(dataset), html)
