//! Typed cells, and how a table's columns become rows of features.
//!
//! [`value`] parses a cell. [`kinds`] infers what a column holds, and [`coding`] turns it into features: numbers with
//! median imputation and a missing indicator, one-hot categories, and dates with their cycles. A model keeps the outcome
//! as its [`Schema`], so that later tables are encoded alike, whatever file or data frame they come from.

pub mod coding;
mod currencies;
pub mod date_rule;
pub mod dates;
pub mod durations;
pub mod encoding;
mod error;
pub mod frame;
pub mod kinds;
mod leaks;
mod note;
pub mod number_rule;
pub mod numerals;
mod quantities;
mod schema;
pub mod units;
mod used_columns;
pub mod value;
mod vocabulary;

pub use encoding::Encoded;
pub use error::{ColumnError, quoted};
pub use frame::{Cells, Column, ColumnKind, Words};
pub use note::ColumnFinding;
pub use schema::{ColumnReason, ColumnUse, Schema};
