from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage import files
from mothwatch.storage.database import reading, writing
from mothwatch.storage.files import file_name
from mothwatch.storage.home import create_home, open_home
from mothwatch.storage.schema import TABLES, data_dictionary
from tests.requirements import ROOT


def add(home, name):
    with writing(home) as connection:
        connection.execute("INSERT INTO stations (station) VALUES (?)", [name])


def names(home):
    with reading(home) as connection:
        return {name for (name,) in connection.execute("SELECT station FROM stations").fetchall()}


def test_a_home_that_does_not_exist_reads_as_empty_and_stays_absent(tmp_path):
    with reading(open_home(tmp_path / "none")) as connection:
        assert [connection.execute(f"FROM {table.name}").fetchall() for table in TABLES] == [[]] * len(TABLES)
    assert not (tmp_path / "none").exists()


def test_open_readers_block_no_writer_and_no_row_is_lost(tmp_path):
    home = create_home(tmp_path / "O'Neil")
    add(home, "first")
    with duckdb.connect(home.database, read_only=True), reading(home), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add(home, name), "abcdefgh"))
        assert names(home) == {"first", *"abcdefgh"}


def test_a_failed_writer_changes_nothing_and_leaves_nothing(tmp_path):
    home = create_home(tmp_path)
    add(home, "first")
    with pytest.raises(ZeroDivisionError), writing(home) as connection:
        connection.execute("DELETE FROM stations")
        raise ZeroDivisionError
    assert names(home) == {"first"}
    assert not list(tmp_path.glob(".*"))


def test_a_newer_home_is_refused(tmp_path):
    (tmp_path / "mothwatch.json").write_text('{"format": 2, "more": 1}')
    with pytest.raises(MothwatchError, match="newer Mothwatch"):
        open_home(tmp_path)


def test_simulated_results_never_join_real_ones(tmp_path):
    create_home(tmp_path / "demo", simulated=True)
    assert open_home(tmp_path / "demo").simulated
    with pytest.raises(MothwatchError, match="real results"):
        create_home(create_home(tmp_path / "real").path, simulated=True)


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_name_is_one_harmless_path_component(name):
    assert unquote(file_name(name)) == name
    assert not set(file_name(name)) & set('/\\.:*?"<>|[], ')


def test_the_data_dictionary_is_current():
    """If not: python -m mothwatch.storage.schema prints the text that ends docs/data.md."""
    assert (ROOT / "docs" / "data.md").read_text("utf-8").endswith(data_dictionary())


def test_a_writer_waits_where_readers_hold_a_file_as_on_windows(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def replace_once_free(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", replace_once_free)
    monkeypatch.setattr(files, "SECONDS_FOR_READERS", 60)
    files.write_whole(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
