"""Dagster's daemon, looking at backfills as often as the sensor looks for frames. It takes its arguments."""

from dagster._daemon import cli, controller

from mothwatch.orchestration.settings import Settings

if __name__ == "__main__":
    # Dagster has no setting for this.
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = min(
        controller.DEFAULT_DAEMON_INTERVAL_SECONDS, Settings().poll_seconds
    )
    cli.main()
