"""The usual pipeline, in the model layout of the AMI data companion, for timing only.

Faster R-CNN R50-FPN sees every frame and two ResNet-50 see every box at 128 px, in eager torch. The
weights are random, so the classifiers are given the true boxes.
"""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torchvision.models import resnet50
from torchvision.models.detection import fasterrcnn_resnet50_fpn
from torchvision.transforms.functional import to_tensor

from mothwatch.pipeline.vision.findings import Box


def baseline_seconds(frames: Sequence[tuple[Path, Sequence[Box]]], device: str) -> float:
    """The median time of a frame, after a first one to warm up."""
    torch.manual_seed(0)
    detector = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2).to(device).eval()
    classifiers = [resnet50(num_classes=classes).to(device).eval() for classes in (2, 200)]
    seconds = []
    with torch.inference_mode():
        for path, boxes in (frames[0], *frames):
            started = time.perf_counter()
            image = Image.open(path).convert("RGB")
            detector([to_tensor(image).to(device)])[0]["boxes"].cpu()
            if boxes:
                crops = torch.stack([to_tensor(image.crop(box).resize((128, 128))) for box in boxes]).to(
                    device
                )
                for classifier in classifiers:
                    classifier(crops).cpu()
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])
