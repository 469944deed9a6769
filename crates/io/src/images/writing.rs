//! Writing images.

use super::decoding::{decode, header, jpeg_is_whole};
use super::names::extension;
use crate::error::At;
use crate::{Result, atomic, text};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, ImageFormat};
use polycone_vision::Image;
use std::path::Path;

/// The image as a JPEG that a browser shows as [`decode`] gives it: the file itself if it is one.
pub fn as_jpeg(path: &Path) -> Result<Vec<u8>> {
    let bytes = text::read_bytes(path)?;
    if matches!(image::guess_format(&bytes), Ok(ImageFormat::Jpeg)) && jpeg_is_whole(&bytes) {
        return header(&bytes, path).map(|_| bytes);
    }
    to_jpeg(&decode(&bytes, path)?)
}

/// With little enough loss to judge edges by.
pub fn to_jpeg(image: &Image) -> Result<Vec<u8>> {
    const QUALITY: u8 = 90;
    let [width, height] = image.size().map(|side| side as u32);
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, QUALITY);
    let written = encoder.encode(&image.to_rgb(), width, height, ExtendedColorType::Rgb8);
    written.map_err(|cause| polycone_learn::Error::Data(format!("the image cannot be shown: {cause}")))?;
    Ok(bytes)
}

/// Writes an image atomically: as JPEG if the name says so, and as PNG otherwise.
pub fn write(image: &Image, path: impl AsRef<Path>) -> Result<()> {
    atomic::write(path.as_ref(), &encode(image, path.as_ref())?)
}

/// The content of the file that [`write`] would make.
pub(crate) fn encode(image: &Image, path: &Path) -> Result<Vec<u8>> {
    let [width, height] = image.size().map(|side| side as u32);
    let mut bytes = Vec::new();
    let written = if ["jpg", "jpeg"].contains(&extension(path).as_str()) {
        JpegEncoder::new(&mut bytes).encode(&image.to_rgb(), width, height, ExtendedColorType::Rgb8)
    } else {
        PngEncoder::new(&mut bytes).write_image(&image.to_rgb(), width, height, ExtendedColorType::Rgb8)
    };
    written.map_err(|cause| At::file(path).error(cause))?;
    Ok(bytes)
}

/// The content of the image at `path` in a format that every program reads, and an extension that says which.
pub(crate) fn in_common_format(bytes: Vec<u8>, path: &Path) -> Result<(Vec<u8>, String)> {
    const COMMON: [ImageFormat; 5] =
        [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP, ImageFormat::Tiff];
    const COMMON_EXTENSIONS: [&str; 7] = ["jpg", "jpeg", "png", "bmp", "webp", "tif", "tiff"];
    let own = extension(path);
    match image::guess_format(&bytes).ok().filter(|format| COMMON.contains(format)) {
        Some(_) if COMMON_EXTENSIONS.contains(&own.as_str()) => Ok((bytes, own)),
        Some(format) => Ok((bytes, format.extensions_str()[0].into())),
        None => Ok((encode(&decode(&bytes, path)?, &path.with_extension("png"))?, "png".into())),
    }
}
