//! A result in words and tables, for any front end to lay out.

use crate::io::{ColumnKind, ColumnUse};

/// With more columns of plain numbers than this, they share a line.
const MAX_PLAIN_COLUMNS: usize = 8;

/// A result in words and tables. Its text may hold users' own, so a front end must escape it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline(Vec<Block>);

/// A part of an [`Outline`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Block {
    /// One line.
    Line(String),
    /// Rows of cells, of which the first is the header.
    Table(Vec<Vec<String>>),
}

impl Outline {
    /// Its parts, from the top.
    pub fn blocks(&self) -> &[Block] {
        &self.0
    }

    pub(super) fn line(&mut self, text: impl Into<String>) {
        self.0.push(Block::Line(text.into()));
    }

    pub(super) fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let header = header.iter().map(|cell| cell.to_string()).collect();
        self.0.push(Block::Table([header].into_iter().chain(rows).collect()));
    }

    /// What is made of each column, unless all are plain numbers.
    pub(super) fn column_uses(&mut self, uses: &[ColumnUse]) {
        let is_plain = |column: &ColumnUse| column.kind == ColumnKind::Number && column.used && column.missing == 0;
        let plain = uses.iter().filter(|column| is_plain(column)).count();
        if plain == uses.len() {
            return;
        }
        let lists_plain = plain <= MAX_PLAIN_COLUMNS;
        let listed = uses.iter().filter(|column| lists_plain || !is_plain(column));
        let rows = listed.map(|own| vec![own.column.clone(), own.kind.to_string(), own.treatment.clone()]);
        let others =
            (!lists_plain).then(|| vec![format!("{plain} others"), "number".into(), "used as they are".into()]);
        self.table(&["column", "kind", "what is done"], rows.chain(others));
    }
}

/// A table's row, from values of any types that can be displayed.
macro_rules! row {
    ($($cell:expr),+ $(,)?) => { vec![$($cell.to_string()),+] };
}
pub(super) use row;

/// A share as a percentage; a dash for none.
pub(super) fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".into(), |share| format!("{:.2}%", 100.0 * share))
}

/// A number to so many decimals; a dash for none.
pub(super) fn decimals(value: impl Into<Option<f64>>, digits: usize) -> String {
    value.into().map_or("-".into(), |value| format!("{value:.digits$}"))
}

/// Writes pairs as an object, in their order.
pub(super) fn as_object<S: serde::Serializer, K: serde::Serialize, V: serde::Serialize>(
    pairs: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
