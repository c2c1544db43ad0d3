"""The names that each night's model and checklist could give."""

import pyarrow as pa

from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.database import Connection, insert, records
from mothwatch.storage.home import Home
from mothwatch.storage.record import read_checklist, read_model_taxa

TAXON_FIELDS = "taxon AS label, taxon AS name, rank, genus, family, english_name, gbif_key"


def taxa_from(connection: Connection, query: str, *parameters: object) -> list[Taxon]:
    return [Taxon(**row) for row in records(connection, query, parameters)]


def taxon_row(taxon: Taxon) -> dict[str, object]:
    described = taxon.model_dump(include={"rank", "genus", "family", "english_name", "gbif_key"})
    return {"taxon": taxon.name, **described}


def renames(connection: Connection) -> dict[str, Taxon]:
    """What reviewers have put in place of each old name."""
    rows = records(connection, f"SELECT old_name, {TAXON_FIELDS} FROM renamed")
    return {row.pop("old_name"): Taxon(**row) for row in rows}


def nameable(
    connection: Connection, model_fingerprint: str, species_named: bool, checklist: str | None
) -> frozenset[str]:
    """The names whose absence from such a night is a zero: those that it could get, and all above them."""
    from mothwatch.pipeline.vision.naming import allowed_names

    query = f"""SELECT {TAXON_FIELDS}, taught FROM model_taxa
                LEFT JOIN taught_taxa USING (model_fingerprint, taxon) WHERE model_fingerprint = ?"""
    taxa = taxa_from(connection, query, model_fingerprint)
    listed = connection.execute("SELECT taxon FROM checklists WHERE checklist = ?", [checklist]).fetchall()
    allowed = allowed_names(taxa, not species_named, frozenset(n for (n,) in listed) if checklist else None)
    lines = [[one.name for one in lineage(taxon)] for taxon in taxa]
    names = {name for line in lines for name in line}
    if allowed is not None:
        names = (names & allowed).union(*(line for line in lines if line[0] in allowed))
    return frozenset({UNNAMED, *names})


def add_what_nights_refer_to(connection: Connection, home: Home) -> None:
    models = "SELECT model_fingerprint FROM nights EXCEPT SELECT model_fingerprint FROM model_taxa"
    for (model,) in connection.execute(models).fetchall():
        _add_model(connection, home, model)
    checklists = (
        "SELECT checklist FROM nights WHERE checklist NOT NULL EXCEPT SELECT checklist FROM checklists"
    )
    for (checklist,) in connection.execute(checklists).fetchall():
        names = read_checklist(home, checklist)
        insert(connection, "checklists", pa.table({"checklist": [checklist] * len(names), "taxon": names}))
    # A rebuild would not bring back what no night uses any more, and the two must agree.
    for table in ("model_taxa", "taught_taxa", "checklists"):
        key = "checklist" if table == "checklists" else "model_fingerprint"
        connection.execute(
            f"DELETE FROM {table} WHERE {key} NOT IN (SELECT {key} FROM nights WHERE {key} NOT NULL)"
        )


def _add_model(connection: Connection, home: Home, model: str) -> None:
    stored, renamed = read_model_taxa(home, model), renames(connection)
    classes: dict[str, Taxon] = {}
    places: dict[str, set[str | None]] = {}
    for taxon in stored.taxa:
        now = renamed.get(taxon.name, taxon)
        classes.setdefault(now.name, now)
        places.setdefault(now.name, set()).add(taxon.taught)
    rows = [{"model_fingerprint": model, "model": stored.model, **taxon_row(one)} for one in classes.values()]
    insert(connection, "model_taxa", pa.Table.from_pylist(rows))
    taught = [
        {"model_fingerprint": model, "taxon": name, "taught": _together(where)}
        for name, where in places.items()
        if where != {None}
    ]
    insert(connection, "taught_taxa", pa.Table.from_pylist(taught))


def _together(places: set[str | None]) -> str:
    """Renaming can make one taxon of two classes."""
    distinct = {place or "in_region" for place in places}
    return distinct.pop() if len(distinct) == 1 else "both"
