//! What reading a table has to tell the user.

use polycone_learn::Remedy;

/// A finding about a table's cells, rows or columns.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TableFinding {}

impl TableFinding {
    pub(super) fn remedy(&self) -> Option<Remedy> {
        None
    }
}
