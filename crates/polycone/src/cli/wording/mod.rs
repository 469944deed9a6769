//! Results in words and tables, for a terminal. They are read from the same facts that `--json` prints.

mod data;
mod fact;
mod found;
mod measures;
mod models;
mod table;

pub use data::print_inspection;
pub use found::{Form, Printer};
pub use measures::print_measures;
pub use models::print_summary;
