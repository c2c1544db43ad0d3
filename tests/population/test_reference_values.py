import numpy as np
import pandas as pd
import pytest

from benchmarks.trend_coverage import score
from mothwatch.pipeline.population.collation import collate
from mothwatch.pipeline.population.series_indices import SeriesIndices
from mothwatch.pipeline.population.slopes import fit_slope
from mothwatch.pipeline.simulation.seasons import SeasonsPlan
from tests.population.surveys import MOTH, result_of
from tests.requirements import reference_data


def indices_of(series, season, moths, share):
    ones = np.ones(len(series))
    return SeriesIndices(
        np.array(series), np.array(season), ones, np.array(moths), share * ones, 0 * ones, ones
    )


def test_skylark_agrees_with_trim_to_six_digits():
    rows = pd.read_csv(reference_data("trends/skylark.csv"))
    (linked,) = collate(indices_of(rows["site"], rows["year"], rows["count"], 1))
    published = [1, 0.7096, 0.8410, 0.8290, 0.9182, 1.0216, 1.1000, 1.1867]
    assert linked.index / linked.index[0] == pytest.approx(published, abs=5e-5)
    assert linked.overdispersion == pytest.approx(1.343892, abs=5e-7)
    slope = fit_slope(linked)
    assert slope.value == pytest.approx(0.04851922, abs=5e-9)
    assert slope.trim_error == pytest.approx(0.01236077, abs=5e-9)


def test_butterfly_indices_have_the_shape_of_those_from_rbms():
    counts = pd.read_csv(reference_data("trends/rbms-counts.csv")).query("SPECIES == 2")
    visits = pd.read_csv(reference_data("trends/rbms-visits.csv")).assign(COUNT=0)
    rows = pd.concat([counts, visits]).rename(columns={"SITE_ID": "station", "COUNT": "count"})
    rows = rows.assign(night=pd.to_datetime(rows["DATE"]), setup="walk", taxon=MOTH)
    _, indices = result_of(rows[rows["night"].dt.year <= 2003])
    published = np.log([18.2, 30.2, 30.7, 59.8])
    found = np.log(indices["index"].to_numpy())
    assert found - found.mean() == pytest.approx(published - published.mean(), abs=0.1)


def test_collation_equals_a_general_poisson_regression_weighted_by_share():
    from sklearn.linear_model import PoissonRegressor

    random = np.random.default_rng(0)
    series, season = np.nonzero(random.random((9, 6)) < 0.7)
    share = random.uniform(0.2, 1, len(series))
    moths = random.poisson(share * 20 * (1 + series) * 0.8**season)
    (linked,) = collate(indices_of(series, season, moths, share))
    design = np.hstack([np.eye(6)[season][:, 1:], np.eye(9)[series][:, 1:]])
    general = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(design, moths / share, share)
    assert np.log(linked.index[1:] / linked.index[0]) == pytest.approx(general.coef_[:5], abs=1e-6)


def test_intervals_cover_the_truth_and_steep_declines_are_found():
    found = score(networks=12, stations=8, plan=SeasonsPlan())
    assert found.taxa == 600
    assert 0.93 <= found.coverage <= 0.98
    assert found.declines_found >= 0.9
    assert found.false_trends <= 0.05
