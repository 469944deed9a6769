//! Rows that are held in memory.

use crate::rows::{MAX_VALUE, Row, Rows};
use crate::{Result, require};
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::Arc;

/// The values that one thread checks at a time.
const CHECKED_TOGETHER: usize = 1 << 16;

#[derive(Clone)]
enum Values<'a> {
    Plain(Cow<'a, [f32]>),
    Shared(Arc<dyn AsRef<[f32]> + Send + Sync>),
}

impl std::ops::Deref for Values<'_> {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        match self {
            Values::Plain(values) => values,
            Values::Shared(owner) => (**owner).as_ref(),
        }
    }
}

impl std::fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl PartialEq for Values<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

/// Rows in memory, owned or borrowed, whose values are known to be finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<'a> {
    len: usize,
    width: usize,
    values: Values<'a>,
    index: Option<SparseIndex<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
struct SparseIndex<'a> {
    starts: Vec<usize>,
    columns: Cow<'a, [u32]>,
}

fn is_usable(value: f32) -> bool {
    value.abs() <= MAX_VALUE
}

fn ascend_below(columns: &[u32], width: usize) -> bool {
    columns.is_sorted_by(|a, b| a < b) && columns.last().is_none_or(|&last| (last as usize) < width)
}

impl<'a> Matrix<'a> {
    /// Dense rows of `width` values each, one after another.
    pub fn dense(values: impl Into<Cow<'a, [f32]>>, width: usize) -> Result<Self> {
        Self::from_dense_values(Values::Plain(values.into()), width)
    }

    /// Dense rows whose values stay with their `owner`, such as a file mapped into memory.
    pub fn shared(owner: impl AsRef<[f32]> + Send + Sync + 'static, width: usize) -> Result<Self> {
        Self::from_dense_values(Values::Shared(Arc::new(owner)), width)
    }

    fn from_dense_values(values: Values<'a>, width: usize) -> Result<Self> {
        require!(width > 0, Data, "the rows have no features");
        require!(values.len().is_multiple_of(width), Data, "{} values do not make rows of {width}", values.len());
        Self { len: values.len() / width, width, values, index: None }.checked()
    }

    /// Compressed sparse rows: row `i` is entries `starts[i]..starts[i + 1]`, with ascending columns.
    pub fn sparse(
        starts: Vec<usize>,
        columns: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f32]>>,
        width: usize,
    ) -> Result<Self> {
        let columns = columns.into();
        let values = Values::Plain(values.into());
        require!(width > 0, Data, "the rows have no features");

        let spans_all = starts.first() == Some(&0) && starts.last() == Some(&values.len()) && starts.is_sorted();
        require!(spans_all && columns.len() == values.len(), Data, "the row starts do not match the entries");
        let disordered = starts.par_windows(2).position_first(|span| !ascend_below(&columns[span[0]..span[1]], width));
        if let Some(i) = disordered {
            crate::refuse!(Data, "row {}: columns must ascend and stay below {width}", i + 1);
        }
        Self { len: starts.len() - 1, width, values, index: Some(SparseIndex { starts, columns }) }.checked()
    }

    /// Dense rows that this crate computed itself from checked ones.
    pub(crate) fn computed(values: Vec<f32>, width: usize) -> Self {
        Self { len: values.len() / width, width, values: Values::Plain(values.into()), index: None }
    }

    fn checked(self) -> Result<Self> {
        // Without an early exit, the loop runs on vector instructions.
        let all_usable = |values: &[f32]| values.iter().fold(true, |all, &value| all & is_usable(value));
        if self.values.par_chunks(CHECKED_TOGETHER).all(all_usable) {
            return Ok(self);
        }
        for i in 0..self.len {
            let row = i + 1;
            for (j, value) in self.get(i).entries() {
                let column = j + 1;
                require!(value.is_finite(), Data, "row {row}, column {column} is {value}; features must be finite");
                require!(is_usable(value), Data, "row {row}, column {column} is {value:e}; the limit is {MAX_VALUE:e}");
            }
        }
        Ok(self)
    }

    /// Row `i`.
    #[inline]
    pub fn get(&self, i: usize) -> Row<'_> {
        match &self.index {
            None => Row::Dense(&self.values[i * self.width..][..self.width]),
            Some(SparseIndex { starts, columns }) => {
                let entries = starts[i]..starts[i + 1];
                Row::Sparse(&columns[entries.clone()], &self.values[entries])
            }
        }
    }
}

impl Rows for Matrix<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn width(&self) -> usize {
        self.width
    }

    fn row<'a>(&'a self, i: usize, _: &'a mut Vec<f32>) -> Row<'a> {
        self.get(i)
    }

    fn prefetch(&self, i: usize) {
        self.get(i).prefetch();
    }

    fn stored(&self, i: usize) -> Option<Row<'_>> {
        Some(self.get(i))
    }
}

/// Collects rows of one kind, dense or sparse, into a [`Matrix`].
#[derive(Default)]
pub struct MatrixBuilder {
    /// Where each sparse row ends; empty for dense rows.
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl MatrixBuilder {
    /// Appends a copy of `row`.
    pub fn push(&mut self, row: Row<'_>) {
        self.values.extend_from_slice(row.values());
        if let Row::Sparse(columns, _) = row {
            self.columns.extend_from_slice(columns);
            self.ends.push(self.values.len());
        }
    }

    /// Checks the rows, and gives the matrix.
    pub fn finish(self, width: usize) -> Result<Matrix<'static>> {
        if self.ends.is_empty() {
            return Matrix::dense(self.values, width);
        }
        let mut starts = self.ends;
        starts.insert(0, 0);
        Matrix::sparse(starts, self.columns, self.values, width)
    }
}
