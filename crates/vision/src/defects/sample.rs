//! What training keeps of the good photos while the network passes over them. Its size is bounded, however many they are.

use super::places::PlaceSums;
use crate::features::CellGrid;
use std::collections::HashMap;

/// The cells that the cones are fitted to.
const SAMPLE_CELLS: usize = 40_000;
/// Photos' cells are kept whole up to this many values, which spares those a second pass of the network.
const KEPT_VALUES: usize = 160_000 * 384;
/// No value of a cell lies outside ±1, and they are kept as whole multiples of this.
const STEP: f32 = 1.0 / i16::MAX as f32;

pub struct Sample {
    pub channels: usize,
    /// Cells from all the photos, one after another.
    pub cells: Vec<f32>,
    /// The photo that each cell came from.
    pub sources: Vec<usize>,
    cells_per_photo: usize,
    rng: fastrand::Rng,
    grid: [usize; 2],
    /// One for each fold.
    place_sums: Vec<PlaceSums>,
    kept: HashMap<usize, CellGrid<i16>>,
}

impl Sample {
    /// For so many photos, whose cells are shaped as those of the `first`.
    pub fn new(first: &CellGrid, photos: usize, folds: usize, seed: u64) -> Self {
        let cells_per_photo = SAMPLE_CELLS.div_ceil(photos).min(first.count());
        Self {
            channels: first.channels,
            cells: Vec::with_capacity(photos * cells_per_photo * first.channels),
            sources: Vec::new(),
            cells_per_photo,
            rng: fastrand::Rng::with_seed(seed),
            grid: first.size,
            place_sums: vec![PlaceSums::new(first.size, first.channels); folds],
            kept: HashMap::new(),
        }
    }

    pub fn add(&mut self, photo: usize, fold: usize, cells: &CellGrid) {
        let mut places = self.rng.choose_multiple(cells.places(), self.cells_per_photo);
        self.rng.shuffle(&mut places);
        for place in places {
            self.cells.extend_from_slice(cells.at(place));
            self.sources.push(photo);
        }
        self.place_sums[fold].add_photo(cells);
        if (self.kept.len() + 1) * cells.values.len() <= KEPT_VALUES {
            self.kept.insert(photo, cells.map(|value| (value / STEP + 0.5f32.copysign(value)) as i16));
        }
    }

    /// A photo's cells, if there was room for them.
    pub fn kept(&self, photo: usize) -> Option<CellGrid> {
        Some(self.kept.get(&photo)?.map(|steps| f32::from(steps) * STEP))
    }

    /// Over every fold but the one that is left out, if any is.
    pub fn place_sums(&self, left_out: Option<usize>) -> PlaceSums {
        let mut total = PlaceSums::new(self.grid, self.channels);
        for (_, sums) in self.place_sums.iter().enumerate().filter(|&(fold, _)| Some(fold) != left_out) {
            total.add(sums);
        }
        total
    }
}
