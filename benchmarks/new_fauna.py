"""Time and top-1 of `mothwatch train` for species that the encoder never saw, from 8 cluttered photos each.

    python -m benchmarks.new_fauna EU_MOTHS GROUNDS

The species are the 40 classes that the shipped encoder was adapted without. The field photos are simulated:
their cut-outs, at any angle, on windows of the real photos of ground in GROUNDS.
"""

import json
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np
import typer

from benchmarks import rig
from mothwatch.pipeline.captures.pictures import resized
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.training.scenes import random_finish
from mothwatch.storage.datasets import read_photos, read_pictures
from mothwatch.storage.models import model_taxa
from mothwatch.storage.simulated_stations import write_portraits

TRAINING_PHOTOS = 8
WIDTH, HEIGHT = 480, 360


def main(eu_moths: Path, grounds: Path) -> None:
    withheld = np.random.default_rng(0).permutation(sorted(taxon.label for taxon in model_taxa()))[160:]
    new = [photo for photo in read_photos(eu_moths) if photo.taxon.label in withheld]
    backdrops, rng = read_pictures(grounds, 1024), np.random.default_rng(0)
    portraits: dict[str, list] = {"train": [], "test": []}
    for taxon, photos in groupby(new, lambda photo: photo.taxon):
        for number, photo in enumerate(photos):
            # A moth that cannot be cut out already sits on clutter.
            pixels = photo.pixels()
            if cutout := photo.cutout():
                ground, (top, left) = one_of(backdrops, rng), rng.integers((380, 620))
                pixels = resized(ground[top : top + 300, left : left + 400], WIDTH, HEIGHT)
                x, y = rng.normal((WIDTH / 2, HEIGHT / 2), 20)
                placement = Placement(cutout, x, y, rng.uniform(180, 300), rng.uniform(0, 360))
                paste(pixels, placement, random_finish(rng, outlandish=False))
            portraits["train" if number < TRAINING_PHOTOS else "test"].append((taxon.label, pixels))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, own in portraits.items():
            write_portraits(own, folder / part)
        started = time.perf_counter()
        rig.succeed(folder, "train", folder / "train", "--out", folder / "model")
        seconds = time.perf_counter() - started
        output = rig.succeed(folder, "evaluate", folder / "test", "--model", folder / "model", "--json")
    scores = json.loads(output[output.index("{") :])
    print(f"{len(scores['species'])} species trained in {seconds:.0f} s")
    print(f"top-1 {scores['top1']:.1%} of {scores['photos']}; named to species {scores['named_to_species']}")


if __name__ == "__main__":
    typer.run(main)
