//! What training keeps of the good photos while the network passes over them. Its size is bounded, however many they are.

use super::cones::by_depth;
use super::places::PlaceSums;
use crate::features::CellGrid;
use polycone_learn::{SortByFloat, kernels};
use std::collections::HashMap;

/// The cells that the cones are fitted to.
const SAMPLE_CELLS: usize = 36_000;
/// Photos' cells are kept whole up to this many values, which spares those a second pass of the network.
const KEPT_VALUES: usize = 24 << 20;
/// No value of a cell lies outside ±1, and they are kept as whole multiples of this.
const STEP: f32 = 1.0 / i16::MAX as f32;

pub struct Sample {
    /// The channels of each depth.
    pub depths: Vec<usize>,
    /// For each depth, cells from all the photos, one after another.
    pub cells: Vec<Vec<f32>>,
    /// The photo that each cell came from.
    pub sources: Vec<usize>,
    cells_per_view: usize,
    rng: fastrand::Rng,
    /// One for each fold, if position may be used.
    place_sums: Vec<PlaceSums>,
    kept: HashMap<usize, CellGrid<i16>>,
}

impl Sample {
    /// For so many `views`, which are photos and turned copies, whose cells are shaped as those of the `first`.
    pub fn new(first: &CellGrid, depths: Vec<usize>, views: usize, place_folds: usize, seed: u64) -> Self {
        let cells_per_view = SAMPLE_CELLS.div_ceil(views).min(first.count());
        Self {
            cells: depths.iter().map(|width| Vec::with_capacity(views * cells_per_view * width)).collect(),
            depths,
            sources: Vec::new(),
            cells_per_view,
            rng: fastrand::Rng::with_seed(seed),
            place_sums: (0..place_folds).map(|_| PlaceSums::new(first.size, first.channels)).collect(),
            kept: HashMap::new(),
        }
    }

    /// Takes some of the `usable` cells of a view of this `photo`. Those unlike its mean cell are likelier, since plain
    /// ground needs few. The draw is that of Efraimidis and Spirakis (2006).
    pub fn add_cells(&mut self, photo: usize, cells: &CellGrid, usable: &[[usize; 2]]) {
        let mut mean = vec![0.0; cells.channels];
        usable.iter().for_each(|&place| kernels::add(cells.at(place), 1.0 / usable.len() as f32, &mut mean));
        let keyed = |&place: &[usize; 2]| {
            let weight = kernels::squared_distance(cells.at(place), &mean).powi(2).max(f32::MIN_POSITIVE);
            (f64::from(self.rng.f32()).ln() / f64::from(weight), place)
        };
        let mut drawn = Vec::from_iter(usable.iter().map(keyed));
        drawn.sort_falling(|&(key, _)| key);
        drawn.truncate(self.cells_per_view);
        self.rng.shuffle(&mut drawn);
        let values = Vec::from_iter(drawn.iter().flat_map(|&(_, place)| cells.at(place)).copied());
        self.cells.iter_mut().zip(by_depth(&values, &self.depths)).for_each(|(all, own)| all.extend(own));
        self.sources.extend(drawn.iter().map(|_| photo));
    }

    /// Takes note of a photo as it is.
    pub fn add_photo(&mut self, photo: usize, fold: usize, cells: &CellGrid) {
        if let Some(sums) = self.place_sums.get_mut(fold) {
            sums.add_photo(cells);
        }
        if (self.kept.len() + 1) * cells.values.len() <= KEPT_VALUES {
            self.kept.insert(photo, cells.map(|value| (value / STEP + 0.5f32.copysign(value)) as i16));
        }
    }

    /// A photo's cells, if there was room for them.
    pub fn kept(&self, photo: usize) -> Option<CellGrid> {
        Some(self.kept.get(&photo)?.map(|steps| f32::from(steps) * STEP))
    }

    /// Over every fold but the one that is left out, if any is; `None` if position cannot be used.
    pub fn place_sums(&self, left_out: Option<usize>) -> Option<PlaceSums> {
        let mut folds = self.place_sums.iter().enumerate().filter(|&(fold, _)| Some(fold) != left_out);
        let mut total = folds.next()?.1.clone();
        folds.for_each(|(_, sums)| total.add(sums));
        Some(total)
    }
}
