"""What reviewers do, as it is kept for good."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from mothwatch.pipeline.vision.findings import Kind
from mothwatch.pipeline.vision.taxonomy import Taxon

What = Literal["name", "split", "merge", "rename", "undo"]
OTHER_INSECT: Kind = "other_insect"
FIXTURE: Kind = "fixture"
NOT_A_MOTH = (OTHER_INSECT, FIXTURE)


class Anchor(BaseModel, frozen=True):
    """A box on a frame. Ids, tracks and even nights change with reprocessing, and this does not."""

    key: str
    digest: str
    box: tuple[float, ...]
    neighbours: tuple[tuple[float, ...], ...] = ()
    """The other individuals' boxes that overlapped it. A later box that fits one of them better is not it."""


class Verdict(BaseModel, frozen=True):
    """One individual's part in an action. A split has two, the earlier part first."""

    station: str
    night: date
    individual: str
    track: str
    """The id of the machine's track that it was, or was a part of."""
    reviewer: str
    anchors: tuple[Anchor, ...]
    """What the reviewer saw comes first."""
    name: str | None = None
    """A taxon, or one of `NOT_A_MOTH`."""
    audit_of: str | None = None
    """The fingerprint of the model whose random audit drew it."""


class Entry(BaseModel, frozen=True):
    """One action, which takes effect and is undone as a whole."""

    format: Literal[1] = 1
    what: What
    reviewer: str
    at: datetime
    verdicts: tuple[Verdict, ...] = ()
    taxa: tuple[Taxon, ...] = ()
    """Those that it names. One without a `label` is in no model, and was brought in by a reviewer."""
    old_name: str | None = None
    undoes: int | None = None
