"""Where frames come from: a folder or a bucket, behind one interface. Nothing is ever written there."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from mothwatch.pipeline.errors import MothwatchError


class SourceUnavailable(MothwatchError):
    """The whole source has stopped answering, so there is no use in trying another night."""


class SourceFile(NamedTuple):
    key: str
    """The path below the source, with forward slashes."""
    size: int
    tag: str
    """Changes when the file is rewritten."""

    @property
    def version(self) -> str:
        return f"{self.size}-{self.tag}"


class Source(Protocol):
    address: str
    """Absolute and free of secrets, so that it can be stored and shown."""
    name: str
    """The address's last part."""
    requests_in_flight: int
    """How many reads should be waiting at once, to hide their latency."""

    def entries(self, folder: str = "") -> tuple[list[str], list[SourceFile]]:
        """The names of the folders directly in `folder`, and its files."""

    def frames(self, folder: str = "", after: str = "") -> Iterator[SourceFile]:
        """The image files at any depth below `folder`, without other tools' by-products.

        They come in the order of their keys, from the first that follows `after`."""

    def read(self, key: str, limit: int | None = None) -> bytes | None:
        """The file or its first `limit` bytes; None if it is gone. Thread-safe."""


def open_source(address: str) -> Source:
    """Nothing is read yet, and the bucket's client is not even imported for a folder."""
    if address.lower().startswith("s3://"):
        from mothwatch.storage.bucket import Bucket

        return Bucket(address)
    if "://" in address:
        raise MothwatchError(
            "a source is a folder or s3://bucket/prefix; the server goes in AWS_ENDPOINT_URL"
        )
    from mothwatch.storage.folder import Folder

    return Folder(address)
