//! A transformer's position embeddings.

use polycone_learn::kernels;

/// The parameter of PyTorch's bicubic kernel.
const CUBIC: f32 = -0.75;

/// The class token's position embedding, and then a square grid of them.
pub struct Positions {
    table: Vec<f32>,
    side: usize,
    pub width: usize,
}

fn cubic_weight(distance: f32) -> f32 {
    if distance <= 1.0 {
        ((CUBIC + 2.0) * distance - (CUBIC + 3.0)) * distance * distance + 1.0
    } else {
        CUBIC * (((distance - 5.0) * distance + 8.0) * distance - 4.0)
    }
}

impl Positions {
    /// `None` unless the table has one row of `width` values and then a square number of them.
    pub fn new(table: Vec<f32>, width: usize) -> Option<Self> {
        let side = (table.len() / width).checked_sub(1)?.isqrt();
        (side > 0 && table.len() == (side * side + 1) * width).then_some(Self { table, side, width })
    }

    /// The four places in the table, with their weights, that make up place `at` of `count`.
    fn taps(&self, at: usize, count: usize) -> [(usize, f32); 4] {
        let source = (at as f32 + 0.5) * self.side as f32 / count as f32 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|step| {
            let place = source.floor() + step;
            ((place.max(0.0) as usize).min(self.side - 1), cubic_weight((place - source).abs()))
        })
    }

    /// The embeddings for a grid of another size, by PyTorch's bicubic interpolation.
    pub fn resized(&self, [cols, rows]: [usize; 2]) -> Vec<f32> {
        let mut resized = self.table[..self.width].to_vec();
        resized.resize((1 + cols * rows) * self.width, 0.0);
        for (at, embedding) in resized.chunks_mut(self.width).skip(1).enumerate() {
            for (y, down) in self.taps(at / cols, rows) {
                for (x, across) in self.taps(at % cols, cols) {
                    let source = &self.table[(1 + y * self.side + x) * self.width..][..self.width];
                    kernels::add(source, down * across, embedding);
                }
            }
        }
        resized
    }
}
