"""The classes that a model can name, and what lies above them."""

import unicodedata
from typing import Literal

from pydantic import BaseModel, Field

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
    # Left out where it is None, so that the fingerprints of untaught models stay as they were.
    taught: Literal["in_region", "abroad", "both"] | None = Field(
        default=None, repr=False, exclude_if=lambda taught: taught is None
    )
    """Where reviewers' examples have made it nameable. An untaught class belongs to the model's region."""


def name_key(name: str) -> str:
    """The same for a name however its case, spaces and underscores were typed."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())
