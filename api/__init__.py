"""Mothwatch: from camera-station frames to moth counts and population trends.

`identify` is the public Python interface; docs/identify.md describes it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mothwatch.pipeline.errors import MothwatchError
    from mothwatch.pipeline.vision.locality import Locality
    from mothwatch.storage.identifying import identify

__all__ = ["Locality", "MothwatchError", "identify"]

_HOMES = {
    "Locality": "pipeline.vision.locality",
    "MothwatchError": "pipeline.errors",
    "identify": "storage.identifying",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, since every command passes through this file."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
