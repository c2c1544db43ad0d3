import pytest
from typer.testing import CliRunner

from mothwatch.orchestration.cli import app
from mothwatch.storage.home import create_home


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "my [home]"))
    return create_home()


@pytest.fixture
def mothwatch(home):
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
