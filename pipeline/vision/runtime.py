"""Runs a network: compiled by OpenVINO on the CPU, or by torch on CUDA.

Once a network is converted and cached, the CPU path never imports torch.
"""

import logging
import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from filelock import FileLock
from joblib import cpu_count
from numpy.typing import NDArray

from mothwatch.pipeline.errors import MothwatchError

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

DEVICES = ("auto", "cpu", "cuda")
# Raise this when a network's code changes what the same weights compute.
CONVERSION_REVISION = 2
SHAPES_KEPT = 4
_LOADING = threading.Lock()
_log = logging.getLogger(__name__)

Blueprint = Callable[[], Any]
"""Builds a torch module that takes a batch of RGB bytes and gives a tuple of tensors. It must pickle.

A module that takes more arguments shows one of each in `further_examples`.
"""
Runner = Callable[..., tuple[NDArray, ...]]


@dataclass(frozen=True)
class Backend:
    device: str
    cache: Path


def chosen_device(device: str) -> str:
    if device not in DEVICES:
        raise MothwatchError(f"the device must be one of {', '.join(DEVICES)}, not {device!r}")
    # Importing torch takes seconds, so it is asked only where a driver is installed.
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise MothwatchError("the device cuda was asked for, but torch finds no CUDA device")
    return "cuda" if torch.cuda.is_available() else "cpu"


class Network:
    """Loads on first use. On the CPU each call takes one core, so call it from a thread per core."""

    def __init__(self, blueprint: Blueprint, fingerprint: str, backend: Backend, side: int | None) -> None:
        """`side` is that of its square pictures, or None where it takes any shape."""
        self._blueprint, self._fingerprint, self._backend, self._side = blueprint, fingerprint, backend, side
        self._loaded: dict[tuple[int, ...], Runner] = {}

    def __call__(self, batch: NDArray, *further: NDArray) -> tuple[NDArray, ...]:
        on_cuda = self._backend.device == "cuda"
        shape = () if on_cuda else batch.shape[1:]
        with _LOADING:
            if shape not in self._loaded:
                if len(self._loaded) == SHAPES_KEPT:
                    del self._loaded[next(iter(self._loaded))]
                run = torch_runner(self._blueprint(), "cuda") if on_cuda else self._compile(shape)
                self._loaded[shape] = run
                # OpenVINO's bindings deadlock when two threads make a process's first inference at once.
                return run(batch, *further)
            run = self._loaded[shape]
        return run(batch, *further)

    def _compile(self, shape: tuple[int, ...]) -> Runner:
        import openvino

        core = openvino.Core()
        model = core.read_model(self._converted())
        if not self._side:
            model.reshape([1, *shape])
        cores = cpu_count()
        options = {"NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores, "ENABLE_CPU_PINNING": False}
        compiled = core.compile_model(model, "CPU", options)
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(cores):
            idle.put(compiled.create_infer_request())

        def run(*inputs: NDArray) -> tuple[NDArray, ...]:
            request = idle.get()
            try:
                return tuple(request.infer(inputs).to_tuple())
            finally:
                idle.put(request)

        return run

    def _converted(self) -> Path:
        folder = self._backend.cache / f"{self._fingerprint}-{CONVERSION_REVISION}-{version('openvino')}"
        self._backend.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                _log.warning("Preparing a network for this machine, once. It may download its backbone.")
                # Another process converts, so that torch's gigabyte is given back before the night starts.
                command = [sys.executable, "-m", "mothwatch.pipeline.vision.conversion"]
                job = pickle.dumps((self._blueprint, self._side, folder))
                result = subprocess.run(command, input=job, stdout=subprocess.PIPE, check=False)
                if result.returncode:
                    raise MothwatchError(
                        result.stdout.decode().strip() or f"could not compile a network into {folder}"
                    )
        return folder / "network.xml"


def torch_runner(module: Any, device: str) -> Runner:
    import torch

    module = module.to(device).eval()
    # Threads that launch kernels side by side only fight over the interpreter.
    launching = threading.Lock()

    def run(*inputs: NDArray) -> tuple[NDArray, ...]:
        with (
            launching,
            torch.inference_mode(),
            torch.autocast(device, torch.float16, enabled=device == "cuda"),
        ):
            outputs = module(*(torch.from_numpy(np.array(array)).to(device) for array in inputs))
            return tuple(output.float().cpu().numpy() for output in outputs)

    return run
