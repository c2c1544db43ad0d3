"""A frame's picture, fetched again from where it came."""

from datetime import date
from functools import lru_cache

from mothwatch.pipeline.captures.nights import digest
from mothwatch.storage.home import Home
from mothwatch.storage.night_views import narrowed
from mothwatch.storage.sources import open_source

_open_once = lru_cache(maxsize=8)(open_source)


def read_frame(home: Home, station: str, night: date, key: str) -> bytes | None:
    """None where the file has expired or now holds another picture. Its boxes and crops are still there.

    Raises MothwatchError where the source cannot be reached.
    """
    with narrowed(home, [(station, night)]) as connection:
        found = connection.execute("SELECT source, digest FROM frames WHERE key = ?", [key]).fetchall()
    for source, expected in found:
        if (data := _open_once(source).read(key)) is not None and digest(data) == expected:
            return data
    return None
