"""Reading a night from its file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from mothwatch.pipeline.captures.clock import Placement
from mothwatch.pipeline.captures.fixtures import Sitter
from mothwatch.pipeline.captures.frames import Content, Frame
from mothwatch.pipeline.captures.nights import Header
from mothwatch.pipeline.captures.quality import Quality
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.abundance import Moth
from mothwatch.pipeline.review.resolving import MachineTrack, Tracks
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
        table = self.read("frames", ["key", "version"])
        return dict(zip(table["key"].to_pylist(), table["version"].to_pylist(), strict=True))

    def frames(self, with_detections: bool = True) -> list[Frame]:
        boxes = self._detections() if with_detections else {}
        return [_frame(row, self.header, boxes.get(at)) for at, row in enumerate(self._rows("frames"))]

    def views(self) -> list[View]:
        return [_view(row) for row in self._rows("views")]

    def census(self) -> Census:
        rows = self.read("individuals", ["individual", "kind", "taxon", "rank", "track", "resting_box"])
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

    def machine_tracks(self) -> list[MachineTrack]:
        rows = self.read("individuals", ["individual", "kind", "taxon", "rank"]).to_pylist()
        return [MachineTrack(*row.values()) for row in rows]

    def tracks(self) -> Tracks:
        frames = self.read("frames", ["key", "digest", "captured_at"])
        tracks = self.machine_tracks()
        ids = pa.array([track.id for track in tracks], pa.string())
        boxes = self.read("detections", ["individual", "position", *CORNERS]).drop_null()
        views = self.read("views", ["individual", "key", "position"]).drop_null()
        owners, viewed = (pc.index_in(one["individual"], ids) for one in (boxes, views))
        owners, positions = owners.to_numpy().astype(np.int64), boxes["position"].to_numpy()
        # A track has one box on a frame, so the two together tell which box a view was cut from.
        cut_from = viewed.to_numpy().astype(np.int64) * len(frames)
        cut_from += pc.index_in(views["key"], frames["key"]).to_numpy()
        view_rows = pc.index_in(owners * len(frames) + positions, pa.array(cut_from))
        return Tracks(
            self.header.model_fingerprint,
            frames["key"].to_pylist(),
            frames["digest"].to_pylist(),
            frames["captured_at"].to_numpy().tolist(),
            tracks,
            positions,
            np.column_stack([boxes[corner].to_numpy() for corner in CORNERS]),
            owners,
            views["position"].take(view_rows).fill_null(-1).to_numpy(),
        )

    def best_crop(self, individual: str) -> bytes | None:
        crops = self.views_of([individual], ["jpeg"])["jpeg"]
        return crops[0].as_py() if len(crops) else None

    def views_of(self, individuals: Collection[str], columns: list[str]) -> pa.Table:
        """With the column `individual` too."""
        table = self.read("views", ["individual", *columns], individuals)
        return table.filter(pc.is_in(table["individual"], pa.array(individuals, pa.string())))

    def read(self, part: str, columns: list[str], individuals: Collection[str] | None = None) -> pa.Table:
        """With `individuals`, only the row groups that may hold any of them."""
        metadata = self._file.metadata
        groups = [
            at for at in range(metadata.num_row_groups) if _holds(metadata.row_group(at), "part", [part])
        ]
        if individuals is not None:
            groups = [at for at in groups if _holds(metadata.row_group(at), "individual", individuals)]
        return self._file.read_row_groups(groups, columns, use_threads=False)

    def _rows(self, part: str) -> list[Row]:
        return self.read(part, list(PARTS[part])).to_pylist()

    def _detections(self) -> dict[int, Detections]:
        table = self.read("detections", ["position", *CORNERS, "score", "size", *KINDS, "looks"])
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


def _holds(group: pq.RowGroupMetaData, column: str, values: Collection[str]) -> bool:
    chunks = (group.column(at) for at in range(group.num_columns))
    known = next(chunk for chunk in chunks if chunk.path_in_schema == column).statistics
    return known.has_min_max and any(known.min <= value <= known.max for value in values)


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
