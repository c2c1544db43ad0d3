import duckdb

from mothwatch.orchestration.demo import SPECIES
from mothwatch.pipeline.simulation.drawn_moths import invented_name
from mothwatch.storage.home import open_home
from tests.commands import invoke


def test_the_demo_names_its_moths_finds_its_trends_and_leaves_real_results_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "mine"))
    assert invoke("demo", "--keep", tmp_path / "demo", "--no-dashboard").exit_code == 0
    assert not (tmp_path / "mine").exists()
    home = open_home(tmp_path / "demo")
    assert home.simulated
    with duckdb.connect(home.database, read_only=True) as results:
        assert results.sql("SELECT status, count(*) FROM nights GROUP BY ALL").fetchall() == [("complete", 9)]
        named = {
            taxon for (taxon,) in results.sql("SELECT taxon FROM abundance WHERE rank = 'species'").fetchall()
        }
    assert named == {invented_name(species) for species in range(len(SPECIES))}
    monkeypatch.setenv("MOTHWATCH_HOME", str(home.path))
    (declining,) = (row for row in invoke("trends", "--csv").stdout.splitlines() if invented_name(5) in row)
    assert "strong decrease" in declining
