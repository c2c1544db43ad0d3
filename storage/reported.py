"""The problems that the webhook has been told of, each a station and a kind."""

import json

from mothwatch.storage.files import write_whole
from mothwatch.storage.home import Home


def read_reported(home: Home) -> set[tuple[str, str]]:
    path = home.record / "reported.json"
    return {(station, kind) for station, kind in json.loads(path.read_bytes())} if path.exists() else set()


def save_reported(home: Home, problems: set[tuple[str, str]]) -> None:
    write_whole(home.record / "reported.json", json.dumps(sorted(problems)).encode())
