//! Results, on standard output.

use crate::tasks::{Block, Outline, one_line};
use serde::Serialize;
use std::io::Result;
use std::path::Path;

/// A longer cell does not widen its column, so that one long label cannot push the rest off the screen.
const WIDEST_COLUMN: usize = 80;
/// A column of words like "yes" lines up as one of numbers does.
const LONGEST_SHORT_WORD: usize = 3;

/// `println!` that returns an error, so that a closed pipe ends the command quietly.
macro_rules! say {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(super) use say;

pub fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    say!("{}", serde_json::to_string(result)?)
}

/// Prints a result as JSON, or else its outline.
pub fn print_result(result: &impl Serialize, outline: &Outline, as_json: bool) -> Result<()> {
    if as_json { print_json(result) } else { print_outline(outline) }
}

pub fn print_outline(outline: &Outline) -> Result<()> {
    outline.blocks().iter().try_for_each(|block| match block {
        Block::Line(text) => say!("{}", one_line(text)),
        Block::Table(rows) => print_table(rows),
    })
}

/// The first column and those of words are set to the left, and the others to the right.
fn print_table(rows: &[Vec<String>]) -> Result<()> {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(|column| widest(column).min(WIDEST_COLUMN)).collect();
    let is_phrase = |cell: &String| cell.starts_with(char::is_alphabetic) && cell.len() > LONGEST_SHORT_WORD;
    let is_of_words = |column: usize| column == 0 || rows[1..].iter().any(|row| is_phrase(&row[column]));
    let to_the_left: Vec<bool> = (0..widths.len()).map(is_of_words).collect();
    for row in &rows {
        let padded = |(column, cell): (usize, &String)| {
            let width = widths[column];
            if to_the_left[column] { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        say!("{}", Vec::from_iter(row.iter().enumerate().map(padded)).join("  ").trim_end())?;
    }
    Ok(())
}
