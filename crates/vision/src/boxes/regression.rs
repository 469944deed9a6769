//! Box regression: moving a detection's box by what its window shows.

use crate::Rect;
use crate::Result;
use crate::features::mirrored;
use crate::ridge::Ridge;
use crate::windows::Windows;
use polycone_learn::Monitor;

/// The most that a box moves, as a share of its side, or grows, as a logarithm.
pub const LONGEST_MOVE: f32 = 0.5;

/// How a box should move: its centre's shift as shares of its sides, and the logarithms of the sides' growth.
pub type BoxMove = [f32; 4];

/// What mirroring the image does to each number of a move.
pub const MIRROR_SIGNS: BoxMove = [-1.0, 1.0, 1.0, 1.0];

/// The move that takes `from` to `to`.
pub fn move_between(from: Rect, to: Rect) -> BoxMove {
    let [x, y] = from.centre();
    let [to_x, to_y] = to.centre();
    [(to_x - x) / from.w, (to_y - y) / from.h, (to.w / from.w).ln(), (to.h / from.h).ln()].map(|value| value as f32)
}

/// The same move in the mirrored image.
pub fn mirrored_move(step: BoxMove) -> BoxMove {
    std::array::from_fn(|k| MIRROR_SIGNS[k] * step[k])
}

/// Predicts a box's move from its window. The default moves nothing.
#[derive(Clone, Debug, Default)]
pub struct BoxRegressor {
    /// One function for each number of the move.
    pub ridge: Ridge<4>,
}

impl BoxRegressor {
    /// Fits the `moves` of these windows. `penalty` is in units of the windows' variance.
    pub fn fit(
        windows: &Windows<'_>,
        moves: &[BoxMove],
        penalty: f32,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        Ok(Self { ridge: Ridge::fit(windows, moves, penalty, seed, monitor)? })
    }

    /// `rect`, moved by what its `cells` show. With `flipped`, the cells are the window's mirror image.
    pub fn apply(&self, cells: &[u8], flipped: bool, rect: Rect) -> Rect {
        let [dx, dy, dw, dh] = self.ridge.predict(cells, LONGEST_MOVE);
        let dx = if flipped { -dx } else { dx };
        let [x, y] = rect.centre();
        Rect::around([x + dx * rect.w, y + dy * rect.h], rect.w * dw.exp(), rect.h * dh.exp())
    }

    /// Makes it the mean of itself and its mirror image, for windows of `cols` cells a row.
    pub fn symmetrise(&mut self, cols: usize, mirror: &[usize]) {
        for ((weights, constant), sign) in self.ridge.functions_mut().zip(MIRROR_SIGNS) {
            let reflection = mirrored(weights, cols, mirror);
            for (weight, reflected) in weights.iter_mut().zip(reflection) {
                *weight = 0.5 * (*weight + sign * reflected);
            }
            *constant = 0.5 * (*constant + sign * *constant);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Rect = Rect { x: 10.0, y: 20.0, w: 100.0, h: 50.0 };

    /// Two cells of 16 channels. The brighter the left one is than the right, the further right the object lies.
    fn sample(lean: i16) -> (Vec<u8>, Rect) {
        let cells = [[(128 + lean) as u8; 16], [(128 - lean) as u8; 16]].concat();
        (cells, Rect { x: WINDOW.x + f64::from(lean) / 5.0, h: 60.0, y: 15.0, ..WINDOW })
    }

    #[test]
    fn a_fitted_regressor_moves_boxes_onto_their_objects_either_way_round() {
        let (cells, objects): (Vec<_>, Vec<_>) = (-50..=50).map(sample).unzip();
        let moves: Vec<BoxMove> = objects.iter().map(|&object| move_between(WINDOW, object)).collect();
        let windows = Windows::new(cells.iter().map(Vec::as_slice));
        let mut regressor = BoxRegressor::fit(&windows, &moves, 1.0, 0, Monitor::default()).unwrap();
        regressor.symmetrise(2, &Vec::from_iter(0..16));

        let (cells, object) = sample(40);
        let (_, mirrored_object) = sample(-40);
        assert!(WINDOW.iou(object) < 0.75);
        assert!(regressor.apply(&cells, false, WINDOW).iou(object) > 0.98);
        assert!(regressor.apply(&cells, true, WINDOW).iou(mirrored_object) > 0.98);
    }
}
