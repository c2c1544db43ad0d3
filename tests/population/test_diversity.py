from itertools import combinations

import numpy as np
import pytest

from mothwatch.pipeline.population.diversity import accumulation, diversity


def test_equally_common_species_are_as_diverse_as_they_are_many():
    found = diversity([7, 7, 7, 0])
    assert (found.moths, found.richness, found.estimated_richness) == (21, 3, 3)
    assert (found.shannon, found.simpson) == pytest.approx((3, 3))


def test_singletons_hint_at_species_not_yet_caught():
    found = diversity([1, 1, 1, 2, 95])
    assert found.estimated_richness == pytest.approx(5 + 0.99 * 6 / 4)
    assert found.simpson < found.shannon < 2


def test_no_moths():
    assert diversity([]).richness == 0
    assert accumulation([], 0).to_numpy().tolist() == [[0, 0]]


def test_accumulation_is_the_mean_over_every_choice_of_nights():
    caught = np.random.default_rng(0).random((7, 12)) < 0.3
    expected = [
        np.mean([caught[list(nights)].any(axis=0).sum() for nights in combinations(range(7), size)])
        for size in range(8)
    ]
    assert accumulation(caught.sum(axis=0), 7)["species"].tolist() == pytest.approx(expected)
