import io
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.names import NameIndex
from mothwatch.storage.backup import back_up
from mothwatch.storage.database import reading
from mothwatch.storage.home import open_home
from mothwatch.storage.imported_counts import import_files, show_imports
from mothwatch.storage.models import model_taxa
from mothwatch.storage.rebuild import rebuild
from tests.requirements import reference_data

HEADER = "station,night,taxon,count\n"
CLEAN = HEADER + "Møn,2020-06-29,Noctua pronuba,12\nMøn,2020-06-30,,0\nMøn,2020-07-01,Mouse Moth,1200\n"
NIGHTS = [("Møn", "2020-06-29"), ("Møn", "2020-06-30"), ("Møn", "2020-07-01")]
COUNTS = [("Møn", "2020-06-29", "Noctua pronuba", 12), ("Møn", "2020-07-01", "Mouse Moth", 1200)]


@pytest.fixture
def add(mothwatch, tmp_path):
    def run(text, *options):
        (path := tmp_path / "counts.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return mothwatch("import-counts", path, *options).stdout

    return run


def stored(home):
    with reading(home) as connection:
        show_imports(connection, home)
        return (
            connection.sql("SELECT station, night::TEXT FROM imported_nights ORDER BY ALL").fetchall(),
            connection.sql(
                "SELECT station, night::TEXT, taxon, count FROM imported_counts ORDER BY ALL"
            ).fetchall(),
        )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Garden trap;;;\n\nSite;Date;Species;COUNT\nMøn;29.06.2020;large yellow underwing;12,0\n;;;\n"
        "MØN ;30.06.2020;;\nmøn;1.7.2020;Mouse Moth;1200\n",
        'Count,Notes,Taxon,Night,Station\n12,wet,"Noctua pronuba (Linnaeus, 1758)",6/29/2020,Møn\n'
        '0,,-,30 Jun 2020,Møn\n"1,200",,Mouse Moth,7/1/2020,Møn\n',
    ],
)
def test_files_as_spreadsheets_save_them_give_the_same_counts_once(home, add, text):
    add(text)
    assert stored(home) == (NIGHTS, COUNTS)
    assert "No count has changed" in add(CLEAN)
    assert stored(home) == (NIGHTS, COUNTS)
    assert len(import_files(home)) == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,03/04/2020,Silver Y,1", "could be 2020-03-04 or 2020-04-03"),
        ("a,2020-06-01,Silver Y,-1", "not between 0"),
        ("a,2020-06-01,Silver Y,many", "not a number"),
        ("a,2020-06-01,Silver Y,2.5", "not a whole number"),
        ("a,2020-06-01,Silver Y,", "has no count"),
        ("a,2020-06-01,,4", "has no taxon"),
        ("a,2920-06-01,Silver Y,1", "in the future"),
        (",2020-06-01,Silver Y,1", "station is empty"),
        ("a,,Silver Y,1", "night is empty"),
        ("a,2020-06-01,Silver Y\0,1", "control character"),
        ("a,2020-06-01,Total,7", "count twice"),
    ],
)
def test_a_doubtful_row_stops_the_whole_file(home, add, row, cause):
    with pytest.raises(MothwatchError, match=f"counts.csv, line 3: .*{cause}"):
        add(f"{HEADER}a,2020-06-01,Silver Y,7\n{row}\n")
    assert stored(home) == ([], [])


def test_a_later_file_corrects_counts_and_leaves_earlier_files_untouched(home, add):
    add(CLEAN)
    first = import_files(home)[0].read_bytes()
    said = add(HEADER + "møn,2020-06-29,Large Yellow Underwing,10\nmøn,2020-07-01,Silver Y,2\n")
    assert "Changed counts: 1." in said and "--replace" in said
    assert [row[2:] for row in stored(home)[1]] == [
        ("Noctua pronuba", 10),
        ("Autographa gamma", 2),
        ("Mouse Moth", 1200),
    ]
    add(HEADER + "Møn,2020-07-01,Silver Y,2\n", "--replace")
    assert [row[2] for row in stored(home)[1]] == ["Noctua pronuba", "Autographa gamma"]
    add(HEADER + "Møn,2020-06-29,,\n", "--withdraw")
    assert stored(home) == (NIGHTS[1:], [("Møn", "2020-07-01", "Autographa gamma", 2)])
    add(CLEAN, "--replace")
    assert stored(home) == (NIGHTS, COUNTS)
    assert import_files(home)[0].read_bytes() == first


def test_two_rows_for_one_species_add_up_but_not_again(home, add):
    text = HEADER + "a,2020-06-01,Silver Y,2\na,2020-06-01,Autographa gamma,3\n"
    assert "Rows added to another of the same station, night and taxon: 1." in add(text)
    add(text)
    assert stored(home)[1] == [("a", "2020-06-01", "Autographa gamma", 5)]


def test_imports_survive_a_rebuild_a_backup_and_a_move(home, add, tmp_path):
    add(CLEAN)
    rebuild(home)
    back_up(home, tmp_path / "backup")
    shutil.move(home.path, tmp_path / "moved")
    assert stored(open_home(tmp_path / "backup")) == stored(open_home(tmp_path / "moved")) == (NIGHTS, COUNTS)


def test_an_import_of_a_newer_format_or_a_damaged_one_is_refused(home, add):
    add(CLEAN)
    (path,) = import_files(home)
    rows = pq.read_table(io.BytesIO(path.read_bytes()))
    pq.write_table(rows.replace_schema_metadata({"mothwatch.format": "99"}), path)
    with pytest.raises(MothwatchError, match="newer Mothwatch"):
        stored(home)
    path.write_bytes(b"torn")
    with pytest.raises(MothwatchError, match="damaged"):
        stored(home)


@pytest.mark.parametrize(
    ("written", "name", "rank", "family"),
    [
        ("NOCTUA_PRONUBA", "Noctua pronuba", "species", "Noctuidae"),
        ("Noctua pronuba L.", "Noctua pronuba", "species", "Noctuidae"),
        ("Heart and Dart", "Agrotis exclamationis", "species", "Noctuidae"),
        ("The V-Pug", "Chloroclystis v-ata", "species", "Geometridae"),
        ("Maiden’s blush", "Cyclophora punctaria", "species", "Geometridae"),
        ("Marbled Minor agg", "Oligia latruncula/strigilis/versicolor", "complex", "Noctuidae"),
        ("Eupithecia sp.", "Eupithecia", "genus", "Geometridae"),
        ("geometridae indet.", "Geometridae", "family", "Geometridae"),
        ("Unidentified", "Lepidoptera", "order", None),
        ("Noctua orbona", "Noctua orbona", "species", "Noctuidae"),
        ("Crambidae", "Crambidae", "family", None),
        ("Copper Underwing", "Copper Underwing", "species", None),
        ("Chestnut sp.", "Chestnut sp.", "genus", None),
        ("?Silver Y", "?Silver Y", "species", None),
        ("Silver Y Pug", "Silver Y Pug", "species", None),
    ],
)
def test_names(written, name, rank, family):
    taxon = NameIndex(model_taxa()).match(written)
    assert (taxon.name, taxon.rank, taxon.family) == (name, rank, family)


@given(st.lists(st.text(min_size=1).filter(str.strip), max_size=8))
def test_a_matched_name_matches_itself(names):
    index = NameIndex(model_taxa())
    for taxon in map(index.match, names):
        assert index.match(taxon.name) == taxon


def test_a_british_garden(mothwatch):
    path = reference_data("trends/uk-garden-moths.csv")
    mothwatch("import-counts", path)
    table = pd.read_csv(io.StringIO(mothwatch("trends", "--csv").stdout))
    index = NameIndex(model_taxa())
    names = {given: index.match(given).name for given in pd.read_csv(path)["taxon"].dropna().unique()}
    assert len(set(names.values())) == 393
    table = table.set_index("taxon")
    assert table.loc[list(names.values()), ["yearly_factor", "low", "high", "class"]].notna().all(axis=None)
    assert table.loc["Lepidoptera", "moths"] == 322_896
    expected = {"Mouse Moth": 0.91, "The Magpie": 0.93, "Flame Shoulder": 1.15, "Elephant Hawk-moth": 1.15}
    for given_name, factor in expected.items():
        row = table.loc[names[given_name]]
        assert row["yearly_factor"] == pytest.approx(factor, abs=0.015)
        assert row["class"].endswith("increase" if factor > 1 else "decrease")
