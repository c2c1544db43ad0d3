from typer.testing import CliRunner

from mothwatch.orchestration.cli import app


def invoke(*arguments):
    """Run a verb in this process, which spares loading the networks again. Its errors are raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
