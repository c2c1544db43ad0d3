"""Bringing the stored trends up to date."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from mothwatch.pipeline.population.analysis import Analysis, analyse
from mothwatch.pipeline.population.series_indices import SeriesIndices
from mothwatch.pipeline.population.survey import Survey
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.surveys import nights_left_out, read_survey
from mothwatch.storage.trend_file import current_basis, opened, write_tables


@dataclass(frozen=True)
class TrendUpdate:
    taxa: int
    curves_fitted: int
    curves_kept: int


def update_trends(home: Home) -> TrendUpdate | None:
    """Fit the seasons whose counts have changed, and collate anew. None where there was nothing to do."""
    if not home.marker.exists():
        return None
    with home.lock("trends"):
        with reading(home) as counts, opened(home) as (stored, stored_basis):
            # Taken before the counts are read, so that an import meanwhile leaves the result marked stale.
            basis = current_basis(counts, home)
            if basis == stored_basis:
                return None
            survey, left_out = read_survey(counts, home), nights_left_out(counts)
            rows = stored.sql("SELECT fingerprint, curve FROM fits").fetchall() if stored_basis else []
        earlier = {key: np.frombuffer(curve, "<f8") for key, curve in rows}
        analysis = analyse(survey, earlier)
        write_tables(home, basis, dict(_tables(survey, analysis), left_out=left_out))
    fits = analysis.fits.keys()
    return TrendUpdate(len(analysis.taxa), len(fits - earlier.keys()), len(fits & earlier.keys()))


def _tables(survey: Survey, analysis: Analysis) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "trends", analysis.trends.table
    yield "indices", analysis.trends.indices
    yield "indicator", analysis.trends.indicator
    taxa = [
        (n, one.taxon.name, one.taxon.model_dump_json(), one.opens_in) for n, one in enumerate(analysis.taxa)
    ]
    yield "taxa", _frame(taxa, number="int64", taxon="str", json="str", opens_in="int64")
    series = [(number, one.station, one.setup) for number, one in enumerate(survey.series)]
    yield "series", _frame(series, series="int64", station="str", setup="str")
    curves = [
        (number, curve.season, curve.borrowed, curve.shares.astype("<f4").tobytes())
        for number, one in enumerate(analysis.taxa)
        for curve in one.curves
    ]
    yield "curves", _frame(curves, number="int64", season="int64", borrowed="bool", shares="binary[pyarrow]")
    fits = [(key, curve.astype("<f8").tobytes()) for key, curve in analysis.fits.items()]
    yield "fits", _frame(fits, fingerprint="str", curve="binary[pyarrow]")
    indices = [one.indices for one in analysis.taxa]
    columns = {
        field.name: np.concatenate([np.empty(0, int), *(getattr(one, field.name) for one in indices)])
        for field in fields(SeriesIndices)
    }
    numbers = np.repeat(np.arange(len(indices)), [len(one.series) for one in indices])
    yield "series_indices", pd.DataFrame({"number": numbers, **columns})


def _frame(rows: list, **types: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(types)).astype(types)
