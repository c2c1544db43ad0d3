"""Writing a night to its file."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mothwatch.pipeline.captures.fixtures import resting_box
from mothwatch.pipeline.captures.frames import Frame, detected, used
from mothwatch.pipeline.captures.nights import Header, Night
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.storage.files import replacing
from mothwatch.storage.home import FORMAT
from mothwatch.storage.night_format import (
    CONTENT_COLUMNS,
    CORNERS,
    FORMAT_KEY,
    HALF,
    HEADER_KEY,
    PARTS,
    SCHEMA,
    TEXT,
    Row,
)

ROWS_PER_GROUP = {"frames": 100_000, "detections": 100_000, "individuals": 100_000, "views": 256}
INCOMPRESSIBLE = ("jpeg", "embedding")
# Parquet names a nested column by the path to each of its leaves.
LEAVES = [
    *(field.name for field in SCHEMA),
    *(f"{name}.list.element" for name in ("quality", "track", "resting_box")),
    *(f"candidates.list.element.{name}" for name in ("taxon", "probability")),
    "parts.list.element.list.element",
]


def parts_of(night: Night) -> dict[str, pa.Table]:
    return {
        "frames": _table("frames", [_frame_row(at, frame) for at, frame in enumerate(night.frames)]),
        "detections": _detections_table(night),
        "individuals": _table("individuals", list(_individual_rows(night))),
        "views": _table("views", list(_view_rows(night))),
    }


def write_parts(path: Path, header: Header, tables: Mapping[str, pa.Table]) -> None:
    stamp = {FORMAT_KEY: str(FORMAT), HEADER_KEY: header.model_dump_json()}
    with (
        replacing(path) as draft,
        pq.ParquetWriter(
            draft,
            SCHEMA,
            compression={name: "none" if name in INCOMPRESSIBLE else "zstd" for name in LEAVES},
            use_dictionary=[field.name for field in SCHEMA if field.type == TEXT],
            write_statistics=["part", "individual"],
            write_page_checksum=True,
            store_schema=False,
        ) as writer,
    ):
        writer.add_key_value_metadata(stamp)
        for part, table in tables.items():
            if rows := table.num_rows:
                table = table.append_column("part", pa.repeat(part, rows))
                columns = [
                    table[f.name] if f.name in table.schema.names else pa.nulls(rows, f.type) for f in SCHEMA
                ]
                writer.write_table(pa.table(columns, schema=SCHEMA), ROWS_PER_GROUP[part])


def _table(part: str, rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, pa.schema(PARTS[part]))


def _frame_row(position: int, frame: Frame) -> Row:
    row: Row = {
        "key": frame.key,
        "version": frame.version,
        "source": frame.source,
        "noticed": frame.noticed,
        "clock_time" if isinstance(frame.stamp, datetime) else "clock_day": frame.stamp,
        "captured_at": frame.placement.local,
        "captured_utc": frame.placement.utc,
        "problem": frame.problem,
        "position": position,
    }
    if content := frame.content:
        row |= {name: getattr(content, name) for name in CONTENT_COLUMNS}
        row["quality"] = content.quality and astuple(content.quality)
    return row


def _detections_table(night: Night) -> pa.Table:
    boxed = [
        (at, f.key, f.content.detections)
        for at, f in enumerate(night.frames)
        if f.content and f.content.detections
    ]
    if not boxed:
        return _table("detections", [])
    positions, keys, found = zip(*boxed, strict=True)
    counts = np.array([len(detections) for detections in found])
    starts = dict(zip(keys, np.cumsum(counts) - counts, strict=True))
    start_of_used = np.array([starts.get(frame.key, 0) for frame in used(night.frames)], np.int64)
    owners = np.full(counts.sum(), None, object)
    for individual in night.individuals:
        owners[start_of_used[individual.track.frames] + individual.track.rows] = individual.id
    columns = {
        "key": pa.array(keys).take(np.repeat(np.arange(len(keys)), counts)),
        "position": np.repeat(positions, counts),
        **dict(zip(CORNERS, np.concatenate([one.boxes for one in found]).T, strict=True)),
        **dict(zip(KINDS, np.concatenate([one.kinds for one in found]).T, strict=True)),
        "score": np.concatenate([one.scores for one in found]),
        "size": np.concatenate([one.sizes for one in found]),
        "looks": [row.tobytes() for one in found for row in one.looks.astype(HALF)],
        "individual": owners,
    }
    return pa.table(columns, schema=pa.schema(PARTS["detections"]))


def _individual_rows(night: Night) -> Iterator[Row]:
    frames, found = used(night.frames), detected(night.frames)
    for individual in night.individuals:
        track = individual.track.frames.tolist()
        seen = [(found[at], row) for at, row in zip(track, individual.track.rows.tolist(), strict=True)]
        boxes = np.array([frame.detections.boxes[row] for frame, row in seen])
        sides = np.array([(frame.width, frame.height) * 2 for frame, _ in seen], np.float32)
        yield {
            "individual": individual.id,
            "kind": individual.kind,
            **(asdict(individual.name) if individual.name else {}),
            "first_seen": frames[track[0]].placement.local,
            "last_seen": frames[track[-1]].placement.local,
            "frames": len(track),
            "track": track,
            "resting_box": resting_box(boxes / sides),
        }


def _view_rows(night: Night) -> Iterator[Row]:
    """Sorted by individual, so that one's crops are found without reading everybody's."""
    owned = [(one.id, one.views) for one in sorted(night.individuals, key=lambda one: one.id)]
    for individual, views in (*owned, (None, night.carried_views)):
        for position, view in enumerate(views):
            yield {
                "individual": individual,
                "position": position,
                "key": view.key,
                **dict(zip(CORNERS, view.box, strict=True)),
                "jpeg": view.jpeg,
                "encoder": view.encoder,
                "embedding": None if view.embedding is None else view.embedding.astype(HALF).tobytes(),
                "parts": view.parts,
            }
