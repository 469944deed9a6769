//! Results, on standard output.

use crate::tasks::one_line;
use serde::Serialize;
use std::io::Result;
use std::path::Path;

/// `println!` that returns an error, so that a closed pipe ends the command quietly.
macro_rules! outln {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(super) use outln;

pub fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    outln!("{}", serde_json::to_string(result)?)
}
