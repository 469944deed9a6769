"""Images as the native module takes them."""

import io
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._common import Path

_ALPHA_MODES = ("RGBA", "RGBa", "LA", "PA")


def _in_srgb(image: Any) -> Any:
    """A Pillow image with its colour profile applied, as that of a file is. A damaged profile is passed over."""
    profile = image.info.get("icc_profile")
    if not profile or image.mode not in ("RGB", "RGBA"):
        return image
    from PIL import ImageCms

    try:
        return ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    except ImageCms.PyCMSError:
        return image


def as_picture(image: Any) -> Path | bytes | NDArray[np.uint8] | NDArray[np.uint16]:
    """A path, the content of a file, or upright 8-bit or 16-bit pixels shaped (height, width, channels)."""
    if isinstance(image, str | os.PathLike):
        return image
    if isinstance(image, bytes | bytearray) or isinstance(image, memoryview) and image.ndim == 1:
        return bytes(image)
    if hasattr(image, "getexif"):
        from PIL import ImageOps

        image = _in_srgb(ImageOps.exif_transpose(image))
        if image.mode.startswith("I"):
            image = np.asarray(image).clip(0, 65535).astype(np.uint16)
        elif image.mode not in ("L", "F"):
            image = image.convert("RGBA" if "transparency" in image.info or image.mode in _ALPHA_MODES else "RGB")
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4):
        raise ValueError(f"an image must be shaped (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}")
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        return np.ascontiguousarray(np.atleast_3d(pixels), dtype=np.uint16)
    if pixels.dtype != np.uint8:
        top = 1 if pixels.dtype.kind in "fb" else 255
        if pixels.dtype.kind not in "fbiu" or not np.all((pixels >= 0) & (pixels <= top)):
            raise ValueError(f"an image of {pixels.dtype} must hold numbers from 0 to {top}; or give uint8")
        pixels = np.rint(pixels * (255 / top))
    return np.ascontiguousarray(np.atleast_3d(pixels), dtype=np.uint8)


def as_pictures(images: Iterable[Any]) -> list[Any]:
    """`as_picture` of each."""
    if isinstance(images, str | os.PathLike | bytes):
        raise ValueError("give a list of images, not one path or file")
    if hasattr(images, "columns"):
        # Iterating over a frame would give its columns' names.
        cells = np.asarray(images)
        if cells.shape[1] != 1:
            raise ValueError(f"a frame of images must have one column, not {cells.shape[1]}")
        images = cells[:, 0]
    return [as_picture(image) for image in images]
