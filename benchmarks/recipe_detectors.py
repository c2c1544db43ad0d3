"""SSD300 against the default detector, on simulated sheets with moths of fold 0, by species subset.

    python -m benchmarks.recipe_detectors EU_MOTHS SSD_MODEL

The detectors are scored alone, with every box that they take for a moth. A simulated night is then counted.
"""

import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.recipe_data import eu_index
from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training.box_scores import BoxedFrame, CountedMoths, score_boxes
from mothwatch.pipeline.training.props import specimens_from
from mothwatch.pipeline.vision.detector import Detector
from mothwatch.pipeline.vision.findings import DetectedFrame, Name
from mothwatch.pipeline.vision.individuals import find_individuals
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.ssd import WINDOW
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import load_model

WIDTH, HEIGHT = 1280, 720
# Scenes, moths in view, and their lengths as shares of the width.
LAYOUTS = {"few, large": (20, 4, (0.1, 0.22)), "many, small": (8, 20, (0.035, 0.085))}
NIGHT = NightPlan(frames=30, interval=60, in_view=12, width=WIDTH, height=HEIGHT)


def scene(plan: NightPlan, specimens: list) -> tuple[bytes, BoxedFrame]:
    night = SimulatedNight(plan, specimens)
    boxes = np.reshape([box for _, box in night.boxes(0)], (-1, 4))
    return encode_jpeg(night.render(0), 85), BoxedFrame("", boxes, ["moth"] * len(boxes), [""] * len(boxes))


def moths_in(jpeg: bytes, detector: Detector, side: int | None) -> CountedMoths:
    found = detector.detect(decode(jpeg, detector.side), side)
    moths = found.kinds.argmax(axis=1) == 0
    return CountedMoths(
        found.boxes[moths], found.scores[moths], [Name(UNNAMED, "order", 1)] * moths.sum(), WIDTH
    )


def counted(night: SimulatedNight, model: Model) -> int:
    jpegs = {str(frame): encode_jpeg(night.render(frame), 85) for frame in range(NIGHT.frames)}
    found = {key: model.detector.detect(decode(jpeg, model.detector.side)) for key, jpeg in jpegs.items()}
    frames = [DetectedFrame(key, int(key) * NIGHT.interval, WIDTH, HEIGHT, own) for key, own in found.items()]
    return sum(individual.kind == "moth" for individual in find_individuals(frames, jpegs.get, model))


def main(eu_moths: Path, ssd_model: Path, fold: int = 0) -> None:
    default, ssd, index = load_model(), load_model(ssd_model), eu_index(eu_moths)
    searches = {
        "SSD300, one look": (ssd.detector, WINDOW),
        "SSD300, windows": (ssd.detector, None),
        "default": (default.detector, None),
    }
    photos = read_photos(eu_moths, folds=[fold])
    print("subset  layout       moths  detector          mAP 0.5  mAP 0.75  CPU ms a frame")
    for subset in (1, 2):
        labels = set(index["class"][index["subset"] == subset])
        specimens = specimens_from([photo for photo in photos if photo.taxon.label in labels])
        for layout, (count, in_view, lengths) in LAYOUTS.items():
            plans = (NightPlan(1, 10, in_view, 600, WIDTH, HEIGHT, seed, lengths) for seed in range(count))
            scenes = [scene(plan, specimens) for plan in plans]
            for title, search in searches.items():
                moths_in(scenes[0][0], *search)
                started = time.process_time()
                scores = score_boxes([(truth, moths_in(jpeg, *search)) for jpeg, truth in scenes])
                spent = 1000 * (time.process_time() - started) / count
                figures = f"{scores.map_50:8.1%} {scores.map_75:9.1%} {spent:8.0f}"
                print(
                    f"{subset:6}  {layout:12} {scores.hits + scores.misses:5}  {title:16} {figures}",
                    flush=True,
                )
    night = SimulatedNight(NIGHT, specimens)
    print(f"A night of {len(night.visits)} moths")
    print(f"SSD300 counts {counted(night, ssd)}, the default detector {counted(night, default)}")


if __name__ == "__main__":
    typer.run(main)
