"""Runs an exported detector without polycone: `python detect_with_onnx.py MODEL.onnx PHOTO`."""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

model, photo = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
metadata = session.get_modelmeta().custom_metadata_map
classes = json.loads(metadata["classes"])

upright = ImageOps.exif_transpose(Image.open(photo))
boxes, scores, labels = session.run(["boxes", "scores", "labels"], {"image": np.asarray(upright.convert("RGB"))})
for (x, y, w, h), score, label in zip(boxes, scores, labels, strict=True):
    if score >= float(metadata["threshold"]):
        print(f"{classes[label]}\t{score:.2f}\t{x:.0f}\t{y:.0f}\t{w:.0f}\t{h:.0f}")
