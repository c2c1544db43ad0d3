"""Observations under today's names, for showing them."""

from dataclasses import replace

from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.observations import Observed, read_observations
from mothwatch.storage.vocabularies import renames


def read_renames(home: Home) -> dict[str, Taxon]:
    with reading(home) as connection:
        return renames(connection)


def current_observations(home: Home) -> list[Observed]:
    """One that was named as a morphospecies follows it when it is renamed."""
    observed = read_observations(home)
    renamed = read_renames(home) if observed else {}
    return [
        replace(one, taxon=renamed[one.taxon.name]) if one.taxon and one.taxon.name in renamed else one
        for one in observed
    ]
