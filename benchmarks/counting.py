"""Individuals counted against the truth, on simulated nights of specimens that no network was trained on.

python -m benchmarks.counting EU_MOTHS
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training.props import specimens_from
from mothwatch.pipeline.vision.findings import DetectedFrame, Individual
from mothwatch.pipeline.vision.individuals import find_individuals
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import load_model

# Seconds between frames, frames, and the mean stay in seconds.
NIGHTS = ((2, 900, 600), (10, 360, 600), (60, 120, 600), (600, 12, 600), (600, 30, 1800))


def counted_moths(night: SimulatedNight) -> list[Individual]:
    model, plan = load_model(), night.plan

    def read(key: str) -> bytes:
        return encode_jpeg(night.render(int(key)), 85)

    def detect(frame: int) -> DetectedFrame:
        found = model.detector.detect(decode(read(str(frame)), model.detector.side))
        return DetectedFrame(str(frame), frame * plan.interval, plan.width, plan.height, found)

    with ThreadPoolExecutor(2) as pool:
        frames = list(pool.map(detect, range(plan.frames)))
    return [individual for individual in find_individuals(frames, read, model) if individual.kind == "moth"]


def main(eu_moths: Path, seed: int = 10) -> None:
    specimens = specimens_from(read_photos(eu_moths, folds=[0]))
    print("interval  stay  frames  true  counted  error")
    for number, (interval, frames, stay) in enumerate(NIGHTS):
        night = SimulatedNight(NightPlan(frames, interval, 20, stay, 1920, 1080, seed + number), specimens)
        true, counted = len(night.visits), len(counted_moths(night))
        print(f"{interval:8} {stay:5} {frames:7} {true:5} {counted:8} {counted / true - 1:+6.1%}", flush=True)


if __name__ == "__main__":
    typer.run(main)
