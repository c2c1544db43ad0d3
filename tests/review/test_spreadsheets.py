import csv
import io
import zipfile

import pytest

from benchmarks.made_up_nights import EUROPE
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.audits import read_audit
from mothwatch.storage.verdicts import FIXTURE, OTHER_INSECT, give_names, name_as_morphospecies
from tests.commands import invoke
from tests.review.conftest import PRONUBA, UNNAMED, XESTIA

AWKWARD = EUROPE.model_copy(update={"name": "=Río <b>"})


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def save(path, rows, **dialect):
    with path.open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_a_specialist_fills_in_the_exported_sheet(network, tmp_path):
    network.night([PRONUBA, "a", "b", "c"], station=AWKWARD)
    invoke("export", "review", "--out", out := tmp_path / "out")
    rows = rows_of((out / "verdicts.csv").read_text("utf-8"))
    assert [(row["named_so_far"], row["taxon"]) for row in rows] == [(UNNAMED, "")] * 3
    assert all((out / row["picture"]).read_bytes().startswith(b"\xff\xd8") for row in rows)
    assert "<b>," not in (out / "pictures.html").read_text("utf-8")
    rows[0] |= {"taxon": "eacles imperialis", "reviewer": "Spécialiste", "night": "01.06.2024"}
    rows[1] |= {"taxon": "Not a moth", "individual": rows[1]["individual"].upper()}
    sheet = save(tmp_path / "filled.csv", rows, delimiter=";")
    with pytest.raises(MothwatchError, match="line 3: the reviewer is empty"):
        invoke("import-verdicts", sheet)
    assert "new taxa: Eacles imperialis" in invoke("import-verdicts", sheet, "--reviewer", "Curator").output
    assert network.counts() == {PRONUBA: 1, "Eacles imperialis": 1, UNNAMED: 1}
    assert network.rows("SELECT reviewer FROM verdicts ORDER BY 1") == [("Curator",), ("Spécialiste",)]
    assert "no new verdict" in invoke("import-verdicts", sheet, "--reviewer", "Curator").output
    assert read_audit(network.home).audited == 0
    with pytest.raises(MothwatchError):
        invoke("export", "review", "--out", out)
    invoke("undo", 1, "--reviewer", "Curator")
    assert network.counts() == {PRONUBA: 1, UNNAMED: 3}


def test_an_exported_audit_counts_as_one(network, tmp_path):
    network.night([PRONUBA] * 8)
    invoke("export", "review", "--queue", "audit", "--most", 4, "--out", out := tmp_path / "out")
    rows = [
        row | {"taxon": XESTIA, "reviewer": "Recorder"}
        for row in rows_of((out / "verdicts.csv").read_text("utf-8"))
    ]
    invoke("import-verdicts", save(tmp_path / "filled.csv", rows))
    invoke("export", "csv", "--table", "audit", "--out", table := tmp_path / "audit.csv")
    assert [(row["counted"], row["corrected"]) for row in rows_of(table.read_text())] == [
        ("4", "0.0"),
        ("4", "8.0"),
    ]


def test_unknown_ids_and_contradictions_are_refused_by_line(network, tmp_path):
    (a,) = network.night([PRONUBA])
    good = {
        "Station": "MEADOW",
        "Night": a.night,
        "Individual": a.individual,
        "Taxon": XESTIA,
        "Reviewer": "Recorder",
    }
    for other, cause in (({"Individual": "m1"}, "no individual m1"), ({"Taxon": PRONUBA}, "another name")):
        with pytest.raises(MothwatchError, match=f"line 3: .*{cause}"):
            invoke("import-verdicts", save(tmp_path / "v.csv", [good, good | other]))
    assert network.counts() == {PRONUBA: 1}
    sheet = save(tmp_path / "v.csv", [good, good, good | {"Individual": "m1"}])
    assert "lines: 4." in invoke("import-verdicts", sheet, "--skip-unknown").output
    assert network.counts() == {XESTIA: 1}


def test_every_export_honours_verdicts(network, tmp_path):
    a, _, c, d, e, f = network.night([PRONUBA, PRONUBA, "a", "b", "c", "d"])
    give_names(network.home, {a: PRONUBA, c: XESTIA, d: FIXTURE, e: OTHER_INSECT}, "Recorder")
    name_as_morphospecies(network.home, [f], "Curator")

    def exported(*arguments, columns, inside=None):
        invoke("export", *arguments, "--out", out := tmp_path / arguments[-1])
        path = (zipfile.Path(out, inside) if out.is_file() else out / inside) if inside else out
        return sorted(
            tuple(row[name] for name in columns.split()) for row in rows_of(path.read_text("utf-8"))
        )

    assert exported("csv", columns="taxon individuals reviewed") == [
        ("Morphospecies 1", "1", "1"),
        (PRONUBA, "2", "1"),
        (XESTIA, "1", "1"),
    ]
    named = exported("csv", "--table", "individuals", columns="taxon machine_taxon reviewer identified_by")
    assert {(XESTIA, UNNAMED, "Recorder", "human"), (PRONUBA, PRONUBA, "", "machine")} <= set(named)
    assert len(exported("csv", "--table", "verdicts", columns="given_utc")) == 5
    columns = "scientificName verbatimIdentification identifiedBy identificationVerificationStatus"
    assert exported("darwin-core", columns=columns, inside="occurrence.txt") == [
        (UNNAMED, "Morphospecies 1", "Curator", "verified"),
        (PRONUBA, PRONUBA, "eu-moths | Recorder", "partly verified"),
        (XESTIA, XESTIA, "Recorder", "verified"),
    ]
    columns = "scientificName classificationMethod classifiedBy observationTags"
    assert exported("camtrap-dp", columns=columns, inside="observations.csv") == [
        ("Arthropoda", "human", "Recorder", "rank:phylum"),
        (UNNAMED, "human", "Curator", "rank:order | morphospecies:Morphospecies 1"),
        (PRONUBA, "human", "Recorder", "rank:species"),
        (PRONUBA, "machine", "eu-moths", "rank:species"),
        (XESTIA, "human", "Recorder", "rank:species"),
    ]
