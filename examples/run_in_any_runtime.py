"""Runs a model that was exported with `--size`: `python run_in_any_runtime.py RUNTIME MODEL.onnx IMAGE.npy OUT.npz`.

The runtime is onnxruntime, openvino or opencv. The image is RGB bytes of the model's size, shaped (height, width, 3).
"""

import sys

import numpy as np


def in_onnxruntime(model: str, image: np.ndarray) -> dict[str, np.ndarray]:
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, {"image": image}), strict=True))


def in_openvino(model: str, image: np.ndarray) -> dict[str, np.ndarray]:
    import openvino

    # On some processors it would compute in 16 bits, which are too few for a box's place.
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    results = compiled(image)
    return {name: results[output] for output in compiled.outputs for name in output.names}


def in_opencv(model: str, image: np.ndarray) -> dict[str, np.ndarray]:
    import cv2

    network = cv2.dnn.readNetFromONNX(model)
    network.setInput(cv2.Mat(image, wrap_channels=False), "image")
    names = network.getUnconnectedOutLayersNames()
    return dict(zip(names, network.forward(names), strict=True))


if __name__ == "__main__":
    runtime, model, image, output = sys.argv[1:]
    run = {"onnxruntime": in_onnxruntime, "openvino": in_openvino, "opencv": in_opencv}[runtime]
    np.savez(output, **run(model, np.load(image)))
