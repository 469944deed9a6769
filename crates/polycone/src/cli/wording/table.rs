//! Printing lines and tables whose text may be the user's own.

use crate::cli::output::outln;
use crate::tasks::one_line;
use std::io::Result;

/// A longer cell does not widen its column, so that one long label cannot push the rest off the screen.
const MAX_COLUMN_WIDTH: usize = 80;
/// A column of words like "yes" lines up as one of numbers does.
const MAX_SHORT_WORD: usize = 3;

/// A table's row, from values of any types that can be displayed.
macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($cell.to_string()),+] };
}
pub(super) use row;

pub fn print_line(text: impl AsRef<str>) -> Result<()> {
    outln!("{}", one_line(text.as_ref()))
}

/// The first column and those of words are set to the left, and the others to the right.
pub fn print_table(header: &[&str], body: Vec<Vec<String>>) -> Result<()> {
    let header = [header.iter().map(|cell| cell.to_string()).collect()];
    let rows: Vec<Vec<String>> =
        header.iter().chain(&body).map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(|column| widest(column).min(MAX_COLUMN_WIDTH)).collect();
    let is_phrase = |cell: &String| cell.starts_with(char::is_alphabetic) && cell.len() > MAX_SHORT_WORD;
    let is_of_words = |column: usize| column == 0 || rows[1..].iter().any(|row| is_phrase(&row[column]));
    let to_the_left: Vec<bool> = (0..widths.len()).map(is_of_words).collect();
    for row in &rows {
        let padded = |(column, cell): (usize, &String)| {
            let width = widths[column];
            if to_the_left[column] { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        outln!("{}", Vec::from_iter(row.iter().enumerate().map(padded)).join("  ").trim_end())?;
    }
    Ok(())
}
