"""Image files as other programs write them. Two images are taken to be equal if their features are."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from polycone import HogFeatures, PolyconeWarning, tasks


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


def with_red_and_blue_exchanged():
    """An ICC profile under which a file's first channel is blue, and its third red."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp", "a.jpg"])
def test_a_colour_profile_is_applied(photo, name, tmp_path):
    stored = Image.merge("RGB", photo.split()[::-1])
    stored.save(tmp_path / name, icc_profile=with_red_and_blue_exchanged(), lossless=True)
    expected = np.asarray(Image.open(tmp_path / name))[..., ::-1]
    assert_shows(tmp_path / name, expected, 0.1)
    assert_shows(Image.open(tmp_path / name), expected, 0.1)
    with pytest.raises(AssertionError):
        assert_shows(tmp_path / name, stored, 0.1)


def test_srgb_and_a_damaged_profile_change_nothing(photo, tmp_path):
    for profile in (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"damaged" * 30):
        photo.save(tmp_path / "a.png", icc_profile=profile)
        assert_shows(tmp_path / "a.png", photo)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_every_page_is_searched_and_other_tasks_say_that_they_take_the_first(name, cli, tmp_path, pytestconfig):
    face = Image.open(pytestconfig.rootpath / "crates/polycone/assets/astronaut.jpg").convert("L")
    blank = Image.new("L", face.size, 90)
    blank.save(tmp_path / name, save_all=True, append_images=[face, blank], lossless=True)
    pages = tasks.detect("builtin:face", tmp_path / name, draw=tmp_path / "out")
    assert [(page["page"], len(page["boxes"])) for page in pages] == [(1, 0), (2, 1), (3, 0)]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.page-2.png", "a.page-3.png", "a.png"]
    assert cli("detect", "builtin:face", name).endswith("\tpage=2\n")
    with pytest.warns(PolyconeWarning, match="only its first page"):
        tasks.embed(tmp_path / name, "hog", tmp_path / "X.npy", no_cache=True)


def test_the_overviews_of_a_map_are_no_pages(photo, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(np.asarray(photo))
        file.write(np.asarray(photo)[::2, ::2], subfiletype=1)
    with pytest.warns(PolyconeWarning, match="nothing was found"):
        assert ["page" in found for found in tasks.detect("builtin:face", tmp_path / "a.tif")] == [False]


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_a_colour_profile_holds_for_every_frame_of_an_animation(name, tmp_path, pytestconfig):
    face = Image.open(pytestconfig.rootpath / "crates/polycone/assets/astronaut.jpg")
    stored = Image.merge("RGB", face.split()[::-1])
    blank = Image.new("RGB", face.size)
    profile = with_red_and_blue_exchanged()
    blank.save(tmp_path / name, save_all=True, append_images=[stored], icc_profile=profile, lossless=True)
    tasks.detect("builtin:face", tmp_path / name, draw=tmp_path / "out")
    drawn = np.asarray(Image.open(next((tmp_path / "out").glob("a.page-2.*"))).convert("RGB"), dtype=int)
    assert np.median(np.abs(drawn - np.asarray(face))) <= 2 < np.median(np.abs(drawn - np.asarray(stored)))
