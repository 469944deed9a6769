//! Feature vectors, dense or sparse, and views on them that copy nothing.

use crate::kernels;
use rayon::prelude::*;
use std::borrow::Cow;

/// Values beyond this size are refused: their squares, summed, would overflow single precision.
pub const MAX_VALUE: f32 = 1e15;
/// The most features that a model can have.
pub const MAX_WIDTH: usize = 1 << 26;

/// A pass over the rows asks for the one this far ahead, which about covers the latency of memory.
const PREFETCH_DISTANCE: usize = 3;
/// Fewer rows than this are not worth handing to another thread.
const ROWS_PER_THREAD: usize = 512;

/// One feature vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row<'a> {
    /// Every value.
    Dense(&'a [f32]),
    /// Ascending column numbers and their values; all others are zero.
    Sparse(&'a [u32], &'a [f32]),
}

impl<'a> Row<'a> {
    /// A hint that it will be read soon.
    #[inline]
    pub(crate) fn prefetch(self) {
        kernels::prefetch(self.values());
        if let Row::Sparse(columns, _) = self {
            kernels::prefetch(columns);
        }
    }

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

    /// The `(column, value)` pairs whose value is not zero, which are the same for a dense row and its sparse twin.
    pub(crate) fn nonzero_entries(self) -> impl Iterator<Item = (usize, f32)> + 'a {
        self.entries().filter(|&(_, value)| value != 0.0)
    }

    /// Whether every value is zero.
    pub(crate) fn is_blank(self) -> bool {
        self.values().iter().all(|&value| value == 0.0)
    }

    pub(crate) fn is_sparse(self) -> bool {
        matches!(self, Row::Sparse(..))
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
            Row::Sparse(columns, x) => {
                for (&j, x) in columns.iter().zip(x) {
                    w[j as usize] += scale * x;
                }
            }
        }
    }

    /// The sum of squares.
    pub fn squared_norm(self) -> f32 {
        kernels::squared_norm(self.values())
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
        for (j, value) in self.entries() {
            values[j] = value;
        }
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

    /// Row `i`, if it lies in memory as it is.
    fn stored(&self, _i: usize) -> Option<Row<'_>> {
        None
    }

    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the rows are sparse.
    fn is_sparse(&self) -> bool {
        !self.is_empty() && self.row(0, &mut Vec::new()).is_sparse()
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

    fn stored(&self, i: usize) -> Option<Row<'_>> {
        self.rows.stored(self.picks[i])
    }
}

#[inline]
fn prefetch_beyond(rows: &dyn Rows, i: usize) {
    if i + PREFETCH_DISTANCE < rows.len() {
        rows.prefetch(i + PREFETCH_DISTANCE);
    }
}

/// Refuses rows that are too wide to train on, before any memory is spent on their columns.
pub(crate) fn check_trainable(rows: &dyn Rows) -> crate::Result<()> {
    let width = rows.width();
    crate::require!(width <= MAX_WIDTH, Data, "the rows have {width} features, and may have at most {MAX_WIDTH}");
    Ok(())
}

/// Calls `visit` with each row and its number.
pub fn for_each_row(rows: &dyn Rows, mut visit: impl FnMut(usize, Row<'_>)) {
    let mut scratch = Vec::new();
    for i in 0..rows.len() {
        prefetch_beyond(rows, i);
        visit(i, rows.row(i, &mut scratch));
    }
}

/// `f` of each row and its number, computed in parallel.
pub fn map_rows<T: Send>(rows: &dyn Rows, f: impl Fn(usize, Row<'_>) -> T + Sync) -> Vec<T> {
    let each = |scratch: &mut Vec<f32>, i| {
        prefetch_beyond(rows, i);
        f(i, rows.row(i, scratch))
    };
    (0..rows.len()).into_par_iter().with_min_len(ROWS_PER_THREAD).map_init(Vec::new, each).collect()
}

/// A copy of row `i` with every column.
pub fn dense_row(rows: &dyn Rows, i: usize) -> Vec<f32> {
    rows.row(i, &mut Vec::new()).to_dense(rows.width())
}

/// Each row's squared distance to `point`.
pub fn squared_distances(rows: &dyn Rows, point: &[f32]) -> Vec<f32> {
    let point_norm = kernels::squared_norm(point);
    map_rows(rows, |_, x| x.squared_distance(point, point_norm))
}

/// The entries of `values` at `picks`.
pub fn gather<T: Clone>(values: &[T], picks: &[usize]) -> Vec<T> {
    picks.iter().map(|&i| values[i].clone()).collect()
}

/// At most `most` of the `items`, evenly spaced from the first.
pub fn thin<T>(items: &[T], most: usize) -> impl ExactSizeIterator<Item = &T> + Clone {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// About `most` of the `picks`, taken evenly from each class.
pub(crate) fn thin_each_class(mut picks: Vec<usize>, ids: &[usize], most: usize) -> Vec<usize> {
    if picks.len() <= most {
        return picks;
    }
    picks.sort_by_key(|&i| ids[i]);
    let step = picks.len().div_ceil(most);
    let classes = picks.chunk_by(|&a, &b| ids[a] == ids[b]);
    classes.flat_map(|class| class.iter().copied().step_by(step)).collect()
}
