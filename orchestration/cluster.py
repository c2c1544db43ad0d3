"""Computing nights on a Dask cluster. Only the coordinator touches the home."""

import logging
import pickle
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from mothwatch.orchestration.computing import NightTask
from mothwatch.pipeline.captures.nights import Night
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.models import load_model, model_folder
from mothwatch.storage.sources import SourceUnavailable

# Dask takes a while to import, so only runs that use it do.
if TYPE_CHECKING:
    from distributed import Client

SECONDS_TO_CONNECT = 20
SECONDS_WITHOUT_WORKERS = 120
FEWEST_NIGHTS_AT_ONCE = 8


class ClusterUnavailable(SourceUnavailable):
    """Like a source that is down, it ends the run."""


@dataclass(frozen=True)
class Cluster:
    scheduler: str
    model_folder: Path | None
    device: str

    @contextmanager
    def connect(self) -> Iterator["Workers"]:
        """Leaving the block cancels the nights that are still under way."""
        from distributed import Client

        # It logs pages of tracebacks about a lost scheduler, which `compute` reports in a line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            client = Client(self.scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterUnavailable(f"no Dask scheduler answers at {self.scheduler}: {error}") from None
        try:
            yield Workers(self, client)
        finally:
            client.close()


class Workers:
    def __init__(self, cluster: Cluster, client: "Client") -> None:
        from mothwatch.orchestration.cluster_worker import ModelDelivery

        self._cluster, self._client = cluster, client
        folder = model_folder(cluster.model_folder)
        delivery = ModelDelivery(folder, load_model(folder, "cpu").fingerprint)
        self._model = delivery.name
        try:
            client.register_plugin(delivery)
        except Exception as error:
            raise ClusterUnavailable(
                f"could not send the model to {cluster.scheduler} ({error}); "
                "its scheduler and workers need the same Mothwatch as this machine"
            ) from None
        # A second night for each thread is on its way while the first is computed.
        self.nights_at_once = max(FEWEST_NIGHTS_AT_ONCE, 2 * sum(client.nthreads().values()))
        warnings.filterwarnings("ignore", "Sending large graph")

    def compute(self, task: NightTask, source: str, priority: int) -> Night:
        """Thread-safe. Where a worker dies, the scheduler gives its night to another."""
        from distributed import KilledWorker

        from mothwatch.orchestration.cluster_worker import compute_on_worker

        scheduler = self._cluster.scheduler
        job = pickle.dumps(task), source, self._model, self._cluster.device, version("mothwatch")
        try:
            key = f"night-{uuid.uuid4().hex}"
            future = self._client.submit(compute_on_worker, *job, key=key, priority=priority)
            staffed = time.monotonic()
            while time.monotonic() - staffed < SECONDS_WITHOUT_WORKERS:
                with suppress(TimeoutError):
                    return pickle.loads(future.result(timeout=5))
                if future.status == "error":
                    future.result()
                if self._client.nthreads():
                    staffed = time.monotonic()
        except KilledWorker:
            raise MothwatchError(
                f"{task.station.name} {task.night}: each worker that took it died; give them more memory"
            ) from None
        except (CancelledError, OSError) as error:
            raise ClusterUnavailable(
                f"lost the Dask cluster at {scheduler} ({type(error).__name__})"
            ) from None
        raise ClusterUnavailable(f"the Dask scheduler at {scheduler} has no workers")
