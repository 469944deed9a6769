//! Detections as a CSV file, with a row for each box. It is written as they come, so memory does not grow.

use crate::Result;
use crate::atomic::Pending;
use crate::error::{At, ensure};
use crate::tables::{BYTE_ORDER_MARK, SpreadsheetText};
use polycone_vision::Detection;
use polycone_vision::masks::Mask;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The columns that every table has.
const FIRST_COLUMNS: [&str; 7] = ["file", "label", "score", "x", "y", "width", "height"];

/// A column that follows those.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "each is the field of that name, in a place or in a detection")]
pub enum Column {
    Page,
    Frame,
    Time,
    Track,
    Area,
    Nearest,
    Zones,
}

/// The photo, the page or the frame that some boxes are in.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The photo's or the video's name.
    pub file: &'a str,
    /// From 1, in a file of several.
    pub page: Option<usize>,
    /// From 0.
    pub frame: Option<usize>,
    /// In seconds.
    pub time: Option<f64>,
}

impl Column {
    fn cell(self, place: Place<'_>, found: &Detection) -> Option<String> {
        match self {
            Self::Page => place.page.map(|page| page.to_string()),
            Self::Frame => place.frame.map(|frame| frame.to_string()),
            Self::Time => place.time.map(|time| format!("{time:.3}")),
            Self::Track => found.track.map(|track| track.to_string()),
            Self::Area => found.mask.as_ref().map(Mask::area).map(|area| area.to_string()),
            Self::Nearest => found.nearest.clone(),
            Self::Zones => Some(found.zones.join(";")),
        }
    }
}

/// A table that is being written. It gets its name only once it is finished.
pub struct BoxTable {
    file: Pending,
    path: PathBuf,
    further: Vec<Column>,
    has_places: bool,
}

impl BoxTable {
    /// With these `further` columns. Unless all the text that may come `is_ascii`, it is marked as UTF-8 for Excel.
    pub fn create(path: &Path, further: Vec<Column>, is_ascii: bool) -> Result<Self> {
        ensure!(
            !crate::atomic::is_special(path),
            At::file(path),
            "a table of boxes is written to a file, and not to a device or a pipe"
        );
        let header = Vec::from_iter(FIRST_COLUMNS.into_iter().chain(further.iter().map(Into::into))).join(",");
        let file = Pending::new(path).map_err(|cause| At::file(path).io(cause))?;
        let mut table = Self { file, path: path.into(), further, has_places: false };
        table.write(&format!("{}{header}\n", if is_ascii { "" } else { BYTE_ORDER_MARK }))?;
        Ok(table)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        self.file.file.write_all(text.as_bytes()).map_err(|cause| At::file(&self.path).io(cause))
    }

    /// Adds the boxes of one place.
    pub fn add(&mut self, place: Place<'_>, boxes: &[Detection]) -> Result<()> {
        self.has_places = true;
        let mut rows = SpreadsheetText::default();
        for found in boxes {
            let mut cells = vec![place.file.to_string(), found.label.clone(), found.score.to_string()];
            cells.extend(<[f64; 4]>::from(found.rect).map(|pixels| pixels.to_string()));
            cells.extend(self.further.iter().map(|column| column.cell(place, found).unwrap_or_default()));
            rows.add_row(&cells);
        }
        self.write(&rows.into_rows())
    }

    /// Gives it its name, unless nothing could be looked at: a mistyped input must not cost an earlier table.
    pub fn finish(self) -> Result<()> {
        if !self.has_places {
            return Ok(());
        }
        self.file.finish().map_err(|cause| At::file(&self.path).io(cause))
    }
}
