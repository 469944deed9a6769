//! The dense head, which predicts for each cell its objectness, its centerness, its class and the distances to its
//! object's edges, as FCOS does (Tian and others, 2019). It also predicts where in its object a cell lies.

mod graph;

pub use graph::GraphDenseOutput;

use super::budget::random_features;
use super::describe::{CELL_CHANNELS, Description, HOG_CELLS_PER_CELL, HOG_CHANNELS};
use super::edges::{edges, within};
use super::views::{Target, TrainingView};
use crate::detect::DetectorParams;
use crate::features::{CellGrid, unit_length};
use crate::{Rect, Result};
use polycone_learn::regression::{Block, CrossFitted, Examples, Regression};
use polycone_learn::{Monitor, SortByFloat, kernels};
use std::sync::Arc;

/// The maps that are predicted for each quarter of a cell: objectness, centerness, how far across and down the object
/// it lies, and how near each of the edges.
pub const MAPS: usize = 8;
pub const OBJECTNESS: usize = 0;
pub const CENTERNESS: usize = 1;
const QUARTERS: usize = HOG_CELLS_PER_CELL * HOG_CELLS_PER_CELL;
/// Centerness falls off as a bell, by this times the squared distance from the middle in half sides.
const CENTERNESS_FALL: f64 = 1.5;

const DIRECTIONS: [[isize; 2]; 8] = [[-1, -1], [0, -1], [1, -1], [-1, 0], [1, 0], [-1, 1], [0, 1], [1, 1]];
/// A cell sees this many leading channels of each neighbour.
const NEIGHBOUR_CHANNELS: usize = 16;
/// The value that marks a neighbour as lying in the image.
const PRESENT: f32 = 0.3;
/// A cell sees its cosine similarity with the cells at these distances, which tells how far its object goes on.
const REACHES: [isize; 4] = [1, 2, 3, 5];
const BLOCKS: [Block; 4] = [
    Block::new(CELL_CHANNELS, 1.0),
    Block::new(DIRECTIONS.len() * (NEIGHBOUR_CHANNELS + 1), 0.75),
    Block::new(DIRECTIONS.len() * REACHES.len(), 0.5),
    Block::new(QUARTERS * HOG_CHANNELS, 0.3),
];
const RANDOM_FEATURES: usize = 1024;
const PENALTY: f32 = 0.03;

/// An edge may lie this many cells on the wrong side of the middle of a cell that its small object only touches.
const MIN_DISTANCE: f64 = -0.3;
/// The weight of a cell at an object's corner, beside 1 for one in its middle.
const CORNER_WEIGHT: f64 = 0.1;
/// In the maps, the cells of small objects weigh up to this many times as much as the usual object's.
const MAX_EMPHASIS: f32 = 4.0;

/// A cell's guess at the box of its object.
#[derive(Clone, Copy)]
pub struct Vote {
    pub rect: Rect,
    /// How likely the cell is to lie in an object, from 0 to 1.
    pub objectness: f32,
    /// How near it is to that object's middle.
    pub centerness: f32,
}

/// The dense head's predictions for one image.
pub struct DenseOutput {
    /// On the grid of HOG's cells.
    pub maps: CellGrid,
    /// How much each cell looks like each class.
    pub classes: CellGrid,
    /// One for each cell.
    pub votes: Vec<Vote>,
}

impl DenseOutput {
    pub fn bytes_per_cell(classes: usize) -> usize {
        (QUARTERS * MAPS + classes) * size_of::<f32>() + size_of::<Vote>()
    }
}

/// The places of a cell's quarters on the finer grid.
fn quarters([x, y]: [usize; 2]) -> [[usize; 2]; QUARTERS] {
    std::array::from_fn(|k| {
        [HOG_CELLS_PER_CELL * x + k % HOG_CELLS_PER_CELL, HOG_CELLS_PER_CELL * y + k / HOG_CELLS_PER_CELL]
    })
}

fn middle(place: [usize; 2]) -> [f64; 2] {
    place.map(|at| at as f64 + 0.5)
}

/// The rows of the cells at these places.
fn rows(description: &Description<f32>, places: impl Iterator<Item = [usize; 2]>) -> Vec<f32> {
    let cells = &description.cells;
    let mut unit_cells = cells.clone();
    unit_cells.values.chunks_mut(CELL_CHANNELS).for_each(unit_length);
    let mut rows = Vec::new();
    for place in places {
        rows.extend_from_slice(cells.at(place));
        for direction in DIRECTIONS {
            match cells.beside(place, direction) {
                Some(neighbour) => rows.extend(neighbour[..NEIGHBOUR_CHANNELS].iter().chain(&[PRESENT])),
                None => rows.extend([0.0; NEIGHBOUR_CHANNELS + 1]),
            }
        }
        for reach in REACHES {
            let other = |direction: [isize; 2]| unit_cells.beside(place, direction.map(|step| step * reach));
            let likeness = |other| kernels::dot(unit_cells.at(place), other);
            rows.extend(DIRECTIONS.map(|direction| other(direction).map_or(0.0, likeness)));
        }
        quarters(place).iter().for_each(|&quarter| rows.extend_from_slice(description.hog.at(quarter)));
    }
    rows
}

/// For each quarter of a cell, the smallest of the view's targets that it lies in. Each target covers at least one.
pub fn owners(view: &TrainingView) -> CellGrid<Option<Target>> {
    let mut owners = CellGrid::zeros(view.size.map(|side| side * HOG_CELLS_PER_CELL), 1);
    let mut targets = view.targets.clone();
    targets.sort_falling(|target| target.rect.area());
    for target in targets {
        let lines = edges(target.rect).map(|edge| (edge * HOG_CELLS_PER_CELL as f64).round() as usize);
        let [across, down] = [0, 1].map(|axis| {
            let first = lines[axis].min(owners.size[axis] - 1);
            first..lines[axis + 2].clamp(first + 1, owners.size[axis])
        });
        for y in down {
            across.clone().for_each(|x| owners.at_mut([x, y])[0] = Some(target));
        }
    }
    owners
}

/// Whether any quarter of the cell lies in a target.
pub fn is_owned(owners: &CellGrid<Option<Target>>, place: [usize; 2]) -> bool {
    quarters(place).iter().any(|&quarter| owners.at(quarter)[0].is_some())
}

/// What the maps should be at a quarter that lies in `rect`.
fn true_maps(quarter: [usize; 2], rect: Rect) -> [f32; MAPS] {
    let [x, y] = middle(quarter).map(|at| at / HOG_CELLS_PER_CELL as f64);
    let across = (2.0 * (x - rect.x) / rect.w - 1.0).clamp(-1.0, 1.0);
    let down = (2.0 * (y - rect.y) / rect.h - 1.0).clamp(-1.0, 1.0);
    let centerness = (-CENTERNESS_FALL * (across * across + down * down)).exp();
    let [left, top, right, bottom] = [-across, -down, across, down].map(|outward| (2.0 * outward - 1.0).max(0.0));
    [1.0, centerness, across, down, left, top, right, bottom].map(|value| value as f32)
}

/// How far outwards from the middle of a cell each edge is. The logarithm keeps large objects from ruling the fit.
fn log_distances(place: [usize; 2], rect: Rect) -> [f32; 4] {
    let [x, y] = middle(place);
    let [left, top, right, bottom] = edges(rect);
    [x - left, y - top, right - x, bottom - y].map(|distance| distance.max(MIN_DISTANCE).ln_1p() as f32)
}

fn rect_at(place: [usize; 2], log_distances: &[f32], size: [usize; 2]) -> Rect {
    let [x, y] = middle(place);
    let distance = |edge: usize| f64::from(log_distances[edge]).exp_m1().max(MIN_DISTANCE);
    within([x - distance(0), y - distance(1), x + distance(2), y + distance(3)], size)
}

/// What a [`DenseHead`] learns from.
#[derive(Default)]
pub struct DenseExamples {
    /// Cells with their maps and classes. Those outside every object have no weight yet.
    maps: Examples,
    /// Those inside objects, with the distances to the edges.
    distances: Examples,
}

impl DenseExamples {
    /// From the cells of a view that `pick` chooses, knowing whether they lie in an object.
    pub fn new(
        view: &TrainingView,
        description: &Description,
        classes: usize,
        mut pick: impl FnMut(bool) -> bool,
    ) -> Self {
        let owners = owners(view);
        let is_wanted = |&place: &[usize; 2]| {
            let is_inside = is_owned(&owners, place);
            pick(is_inside) && (is_inside || !view.hides(Rect::around(middle(place), 1.0, 1.0)))
        };
        let places: Vec<[usize; 2]> = description.cells.places().filter(is_wanted).collect();
        let rows = rows(&description.to_floats(), places.iter().copied());

        let mut examples = Self::default();
        for (&place, row) in places.iter().zip(rows.chunks(Block::total_width(&BLOCKS))) {
            let mut targets = vec![0.0; QUARTERS * MAPS + classes];
            let mut nearest_middle: Option<(Rect, f32)> = None;
            for (k, quarter) in quarters(place).into_iter().enumerate() {
                let Some(owner) = owners.at(quarter)[0] else { continue };
                let maps = true_maps(quarter, owner.rect);
                targets[k * MAPS..][..MAPS].copy_from_slice(&maps);
                targets[QUARTERS * MAPS + owner.class] += 1.0 / QUARTERS as f32;
                if nearest_middle.is_none_or(|(_, centerness)| maps[CENTERNESS] > centerness) {
                    nearest_middle = Some((owner.rect, maps[CENTERNESS]));
                }
            }
            let mut weight = 0.0;
            if let Some((rect, centerness)) = nearest_middle {
                // Small objects have few cells, so each counts for more.
                weight = ((f64::from(centerness) + CORNER_WEIGHT) / rect.area().max(1.0).sqrt()) as f32;
                examples.distances.push(row, &log_distances(place, rect), weight, view.fold);
            }
            examples.maps.push(row, &targets, weight, view.fold);
        }
        examples
    }

    pub fn append(&mut self, other: Self) {
        self.maps.append(other.maps);
        self.distances.append(other.distances);
    }
}

/// The fits that give each cell's predictions.
#[derive(Clone, Debug)]
pub struct DenseHead {
    /// Each quarter's maps, and then the classes.
    pub maps: Regression,
    /// The weights, on the same features, of the distances to the edges.
    pub distances: Vec<f32>,
}

impl DenseHead {
    pub(super) fn cross_fit(
        examples: DenseExamples,
        params: &DetectorParams,
        monitor: Monitor<'_>,
    ) -> Result<CrossFitted<Self>> {
        let DenseExamples { mut maps, distances } = examples;
        let usual_weight = distances.weights.iter().sum::<f32>() / distances.len() as f32;
        for weight in &mut maps.weights {
            *weight = if *weight > 0.0 { (1.0 + (*weight / usual_weight).min(MAX_EMPHASIS)) / 2.0 } else { 1.0 };
        }
        let features = random_features(&maps, &BLOCKS, RANDOM_FEATURES, params);
        let maps = Regression::cross_fit(&features, &maps, PENALTY, monitor)?;
        let distances = Regression::cross_fit(&features, &distances, PENALTY, monitor)?;
        Ok(maps.zip(distances).map(|(maps, distances)| Self { maps, distances: distances.weights }))
    }

    fn distances(&self) -> Regression {
        Regression { features: Arc::clone(&self.maps.features), weights: self.distances.clone() }
    }

    pub(super) fn predict(&self, description: &Description<f32>) -> DenseOutput {
        /// Cells are expanded this many at a time.
        const CHUNK: usize = 512;
        let size = description.cells.size;
        let to_distances = self.distances();
        let mut outputs = Vec::new();
        let mut distances = Vec::new();
        for rows in rows(description, description.cells.places()).chunks(CHUNK * self.maps.features.width()) {
            let expanded = self.maps.features.expand(rows);
            outputs.extend(self.maps.predict_expanded(&expanded));
            distances.extend(to_distances.predict_expanded(&expanded));
        }

        let mut maps = CellGrid::zeros(description.hog.size, MAPS);
        let mut classes = CellGrid::zeros(size, self.maps.outputs() - QUARTERS * MAPS);
        let mut votes = Vec::with_capacity(classes.count());
        let answers = outputs.chunks(self.maps.outputs()).zip(distances.chunks(4));
        for (place, (outputs, distances)) in description.cells.places().zip(answers) {
            let (own_maps, own_classes) = outputs.split_at(QUARTERS * MAPS);
            for (quarter, values) in quarters(place).into_iter().zip(own_maps.chunks(MAPS)) {
                maps.at_mut(quarter).iter_mut().zip(values).for_each(|(map, value)| *map = value.clamp(-1.0, 1.0));
            }
            classes.at_mut(place).copy_from_slice(own_classes);
            let mean = |map: usize| own_maps[map..].iter().step_by(MAPS).sum::<f32>() / QUARTERS as f32;
            let rect = rect_at(place, distances, size);
            votes.push(Vote { rect, objectness: mean(OBJECTNESS).clamp(0.0, 1.0), centerness: mean(CENTERNESS) });
        }
        DenseOutput { maps, classes, votes }
    }

    pub(super) fn fits(&self, classes: usize) -> bool {
        let width = Block::total_width(&BLOCKS);
        self.maps.fits(width, QUARTERS * MAPS + classes) && self.distances().fits(width, 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distances_from_a_cell_lead_back_to_its_box() {
        let rect = Rect::from([1.25, 2.0, 5.5, 0.75]);
        let found = rect_at([3, 2], &log_distances([3, 2], rect), [10, 10]);
        assert!(found.iou(rect) > 0.9999, "{found:?}");
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod graph_tests {
    use super::*;
    use crate::detect::one_pass::testing::{CLASSES, Sample, regression, values};

    impl DenseHead {
        pub(in crate::detect::one_pass) fn random() -> Self {
            Self { maps: regression(&BLOCKS, QUARTERS * MAPS + CLASSES), distances: regression(&BLOCKS, 4).weights }
        }
    }

    #[test]
    fn the_graph_predicts_alike() {
        let sample = Sample::new();
        let DenseOutput { maps, classes, votes } = &sample.dense;
        sample.assert_graph_gives(&maps.to_planes(), |scene| scene.dense.maps);
        sample.assert_graph_gives(&classes.to_planes(), |scene| scene.dense.classes);
        let of_votes = |value: fn(&Vote) -> f32| Vec::from_iter(votes.iter().map(value));
        sample.assert_graph_gives(&of_votes(|vote| vote.objectness), |scene| scene.dense.objectness);
        sample.assert_graph_gives(&of_votes(|vote| vote.centerness), |scene| scene.dense.centerness);
        sample.assert_graph_gives(&values(&Vec::from_iter(votes.iter().map(|vote| vote.rect))), |scene| {
            scene.dense.votes.0
        });
    }
}
