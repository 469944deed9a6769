//! A template: a window's shape, and the weights that score it.

use crate::Rect;
use crate::features::{UNIT, mirrored};
use crate::pyramid::{Grid, Level};
use crate::scan::Filter;

/// How much of an object's width or height may lie beyond the image's edge.
const OVERHANG: f64 = 0.25;

/// A window, with its object in the middle and context round it. Both are in cells, across then down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// All that is scored.
    pub window: [usize; 2],
    /// The part that is reported as the box.
    pub object: [f64; 2],
}

impl Shape {
    /// A window of about this size that its object fills.
    pub fn filled(cells: [f64; 2]) -> Self {
        let window = cells.map(|side| side.round() as usize);
        Self { window, object: window.map(|side| side as f64) }
    }

    /// How many cells a window may reach beyond each edge of a level.
    pub fn padding(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            ((self.window[axis] as f64 - self.object[axis]) / 2.0 + OVERHANG * self.object[axis]).round() as usize
        })
    }

    /// The top-left cell of a level's first window.
    pub fn first_corner(&self) -> [isize; 2] {
        self.padding().map(|cells| -(cells as isize))
    }

    /// The number of window positions on a level of so many cells.
    pub fn positions(&self, cells: [usize; 2]) -> [usize; 2] {
        let holds_object = (0..2).all(|axis| cells[axis] as f64 >= (1.0 - OVERHANG) * self.object[axis]);
        if !holds_object {
            return [0; 2];
        }
        [0, 1].map(|axis| (cells[axis] + 2 * self.padding()[axis] + 1).saturating_sub(self.window[axis]))
    }

    /// The fewest cells across and down on which it has any.
    pub fn min_cells(&self) -> [usize; 2] {
        let for_object = self.object.map(|side| ((1.0 - OVERHANG) * side).ceil() as usize);
        [0, 1].map(|axis| self.window[axis].saturating_sub(2 * self.padding()[axis]).max(for_object[axis]).max(1))
    }

    /// Whether a level of so many cells has any.
    pub fn fits_on(&self, cells: [usize; 2]) -> bool {
        !self.positions(cells).contains(&0)
    }

    /// The cells of the window at `corner`; with a `mirror` permutation, of its mirror image.
    pub fn cells(&self, level: &Level, corner: [isize; 2], mirror: Option<&[usize]>) -> Vec<u8> {
        let cells = level.window(corner, self.window);
        match mirror {
            Some(mirror) => mirrored(&cells, self.window[0], mirror),
            None => cells,
        }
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

    /// The cells in the window.
    pub fn area(&self) -> usize {
        self.window[0] * self.window[1]
    }
}

/// Scores a window `bias − tilt·u − slope·|u|`, where `u = (cells − vertex) / UNIT`. A linear one has only the tilt.
#[derive(Clone, Debug, Default)]
pub struct Weights {
    /// Empty for a linear template.
    pub vertex: Vec<u8>,
    /// One for each value of the window.
    pub tilt: Vec<f32>,
    /// Empty for a linear template.
    pub slope: Vec<f32>,
    /// The score at the vertex.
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
        let cols = shape.window[0];
        let terms = self.tilt.len() / (shape.area() * mirror.len());
        let spread: Vec<usize> = mirror.iter().flat_map(|channel| channel * terms..(channel + 1) * terms).collect();
        let vertex = mirrored(&self.vertex, cols, mirror);
        let slope = mirrored(&self.slope, cols, mirror);
        Self { vertex, tilt: mirrored(&self.tilt, cols, &spread), slope, bias: self.bias }
    }

    /// Makes the weights the mean of themselves and their mirror image.
    pub fn symmetrise(&mut self, shape: &Shape, mirror: &[usize]) {
        let reflection = self.mirrored(shape, mirror);
        let own = self.tilt.iter_mut().chain(&mut self.slope);
        for (weight, reflected) in own.zip(reflection.tilt.into_iter().chain(reflection.slope)) {
            *weight = 0.5 * (*weight + reflected);
        }
    }

    /// Whether stored weights are whole, for windows of so many `bytes` that each become `terms` values.
    pub fn fits(&self, bytes: usize, terms: usize) -> bool {
        let is_linear = self.vertex.is_empty() && self.slope.is_empty();
        let is_cone = terms == 1 && self.vertex.len() == bytes && self.slope.len() == bytes;
        self.tilt.len() == bytes * terms && (is_linear || is_cone)
    }

    /// The same score as `linear·x + bend·max(x, vertex) + constant`, in that order.
    pub fn scanning_form(&self) -> (Vec<f32>, Vec<f32>, f64) {
        let slope = |j: usize| self.slope.get(j).copied().unwrap_or(0.0);
        let linear: Vec<f32> = self.tilt.iter().enumerate().map(|(j, tilt)| (slope(j) - tilt) / UNIT).collect();
        let bend: Vec<f32> = self.slope.iter().map(|slope| -2.0 * slope / UNIT).collect();
        let at_vertex =
            self.vertex.iter().enumerate().map(|(j, &c)| f64::from((self.tilt[j] + slope(j)) * f32::from(c) / UNIT));
        (linear, bend, f64::from(self.bias) + at_vertex.sum::<f64>())
    }

    /// The same score, ready to scan.
    pub fn filter(&self, shape: &Shape) -> Filter {
        let (linear, bend, constant) = self.scanning_form();
        Filter::new(shape.window, &linear, &bend, &self.vertex, constant)
    }
}
