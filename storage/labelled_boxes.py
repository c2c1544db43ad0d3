"""Reads frames with labelled boxes, from a COCO file or from a table with one box a row."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.box_scores import BoxedFrame
from mothwatch.pipeline.vision.boxes import extents
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.taxonomy import name_key
from mothwatch.storage.spreadsheets import read_sheet

IGNORE = "ignore"
CORNERS = ("x0", "y0", "x1", "y1")
KIND_NAMES = {name_key(kind): kind for kind in (*KINDS, IGNORE)} | {"moths": "moth", "lepidoptera": "moth"}
KIND_CHOICES = ", ".join((*KINDS, IGNORE))

Row = tuple[list[float], str, str]


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Category(BaseModel):
    id: int | str
    name: str
    supercategory: str | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


class _Coco(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_boxed_frames(path: Path, images: Path | None = None) -> list[BoxedFrame]:
    """Each frame's name is its file's path, below `images` or else beside the labels."""
    frames = []
    for name, rows in (_from_coco(path) if path.suffix.lower() == ".json" else _from_table(path)).items():
        file = (images or path.parent) / name
        if not file.is_file():
            raise MothwatchError(
                f"{path}: there is no picture {file}; name the pictures' folder with --images"
            )
        boxes = np.array([box for box, _, _ in rows], float).reshape(-1, 4)
        if not (extents(boxes) > 0).all():
            raise MothwatchError(f"{path}: a box on {name} has no width or no height")
        frames.append(BoxedFrame(str(file), boxes, [row[1] for row in rows], [row[2] for row in rows]))
    if not frames:
        raise MothwatchError(f"{path}: it lists no frames")
    return frames


def _from_table(path: Path) -> dict[str, list[Row]]:
    sheet = read_sheet(path, ("frame", *CORNERS, "kind"), ("taxon",))
    frames = defaultdict(list)
    boxes = zip(*map(sheet.numbers, CORNERS), strict=True)
    columns = zip(sheet.texts("frame"), boxes, sheet.texts("kind"), sheet.texts("taxon"), strict=True)
    for row, (frame, box, kind, taxon) in enumerate(columns):
        if name_key(kind) not in KIND_NAMES:
            raise sheet.error(row, f'kind "{kind}" is none of {KIND_CHOICES}')
        if None in box:
            raise sheet.error(row, "a corner of the box is empty")
        frames[frame].append((list(box), KIND_NAMES[name_key(kind)], taxon))
    return frames


def _from_coco(path: Path) -> dict[str, list[Row]]:
    try:
        coco = _Coco.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        raise MothwatchError(
            f"{path} is not a COCO file: {'.'.join(map(str, first['loc']))} {first['msg']}"
        ) from error
    names = {image.id: image.file_name for image in coco.images}
    categories = {category.id: category for category in coco.categories}
    frames: dict[str, list[Row]] = {name: [] for name in names.values()}
    for number, annotation in enumerate(coco.annotations, 1):
        if annotation.image_id not in names or annotation.category_id not in categories:
            raise MothwatchError(f"{path}: annotation {number} names an image or category that is not listed")
        category, (x, y, width, height) = categories[annotation.category_id], annotation.bbox
        own, above = (
            KIND_NAMES.get(name_key(name or "")) for name in (category.name, category.supercategory)
        )
        if not (kind := own or above):
            raise MothwatchError(
                f'{path}: the category "{category.name}" needs one of these as its name or supercategory: '
                + KIND_CHOICES
            )
        row = (
            [x, y, x + width, y + height],
            IGNORE if annotation.iscrowd else kind,
            "" if own else category.name,
        )
        frames[names[annotation.image_id]].append(row)
    return frames
