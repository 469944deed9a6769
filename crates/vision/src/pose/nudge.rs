//! Moving placed parts by less than a cell: regression on a finer patch round each, and round its nearest neighbours.

use crate::detector::examples::{Example, Windows};
use crate::detector::regressor::Regressor;
use crate::features::{FeatureMap, Features, Handcrafted};
use crate::{Image, Rect, Result};
use polycone_learn::Monitor;
use serde::{Deserialize, Serialize};

/// A patch's cells a side, and their pixels.
const SIDE: usize = 8;
const CELL: usize = 6;
/// The bytes in a patch.
pub const VALUES: usize = SIDE * SIDE * 32;
/// A patch's side, and the furthest that a part is moved along an axis, as shares of the box's mean side.
const PATCH: f64 = 0.3;
const LIMIT: f32 = 0.1;
/// In units of the patches' variance.
const RIDGE: f32 = 2.0;

/// What lies round the points at which an object's parts were placed.
pub struct Patches {
    points: Vec<[f64; 2]>,
    /// The box's mean side.
    unit: f64,
    cells: Vec<u8>,
}

impl Patches {
    pub fn new(image: &Image, rect: Rect, points: Vec<[f64; 2]>) -> Result<Self> {
        let (unit, map, mut cells) =
            (rect.area().sqrt(), Handcrafted::new(Features::Hog, CELL), vec![0; points.len() * VALUES]);
        for (&point, cells) in points.iter().zip(cells.chunks_mut(VALUES)) {
            map.compute(image.region(Rect::around(point, PATCH * unit, PATCH * unit), [SIDE * CELL; 2]).view(), cells)?;
        }
        Ok(Self { points, unit, cells })
    }

    /// These parts' patches in a row. All but the first are halved, and so have less say.
    fn joined(&self, parts: &[usize]) -> Vec<u8> {
        let patch = |(k, &part): (usize, &usize)| {
            self.cells[part * VALUES..][..VALUES].iter().map(move |byte| byte >> k.min(1))
        };
        parts.iter().enumerate().flat_map(patch).collect()
    }
}

/// How one part is moved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Nudge {
    /// The part itself, and then the others whose patches it looks at.
    parts: Vec<usize>,
    regressor: Regressor,
}

/// Patches round placed parts, and where each part really is, if it is labelled.
pub type Lesson = (Patches, Vec<Option<[f64; 2]>>);

impl Nudge {
    /// Learns to move `parts[0]`, from lessons in which each object comes `copies` times.
    pub fn fit(parts: Vec<usize>, lessons: &[Lesson], copies: usize, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let example = |(patches, truth): &Lesson| {
            let (from, to) = (patches.points[parts[0]], truth[parts[0]]?);
            let [dx, dy] = [0, 1].map(|axis| (((to[axis] - from[axis]) / patches.unit) as f32).clamp(-LIMIT, LIMIT));
            Some(Example { target: [dx, dy, 0.0, 0.0], ..Example::alone(patches.joined(&parts)) })
        };
        let examples: Vec<Example> = lessons.iter().filter_map(example).collect();
        let regressor = Regressor::fit(&Windows::of(&examples), 2, RIDGE * (copies as f32).sqrt(), seed, monitor)?;
        Ok(Self { parts, regressor })
    }

    /// The part's point, moved.
    pub fn apply(&self, patches: &Patches) -> [f64; 2] {
        let step: [f64; 2] = self.regressor.predict(&patches.joined(&self.parts), LIMIT);
        [0, 1].map(|axis| patches.points[self.parts[0]][axis] + step[axis] * patches.unit)
    }

    /// Whether a stored one is whole, in a class of `count` parts.
    pub fn fits(&self, count: usize) -> bool {
        (1..=count).contains(&self.parts.len())
            && self.parts.iter().all(|&part| part < count)
            && (self.regressor.is_empty() || self.regressor.fits(self.parts.len() * VALUES, 2))
    }
}
