"""Reading a night from its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from mothwatch.pipeline.captures.clock import Placement
from mothwatch.pipeline.captures.fixtures import Sitter
from mothwatch.pipeline.captures.frames import Content, Frame
from mothwatch.pipeline.captures.nights import Header
from mothwatch.pipeline.captures.quality import Quality
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.abundance import Moth
from mothwatch.pipeline.vision.findings import KINDS, Detections, View
from mothwatch.storage.home import refuse_newer
from mothwatch.storage.night_format import CONTENT_COLUMNS, CORNERS, FORMAT_KEY, HALF, HEADER_KEY, PARTS, Row

NO_DETECTIONS = Detections(
    np.empty((0, 4), np.float32),
    np.empty(0, np.float32),
    np.empty((0, len(KINDS)), np.float32),
    np.empty(0, np.float32),
    np.empty((0, 0), np.float16),
)


@dataclass(frozen=True)
class Census:
    """What the judgements across nights need of a night's individuals."""

    moths: list[Moth]
    sitters: list[Sitter]


class NightFile:
    """An open file, which goes on showing the same night even if another process replaces it."""

    def __init__(self, file: pq.ParquetFile, path: Path) -> None:
        self._file = file
        stamp = file.metadata.metadata
        refuse_newer(int(stamp[FORMAT_KEY]), path)
        self.header = Header.model_validate_json(stamp[HEADER_KEY])
        self._path = path

    def versions(self) -> dict[str, str]:
        """The version of each frame, by key."""
        table = self._read("frames", ["key", "version"])
        return dict(zip(table["key"].to_pylist(), table["version"].to_pylist(), strict=True))

    def frames(self, with_detections: bool = True) -> list[Frame]:
        boxes = self._detections() if with_detections else {}
        return [_frame(row, self.header, boxes.get(at)) for at, row in enumerate(self._rows("frames"))]

    def views(self) -> list[View]:
        return [_view(row) for row in self._rows("views")]

    def census(self) -> Census:
        rows = self._read("individuals", ["individual", "kind", "taxon", "rank", "track", "resting_box"])
        last = (self.header.summary.frames if self.header.summary else 0) - 1
        census = Census([], [])
        for row in rows.to_pylist():
            name, track = row["individual"], row["track"]
            if row["kind"] == "moth":
                census.moths.append(Moth(name, row["taxon"], row["rank"], np.array(track, np.int32)))
            if row["resting_box"]:
                first, final = (track[0] / last, track[-1] / last) if last > 0 else (0, 1)
                crop = partial(_best_crop, self._path, name)
                census.sitters.append(Sitter(name, tuple(row["resting_box"]), first, final, crop))
        return census

    def best_crop(self, individual: str) -> bytes | None:
        table = self._read("views", ["individual", "jpeg"], individual)
        names = table["individual"].to_pylist()
        return table["jpeg"][names.index(individual)].as_py() if individual in names else None

    def _rows(self, part: str) -> list[Row]:
        return self._read(part, list(PARTS[part])).to_pylist()

    def _read(self, part: str, columns: list[str], individual: str | None = None) -> pa.Table:
        metadata = self._file.metadata
        groups = [at for at in range(metadata.num_row_groups) if _holds(metadata.row_group(at), "part", part)]
        if individual:
            groups = [at for at in groups if _holds(metadata.row_group(at), "individual", individual)]
        return self._file.read_row_groups(groups, columns, use_threads=False)

    def _detections(self) -> dict[int, Detections]:
        table = self._read("detections", ["position", *CORNERS, "score", "size", *KINDS, "looks"])
        boxes, kinds = (np.column_stack([table[c].to_numpy() for c in names]) for names in (CORNERS, KINDS))
        scores, sizes, looks = table["score"].to_numpy(), table["size"].to_numpy(), table["looks"]
        found = {}
        for at, start, count in zip(*np.unique(table["position"], True, False, True), strict=True):
            rows = slice(start, start + count)
            appearance = np.frombuffer(b"".join(looks[rows].to_pylist()), HALF).reshape(count, -1)
            found[int(at)] = Detections(boxes[rows], scores[rows], kinds[rows], sizes[rows], appearance)
        return found


@contextmanager
def open_night(path: Path) -> Iterator[NightFile]:
    """Raises FileNotFoundError where there is none."""
    with path.open("rb") as handle:
        try:
            yield NightFile(pq.ParquetFile(handle, page_checksum_verification=True), path)
        except (pa.ArrowException, OSError, KeyError, TypeError, ValidationError) as error:
            raise MothwatchError(
                f"{path} is damaged ({error}); restore it from a backup, or delete it to redo that night"
            ) from error


def _best_crop(path: Path, individual: str) -> bytes | None:
    with open_night(path) as file:
        return file.best_crop(individual)


def _holds(group: pq.RowGroupMetaData, column: str, value: str) -> bool:
    chunks = (group.column(at) for at in range(group.num_columns))
    known = next(chunk for chunk in chunks if chunk.path_in_schema == column).statistics
    return known.has_min_max and known.min <= value <= known.max


def _frame(row: Row, header: Header, detections: Detections | None) -> Frame:
    content = None
    if row["digest"]:
        content = Content(
            **{name: row[name] for name in CONTENT_COLUMNS},
            quality=row["quality"] and Quality(*row["quality"]),
            detections=(detections or NO_DETECTIONS) if row["detector"] else None,
        )
    set_aside = row["problem"] if header.night is None else None
    placement = Placement(header.night, row["captured_at"], row["captured_utc"], set_aside)
    stamp = row["clock_time"] or row["clock_day"]
    return Frame(
        row["key"], row["version"], row["source"], row["noticed"], stamp, placement, content, row["problem"]
    )


def _view(row: Row) -> View:
    embedding = None if row["embedding"] is None else np.frombuffer(row["embedding"], HALF)
    box = row["x0"], row["y0"], row["x1"], row["y1"]
    return View(row["key"], box, row["jpeg"], row["encoder"], embedding, tuple(map(tuple, row["parts"])))
