//! Moving placed parts by less than a cell: regression on a finer patch round each, and round its nearest neighbours.

use crate::features::{Features, Handcrafted};
use crate::ridge::Ridge;
use crate::windows::Windows;
use crate::{Image, Rect, Result};
use polycone_learn::Monitor;

/// A patch's cells a side, and their pixels.
const SIDE: usize = 8;
const CELL: usize = 6;
/// The bytes in a patch.
pub const PATCH_BYTES: usize = SIDE * SIDE * crate::features::HOG_CHANNELS;
/// A patch's side, and the furthest that a part is moved along an axis, as shares of the box's mean side.
const PATCH_SHARE: f64 = 0.3;
const LONGEST_MOVE: f32 = 0.1;
/// In units of the patches' variance.
const PENALTY: f32 = 2.0;

/// What lies round the points at which an object's parts were placed.
pub struct Patches {
    points: Vec<[f64; 2]>,
    /// The box's mean side.
    unit: f64,
    cells: Vec<Vec<u8>>,
}

impl Patches {
    pub fn new(image: &Image, rect: Rect, points: Vec<[f64; 2]>) -> Result<Self> {
        let unit = rect.area().sqrt();
        let cells_round = |&point: &[f64; 2]| {
            let patch = image.region(Rect::around(point, PATCH_SHARE * unit, PATCH_SHARE * unit), [SIDE * CELL; 2]);
            Handcrafted::new(Features::Hog, CELL).cells_of(patch.view())
        };
        let cells = points.iter().map(cells_round).collect::<Result<_>>()?;
        Ok(Self { points, unit, cells })
    }

    /// These parts' patches in a row. All but the first are halved, and so have less say.
    fn joined(&self, parts: &[usize]) -> Vec<u8> {
        let mut joined = self.cells[parts[0]].clone();
        for &neighbour in &parts[1..] {
            joined.extend(self.cells[neighbour].iter().map(|byte| byte / 2));
        }
        joined
    }
}

/// An object whose parts have been placed.
pub struct PlacedObject {
    pub patches: Patches,
    /// Where each part really is, if it is labelled.
    pub truth: Vec<Option<[f64; 2]>>,
}

/// How one part is moved.
#[derive(Clone, Debug)]
pub struct PartRegressor {
    /// The part itself, and then the others whose patches it looks at.
    pub parts: Vec<usize>,
    /// From their patches to its move.
    pub regressor: Ridge<2>,
}

impl PartRegressor {
    /// Learns to move `parts[0]`, from `objects` among which each comes `copies` times.
    pub(super) fn fit(
        parts: Vec<usize>,
        objects: &[PlacedObject],
        copies: usize,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let mut windows = Vec::new();
        let mut moves = Vec::new();
        for PlacedObject { patches, truth } in objects {
            if let Some(to) = truth[parts[0]] {
                let from = patches.points[parts[0]];
                let step = [0, 1].map(|axis| ((to[axis] - from[axis]) / patches.unit) as f32);
                moves.push(step.map(|step| step.clamp(-LONGEST_MOVE, LONGEST_MOVE)));
                windows.push(patches.joined(&parts));
            }
        }
        let rows = Windows::new(windows.iter().map(Vec::as_slice));
        let regressor = Ridge::fit(&rows, &moves, PENALTY * (copies as f32).sqrt(), seed, monitor)?;
        Ok(Self { parts, regressor })
    }

    /// The part's point, moved.
    pub(super) fn apply(&self, patches: &Patches) -> [f64; 2] {
        let step = self.regressor.predict(&patches.joined(&self.parts), LONGEST_MOVE);
        [0, 1].map(|axis| patches.points[self.parts[0]][axis] + step[axis] * patches.unit)
    }

    /// Whether a stored one is whole, in a class of `count` parts.
    pub(super) fn fits(&self, count: usize) -> bool {
        let parts_exist = (1..=count).contains(&self.parts.len()) && self.parts.iter().all(|&part| part < count);
        parts_exist && self.regressor.fits(self.parts.len() * PATCH_BYTES)
    }
}
