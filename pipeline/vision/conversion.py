"""Converts one network for OpenVINO. `runtime` starts this as a process and hands it the job."""

import pickle
import sys
import tempfile
import warnings
from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.runtime import Blueprint


def convert(blueprint: Blueprint, side: int | None, folder: Path) -> None:
    import openvino
    import torch

    from mothwatch.pipeline.vision.integer_layers import use_integers

    # Tracing warns of fixed shapes and of its own future, neither of which a user can act on.
    warnings.simplefilter("ignore")
    network = blueprint().eval().requires_grad_(False)
    further = getattr(network, "further_examples", ())
    example = (torch.zeros((2, side or 64, side or 64, 3), dtype=torch.uint8), *further)
    shapes = [[-1, side or -1, side or -1, 3], *([-1] * tensor.ndim for tensor in further)]
    if side:
        use_integers(network, side)
    with torch.no_grad():
        traced = torch.jit.trace(network, example, check_trace=False)
    model = openvino.convert_model(traced, example_input=example, input=shapes)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        openvino.save_model(model, Path(scratch, "whole", "network.xml"))
        Path(scratch, "whole").rename(folder)


if __name__ == "__main__":
    try:
        convert(*pickle.load(sys.stdin.buffer))
    except MothwatchError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(1)
