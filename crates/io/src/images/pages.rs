//! Files that hold several images: the pages of a TIFF, and the frames of an animation.

use super::decoding::{decode, failure, limits};
use super::names::extension;
use super::raster::Raster;
use super::tiff;
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, Frames, ImageDecoder, ImageFormat};
use polycone_learn::Monitor;
use polycone_vision::Image;
use rayon::prelude::*;
use std::io::{Cursor, Read};
use std::path::Path;

/// A PNG says whether it is animated within this many bytes, but for very large metadata.
const PNG_HEADER_BYTES: u64 = 16 << 10;

/// `None` for a still image.
fn animation(bytes: &[u8]) -> Option<Frames<'_>> {
    let content = Cursor::new(bytes);
    match image::guess_format(bytes).ok()? {
        ImageFormat::Gif => {
            let mut gif = GifDecoder::new(content).ok()?;
            gif.set_limits(limits()).ok().map(|()| gif.into_frames())
        }
        ImageFormat::Png => {
            let png = PngDecoder::with_limits(content, limits()).ok().filter(|png| png.is_apng().unwrap_or(false))?;
            Some(png.apng().ok()?.into_frames())
        }
        ImageFormat::WebP => Some(WebPDecoder::new(content).ok().filter(WebPDecoder::has_animation)?.into_frames()),
        _ => None,
    }
}

fn icc_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
    image::ImageDecoder::icc_profile(&mut reader.into_decoder().ok()?).ok()?
}

/// Whether it is an animation or has further pages, which [`decode`] passes over.
pub fn has_more_frames(bytes: &[u8]) -> bool {
    match animation(bytes) {
        Some(mut frames) => !bytes.starts_with(b"GIF") || frames.nth(1).is_some(),
        None => !tiff::further_pages(bytes).is_empty(),
    }
}

/// Each page or frame in an image file's content, decoded when it is asked for. Errors call the file `name`.
pub fn pages<'a>(bytes: &'a [u8], name: &'a Path) -> impl Iterator<Item = Result<Image>> {
    let at = At::file(name);
    let frames = animation(bytes).into_iter().flat_map(move |frames| {
        let profile = icc_profile(bytes);
        frames.skip(1).map(move |frame| {
            Raster::new(frame.map_err(|error| failure(at, error))?.into_buffer().into(), profile.clone()).into_image()
        })
    });
    let of_page = move |offset: u64| tiff::decode(bytes, Some(offset), at)?.into_image();
    let pages = tiff::further_pages(bytes).into_iter().map(of_page);
    std::iter::once_with(move || decode(bytes, name)).chain(frames).chain(pages)
}

fn file_has_more_frames(file: &Path) -> bool {
    let length = match extension(file).as_str() {
        "tif" | "tiff" | "gif" | "webp" | "apng" => u64::MAX,
        "png" => PNG_HEADER_BYTES,
        _ => return false,
    };
    let mut bytes = Vec::new();
    std::fs::File::open(file).and_then(|file| file.take(length).read_to_end(&mut bytes)).is_ok()
        && has_more_frames(&bytes)
}

/// Says which of the `files` have pages that a task which takes one image a file passes over.
pub fn note_further_pages(files: &[impl AsRef<Path> + Sync], monitor: Monitor<'_>) {
    let with_more: Vec<&Path> = files.par_iter().map(AsRef::as_ref).filter(|file| file_has_more_frames(file)).collect();
    if let Some(first) = with_more.first() {
        At::file(first).note(monitor, Finding::FirstPageOnly { others: with_more.len() - 1 });
    }
}
