//! A template: a window's shape, the weights that score it, and the regression that refines its box.

use super::regressor::Regressor;
use crate::Rect;
use crate::features::{UNIT, mirrored};
use crate::pyramid::{Grid, Level};
use crate::scan::Filter;
use polycone_learn::lift::Additive;
use polycone_learn::tensor;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// How much of an object's width or height may lie beyond the image's edge.
const OVERHANG: f64 = 0.25;

/// The three values that the additive kernel's map makes of each byte, on the bytes' own scale.
pub static ADDITIVE: LazyLock<[[i16; 3]; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let mut values = Additive::new(1, 1).expand(byte as f32 / UNIT);
        std::array::from_fn(|_| (values.next().unwrap_or(0.0) * UNIT).round().clamp(-255.0, 255.0) as i16)
    })
});

/// A window, with its object in the middle and context round it. Both are in cells, across then down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub window: [usize; 2],
    pub object: [f64; 2],
}

impl Shape {
    /// How many cells a window may reach beyond each edge of a level.
    pub fn padding(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            ((self.window[axis] as f64 - self.object[axis]) / 2.0 + OVERHANG * self.object[axis]).round() as usize
        })
    }

    /// The number of window positions on a level of so many cells. The first is at minus the padding.
    pub fn positions(&self, cells: [usize; 2]) -> [usize; 2] {
        let fits = (0..2).all(|axis| cells[axis] as f64 >= (1.0 - OVERHANG) * self.object[axis]);
        [0, 1].map(|axis| {
            usize::from(fits) * (cells[axis] + 2 * self.padding()[axis] + 1).saturating_sub(self.window[axis])
        })
    }

    /// The object's box for the window whose top-left cell is `corner`.
    #[inline]
    pub fn rect(&self, grid: &Grid, corner: [isize; 2]) -> Rect {
        let centre = [0, 1].map(|axis| corner[axis] as f64 + self.window[axis] as f64 / 2.0);
        grid.to_image(Rect::around(centre, self.object[0], self.object[1]))
    }

    /// The object's shorter side.
    pub fn shorter(&self) -> f64 {
        self.object[0].min(self.object[1])
    }

    pub fn area(&self) -> usize {
        self.window[0] * self.window[1]
    }
}

/// Scores a window `bias − tilt·u − slope·|u|`, where `u = (cells − vertex) / UNIT`. A linear one has only the tilt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weights {
    #[serde(with = "tensor")]
    pub vertex: Vec<u8>,
    #[serde(with = "tensor")]
    pub tilt: Vec<f32>,
    #[serde(with = "tensor")]
    pub slope: Vec<f32>,
    pub bias: f32,
}

impl Weights {
    /// From a solver's weights: a cone's if there is a `vertex`, and a linear score's otherwise.
    pub fn new(vertex: Vec<u8>, w: &[f32], bias: f32) -> Self {
        if vertex.is_empty() {
            return Self { tilt: w.iter().map(|w| -w).collect(), bias, ..Self::default() };
        }
        let (tilt, slope) = w.split_at(vertex.len());
        Self { tilt: tilt.to_vec(), slope: slope.iter().copied().cycle().take(tilt.len()).collect(), vertex, bias }
    }

    /// The weights that score the mirror image of a window as these score the window.
    pub fn mirrored(&self, shape: &Shape, mirror: &[usize]) -> Self {
        let (cols, terms) = (shape.window[0], self.tilt.len() / (shape.area() * mirror.len()));
        let spread: Vec<usize> = mirror.iter().flat_map(|channel| channel * terms..(channel + 1) * terms).collect();
        let (vertex, slope) = (mirrored(&self.vertex, cols, mirror), mirrored(&self.slope, cols, mirror));
        Self { vertex, tilt: mirrored(&self.tilt, cols, &spread), slope, bias: self.bias }
    }

    pub fn filter(&self, shape: &Shape) -> Filter {
        let slope = |j: usize| self.slope.get(j).copied().unwrap_or(0.0);
        let linear: Vec<f32> = self.tilt.iter().enumerate().map(|(j, tilt)| (slope(j) - tilt) / UNIT).collect();
        let bend: Vec<f32> = self.slope.iter().map(|slope| -2.0 * slope / UNIT).collect();
        let at_vertex =
            self.vertex.iter().enumerate().map(|(j, &c)| f64::from((self.tilt[j] + slope(j)) * f32::from(c) / UNIT));
        Filter::new(shape.window, &linear, &bend, &self.vertex, f64::from(self.bias) + at_vertex.sum::<f64>())
    }
}

/// One component of a class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Template {
    pub shape: Shape,
    /// Whether its mirror image is scanned too.
    pub paired: bool,
    pub weights: Weights,
    pub regressor: Regressor,
}

impl Template {
    /// The cells of a window as this template sees them: mirrored back if its mirror image found the window.
    pub fn cells(shape: &Shape, level: &Level, corner: [isize; 2], mirror: Option<&[usize]>) -> Vec<u8> {
        let cells = level.window(corner, shape.window);
        mirror.map(|mirror| mirrored(&cells, shape.window[0], mirror)).unwrap_or(cells)
    }

    /// Whether a stored template is whole, for cells of `channels` bytes that each become `terms` values.
    pub fn fits(&self, channels: usize, terms: usize) -> bool {
        let Shape { window, object } = self.shape;
        if !(0..2).all(|axis| window[axis] <= 64 && (1.0..=window[axis] as f64).contains(&object[axis])) {
            return false;
        }
        let (values, Weights { vertex, tilt, slope, .. }) = (self.shape.area() * channels, &self.weights);
        let bent = vertex.len() == slope.len() && (slope.is_empty() || terms == 1 && slope.len() == values);
        bent && tilt.len() == values * terms && (self.regressor.is_empty() || self.regressor.fits(values, 4))
    }
}
