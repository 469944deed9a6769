//! What encoding a table has to tell the user, short of failing.

use super::error::IN_MEMORY;
use crate::{Notice, Remedy};

/// Something that was assumed of a column, or is new to the model. Columns and cells are given as messages show them.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum ColumnFinding {
    #[error("column {column} gives the label away; unless new rows will have it too, the accuracy is too high")]
    GivesLabelAway { column: String },
    #[error(
        "column {column} has the unit {unit}, which it did not have in training; its numbers were taken as they are"
    )]
    UnitDropped { column: String, unit: String },
    #[error("column {column} has percentages, and had fractions in training; 50% was read as 0.5")]
    PercentAsFractions { column: String },
    #[error("column {column} is of percentages, and has plain fractions; 0.5 was read as 50%")]
    FractionsAsPercent { column: String },
    #[error("column {column} is in another time zone than in training, and was converted to that one")]
    ZoneConverted { column: String },
    #[error(
        "column {column} has a value that training never had in {count} row(s), such as {first}, or had too seldom to keep"
    )]
    NewValues { column: String, count: usize, first: String },
    #[error("{count} missing cell(s) were filled in, in columns that had none in training, such as {column}")]
    CellsFilled { column: String, count: usize },
    #[error("{count} row(s) have no value in any column that the model uses")]
    RowsWithoutValues { count: usize },
}

impl ColumnFinding {
    /// The setting that would change what was found, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::GivesLabelAway { .. }).then_some(Remedy::IgnoreColumn)
    }
}

/// A finding about a table that came from no file.
#[derive(Debug, thiserror::Error)]
#[error("{IN_MEMORY}: {0}")]
pub(super) struct InMemoryNote(pub ColumnFinding);

impl Notice for InMemoryNote {
    fn remedy(&self) -> Option<Remedy> {
        self.0.remedy()
    }
}
