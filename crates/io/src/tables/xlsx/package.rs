//! A first pass over a workbook's ZIP entries, which holds them to the limit before any is loaded.

use crate::Result;
use crate::error::{At, ensure};
use crate::tables::grid::Budget;
use memchr::memmem;
use polycone_learn::Monitor;
use std::io::{Cursor, Read};

const CHUNK_BYTES: u64 = 1 << 18;
/// The bytes at the end of a chunk that are searched again with the next, since a marker may lie across the two.
const OVERLAP_BYTES: usize = 32;
/// What each XML tag costs in memory, in the parts that are loaded whole.
const BYTES_PER_TAG: [(&str, u64); 4] =
    [("styles.xml", 512), ("sharedstrings.xml", 16), ("workbook.xml", 64), (".rels", 64)];

/// What some part of the workbook mentions. Each would take another pass over a sheet.
#[derive(Clone, Copy, Default)]
pub struct PackageFeatures {
    pub merged_cells: bool,
    pub formulas: bool,
    /// That its formulas' saved values are not to be trusted.
    pub recalculation: bool,
}

impl PackageFeatures {
    fn add(&mut self, xml: &[u8]) {
        let has_any = |markers: &[&str]| markers.iter().any(|marker| memmem::find(xml, marker.as_bytes()).is_some());
        self.merged_cells = self.merged_cells || has_any(&["mergeCell"]);
        self.formulas = self.formulas || has_any(&["</f>", ":f>"]);
        self.recalculation = self.recalculation || has_any(&["fullCalcOnLoad=\"1\""]);
    }
}

pub fn not_a_workbook(cause: impl std::fmt::Display, at: At<'_>) -> crate::Error {
    at.error(format!("it is a ZIP file, and cannot be read as an .xlsx workbook: {cause}"))
}

pub fn scan(bytes: &[u8], mut budget: Budget<'_>, at: At<'_>, monitor: Monitor<'_>) -> Result<PackageFeatures> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| not_a_workbook(cause, at))?;
    budget.check(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
    let mut features = PackageFeatures::default();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(|cause| not_a_workbook(cause, at))?;
        let name = String::from_utf8_lossy(entry.name_raw()).to_lowercase();
        let bytes_per_tag = BYTES_PER_TAG.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, bytes)| bytes);
        let is_of_cells = bytes_per_tag.is_some() || name.contains("worksheets/") && name.ends_with(".xml");
        let mut chunk = Vec::new();
        // The stated sizes may be wrong, so the bytes are counted too.
        loop {
            monitor.check()?;
            chunk.drain(..chunk.len().saturating_sub(OVERLAP_BYTES));
            let read = entry.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
            let read = read.map_err(|cause| not_a_workbook(cause, at))? as u64;
            let tag_bytes = bytes_per_tag.map_or(0, |bytes| bytes * memchr::memchr_iter(b'<', &chunk).count() as u64);
            budget.spend(read + tag_bytes)?;
            features.add(&chunk);
            if read < CHUNK_BYTES {
                break;
            }
            // Excel's cells hold 32,767 characters, which no chunk is filled by.
            ensure!(!is_of_cells || memchr::memchr(b'<', &chunk).is_some(), at, "it has a text too large for any cell");
        }
    }
    Ok(features)
}
