//! What reading a table has to tell the user.

use polycone_learn::Remedy;
use polycone_learn::columns::ColumnFinding;

/// A finding about a table's cells, rows or columns.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum TableFinding {
    #[error("this row was taken for the columns' units, and skipped")]
    UnitsRow,
    #[error(transparent)]
    Column(#[from] ColumnFinding),
    #[error("column {column} was read in UTC and not in its own zone, as it was when this model was trained")]
    ZoneIgnored { column: String },
    #[error("{count} cell(s) in rows without a label cannot be read, and count as missing, starting with {first}")]
    UnreadCells { count: usize, first: String },
    #[error("{count} formula(s) have no saved value, and were calculated")]
    FormulasCalculated { count: usize },
    #[error("its rows were matched to the table's by column {column}")]
    RowsJoined { column: String },
}

impl TableFinding {
    pub(super) fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Column(finding) => finding.remedy(),
            _ => None,
        }
    }
}
