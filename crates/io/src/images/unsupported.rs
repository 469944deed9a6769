//! The kinds of picture that are not read, each with a way to convert it.

use super::names::{VIDEO_EXTENSIONS, extension};
use std::path::Path;

const WITH_MAGICK: &str = "convert it first, as with `magick mogrify -format png FILES`";
/// HEIC, AVIF and videos share a container, which names its kind here.
const BRAND_RANGE: std::ops::Range<usize> = 4..12;

/// A format that people keep pictures in.
pub struct UnsupportedFormat {
    pub name: &'static str,
    pub advice: &'static str,
    extensions: &'static [&'static str],
    brands: &'static [&'static [u8]],
}

const fn unsupported(
    name: &'static str,
    extensions: &'static [&'static str],
    advice: &'static str,
) -> UnsupportedFormat {
    UnsupportedFormat { name, advice, extensions, brands: &[] }
}

pub const FORMATS: [UnsupportedFormat; 10] = [
    UnsupportedFormat {
        brands: &[b"ftypheic", b"ftypheix", b"ftypmif1"],
        ..unsupported("HEIC", &["heic", "heif", "hif"], WITH_MAGICK)
    },
    UnsupportedFormat { brands: &[b"ftypavif", b"ftypavis"], ..unsupported("AVIF", &["avif"], WITH_MAGICK) },
    unsupported("JPEG XL", &["jxl"], WITH_MAGICK),
    unsupported("JPEG 2000", &["jp2", "j2k", "jpf", "jpx"], WITH_MAGICK),
    unsupported("DICOM", &["dcm", "dicom"], WITH_MAGICK),
    unsupported("a drawing program's format", &["psd", "xcf", "svg", "eps", "tga", "pcx", "ico", "qoi"], WITH_MAGICK),
    unsupported("a high-range format", &["exr", "hdr", "fits", "pfm"], WITH_MAGICK),
    unsupported("PDF", &["pdf"], "convert it first, as with `pdftoppm -png FILE NAME`"),
    unsupported(
        "a camera's raw format",
        &["dng", "cr2", "cr3", "nef", "arw", "raf", "orf", "rw2", "pef", "srw"],
        "develop it into JPEG or PNG first",
    ),
    unsupported(
        "a video format",
        &VIDEO_EXTENSIONS,
        "a detector takes videos that are named one by one; `ffmpeg -i FILE %05d.jpg` saves the frames as photos",
    ),
];

impl UnsupportedFormat {
    fn is_branded_in(&self, bytes: &[u8]) -> bool {
        bytes.get(BRAND_RANGE).is_some_and(|brand| self.brands.contains(&brand))
    }

    pub fn is_named_by(&self, path: &Path) -> bool {
        self.extensions.contains(&extension(path).as_str())
    }
}

/// Whether the name is that of a picture in one of those formats.
pub fn is_unread_picture(path: &Path) -> bool {
    FORMATS.iter().any(|format| format.is_named_by(path))
}

/// Whether these first bytes are those of a picture in the container that videos have too.
pub(crate) fn is_picture_container(start: &[u8]) -> bool {
    FORMATS.iter().any(|format| format.is_branded_in(start))
}

/// Why a file that no decoder knows is not read.
pub fn cause(bytes: &[u8], path: &Path) -> String {
    let by_content = FORMATS.iter().find(|format| format.is_branded_in(bytes));
    match by_content.or_else(|| FORMATS.iter().find(|format| format.is_named_by(path))) {
        Some(UnsupportedFormat { name, advice, .. }) => format!("it is in {name}, which is not read; {advice}"),
        None if bytes.is_empty() => "it is empty".into(),
        None => "it is not a JPEG, PNG, PGM, PPM, BMP, GIF, TIFF or WebP image".into(),
    }
}
