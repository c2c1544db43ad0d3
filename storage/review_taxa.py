"""The names that a reviewer can give."""

import re
import unicodedata

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.names import NameIndex, spelling
from mothwatch.pipeline.review.actions import FIXTURE, OTHER_INSECT
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.models import model_taxa
from mothwatch.storage.vocabularies import TAXON_FIELDS, renames, taxa_from

LONGEST_TEXT = 120
MORPHOSPECIES = "Morphospecies"
OTHER_ORDERS = """Araneae Blattodea Coleoptera Dermaptera Diptera Ephemeroptera Hemiptera Hymenoptera Mantodea
    Mecoptera Megaloptera Neuroptera Odonata Opiliones Orthoptera Plecoptera Psocodea Trichoptera"""
NOT_MOTHS = {
    **dict.fromkeys(
        map(spelling, (OTHER_INSECT, "not a moth", "not moth", "no moth", "non-moth")), OTHER_INSECT
    ),
    **dict.fromkeys(map(spelling, OTHER_ORDERS.split()), OTHER_INSECT),
    **dict.fromkeys(map(spelling, (FIXTURE, "not an insect", "debris")), FIXTURE),
}
OWN = "taxon IN (SELECT taxon FROM reviewed_taxa WHERE own)"


class Names:
    """Reads what reviewers type. A taxon that it returns has a `label` unless a reviewer brought it in."""

    def __init__(self, connection: Connection) -> None:
        self._own = {taxon.name for taxon in _home_taxa(connection, OWN)}
        self._index = NameIndex([*_home_taxa(connection), *model_taxa()])
        self._renamed = {spelling(old): new.name for old, new in renames(connection).items()}

    def read(self, given: str | Taxon, follow_renames: bool = True) -> Taxon | str:
        """A taxon, or one of the kinds that are no moth."""
        text = plain_text(given if isinstance(given, str) else given.name, "name")
        if kind := NOT_MOTHS.get(spelling(text)):
            return kind
        if not re.search(r"\w", text):
            raise MothwatchError(f'"{text}" is no name; write Lepidoptera for a moth that cannot be named')
        text = self._renamed.get(spelling(text), text) if follow_renames else text
        taxon = self._index.match(_conventional(text))
        if taxon.name in self._index.by_name and taxon.name not in self._own:
            return taxon.model_copy(update={"label": taxon.name})
        if isinstance(given, Taxon):
            return given.model_copy(update={"label": "", "name": taxon.name, "taught": None})
        if (
            taxon.name not in self._own
            and re.fullmatch(r"[A-Z][a-z]+", taxon.name)
            and taxon.rank != "family"
        ):
            if taxon.name.endswith(("inae", "oidea")):
                raise MothwatchError(f"{text} is of a rank that is not kept; give a species, genus or family")
            taxon = taxon.model_copy(update={"rank": "genus", "genus": taxon.name})
        return taxon.model_copy(update={"label": ""})

    def successor(self, given: str | Taxon) -> str | None:
        """What a name was renamed to, where it was."""
        old = spelling(given if isinstance(given, str) else given.name)
        new = self._renamed.get(old)
        return new if new and spelling(new) != old else None

    def refuse_replaced(self, given: str | Taxon) -> None:
        """A morphospecies' label can only mean its successor. Another name may be meant for other moths."""
        text = given if isinstance(given, str) else given.name
        if (new := self.successor(text)) and not re.fullmatch(
            rf"{spelling(MORPHOSPECIES)}\d+", spelling(text)
        ):
            raise MothwatchError(f"{text} was renamed to {new}. Write that, or first undo the renaming")

    def taxon(self, given: str | Taxon, follow_renames: bool = True) -> Taxon:
        if isinstance(taxon := self.read(given, follow_renames), str):
            raise MothwatchError(f"{given if isinstance(given, str) else given.name} is not a moth's name")
        return taxon


def plain_text(text: str, what: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not text:
        raise MothwatchError(f"the {what} is empty")
    if len(text) > LONGEST_TEXT:
        raise MothwatchError(f"the {what} is longer than {LONGEST_TEXT} characters")
    if not text.isprintable():
        raise MothwatchError(f"the {what} holds an invisible character; type it anew")
    return text


def next_morphospecies(connection: Connection) -> Taxon:
    """Also an undone or renamed one keeps its number, which may stand in somebody's notes."""
    number = rf"regexp_extract(taxon, '^{MORPHOSPECIES} (\d+)$', 1, 'i')"
    query = f"""SELECT coalesce(max(try_cast({number} AS BIGINT)), 0)
                 FROM (SELECT taxon FROM reviewed_taxa UNION ALL SELECT taxon FROM model_taxa)"""
    return Taxon(label="", name=f"{MORPHOSPECIES} {connection.execute(query).fetchall()[0][0] + 1}")


def known_taxa(home: Home) -> list[Taxon]:
    with reading(home) as connection:
        index = NameIndex(_home_taxa(connection))
    return sorted(index.by_name.values(), key=lambda taxon: taxon.name)


def own_taxa(home: Home) -> list[Taxon]:
    with reading(home) as connection:
        return _home_taxa(connection, OWN)


def match_taxon(home: Home, text: str) -> Taxon | None:
    """None for what is no moth."""
    with reading(home) as connection:
        names = Names(connection)
    names.refuse_replaced(text)
    return None if isinstance(taxon := names.read(text), str) else taxon


def _home_taxa(connection: Connection, condition: str = "true") -> list[Taxon]:
    return taxa_from(connection, f"SELECT {TAXON_FIELDS} FROM taxa WHERE {condition} ORDER BY taxon")


def _conventional(text: str) -> str:
    """`eacles imperialis` as `Eacles imperialis`, and `Eacles sp.` as `Eacles`."""
    if (text.islower() or text.isupper()) and re.fullmatch(r"[a-z]+(?: [a-z0-9.-]+)?", text, re.IGNORECASE):
        text = text.capitalize()
    return re.sub(r"^([A-Z][a-z]+) spp?\.?$", r"\1", text)
