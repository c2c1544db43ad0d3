"""A night as one Parquet file, so that replacing the file changes all of the night or none of it.

The column `part` says what a row is. Each part has its own row groups, and is null in the others' columns.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from mothwatch.pipeline.vision.findings import KINDS

TIME, TEXT, FLOAT, WHOLE = pa.timestamp("us"), pa.string(), pa.float32(), pa.int32()
CORNERS = ("x0", "y0", "x1", "y1")
BOX = dict.fromkeys(CORNERS, FLOAT)
PARTS: dict[str, dict[str, pa.DataType]] = {
    "frames": {
        **dict.fromkeys(
            ("key", "version", "source", "problem", "digest", "fault", "cause", "detector"), TEXT
        ),
        **dict.fromkeys(("clock_time", "captured_at", "captured_utc", "exif_time"), TIME),
        **dict.fromkeys(("clock_day", "noticed"), pa.date32()),
        **dict.fromkeys(("position", "width", "height"), WHOLE),
        "quality": pa.list_(pa.float64()),
        "thumbnail": pa.binary(),
    },
    "detections": {
        "key": TEXT,
        "position": WHOLE,
        **BOX,
        **dict.fromkeys(("score", "size", *KINDS), FLOAT),
        "looks": pa.binary(),
        "individual": TEXT,
    },
    "individuals": {
        **dict.fromkeys(("individual", "kind", "taxon", "rank"), TEXT),
        "confidence": FLOAT,
        **dict.fromkeys(("first_seen", "last_seen"), TIME),
        "frames": WHOLE,
        "candidates": pa.list_(pa.struct({"taxon": TEXT, "probability": FLOAT})),
        "track": pa.list_(WHOLE),
        "resting_box": pa.list_(FLOAT),
    },
    "views": {
        **dict.fromkeys(("individual", "key", "encoder"), TEXT),
        "position": WHOLE,
        **BOX,
        **dict.fromkeys(("jpeg", "embedding"), pa.binary()),
        "parts": pa.list_(pa.list_(FLOAT)),
    },
}
SCHEMA = pa.schema({"part": TEXT} | {name: kind for part in PARTS.values() for name, kind in part.items()})
CONTENT_COLUMNS = ("digest", "fault", "cause", "width", "height", "exif_time", "thumbnail", "detector")
FORMAT_KEY, HEADER_KEY = b"mothwatch.format", b"mothwatch.header"
HALF = np.dtype("<f2")

Row = dict[str, Any]
