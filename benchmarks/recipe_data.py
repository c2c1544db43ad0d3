"""Writes the datasets on which the published recipes are compared. Each keeps the folds of EU-Moths.

    python -m benchmarks.recipe_data EU_MOTHS DATA

subset-1   the 100 classes of the first species subset
small      30 classes of the second, and the fold-0 photos of 20 more as strangers
uncropped  those 30 classes' moths, each alone on a simulated sheet
cropped    the same scenes, cut to the moth's true box
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.sheets import worn_sheet
from mothwatch.pipeline.training.scenes import random_finish
from mothwatch.pipeline.vision.crops import crops_from
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.files import write_whole

CLASSES, STRANGERS = 30, 20
WIDTH, HEIGHT = 1280, 960
LENGTHS = (0.12, 0.35)


def eu_index(eu_moths: Path) -> pd.DataFrame:
    index = pd.read_csv(eu_moths / "index.csv")
    return index.assign(file=[str(eu_moths.resolve() / file) for file in index["file"]])


def write_index(rows: pd.DataFrame, folder: Path) -> None:
    write_whole(folder / "index.csv", rows.to_csv(index=False).encode())


def write_scenes(data: Path, index: pd.DataFrame) -> None:
    rng, folds, rows = np.random.default_rng(0), dict(zip(index["file"], index["fold"], strict=True)), []
    for number, photo in enumerate(read_photos(data / "small")):
        if photo.name not in folds or not (cutout := photo.cutout()):
            continue
        length = WIDTH * rng.uniform(*LENGTHS)
        x, y = rng.uniform(0.7 * length, np.array([WIDTH, HEIGHT]) - 0.7 * length)
        moth = Placement(cutout, x, y, length, rng.normal(0, 20))
        scene = worn_sheet(rng, WIDTH)[:HEIGHT].copy()
        paste(scene, moth, random_finish(rng, outlandish=False))
        file, jpeg = f"simulated_{number}.jpg", encode_jpeg(scene)
        write_whole(data / "uncropped" / file, jpeg)
        write_whole(data / "cropped" / file, encode_jpeg(crops_from(jpeg, [moth.box], WIDTH)[0]))
        rows.append((file, photo.taxon.label, folds[photo.name]))
    for name in ("uncropped", "cropped"):
        write_index(pd.DataFrame(rows, columns=["file", "class", "fold"]), data / name)


def main(eu_moths: Path, data: Path) -> None:
    index = eu_index(eu_moths)
    write_index(index[index["subset"] == 1], data / "subset-1")
    classes = np.random.default_rng(0).permutation(sorted(set(index["class"][index["subset"] == 2])))
    chosen = index["class"].isin(classes[:CLASSES])
    strangers = index["class"].isin(classes[CLASSES : CLASSES + STRANGERS]) & (index["fold"] == 0)
    write_index(index[chosen | strangers], data / "small")
    write_scenes(data, index[chosen])


if __name__ == "__main__":
    typer.run(main)
