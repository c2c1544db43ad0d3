"""Options and output that the verbs on models share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

Item = TypeVar("Item")
Recipe = Literal[
    "parts", "add-species", "adapted-parts", "detector", "ssd300", "inception-parts", "efficientnet-ensemble"
]

ModelOption = Annotated[
    Path | None,
    typer.Option("--model", envvar="MOTHWATCH_MODEL", help="A model folder. Default: the shipped one."),
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(envvar="MOTHWATCH_DEVICE", help="auto takes CUDA where present."),
]
FoldsOption = Annotated[
    list[int] | None,
    typer.Option("--fold", help="Only this fold of the dataset's index.csv. May be repeated."),
]
TaxonomyOption = Annotated[
    Path | None, typer.Option(help="A table of class, name, genus, family. Default: DATASET/taxonomy.csv.")
]
ImagesOption = Annotated[
    Path | None, typer.Option(help="The folder of a box file's pictures. Default: its own.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def with_progress_bar(items: Iterable[Item], title: str, total: int) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    return track(items, title, total, console=Console(stderr=True))
