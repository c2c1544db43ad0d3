"""A real S3 server on loopback, for tests and benchmarks."""

import os
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minio import Minio

PROGRAM = Path(__file__).parent.parent / ".tools" / "bin" / "minio"


class S3Server:
    def __init__(self, folder: Path, program: Path | str) -> None:
        self.folder, self._program = folder, program
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.key, self.secret = f"key{secrets.token_hex(6)}", secrets.token_hex(16)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }
        self.client = Minio(self.address, access_key=self.key, secret_key=self.secret, secure=False)

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = {"MINIO_ROOT_USER": self.key, "MINIO_ROOT_PASSWORD": self.secret}
        settings |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        command = [self._program, "server", "--quiet", "--address", self.address]
        command += ["--certs-dir", self.folder.with_name("certs"), self.folder]
        self._process = subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL)
        for _ in range(300):
            with suppress(Exception):
                self.client.list_buckets()
                return
            time.sleep(0.1)
        raise RuntimeError("the S3 server did not start")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def freeze(self) -> None:
        """It goes on accepting connections, and answers none."""
        self._process.send_signal(signal.SIGSTOP)

    def upload(self, folder: Path, bucket: str, prefix: str = "") -> str:
        if not self.client.bucket_exists(bucket):
            self.client.make_bucket(bucket)
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                self.client.fput_object(bucket, prefix + path.relative_to(folder).as_posix(), str(path))
        return f"s3://{bucket}/{prefix}"


@contextmanager
def s3_server(folder: Path, program: Path | str = PROGRAM) -> Iterator[S3Server]:
    server = S3Server(folder, program)
    server.start()
    try:
        yield server
    finally:
        server.stop()
