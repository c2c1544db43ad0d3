"""Dagster's event log in SQLite, with its connections kept open.

Dagster's own class opens the files and compiles its SQL anew for every statement, which at 14 events a night
costs more than a short night's frames. The files are the same, so any Dagster reads them as ever.
"""

import os
from contextlib import AbstractContextManager, suppress
from threading import Lock
from typing import Any

from dagster import EventLogEntry
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage
from sqlalchemy import Connection, Engine, create_engine, event

SECONDS_FOR_OTHER_WRITERS = 60


class OpenEventLog(SqliteEventLogStorage):
    """Only the index and the run that was last written to stay open, so a daemon does not collect files."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, Engine] = {}
        self._tables: set[str] = set()
        self._opening = Lock()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "OpenEventLog":
        return cls(inst_data=inst_data, **config_value)

    def store_event(self, event: EventLogEntry) -> None:
        self._open(event.run_id)
        super().store_event(event)
        # The UI follows a run by watching this file, but an open connection writes only to its journal.
        with suppress(OSError):
            os.utime(self.path_for_shard(event.run_id))

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        engine = self._engines.get(run_id or "")
        return engine.begin() if engine else super().run_connection(run_id)

    def index_connection(self) -> AbstractContextManager[Connection]:
        return self._open(INDEX_SHARD_NAME).begin()

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        super().dispose()
        for engine in self._engines.values():
            engine.dispose()

    def _open(self, shard: str) -> Engine:
        with self._opening:
            if shard not in self._engines:
                if shard != INDEX_SHARD_NAME:
                    for other in self._engines.keys() - {INDEX_SHARD_NAME}:
                        self._engines.pop(other).dispose()
                # Dagster's first connection creates the tables.
                with super().run_connection(shard):
                    self._engines[shard] = _engine(self.conn_string_for_shard(shard))
            return self._engines[shard]


def _engine(address: str) -> Engine:
    engine = create_engine(address, connect_args={"timeout": SECONDS_FOR_OTHER_WRITERS}, max_overflow=-1)
    # A power cut may then lose the last events, on which no result depends, but cannot damage the file.
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return engine
