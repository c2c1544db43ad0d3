"""Dagster's event log in SQLite, with its connections kept open.

Dagster's own class opens the files and compiles its SQL anew for every statement, which at 14 events a night
costs more than a short night's frames. The files are the same, so the daemon and the UI read them as ever.
"""

from contextlib import AbstractContextManager
from typing import Any

from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage
from sqlalchemy import Connection, Engine, create_engine

SECONDS_FOR_OTHER_WRITERS = 60


class OpenEventLog(SqliteEventLogStorage):
    """For a process that does one run, since each run's file stays open until `dispose`."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "OpenEventLog":
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        assert run_id
        if run_id not in self._engines:
            # Dagster's first connection creates the tables.
            with super().run_connection(run_id):
                self._engines[run_id] = create_engine(
                    self.conn_string_for_shard(run_id), connect_args={"timeout": SECONDS_FOR_OTHER_WRITERS}
                )
        return self._engines[run_id].begin()

    def index_connection(self) -> AbstractContextManager[Connection]:
        return self.run_connection(INDEX_SHARD_NAME)

    def dispose(self) -> None:
        super().dispose()
        for engine in self._engines.values():
            engine.dispose()
