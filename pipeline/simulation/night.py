"""A simulated station night: moths arrive, rest, walk, hop and leave, and the truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.simulation.sheets import plain_sheet
from mothwatch.pipeline.vision.findings import Box

WALKING_SPEED = 0.15  # body lengths a second
NOISE_MARGIN = 64


@dataclass(frozen=True)
class NightPlan:
    frames: int = 30
    interval: float = 10.0
    """Seconds between frames."""
    in_view: float = 6
    """The mean number of moths on the sheet."""
    stay: float = 600.0
    """Their mean stay in seconds."""
    width: int = 1280
    height: int = 720
    seed: int = 0
    lengths: tuple[float, float] = (0.035, 0.085)
    """The least and greatest length of a moth, as shares of the frame's width."""
    rest: float = 300.0
    """The mean seconds between a moth's moves."""
    hops: float = 0.1
    """The share of moves that are short flights rather than walks."""


@dataclass(frozen=True, eq=False)
class Visit:
    specimen: Cutout
    length: float
    path: NDArray
    """Rows of seconds, x, y and degrees, from arrival to departure."""

    def placement(self, seconds: float) -> Placement | None:
        times = self.path[:, 0]
        if not times[0] <= seconds < times[-1]:
            return None
        x, y, degrees = (float(np.interp(seconds, times, column)) for column in self.path.T[1:])
        return Placement(self.specimen, x, y, self.length, degrees)


class SimulatedNight:
    def __init__(
        self,
        plan: NightPlan,
        specimens: Sequence[Cutout],
        fixtures: Sequence[Placement] = (),
        sheet_seed: int | None = None,
    ) -> None:
        """Nights of one station share a `sheet_seed`."""
        self.plan, self.fixtures = plan, fixtures
        self._sheet_seed = plan.seed if sheet_seed is None else sheet_seed
        self.visits: list[Visit] = []
        """The true individuals: those that at least one frame shows."""
        rng = np.random.default_rng(plan.seed)
        times = np.arange(plan.frames) * plan.interval
        # Arrivals start well before the first frame, so that it already shows the usual number.
        start = -4 * plan.stay
        count = rng.poisson(plan.in_view * (times[-1] - start) / plan.stay)
        order = rng.permutation(len(specimens))
        for arrival in np.sort(rng.uniform(start, times[-1], count)):
            departure = arrival + rng.gamma(3, plan.stay / 3)
            if np.searchsorted(times, arrival) < np.searchsorted(times, departure):
                specimen = specimens[order[len(self.visits) % len(order)]]
                self.visits.append(self._visit(rng, specimen, arrival, departure))

    def boxes(self, frame: int) -> list[tuple[Visit, Box]]:
        return [(visit, placement.box) for visit, placement in self._placements(frame)]

    def render(self, frame: int) -> Pixels:
        scene = self._sheet.copy()
        for _, placement in self._placements(frame):
            paste(scene, placement)
        rng = np.random.default_rng([self.plan.seed, frame])
        top, left = rng.integers(NOISE_MARGIN, size=2)
        grain = self._grain[top : top + self.plan.height, left : left + self.plan.width]
        flicker = rng.normal(1, 0.01)
        return np.asarray(cv2.addWeighted(scene, flicker, grain, 1, -8), np.uint8)

    def _placements(self, frame: int) -> list[tuple[Visit, Placement]]:
        seconds = frame * self.plan.interval
        return [(visit, placement) for visit in self.visits if (placement := visit.placement(seconds))]

    @cached_property
    def _sheet(self) -> Pixels:
        height, width = self.plan.height, self.plan.width
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        vignette = (1 - 0.12 * (x**2 + y**2)).astype(np.float32)
        sheet = plain_sheet(np.random.default_rng(self._sheet_seed), height, width)
        sheet = (sheet * vignette[..., None]).astype(np.uint8)
        for fixture in self.fixtures:
            paste(sheet, fixture)
        return sheet

    @cached_property
    def _grain(self) -> Pixels:
        """Sensor noise around 8. Each frame takes another window of it."""
        shape = (self.plan.height + NOISE_MARGIN, self.plan.width + NOISE_MARGIN, 1)
        return (
            np.random.default_rng(self.plan.seed).binomial(16, 0.5, shape).astype(np.uint8).repeat(3, axis=2)
        )

    def _visit(self, rng: Generator, specimen: Cutout, arrival: float, departure: float) -> Visit:
        plan = self.plan
        visit = Visit(specimen, plan.width * np.exp(rng.uniform(*np.log(plan.lengths))), np.empty(0))
        low = np.full(2, 0.6 * visit.length)
        high = np.array([plan.width, plan.height]) - low
        spot = self._free_spot(rng.uniform(low, high, (20, 2)), visit.length, arrival)
        now, degrees = arrival, rng.uniform(0, 360)
        path = [(now, *spot, degrees)]
        while (now := now + rng.exponential(plan.rest)) < departure:
            path.append((now, *spot, degrees))
            flies = rng.random() < plan.hops
            turns = degrees + rng.normal(0, 120 if flies else 50, 20)
            distance = visit.length * (rng.uniform(2, 5) if flies else rng.uniform(0.2, 2))
            headings = np.column_stack([np.sin(np.radians(turns)), -np.cos(np.radians(turns))])
            goals = (spot + distance * headings).clip(low, high)
            spot = self._free_spot(goals, visit.length, now)
            degrees = turns[np.flatnonzero((goals == spot).all(axis=1))[0]]
            now += 0.5 if flies else distance / visit.length / WALKING_SPEED
            path.append((now, *spot, degrees))
        path = [point for point in path if point[0] < departure]
        return replace(visit, path=np.array([*path, (departure, *path[-1][1:])]))

    def _free_spot(self, spots: NDArray, length: float, seconds: float) -> NDArray:
        """The first spot where the moth may touch another but not sit on it, or failing that the last."""
        others = [*self.fixtures, *filter(None, (visit.placement(seconds) for visit in self.visits))]
        for spot in spots:
            if all(
                np.hypot(*(spot - (other.x, other.y))) > 0.4 * (length + other.length) for other in others
            ):
                break
        return spot
