"""An S3 bucket as a source of frames. Its keys come from the environment and go nowhere else."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote_plus, urlsplit
from xml.etree import ElementTree

import certifi
import urllib3
from joblib import cpu_count
from minio import Minio, S3Error
from minio.error import MinioException

from mothwatch.pipeline.captures.names import is_frame_name, may_hold_frames
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.sources import SourceFile, SourceUnavailable

# Three tries of 12 s each give up on a frozen server well within a minute.
TIMEOUT = urllib3.Timeout(connect=5, read=12)
RETRIES = urllib3.Retry(total=2, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
SECONDS_GIVEN_UP = 20
REFUSALS = {
    "NoSuchBucket": "there is no such bucket",
    "InvalidAccessKeyId": "the server does not know the key in AWS_ACCESS_KEY_ID",
    "SignatureDoesNotMatch": "AWS_SECRET_ACCESS_KEY is wrong",
    "AccessDenied": "access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
}


class Bucket:
    def __init__(self, address: str) -> None:
        self.bucket, _, prefix = address[len("s3://") :].partition("/")
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or "https://s3.amazonaws.com"
        if ":" in self.bucket or "@" in self.bucket or "@" in endpoint:
            raise MothwatchError(
                "give a bucket as s3://bucket/prefix, its server in AWS_ENDPOINT_URL, and its keys only in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        self.address = f"s3://{self.bucket}/{self.prefix}".rstrip("/")
        self.name = self.address.rpartition("/")[2]
        self.requests_in_flight = 6 * cpu_count()
        self._failure: tuple[float, str] | None = None
        try:
            server = urlsplit(endpoint if "://" in endpoint else f"https://{endpoint}")
            self.server = server.netloc
            self._client = Minio(
                server.netloc,
                access_key=os.environ.get("AWS_ACCESS_KEY_ID"),
                secret_key=os.environ.get("AWS_SECRET_ACCESS_KEY", ""),
                session_token=os.environ.get("AWS_SESSION_TOKEN"),
                region=os.environ.get("AWS_REGION"),
                secure=server.scheme != "http",
                http_client=urllib3.PoolManager(
                    maxsize=2 * self.requests_in_flight,
                    timeout=TIMEOUT,
                    retries=RETRIES.new(respect_retry_after_header=False),
                    ca_certs=os.environ.get("AWS_CA_BUNDLE") or certifi.where(),
                ),
            )
        except ValueError as error:
            raise MothwatchError(f"{self.address}: check AWS_ENDPOINT_URL and the keys: {error}") from None

    def entries(self, folder: str = "") -> tuple[list[str], list[SourceFile]]:
        found = list(self._list(folder, recursive=False))
        folders = [file.key[:-1].rpartition("/")[2] for file in found if file.key.endswith("/")]
        return [name for name in folders if name], [file for file in found if not file.key.endswith("/")]

    def frames(self, folder: str = "", after: str = "") -> Iterator[SourceFile]:
        for file in self._list(folder, recursive=True, after=after):
            *folders, name = file.key[len(folder) :].split("/")
            if is_frame_name(name) and all(map(may_hold_frames, folders)):
                yield file

    def read(self, key: str, limit: int | None = None) -> bytes | None:
        with self._explained():
            try:
                try:
                    return self._download(key, limit)
                except urllib3.exceptions.ProtocolError:
                    # urllib3 retries a request only until its body has begun.
                    return self._download(key, limit)
            except S3Error as error:
                if error.code == "NoSuchKey":
                    return None
                if error.code == "InvalidRange":
                    return b""
                if error.code in ("AccessDenied", "InvalidObjectState"):
                    raise MothwatchError(f"cannot read {self.address}/{key}: {error.code}") from None
                raise

    def _download(self, key: str, limit: int | None) -> bytes:
        response = self._client.get_object(self.bucket, self.prefix + key, length=limit or 0)
        try:
            return response.read()
        finally:
            response.release_conn()

    def _list(self, folder: str, recursive: bool, after: str = "") -> Iterator[SourceFile]:
        """Folders come as keys that end in a slash."""
        prefix = f"{self.prefix}{folder}/" if folder else self.prefix
        query = {
            "list-type": "2",
            "encoding-type": "url",
            "prefix": prefix,
            "delimiter": "" if recursive else "/",
        }
        if after:
            query["start-after"] = self.prefix + after
        with self._explained():
            while True:
                # The client's own list_objects takes several times as long to parse a page.
                page = ElementTree.fromstring(
                    self._client._execute("GET", self.bucket, query_params={**query}).data
                )
                space = page.tag.removesuffix("ListBucketResult")
                if space == page.tag:
                    raise ValueError(f"{self.server} is no S3 server; check AWS_ENDPOINT_URL")
                decode = unquote_plus if page.findtext(f"{space}EncodingType") == "url" else str
                for entry in (*page.findall(f"{space}Contents"), *page.findall(f"{space}CommonPrefixes")):
                    key = decode(entry.findtext(f"{space}Key") or entry.findtext(f"{space}Prefix", ""))
                    size, tag = entry.findtext(f"{space}Size", "0"), entry.findtext(f"{space}ETag", "")
                    if key != prefix:
                        yield SourceFile(key[len(self.prefix) :], int(size), tag.strip('"'))
                if page.findtext(f"{space}IsTruncated") != "true":
                    return
                if not (token := page.findtext(f"{space}NextContinuationToken")):
                    raise ValueError("the server cut its listing short")
                query["continuation-token"] = token

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Causes are dropped, since a server's answer may quote the key that it was sent."""
        # Reads that were queued behind a failed one must not each wait out their own time-outs.
        if self._failure and time.monotonic() < self._failure[0]:
            raise SourceUnavailable(self._failure[1])
        try:
            yield
        except S3Error as error:
            cause = REFUSALS.get(error.code or "", f"the server refuses with {error.code}")
            raise SourceUnavailable(f"{self.address}: {cause}") from None
        except (urllib3.exceptions.HTTPError, MinioException, SyntaxError) as error:
            kind = type(getattr(error, "reason", None) or error).__name__
            message = f"{self.address}: the server at {self.server} does not answer properly ({kind})"
            self._failure = time.monotonic() + SECONDS_GIVEN_UP, message
            raise SourceUnavailable(message) from None
        except ValueError as error:
            raise SourceUnavailable(f"{self.address}: {error}") from None
