//! Drawings that are named after their inputs. The user never named those files, so one replaces only an earlier drawing.

use super::writing::encode;
use crate::error::At;
use crate::note::Finding;
use crate::{Result, atomic};
use polycone_learn::Monitor;
use polycone_vision::Image;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// What a drawing says of itself in its metadata.
pub(crate) const MARK: &str = "drawn-by-polycone";
/// Formats keep their metadata within this many bytes of their start or their end.
const METADATA_BYTES: u64 = 1 << 16;
/// The length of a PNG's signature and header, which any other chunk follows.
const PNG_HEADER_BYTES: usize = 33;

fn is_drawing(path: &Path) -> std::io::Result<bool> {
    let mut file = std::fs::File::open(path)?;
    let mut ends = Vec::new();
    file.by_ref().take(METADATA_BYTES).read_to_end(&mut ends)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(METADATA_BYTES)))?;
    file.take(METADATA_BYTES).read_to_end(&mut ends)?;
    Ok(memchr::memmem::find(&ends, MARK.as_bytes()).is_some())
}

/// `wanted` if it is free or holds an earlier drawing. Otherwise it is the first such name with `-drawn` added, which a
/// note gives.
pub fn place_for_drawing(wanted: &Path, monitor: Monitor<'_>) -> PathBuf {
    let is_taken = |path: &Path| path.is_file() && !is_drawing(path).unwrap_or(false);
    let mut place = wanted.to_path_buf();
    while is_taken(&place) {
        let mut name = place.file_stem().unwrap_or_default().to_os_string();
        name.push("-drawn.");
        name.push(wanted.extension().unwrap_or_default());
        place.set_file_name(name);
    }
    if place != wanted {
        At::file(wanted).note(monitor, Finding::DrawingRenamed { instead: place.clone() });
    }
    place
}

/// Writes a PNG atomically, marked as a drawing.
pub fn write_drawing(image: &Image, path: &Path) -> Result<()> {
    let mut png = encode(image, &path.with_extension("png"))?;
    let text = format!("Comment\0{MARK}");
    let body = [b"tEXt", text.as_bytes()].concat();
    let chunk = [&(text.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat();
    png.splice(PNG_HEADER_BYTES..PNG_HEADER_BYTES, chunk);
    atomic::write(path, &png)
}
