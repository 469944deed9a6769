//! Which of the known classes a row is of, given that it is of one.
//!
//! Cones weigh every column alike. That is right for rejection, since a stranger may differ in any column, but noise then
//! drowns what tells the classes apart. So the answer comes from cones in a learned [`Space`] and from boosted trees.
//! Both see little but each column's ranks, and neither keeps a row.

mod bins;
mod boosting;
mod forest;
mod growth;
mod nca;
mod ranks;
mod sample;
mod softmax;
mod space;
mod space_training;
mod stacking;
mod training;
mod vertices;

pub use forest::Forest;
pub use nca::TIP;
pub(crate) use sample::Sample;
pub use space::{DIM, Knots, Space};
pub(crate) use training::Trial;
pub use vertices::{MIN_SHARE, Vertices};

use crate::{Monitor, Result, Rows, kernels};
use rayon::prelude::*;

/// The rows that are answered together, so that they share each tree's stay in the cache.
const ROWS_TOGETHER: usize = 96;

/// Cones in a learned space.
#[derive(Clone, Debug)]
pub struct LearnedCones {
    /// The space.
    pub space: Space,
    /// The cones.
    pub vertices: Vertices,
}

impl LearnedCones {
    fn logits(&self, dense_rows: &[f32]) -> Vec<f32> {
        self.vertices.logits(&self.space.embed(dense_rows))
    }
}

/// A class's logit is the sum of its bias, the cones' weighted logit and the trees' leaves.
#[derive(Clone, Debug)]
pub struct Discriminant {
    /// One for each class.
    pub biases: Vec<f32>,
    /// The cones of each fold that was kept; none if they were of no use.
    pub cones: Vec<LearnedCones>,
    /// The factor on their logits.
    pub cones_weight: f32,
    /// The trees, likewise.
    pub forests: Vec<Forest>,
}

/// What `work` makes of each block of the `rows`, which it gets dense, one block after another.
fn map_dense_blocks<T: Send + Clone>(
    rows: &dyn Rows,
    monitor: Monitor<'_>,
    work: impl Fn(&[f32]) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    let of_block = |block: usize| {
        monitor.check()?;
        let first = block * ROWS_TOGETHER;
        let mut dense = vec![0.0; ROWS_TOGETHER.min(rows.len() - first) * rows.width()];
        let mut scratch = Vec::new();
        for (i, x) in (first..).zip(dense.chunks_mut(rows.width())) {
            rows.row(i, &mut scratch).add_to(1.0, x);
        }
        Ok(work(&dense))
    };
    let blocks: Result<Vec<_>> = (0..rows.len().div_ceil(ROWS_TOGETHER)).into_par_iter().map(of_block).collect();
    Ok(blocks?.concat())
}

impl Discriminant {
    /// Whether a stored one is whole, and takes rows of this width.
    pub(crate) fn fits(&self, width: usize) -> bool {
        let classes = self.biases.len();
        self.cones.iter().all(|cones| cones.space.fits(width) && cones.vertices.fits(classes))
            && self.forests.iter().all(|forest| forest.fits(width, classes))
    }

    /// Every row's logit for every class, one row after another.
    pub(crate) fn logits(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        map_dense_blocks(rows, monitor, |block| {
            let mut logits = self.biases.repeat(block.len() / rows.width());
            for cones in &self.cones {
                kernels::add(&cones.logits(block), self.cones_weight, &mut logits);
            }
            for forest in &self.forests {
                forest.add_logits(block, rows.width(), &mut logits);
            }
            logits
        })
    }
}
