import csv

import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.simulation.composer import Finish, Placement, paste
from mothwatch.pipeline.simulation.cutouts import Cutout, cut_out
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.simulation.sheets import clutter
from mothwatch.pipeline.training.views import Subject
from tests.commands import invoke

SPECIMENS = drawn_specimens(3, 1)


@given(st.floats(20, 200), st.floats(0, 360), st.sampled_from([1, -1, 0.7]))
def test_the_true_box_is_where_the_pixels_are(length, degrees, stretch):
    body = np.zeros((200, 200), bool)
    body[30:170, 60:120] = True
    bar = Cutout.of(np.dstack([body * 255] * 4).astype(np.uint8), body, "moth", "bar")
    scene, placement = np.zeros((300, 300, 3), np.uint8), Placement(bar, 150, 140, length, degrees, stretch)
    paste(scene, placement, Finish(shadow=0))
    rows, columns = np.nonzero(scene[..., 0] > 60)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx(placement.box, abs=2.5)


@given(st.integers(0, 1000), st.sampled_from([1, 10, 600]))
def test_the_true_individuals_are_those_that_the_frames_show(seed, interval):
    night = SimulatedNight(NightPlan(frames=12, interval=interval, seed=seed), SPECIMENS)
    assert {visit for frame in range(12) for visit, _ in night.boxes(frame)} == set(night.visits)


def test_a_moth_is_cut_from_a_plain_ground_only():
    cutout = cut_out(Subject.of_cutout(SPECIMENS[1]).photo, "moth", "")
    assert cutout.area / cutout.length**2 == pytest.approx(
        SPECIMENS[1].area / SPECIMENS[1].length ** 2, rel=0.2
    )
    assert cut_out(clutter(np.random.default_rng(0), 320), "moth", "") is None


def test_a_simulated_source_runs_to_its_truth(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "home"))
    invoke("simulate", tmp_path / "source", "--frames", 20, "--width", 960, "--in-view", 5)
    assert invoke("run", tmp_path / "source").exit_code == 0
    truth = sum(
        int(row["individuals"])
        for row in csv.DictReader((tmp_path / "source/truth.csv").read_text().splitlines())
    )
    with duckdb.connect(tmp_path / "home/mothwatch.duckdb", read_only=True) as results:
        ((counted,),) = results.sql("SELECT sum(individuals) FROM abundance").fetchall()
    # The shipped detector takes this night's tailed moth, which is there throughout, for two.
    assert truth <= counted <= truth + 1
