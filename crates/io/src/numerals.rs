//! Numbers in a file that may have decimal commas, with errors that name the line.

use crate::error::At;
use crate::{Result, text};
use polycone_learn::columns::numerals::{Evidence, LoneComma, Mark};
use std::path::Path;

/// The decimal mark of the file whose numbers are `cells`, each with its line.
pub fn decimal_mark<'a>(
    cells: impl IntoIterator<Item = (usize, &'a str)>,
    lone: LoneComma,
    path: &Path,
) -> Result<Mark> {
    let mut evidence = Evidence::default();
    for (line, cell) in cells {
        evidence.add(cell.trim(), line);
    }
    evidence.mark(lone).map_err(|ambiguity| At::line(path, ambiguity.place).error(ambiguity.cause))
}

/// A finite number, or an error that calls it `what`.
pub fn number(mark: Mark, cell: &str, what: &str, at: At<'_>) -> Result<f64> {
    text::finite(mark.parse(cell.trim()), cell, what, at)
}
