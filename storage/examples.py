"""What a home has to teach from: its verdicts and its reviewed observations."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.review.grouping import Crowds, crowds_among
from mothwatch.pipeline.review.looks import looks_of
from mothwatch.pipeline.review.teaching import Example
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.lessons import Lesson
from mothwatch.storage.observations import CROP, read_embedding, read_observations, read_picture
from mothwatch.storage.record import known_stations
from mothwatch.storage.review_cards import Scope
from mothwatch.storage.review_looks import describe, unreviewed_moths
from mothwatch.storage.review_taxa import Names
from mothwatch.storage.verdict_log import last_action
from mothwatch.storage.verdicts import Ref

MOST_PER_TAXON = 100
BACKDROP_MOTHS, FEWEST_PER_STATION, MOST_PER_STATION = 5000, 50, 1000
# A taxon's examples are taken in turn from each of its stations and nights.
NAMED = f"""
SELECT station, night, individual, taxon, action FROM (
    SELECT *, row_number() OVER (PARTITION BY station, night, taxon ORDER BY individual) AS turn
    FROM reviewed WHERE reviewer NOT NULL AND rank <> 'order')
QUALIFY row_number() OVER (PARTITION BY taxon ORDER BY turn, hash(individual)) <= {MOST_PER_TAXON}
ORDER BY station, night, individual"""


@dataclass(frozen=True)
class Material:
    examples: list[Example]
    crowds: list[Crowds]
    """Of each station with examples."""
    last_action: int
    undescribed: int
    """Verdicts on individuals of which no crop is kept."""
    not_moths: int
    audited: int


def read_material(home: Home, model: Model, current: Lesson | None) -> Material:
    """`current` is the lesson in use, from which the examples given since are told apart."""
    stations = known_stations(home)
    with reading(home) as connection:
        names, last = Names(connection), last_action(connection)
        rows = {Ref(*row[:3]): row[3:] for row in connection.execute(NAMED).fetchall()}
        taxa = {name: names.taxon(name) for name in {name for name, _ in rows.values()}}
        examples, crowds = [], []
        sample = BACKDROP_MOTHS // max(1, len({ref.station for ref in rows}))
        for station, refs in groupby(rows, lambda ref: ref.station):
            named = describe(connection, home, list(refs), model, from_crops=True)
            if not named.refs:
                continue
            others = _unreviewed(connection, home, station, model, sample)
            crowds.append(
                crowds_among(np.vstack([named.looks[:: 1 + len(named.looks) // MOST_PER_STATION], others]))
            )
            for ref, look, side in zip(named.refs, named.looks, named.sides, strict=True):
                (name, action), locality = rows[ref], stations[station].locality(ref.night)
                night, is_new = (str(ref.night), station), not current or action > current.last_action
                examples.append(Example(taxa[name], look, crowds[-1].common, side, locality, night, is_new))
        query = "SELECT count(reviewer) FILTER (kind <> 'moth'), count(*) FILTER (audited) FROM reviewed"
        (tallies,) = connection.execute(query).fetchall()
    observed = _observed(home, model, names, current)
    return Material([*examples, *observed], crowds, last, len(rows) - len(examples), *tallies)


def latest_model(home: Home) -> str | None:
    """The name of the model behind the latest night."""
    with reading(home) as connection:
        return connection.execute("SELECT arg_max(model, night) FROM nights").fetchall()[0][0]


def _unreviewed(connection: Connection, home: Home, station: str, model: Model, sample: int) -> np.ndarray:
    most = min(max(sample, FEWEST_PER_STATION), MOST_PER_STATION)
    refs = unreviewed_moths(connection, home, Scope((station,)), "true", most)
    return describe(connection, home, refs, model, from_crops=True).looks


def _observed(home: Home, model: Model, names: Names, current: Lesson | None) -> list[Example]:
    examples = []
    for one in read_observations(home):
        if not (one.review and one.taxon):
            continue
        if one.saved.encoder == model.encoder.fingerprint:
            embedding = read_embedding(home, one.id)
        else:
            embedding = model.encoder.describe([decode(read_picture(home, one.id, CROP)).pixels])[0].embedding
        (look,) = looks_of(model.head, embedding[None], np.ones(1, int))
        locality = Locality(one.saved.latitude, one.saved.longitude)
        is_new = not current or one.review.at > current.at
        examples.append(Example(names.taxon(one.taxon), look, 0.0, LARGEST_CROP, locality, None, is_new))
    return examples
