"""The times of YOLOv5n and YOLO11n on one thread. They have random weights, which do the same work as trained ones."""

import os
import time
from collections.abc import Callable
from pathlib import Path

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLOv5_AUTOINSTALL="0", YOLO_VERBOSE="0", OMP_NUM_THREADS="1")

import numpy as np
import onnxruntime
import torch
import yolov5
from common import fastest
from ultralytics.nn import tasks
from yolov5.models.yolo import DetectionModel

SIDE = 640
STRIDE = 32
#: The shortest of the runs whose accuracy is quoted.
STEPS = 600
BATCH = 8

torch.set_num_threads(1)


def v5n() -> torch.nn.Module:
    return DetectionModel(Path(yolov5.__file__).parent / "models/yolov5n.yaml", nc=1)


def v11n() -> torch.nn.Module:
    return tasks.DetectionModel("yolo11n.yaml", nc=1, verbose=False)


def pixels_for(size: list[float], count: int) -> torch.Tensor:
    """Photos of this width and height, as YOLO pads them."""
    width, height = (STRIDE * int(np.ceil(SIDE * side / max(size) / STRIDE)) for side in size)
    return torch.rand(count, 3, height, width)


def photo_timer(network: torch.nn.Module, size: list[float], file: Path) -> Callable[[], float]:
    """Gives the seconds of the network alone in onnxruntime, without decoding, resizing or suppression."""
    pixels = pixels_for(size, 1)
    torch.onnx.export(network.fuse().eval(), pixels, file, input_names=["images"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    return lambda: fastest(lambda: session.run(None, {"images": pixels.numpy()}), 10)


def training_seconds(size: list[float]) -> float:
    """The CPU time of YOLOv5n's passes forwards and back, scaled up from one step, without reading or the loss."""
    network, pixels = v5n().train(), pixels_for(size, BATCH)

    def step() -> float:
        start = time.process_time()
        sum(own.sum() for own in network(pixels)).backward()
        return time.process_time() - start

    return STEPS * min(step(), step())
