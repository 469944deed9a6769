//! Random cells and fits, on which each stage's graph is held to its native code.

use super::dense_head::{DenseHead, DenseOutput};
use super::describe::{CELL_CHANNELS, Description, HOG_CELLS_PER_CELL, HOG_CHANNELS};
use super::edges::within;
use super::scene::{GraphScene, Scene};
use crate::Rect;
use crate::features::CellGrid;
use crate::geometry::graph::Boxes;
use polycone_learn::regression::{Block, RandomFeatures, Regression};
use polycone_nn::onnx::{Graph, Tensor, evaluate, max_difference};
use std::sync::Arc;

pub const SIZE: [usize; 2] = [11, 8];
pub const CLASSES: usize = 2;
const RANDOM_FEATURES: usize = 8;

/// So many values between `−size` and `size`.
pub fn noise(count: usize, size: f32, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| size * (2.0 * rng.f32() - 1.0)).collect()
}

/// A regression with random weights, whose outputs are mostly within ±1.
pub fn regression(blocks: &[Block], outputs: usize) -> Regression {
    with_random_features(blocks, RANDOM_FEATURES, outputs)
}

/// The same with one output, and no random features.
pub fn linear_regression(blocks: &[Block]) -> Regression {
    with_random_features(blocks, 0, 1)
}

fn with_random_features(blocks: &[Block], count: usize, outputs: usize) -> Regression {
    let features = RandomFeatures::fit(&noise(20 * Block::total_width(blocks), 0.5, 0), blocks, count, 0);
    Regression { weights: noise(features.dim() * outputs, 0.05, 1), features: Arc::new(features) }
}

/// Boxes of many sizes, some of them at the grid's edges.
pub fn rects() -> Vec<Rect> {
    let edges = |&[x, y, w, h]: &[f32; 4]| [x + 4.0, y + 3.0, x + w + 8.5, y + h + 7.5].map(f64::from);
    noise(4 * 20, 4.0, 2).as_chunks().0.iter().map(|values| within(edges(values), SIZE)).collect()
}

/// Each box's x, y, width and height.
pub fn values(rects: &[Rect]) -> Vec<f32> {
    rects.iter().flat_map(|&rect| <[f64; 4]>::from(rect)).map(|value| value as f32).collect()
}

pub fn boxes<'g>(graph: &'g Graph, rects: &[Rect]) -> Boxes<'g> {
    Boxes(graph.array(&[rects.len(), 4], &values(rects)))
}

/// One image's cells, and the dense head's predictions for them.
pub struct Sample {
    description: Description<f32>,
    head: DenseHead,
    pub dense: DenseOutput,
}

impl Sample {
    pub fn new() -> Self {
        let grid = |size: [usize; 2], channels| CellGrid {
            size,
            channels,
            values: noise(size[0] * size[1] * channels, 0.5, 3),
        };
        let hog = grid(SIZE.map(|side| side * HOG_CELLS_PER_CELL), HOG_CHANNELS);
        let description = Description { cells: grid(SIZE, CELL_CHANNELS), hog };
        let head = DenseHead::random();
        Self { dense: head.predict(&description), description, head }
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene::new(&self.description, &self.dense)
    }

    /// Checks that what `build` adds to the graph of this scene has the `expected` values.
    #[track_caller]
    pub fn assert_graph_gives(&self, expected: &[f32], build: impl for<'g> FnOnce(&GraphScene<'g>) -> Tensor<'g>) {
        let found = evaluate(|graph| {
            let quarters = graph.grid(&self.description.hog).space_to_depth(HOG_CELLS_PER_CELL);
            let description = Tensor::concat(1, &[graph.grid(&self.description.cells), quarters]);
            build(&GraphScene::new(description, self.head.predict_in_graph(description)))
        });
        let difference = max_difference(&found, expected);
        assert!(difference < 1e-3, "{difference} between {found:?} and {expected:?}");
    }
}
