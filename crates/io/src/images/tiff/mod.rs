//! TIFF, in strips or tiles, with any of the usual colours, depths and compressions.
//!
//! The `tiff` crate parses directories, decompresses and undoes predictors. It refuses palettes, Lab and packed depths,
//! so `samples` hands it each strip or tile as an image of plain bands, and `colour` gives those their meaning. Section
//! numbers are those of the TIFF 6.0 specification.

mod codec;
mod colour;
mod container;
mod fax;
mod layout;
mod page;
mod samples;

use super::header::Header;
use super::raster::{Raster, Samples};
use crate::Result;
use crate::error::At;
use colour::Colours;
use page::Page;
use tiff::tags::Tag;

/// Ordinary and big files, in either byte order.
const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];

pub fn recognises(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

/// The offsets of the pages after the first. Empty for a file that is no TIFF.
pub fn further_pages(bytes: &[u8]) -> Vec<u64> {
    recognises(bytes).then(|| page::further_offsets(bytes)).flatten().unwrap_or_default()
}

/// The header of the first page.
pub fn header(bytes: &[u8], at: At<'_>) -> Result<Header> {
    Page::open(bytes, None, at)?.header()
}

/// The page at this `offset`, or else the first.
pub fn decode(bytes: &[u8], offset: Option<u64>, at: At<'_>) -> Result<Raster> {
    let mut page = Page::open(bytes, offset, at)?;
    let header = page.header()?;
    let mut raster = match page.embedded_jpeg() {
        Some(jpeg) => {
            let image = image::load_from_memory_with_format(jpeg, image::ImageFormat::Jpeg).ok();
            let raster = image.map(|image| Raster::new(image, None)).filter(|raster| raster.size == header.stored);
            raster.ok_or_else(|| page.unsupported("old-style JPEG"))?
        }
        None => {
            let colours = Colours::of(&mut page)?;
            colours.interpret(samples::read(&mut page, &colours.bands())?)
        }
    };
    let channels = raster.channels;
    raster.samples = match raster.samples {
        Samples::Bytes(bytes) => Samples::Bytes(header.upright_samples(bytes, channels)),
        Samples::Words(words) => Samples::Words(header.upright_samples(words, channels)),
        Samples::Reals(reals) => Samples::Reals(header.upright_samples(reals, channels)),
    };
    let profile = page.value(Tag::IccProfile).and_then(|profile| profile.into_u8_vec().ok());
    Ok(Raster { size: header.upright(), profile, ..raster })
}
