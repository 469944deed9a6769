//! What a box looks like: the layout of its colours, and the mean of any cells that a network has there.

use crate::features::{CellGrid, unit_length};
use crate::{Image, Rect};
use polycone_learn::kernels;
use polycone_nn::places;

/// Colours are the means of so many bins a side, each of so many samples a side.
const BINS: usize = 4;
const SAMPLES: usize = 4;
/// Those cover this share of a box's sides, which leaves out much of the ground behind it.
const CORE: f64 = 0.8;
/// Colours that differ by this many levels, as a root mean square, are nothing alike. Nor are cells at this cosine distance.
const UNLIKE_COLOURS: f32 = 45.0;
const UNLIKE_CELLS: f32 = 0.5;
/// A track's appearance moves at least this share of the way to each new box's.
const GAIN: f32 = 0.15;

pub struct Appearance {
    colours: Vec<f32>,
    /// At unit length; empty without a network.
    cells: Vec<f32>,
}

/// The place of a grid on the whole image that a point of the core of `rect` falls on, out of `count` along each side.
fn place_of(point: [usize; 2], count: usize, rect: Rect, image: &Image, grid: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| {
        let share = CORE * ((point[axis] as f64 + 0.5) / count as f64 - 0.5);
        let pixel = rect.centre()[axis] + share * [rect.w, rect.h][axis];
        ((pixel * grid[axis] as f64 / image.size()[axis] as f64) as usize).min(grid[axis] - 1)
    })
}

impl Appearance {
    pub fn of(image: &Image, grid: Option<&CellGrid>, rect: Rect) -> Self {
        let mut colours = vec![[0.0; 3]; BINS * BINS];
        for point in places([BINS * SAMPLES; 2]) {
            let [x, y] = place_of(point, BINS * SAMPLES, rect, image, image.size());
            let bin = &mut colours[point[1] / SAMPLES * BINS + point[0] / SAMPLES];
            bin.iter_mut().zip(image.pixel(x, y)).for_each(|(sum, own)| *sum += f32::from(own) / SAMPLES.pow(2) as f32);
        }
        let mean_cell = |grid: &CellGrid| {
            let mut sum = vec![0.0; grid.channels];
            for point in places([BINS; 2]) {
                kernels::add(grid.at(place_of(point, BINS, rect, image, grid.size)), 1.0, &mut sum);
            }
            unit_length(&mut sum);
            sum
        };
        Self { colours: colours.into_flattened(), cells: grid.map(mean_cell).unwrap_or_default() }
    }

    /// From 0 for the same, to 1 for nothing alike.
    pub fn distance(&self, other: &Self) -> f64 {
        let mean_square = kernels::squared_distance(&self.colours, &other.colours) / self.colours.len() as f32;
        let by_colours = (mean_square.sqrt() / UNLIKE_COLOURS).min(1.0);
        if self.cells.is_empty() || self.cells.len() != other.cells.len() {
            return by_colours.into();
        }
        let by_cells = ((1.0 - kernels::dot(&self.cells, &other.cells)) / UNLIKE_CELLS).min(1.0);
        by_colours.midpoint(by_cells).into()
    }

    /// Takes in that of a `new` box, which is this `share` of all that it has had.
    pub fn follow(&mut self, new: &Self, share: f64) {
        let gain = GAIN.max(share as f32);
        for (own, new) in [(&mut self.colours, &new.colours), (&mut self.cells, &new.cells)] {
            own.iter_mut().zip(new).for_each(|(own, new)| *own += gain * (new - *own));
        }
        unit_length(&mut self.cells);
    }
}
