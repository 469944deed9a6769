//! Results, on standard output.

use crate::tasks::{Block, Outline, one_line};
use serde::Serialize;
use std::io::Result;
use std::path::Path;

/// A longer cell does not widen its column, so that one long label cannot push the rest off the screen.
const WIDEST_COLUMN: usize = 80;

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

/// The first column is set to the left, and the others to the right.
fn print_table(rows: &[Vec<String>]) -> Result<()> {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(|column| widest(column).min(WIDEST_COLUMN)).collect();
    for row in &rows {
        let mut line = format!("{:<width$}", row[0], width = widths[0]);
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            line += &format!("  {cell:>width$}");
        }
        say!("{line}")?;
    }
    Ok(())
}
