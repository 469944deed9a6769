//! A result in words and tables, for any front end to lay out.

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
