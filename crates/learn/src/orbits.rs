//! Rows that come in transformed copies, for equivariant training.

use crate::{Matrix, Result, Row, Rows, require};

/// Samples that each come in several transformed copies. A classifier trained on them is equivariant: the copies of a
/// sample share one slack, so only the worst of them counts.
pub struct Orbits<'a> {
    all: Matrix<'a>,
    copies: usize,
}

impl<'a> Orbits<'a> {
    /// Each run of `copies` rows is one sample, the untransformed row first.
    pub fn new(all: Matrix<'a>, copies: usize) -> Result<Self> {
        let rows = all.len();
        require!(copies > 0 && rows.is_multiple_of(copies), Data, "{rows} rows do not make runs of {copies}");
        Ok(Self { all, copies })
    }
}

impl Rows for Orbits<'_> {
    fn len(&self) -> usize {
        self.all.len() / self.copies
    }

    fn width(&self) -> usize {
        self.all.width()
    }

    fn row<'a>(&'a self, i: usize, _: &'a mut Vec<f32>) -> Row<'a> {
        self.all.get(i * self.copies)
    }

    fn copies(&self) -> usize {
        self.copies
    }

    fn copy<'a>(&'a self, i: usize, t: usize, _: &'a mut Vec<f32>) -> Row<'a> {
        self.all.get(i * self.copies + t)
    }

    fn prefetch(&self, i: usize) {
        self.all.prefetch(i * self.copies);
    }

    fn stored(&self, i: usize) -> Option<Row<'_>> {
        self.all.stored(i * self.copies)
    }
}

/// Rows' transformed copies as plain rows.
pub(crate) struct Copies<'a> {
    rows: &'a dyn Rows,
    /// How many copies of each row there are here.
    each: usize,
}

impl<'a> Copies<'a> {
    /// Every copy of every row.
    pub fn all(rows: &'a dyn Rows) -> Self {
        Self { rows, each: rows.copies() }
    }

    /// One copy of each row, taking the transformations in turn.
    pub fn in_turn(rows: &'a dyn Rows) -> Self {
        Self { rows, each: 1 }
    }
}

impl Rows for Copies<'_> {
    fn len(&self) -> usize {
        self.rows.len() * self.each
    }

    fn width(&self) -> usize {
        self.rows.width()
    }

    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        self.rows.copy(i / self.each, i % self.rows.copies(), scratch)
    }

    fn prefetch(&self, i: usize) {
        self.rows.prefetch(i / self.each);
    }
}
