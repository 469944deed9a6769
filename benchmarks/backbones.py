"""Checks each backbone's embedding, preprocessing included, against its publisher's own code.

Needs torch, timm and transformers, and any folder of photos under DATA/images/caltech101.
"""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from common import main, polycone, table
from PIL import Image


def published(name: str) -> Callable[[Image.Image], torch.Tensor]:
    if name == "dinov2":
        prepare = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
        transformer = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
        return lambda image: transformer(**prepare(image, return_tensors="pt")).pooler_output[0]
    model = timm.create_model(f"hf-hub:timm/{name}.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return lambda image: model(transform(image)[None])[0]


def embeddings(arguments: Namespace) -> None:
    photos = [
        Image.open(file).convert("RGB") for file in sorted(arguments.data.glob("images/caltech101/test/*/*"))[::60]
    ]

    def row(name: str) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            # As PNG, so that the two JPEG decoders' differences are left out.
            for k, photo in enumerate(photos):
                photo.save(f"{folder}/{k:03}.png")
            polycone("embed", folder, "--features", name, "--no-cache", "-o", Path(folder, "X.npy"))
            ours = np.load(f"{folder}/X.npy")
        with torch.no_grad():
            theirs = torch.nn.functional.normalize(torch.stack(list(map(published(name), photos)))).numpy()
        least = (ours * theirs).sum(axis=1).min()
        assert least > 0.999, f"{name} differs from its publisher's: a cosine of {least}"
        return [f"`{name}`", f"{least:.5f}"]

    header = [f"On {len(photos)} photos", "Least cosine"]
    table("Backbones", header, map(row, ["resnet18", "resnet50", "dinov2"]))


if __name__ == "__main__":
    main(__doc__, {"embeddings": embeddings})
