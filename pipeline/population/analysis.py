"""From a survey to its trends in one call."""

from collections.abc import Mapping
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from mothwatch.pipeline.population.poisson import Floats
from mothwatch.pipeline.population.series_indices import TaxonSeasons, index_series
from mothwatch.pipeline.population.survey import Survey
from mothwatch.pipeline.population.trends import Trends, estimate_trends


@dataclass(frozen=True)
class Analysis:
    taxa: list[TaxonSeasons]
    trends: Trends

    @property
    def fits(self) -> dict[str, Floats]:
        """Hand these to the next `analyse`, and it fits only the seasons that have changed."""
        return {key: curve for taxon in self.taxa for key, curve in taxon.fits.items()}


def analyse(survey: Survey, earlier_fits: Mapping[str, Floats] | None = None) -> Analysis:
    # The matrices are so small that threads only wait for one another.
    with threadpool_limits(1, "blas"):
        taxa = list(index_series(survey.rolled_up(), earlier_fits or {}))
        return Analysis(taxa, estimate_trends((one.taxon, one.opens_in, one.indices) for one in taxa))
