//! What reading a table has to tell the user.

use polycone_learn::Remedy;

/// A finding about a table's cells, rows or columns.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum TableFinding {
    #[error("this row was taken for the columns' units, and skipped")]
    UnitsRow,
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
    #[error("column {column} was read in UTC and not in its own zone, as it was when this model was trained")]
    ZoneIgnored { column: String },
    #[error("column {column} has a value that training never had in {count} row(s), such as {first}")]
    NewValues { column: String, count: usize, first: String },
    #[error("{count} missing cell(s) were filled in, in columns that had none in training, such as {column}")]
    CellsFilled { column: String, count: usize },
    #[error("{count} row(s) have no value in any column that the model uses")]
    RowsWithoutValues { count: usize },
    #[error("{count} cell(s) in rows without a label cannot be read, and count as missing, starting with {first}")]
    UnreadCells { count: usize, first: String },
    #[error("{count} formula(s) have no saved value, and were calculated")]
    FormulasCalculated { count: usize },
    #[error("its rows were matched to the table's by column {column}")]
    RowsJoined { column: String },
}

impl TableFinding {
    pub(super) fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::GivesLabelAway { .. }).then_some(Remedy::IgnoreColumn)
    }
}
