import numpy as np
import pytest

from mothwatch.pipeline.training.box_scores import BoxedFrame, CountedMoths, score_boxes
from mothwatch.pipeline.vision.findings import Name

UNNAMED = Name("Lepidoptera", "order", 1)


def box(x, side=50):
    return (x, 0, x + side, side)


def test_hits_false_boxes_and_skipped_boxes():
    kinds = ["moth", "moth", "moth", "fixture", "ignore"]
    truth = BoxedFrame("", np.array([box(x) for x in (0, 100, 200, 300, 400)]), kinds, [""] * 5)
    # Exact, the same again, loose, on a fixture, inside an ignored box, and tiny.
    boxes = np.array([box(0), box(1), box(110), box(300), box(405, 30), box(600, 10)])
    scores = score_boxes([(truth, CountedMoths(boxes, np.linspace(0.9, 0.4, 6), [UNNAMED] * 6, 1000))])
    assert (scores.hits, scores.false_boxes, scores.misses) == (2, 2, 1)
    assert (scores.f1_50, scores.f1_75) == pytest.approx((4 / 7, 2 / 7))
    assert (scores.map_50, scores.map_75) == pytest.approx(((1 + 2 / 3) / 3, 1 / 3))


@pytest.mark.parametrize(
    ("label", "taxon", "rank", "right_wrong_false"),
    [
        ("Noctua pronuba", "Noctua pronuba", "species", (1, 0, 0)),
        ("Noctua janthe", "Noctua janthina/janthe", "complex", (1, 0, 0)),
        ("Noctua", "Noctua comes", "species", (1, 0, 0)),
        ("Noctua pronuba", "Noctua", "genus", (0, 0, 0)),
        ("Noctua pronuba", "Noctuidae", "family", (0, 0, 0)),
        ("Noctua pronuba", "Noctua comes", "species", (0, 1, 0)),
        ("Noctua pronuba", "Xestia", "genus", (0, 1, 0)),
        ("outside", "Noctua comes", "species", (0, 0, 1)),
        ("outside", "Noctua", "genus", (0, 0, 0)),
    ],
)
def test_names(label, taxon, rank, right_wrong_false):
    boxes = np.array([box(0)])
    counted = CountedMoths(boxes, np.ones(1), [Name(taxon, rank, 1)], 1000)
    scores = score_boxes([(BoxedFrame("", boxes, ["moth"], [label]), counted)])
    assert (scores.named_right.count, scores.named_wrong.count, scores.false_names.count) == right_wrong_false
