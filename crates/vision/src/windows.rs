//! Windows of cells as rows for a solver. They are kept as bytes, and decoded as they are read.

use crate::features::UNIT;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x16};
use polycone_learn::lift::Additive;
use polycone_learn::{Row, Rows, kernel, kernels};
use std::sync::LazyLock;

/// The number of values that the additive kernel's map makes of a byte.
pub const ADDITIVE_TERMS: usize = 3;

/// Those values for each byte, on the bytes' own scale.
pub static ADDITIVE: LazyLock<[[i16; ADDITIVE_TERMS]; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let mut values = Additive::new(1, 1).expand(byte as f32 / UNIT);
        std::array::from_fn(|_| (values.next().unwrap_or(0.0) * UNIT).round().clamp(-255.0, 255.0) as i16)
    })
});

/// Windows of one size, as rows of feature values.
pub struct Windows<'a> {
    cells: Vec<&'a [u8]>,
    additive: bool,
}

impl<'a> Windows<'a> {
    /// Each byte is a value.
    pub fn new(cells: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { cells: cells.into_iter().collect(), additive: false }
    }

    /// With `additive`, each byte becomes the additive kernel's values.
    pub fn additive(self, additive: bool) -> Self {
        Self { additive, ..self }
    }
}

impl Rows for Windows<'_> {
    fn len(&self) -> usize {
        self.cells.len()
    }

    fn width(&self) -> usize {
        let bytes = self.cells.first().map_or(0, |cells| cells.len());
        if self.additive { ADDITIVE_TERMS * bytes } else { bytes }
    }

    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        scratch.resize(self.width(), 0.0);
        if self.additive {
            let table = &*ADDITIVE;
            for (out, &byte) in scratch.as_chunks_mut().0.iter_mut().zip(self.cells[i]) {
                *out = table[usize::from(byte)].map(|value| f32::from(value) * (1.0 / UNIT));
            }
        } else {
            decode(self.cells[i], scratch);
        }
        Row::Dense(scratch)
    }

    fn prefetch(&self, i: usize) {
        kernels::prefetch(self.cells[i]);
    }
}

/// The feature values of a window.
pub fn decoded(cells: &[u8]) -> Vec<f32> {
    let mut values = vec![0.0; cells.len()];
    decode(cells, &mut values);
    values
}

kernel! {
    fn decode(cells: &[u8], out: &mut [f32]) = |simd| {
        for (bytes, out) in cells.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<16>().0) {
            let (low, high) = u8x16::load_array_ref(simd, bytes).widen();
            let (low, high) = low.combine(high).widen();
            (low.combine(high).bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / UNIT)).store_array(out);
        }
    }
}
