"""The rarer kinds of TIFF, pixel by pixel. `test_images.py` has the usual ones."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image
from polycone import tasks

pytestmark = pytest.mark.filterwarnings("ignore:.*nothing was found")

WIDTH, HEIGHT = 101, 75
BITS, COMPRESSION, PHOTOMETRIC, FILL_ORDER, SAMPLES, ROWS_PER_STRIP, T4_OPTIONS = 258, 259, 262, 266, 277, 278, 292
COLOUR_MAP, JPEG_OFFSET, JPEG_LENGTH, SUBSAMPLING = 320, 513, 514, 530


@pytest.fixture(scope="module")
def photo(pytestconfig):
    astronaut = Image.open(pytestconfig.rootpath / "crates/polycone/assets/astronaut.jpg")
    return astronaut.crop((0, 270, 402, 500)).resize((WIDTH, HEIGHT))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def error(path, expected):
    """The mean difference between the file as it is read, and the expected pixels."""
    assert tasks.detect("builtin:face", path, threshold=100, draw=path.parent / "drawn")[0]["boxes"] == []
    expected = expected if isinstance(expected, Image.Image) else Image.fromarray(expected.astype("u1"))
    drawn = Image.open(path.parent / "drawn/a.png")
    return np.abs(np.asarray(drawn, int) - np.asarray(expected.convert("RGB"))).mean()


def write_by_hand(path, data, tags):
    """One strip, with tags that no library writes. A tuple is of 16-bit values."""
    tags = {256: WIDTH, 257: HEIGHT, BITS: 8, 273: 8, 279: len(data), **tags}
    body, entries = data + bytes(len(data) % 2), b""
    for tag, value in sorted(tags.items()):
        if not isinstance(value, tuple):
            entries += struct.pack("<HHII", tag, 4, 1, value)
        elif len(value) == 2:
            entries += struct.pack("<HHI2H", tag, 3, 2, *value)
        else:
            entries += struct.pack("<HHII", tag, 3, len(value), 8 + len(body))
            body += struct.pack(f"<{len(value)}H", *value)
    path.write_bytes(
        b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", len(tags)) + entries + bytes(4)
    )


def packed(values, bits):
    """Rows of `bits` for each value, the highest first."""
    rows = (values[..., None] >> np.arange(bits)[::-1]) & 1
    return np.packbits(rows.reshape(HEIGHT, -1), axis=1).tobytes()


@pytest.mark.parametrize(
    ("compression", "tags"),
    [
        ("tiff_ccitt", {}),
        ("group3", {T4_OPTIONS: 1}),
        ("group3", {T4_OPTIONS: 4}),
        ("group3", {T4_OPTIONS: 5, FILL_ORDER: 2, ROWS_PER_STRIP: 9}),
        ("group4", {PHOTOMETRIC: 0, FILL_ORDER: 2}),
        ("group4", {ROWS_PER_STRIP: 2**32 - 1}),
        ("tiff_lzw", {FILL_ORDER: 2}),
    ],
    ids=str,
)
def test_bilevel_pages(photo, compression, tags, path):
    photo.convert("1").save(path, compression=compression, tiffinfo=tags)
    assert error(path, photo.convert("1")) == 0


@pytest.mark.parametrize(
    ("mode", "compression", "tolerance"),
    [("RGB", "zstd", 0), ("PA", "raw", 0), ("YCbCr", "tiff_lzw", 1.5), ("LAB", "raw", 1), ("CMYK", "jpeg", 6)],
)
def test_colour_spaces(photo, mode, compression, tolerance, path):
    image = photo.convert(mode)
    image.save(path, compression=compression)
    assert error(path, image if mode == "PA" else photo) <= tolerance


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
@pytest.mark.parametrize("is_inverted", [False, True])
def test_packed_depths(photo, bits, is_inverted, path):
    top = 2**bits - 1
    levels = np.round(np.asarray(photo.convert("L")) / 255 * top).astype(int)
    write_by_hand(
        path, packed(top - levels if is_inverted else levels, bits), {BITS: bits, PHOTOMETRIC: 1 - is_inverted}
    )
    assert error(path, np.round(levels / top * 255)) <= 0.5


def test_a_palette_of_sixteen_colours(photo, path):
    indices, palette = np.asarray(photo.convert("L"), int) // 16, np.random.default_rng(0).integers(0, 256, (16, 3))
    write_by_hand(path, packed(indices, 4), {BITS: 4, PHOTOMETRIC: 3, COLOUR_MAP: tuple(palette.T.ravel() * 257)})
    assert error(path, palette[indices]) == 0


def test_subsampled_chroma(photo, path):
    padded = np.pad(np.asarray(photo.convert("YCbCr")), [(0, 1), (0, 1), (0, 0)], mode="edge")
    blocks = padded.reshape(HEIGHT // 2 + 1, 2, -1, 2, 3).swapaxes(1, 2).reshape(-1, 4, 3)
    units = np.hstack([blocks[..., 0], blocks[..., 1:].mean(axis=1).round().astype("u1")])
    write_by_hand(path, units.tobytes(), {PHOTOMETRIC: 6, SAMPLES: 3, SUBSAMPLING: (2, 2)})
    assert error(path, photo) < 5


def test_old_style_jpeg(photo, path):
    photo.save(jpeg := io.BytesIO(), "JPEG")
    tags = {COMPRESSION: 6, PHOTOMETRIC: 6, SAMPLES: 3, JPEG_OFFSET: 8, JPEG_LENGTH: len(jpeg.getvalue())}
    write_by_hand(path, jpeg.getvalue(), tags)
    assert error(path, Image.open(jpeg)) < 1


@pytest.mark.parametrize("layout", [{}, {"tile": (32, 48), "planarconfig": "separate"}], ids=str)
def test_alpha_is_found_among_further_bands(photo, layout, path):
    bands = np.dstack([np.asarray(photo) // 2, np.zeros((HEIGHT, WIDTH), "u1"), np.full((HEIGHT, WIDTH), 128, "u1")])
    stored = bands.transpose(2, 0, 1) if layout else bands
    tifffile.imwrite(path, stored, photometric="rgb", extrasamples=["unspecified", "assocalpha"], **layout)
    assert error(path, np.asarray(photo) // 2 + 127) < 1


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({257: 2 * HEIGHT}, "ends early"),
        ({COMPRESSION: 5, 279: 10**6}, "ends early"),
        ({COMPRESSION: 34712}, "magick"),
        ({COMPRESSION: 4}, "more than a bit"),
        ({PHOTOMETRIC: 32803}, "raw file"),
        ({PHOTOMETRIC: 3}, "palette"),
        ({PHOTOMETRIC: 2}, "need 3 samples"),
        ({SAMPLES: 60000, BITS: 64}, "unpacks to more"),
    ],
    ids=str,
)
def test_what_cannot_be_read_is_refused(tags, message, path, cli):
    write_by_hand(path, bytes(WIDTH * HEIGHT), {PHOTOMETRIC: 1, **tags})
    assert message in cli("detect", "builtin:face", path.name, status=1)


@pytest.mark.parametrize("tags", [{}, {279: 10**6}, {ROWS_PER_STRIP: 0}, {284: 0}, {339: 4}], ids=str)
def test_careless_tags(photo, tags, path):
    write_by_hand(path, photo.convert("L").tobytes(), tags)
    assert error(path, photo.convert("L")) == 0


@pytest.mark.parametrize("name", ["jpeg-tiles.tif", "lzw-planar-tiles.tif", "zstd-half-floats.tif"])
def test_files_of_other_codecs(name, path, pytestconfig):
    path.write_bytes((pytestconfig.rootpath / "tests/cases/tiff" / name).read_bytes())
    y, x = np.mgrid[:40, :50]
    assert error(path, np.dstack([5 * x, 6 * y, 2 * (x + y)])) <= 2 * name.startswith("jpeg")


def test_a_very_wide_strip_of_jpeg(path):
    panorama = Image.new("L", (20_000, 8), 90)
    panorama.save(path, compression="jpeg")
    assert error(path, panorama) <= 1
