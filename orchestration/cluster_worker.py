"""What runs on a Dask worker. It gets the model from the scheduler, and the bucket's keys from its own
environment."""

import io
import pickle
import zipfile
from importlib.metadata import version
from pathlib import Path

from distributed import Worker, WorkerPlugin, get_worker

from mothwatch.orchestration.computing import NightTask, compute_night
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.models import load_model
from mothwatch.storage.sources import SourceUnavailable, open_source


class ModelDelivery(WorkerPlugin):
    """Unpacks a model folder on every worker, also on those that join later."""

    idempotent = True

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.name = f"mothwatch-model-{fingerprint}"
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))
        self._packed = packed.getvalue()

    def setup(self, worker: Worker) -> None:
        if not (folder := Path(worker.local_directory, self.name)).exists():
            zipfile.ZipFile(io.BytesIO(self._packed)).extractall(folder)


def compute_on_worker(packed_task: bytes, address: str, model: str, device: str, release: str) -> bytes:
    """A `NightTask` in and a `Night` out, both pickled, since Dask would search through every frame."""
    worker = get_worker()
    try:
        if (own := version("mothwatch")) != release:
            raise SourceUnavailable(f"it has Mothwatch {own}; install {release} there")
        task: NightTask = pickle.loads(packed_task)
        source = open_source(address)
        night = compute_night(task, source, load_model(Path(worker.local_directory, model), device))
        # A worker that looks at another server or an empty mount would take all frames for expired.
        if task.new and {frame.key for frame in night.frames}.isdisjoint(frame.key for frame in task.new):
            raise MothwatchError(
                f"it does not find {address}/{task.new[0].key}; does it see the same source?"
            )
        return pickle.dumps(night)
    except MothwatchError as error:
        kind = SourceUnavailable if isinstance(error, SourceUnavailable) else MothwatchError
        failure = kind(f"the worker {worker.name}: {error}")
    # Raised out here, since Dask would send its causes along, and a server's answer may quote a key.
    raise failure
