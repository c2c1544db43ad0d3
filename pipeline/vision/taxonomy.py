"""The classes that a model can name, and what lies above them."""

from pydantic import BaseModel

from mothwatch.pipeline.vision.findings import Rank

UNNAMED = "Lepidoptera"


class Taxon(BaseModel, frozen=True):
    label: str
    """The class's folder name in the training set."""
    name: str
    rank: Rank = "species"
    genus: str | None = None
    family: str | None = None
    english_name: str | None = None
    gbif_key: int | None = None
