"""Image files as other programs write them. Two images are taken to be equal if their features are."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from polycone import HogFeatures


@pytest.fixture(scope="module")
def photo(scene):
    return scene(0)[0]


def assert_shows(path, expected, tolerance=0.0):
    found, wanted = HogFeatures("hog+colour").fit_transform([path, np.asarray(expected)])
    assert np.linalg.norm(found - wanted) <= tolerance


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "CMYK"])
def test_pillows_tiffs(photo, mode, compression, tmp_path):
    image = photo.convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    assert_shows(tmp_path / "a.tif", image.convert("RGB"))


@pytest.mark.parametrize(
    ("mode", "compression"), [("1", "group3"), ("1", "group4"), ("RGB", "jpeg"), ("YCbCr", "jpeg")]
)
def test_fax_and_jpeg_inside_tiff(photo, mode, compression, tmp_path):
    photo.convert(mode).save(tmp_path / "a.tif", compression=compression)
    assert_shows(tmp_path / "a.tif", Image.open(tmp_path / "a.tif").convert("RGB"), 0.1 * (compression == "jpeg"))


@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (32, 48)},
        {"tile": (64, 64), "planarconfig": "separate"},
        {"planarconfig": "separate", "rowsperstrip": 7},
        {"bigtiff": True, "byteorder": ">"},
        {"compression": "zlib", "predictor": True, "tile": (16, 16)},
    ],
    ids=str,
)
@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("u2", 257)])
def test_tiff_layouts(photo, layout, dtype, factor, tmp_path):
    pixels = np.asarray(photo).astype(dtype) * factor
    planes = pixels.transpose(2, 0, 1) if "planarconfig" in layout else pixels
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", **layout)
    assert_shows(tmp_path / "a.tif", photo)


@pytest.mark.parametrize(
    ("dtype", "top"), [("u2", 1023), ("u2", 4095), ("i2", 4095), ("u4", 4095), ("f4", 1), ("f8", 1)]
)
def test_deep_grey_is_not_black(photo, dtype, top, tmp_path):
    grey = photo.convert("L")
    tifffile.imwrite(tmp_path / "a.tif", (np.asarray(grey) / 255 * top).astype(dtype))
    assert_shows(tmp_path / "a.tif", grey, 0.1)


def test_gif_and_twelve_bits_in_a_png(photo, tmp_path):
    photo.save(tmp_path / "a.gif")
    assert_shows(tmp_path / "a.gif", Image.open(tmp_path / "a.gif").convert("RGB"))
    grey = np.asarray(photo.convert("L"))
    Image.fromarray(grey.astype("u2") * 16).save(tmp_path / "a.png")
    assert_shows(tmp_path / "a.png", grey, 0.1)


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
def test_ink_shows_on_a_transparent_ground(photo, ink, ground, tmp_path):
    is_ink = np.asarray(photo.convert("L")) > 200
    drawing = np.dstack([np.full((*is_ink.shape, 3), ink), 255 * is_ink]).astype("u1")
    Image.fromarray(drawing).save(tmp_path / "a.png")
    assert_shows(tmp_path / "a.png", np.where(is_ink, ink, ground).astype("u1"))
    assert_shows(tmp_path / "a.png", drawing)


def test_a_format_that_is_not_read_is_named_whatever_the_files_name(cli, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"\0\0\0\x18ftypheic" + bytes(20))
    said = cli("detect", "builtin:face", "a.jpg", status=1)
    assert "HEIC" in said and "magick" in said
