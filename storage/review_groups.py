"""The look-alike groups of a home's unnamed moths."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.grouping import Tightness, look_alike_groups
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.lessons import current_model_folder
from mothwatch.storage.models import load_model
from mothwatch.storage.review_cards import EVERYWHERE, Scope
from mothwatch.storage.review_looks import describe, unreviewed_moths
from mothwatch.storage.review_queues import OF_SPECIES
from mothwatch.storage.verdicts import Ref

MOST_GROUPED = 3000
UNNAMED = f"NOT {OF_SPECIES}"


@dataclass(frozen=True)
class Group:
    id: str
    members: list[Ref]
    """The most typical first."""


@dataclass(frozen=True)
class Groups:
    groups: list[Group]
    """The largest first."""
    alone: list[Ref]
    waiting: int
    """Older moths, whose turn comes as these are named."""


_kept: dict[tuple[str, Ref], NDArray] = {}
"""The last call's looks, by the state of the nights. Naming a group leaves most of them for the next."""
_keeping = Lock()


def read_groups(home: Home, scope: Scope = EVERYWHERE, tightness: Tightness = "usual") -> Groups:
    model = load_model(current_model_folder(home), "cpu")
    with reading(home) as connection, _keeping:
        refs = unreviewed_moths(connection, home, scope, UNNAMED, MOST_GROUPED)
        chosen = f"{UNNAMED} AND {scope.condition}"
        query = f"""SELECT (SELECT coalesce(sum(individuals), 0) FROM abundance WHERE {chosen})
                         - (SELECT count(reviewer) FROM reviewed WHERE {chosen}),
                           (SELECT sum(hash(station, night, revision)) FROM nights),
                           (SELECT sum(hash(individual, key)) FROM regrouped)"""
        ((unnamed, *state),) = connection.execute(query).fetchall()
        basis = f"{home.path} {model.fingerprint} {state}"
        looks = {ref: _kept[basis, ref] for ref in refs if (basis, ref) in _kept}
        fresh = describe(connection, home, [ref for ref in refs if ref not in looks], model)
        looks.update(zip(fresh.refs, fresh.looks, strict=True))
        _kept.clear()
        _kept.update(((basis, ref), look.copy()) for ref, look in looks.items())
    if refs and not looks:
        raise MothwatchError(
            f"these moths were not described by the model {model.name}; run it over their nights"
        )
    described = [ref for ref in refs if ref in looks]
    found = look_alike_groups(np.array([looks[ref] for ref in described]), tightness)
    groups = [[described[row] for row in rows] for rows in found]
    return Groups(
        [Group(members[0].individual, members) for members in groups if len(members) > 1],
        [members[0] for members in groups if len(members) == 1] + [ref for ref in refs if ref not in looks],
        max(0, unnamed - len(refs)),
    )
