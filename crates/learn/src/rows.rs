//! Feature vectors, dense or sparse, and views on them that copy nothing.

use crate::{Result, kernels, require};
use rayon::prelude::*;
use std::borrow::Cow;

/// Values beyond this size are refused: their squares, summed, would overflow single precision.
pub const MAX_VALUE: f32 = 1e15;

/// A pass over the rows asks for the one this far ahead, which about covers the latency of memory.
const AHEAD: usize = 3;

/// One feature vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row<'a> {
    /// Every value.
    Dense(&'a [f32]),
    /// Ascending column numbers and their values; all others are zero.
    Sparse(&'a [u32], &'a [f32]),
}

impl<'a> Row<'a> {
    /// The stored values.
    pub fn values(self) -> &'a [f32] {
        match self {
            Row::Dense(values) | Row::Sparse(_, values) => values,
        }
    }

    /// The stored `(column, value)` pairs, in ascending order.
    pub fn entries(self) -> impl Iterator<Item = (usize, f32)> + 'a {
        self.values().iter().enumerate().map(move |(k, &value)| match self {
            Row::Dense(_) => (k, value),
            Row::Sparse(columns, _) => (columns[k] as usize, value),
        })
    }

    /// The inner product with a dense vector.
    #[inline]
    pub fn dot(self, w: &[f32]) -> f32 {
        match self {
            Row::Dense(x) => kernels::dot(x, w),
            Row::Sparse(columns, x) => kernels::sparse_dot(columns, x, w),
        }
    }

    /// Adds `scale` times this row to `w`.
    #[inline]
    pub fn add_to(self, scale: f32, w: &mut [f32]) {
        match self {
            Row::Dense(x) => kernels::add(x, scale, w),
            Row::Sparse(columns, x) => columns.iter().zip(x).for_each(|(&j, x)| w[j as usize] += scale * x),
        }
    }

    /// The sum of squares.
    pub fn squared_norm(self) -> f32 {
        kernels::dot(self.values(), self.values())
    }

    /// The squared distance to `point`, whose own squared norm is `point_norm`.
    pub fn squared_distance(self, point: &[f32], point_norm: f32) -> f32 {
        match self {
            Row::Dense(x) => kernels::squared_distance(x, point),
            Row::Sparse(..) => (point_norm + self.squared_norm() - 2.0 * self.dot(point)).max(0.0),
        }
    }

    /// All `width` values.
    pub fn to_dense(self, width: usize) -> Vec<f32> {
        let mut values = vec![0.0; width];
        self.entries().for_each(|(j, value)| values[j] = value);
        values
    }
}

/// A table of feature vectors that solvers read one row at a time. Its rows are all dense or all sparse.
pub trait Rows: Sync {
    /// The number of rows.
    fn len(&self) -> usize;
    /// The number of columns.
    fn width(&self) -> usize;
    /// Row `i`. An implementation that has to compute the values puts them in `scratch`.
    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a>;
    /// How many transformed copies each row has, itself included. See [`Orbits`](crate::orbits::Orbits).
    fn copies(&self) -> usize {
        1
    }

    /// Copy `t` of row `i`; copy 0 is the row itself.
    fn copy<'a>(&'a self, i: usize, _t: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        self.row(i, scratch)
    }

    /// A hint that row `i` will be read soon.
    fn prefetch(&self, _i: usize) {}
    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
    /// Whether the rows are sparse.
    fn is_sparse(&self) -> bool {
        !self.is_empty() && matches!(self.row(0, &mut Vec::new()), Row::Sparse(..))
    }
}

#[derive(Clone)]
enum Values<'a> {
    Plain(Cow<'a, [f32]>),
    Shared(std::sync::Arc<dyn AsRef<[f32]> + Send + Sync>),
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

impl<'a> Matrix<'a> {
    /// Dense rows of `width` values each, one after another.
    pub fn dense(values: impl Into<Cow<'a, [f32]>>, width: usize) -> Result<Self> {
        Self::of(Values::Plain(values.into()), width)
    }

    /// Dense rows whose values stay with their `owner`, such as a file mapped into memory.
    #[doc(hidden)]
    pub fn shared(owner: impl AsRef<[f32]> + Send + Sync + 'static, width: usize) -> Result<Self> {
        Self::of(Values::Shared(std::sync::Arc::new(owner)), width)
    }

    fn of(values: Values<'a>, width: usize) -> Result<Self> {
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
        let (columns, values) = (columns.into(), Values::Plain(values.into()));
        require!(width > 0, Data, "the rows have no features");
        let spans = starts.first() == Some(&0) && starts.last() == Some(&values.len()) && starts.is_sorted();
        require!(spans && columns.len() == values.len(), Data, "the row starts do not match the entries");
        let ordered = |row: &[u32]| row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&j| (j as usize) < width);
        let bad = starts.par_windows(2).position_first(|span| !ordered(&columns[span[0]..span[1]]));
        require!(bad.is_none(), Data, "row {}: columns must ascend and stay below {width}", bad.unwrap_or(0) + 1);
        Self { len: starts.len() - 1, width, values, index: Some(SparseIndex { starts, columns }) }.checked()
    }

    /// Dense rows that this crate computed itself from checked ones.
    pub(crate) fn computed(values: Vec<f32>, width: usize) -> Self {
        Self { len: values.len() / width, width, values: Values::Plain(values.into()), index: None }
    }

    fn checked(self) -> Result<Self> {
        let usable = |value: &f32| value.abs() <= MAX_VALUE;
        if self.values.par_chunks(1 << 16).all(|chunk| chunk.iter().fold(true, |all, value| all & usable(value))) {
            return Ok(self);
        }
        for i in 0..self.len {
            for (j, value) in self.get(i).entries() {
                let (row, column) = (i + 1, j + 1);
                require!(value.is_finite(), Data, "row {row}, column {column} is {value}; features must be finite");
                require!(usable(&value), Data, "row {row}, column {column} is {value:e}; the limit is {MAX_VALUE:e}");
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
                Row::Sparse(&columns[starts[i]..starts[i + 1]], &self.values[starts[i]..starts[i + 1]])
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
        let row = self.get(i);
        kernels::prefetch(row.values());
        if let Row::Sparse(columns, _) = row {
            kernels::prefetch(columns);
        }
    }
}

/// Collects rows of one kind, dense or sparse, into a [`Matrix`].
#[derive(Default)]
pub struct MatrixBuilder {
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
    pub fn finish(mut self, width: usize) -> Result<Matrix<'static>> {
        if self.ends.is_empty() {
            return Matrix::dense(self.values, width);
        }
        self.ends.insert(0, 0);
        Matrix::sparse(self.ends, self.columns, self.values, width)
    }
}

/// Chosen rows of another table, in the given order.
pub struct Subset<'a> {
    rows: &'a dyn Rows,
    picks: Cow<'a, [usize]>,
}

impl<'a> Subset<'a> {
    /// Row `i` of the subset is row `picks[i]` of `rows`.
    pub fn new(rows: &'a dyn Rows, picks: impl Into<Cow<'a, [usize]>>) -> Self {
        Self { rows, picks: picks.into() }
    }
}

impl Rows for Subset<'_> {
    fn len(&self) -> usize {
        self.picks.len()
    }
    fn width(&self) -> usize {
        self.rows.width()
    }
    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        self.rows.row(self.picks[i], scratch)
    }
    fn copies(&self) -> usize {
        self.rows.copies()
    }

    fn copy<'a>(&'a self, i: usize, t: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        self.rows.copy(self.picks[i], t, scratch)
    }

    fn prefetch(&self, i: usize) {
        self.rows.prefetch(self.picks[i]);
    }
}

/// Calls `visit` with each row and its number.
pub fn for_each_row(rows: &dyn Rows, mut visit: impl FnMut(usize, Row<'_>)) {
    let mut scratch = Vec::new();
    for i in 0..rows.len() {
        if i + AHEAD < rows.len() {
            rows.prefetch(i + AHEAD);
        }
        visit(i, rows.row(i, &mut scratch));
    }
}

/// `f` of each row and its number, computed in parallel.
pub fn map_rows<T: Send>(rows: &dyn Rows, f: impl Fn(usize, Row<'_>) -> T + Sync) -> Vec<T> {
    let each = |scratch: &mut Vec<f32>, i| {
        if i + AHEAD < rows.len() {
            rows.prefetch(i + AHEAD);
        }
        f(i, rows.row(i, scratch))
    };
    (0..rows.len()).into_par_iter().with_min_len(512).map_init(Vec::new, each).collect()
}

/// The entries of `values` at `picks`.
pub fn gather<T: Clone>(values: &[T], picks: &[usize]) -> Vec<T> {
    picks.iter().map(|&i| values[i].clone()).collect()
}
