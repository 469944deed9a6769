//! Circuit boards, good and bad, drawn from a seed.

use super::canvas::Canvas;
use crate::tasks::error::Result;
use crate::vision::{Image, Rect};
use polycone_io::At;
use std::path::Path;

const SIZE: [usize; 2] = [320, 240];
const BOARD: [f64; 4] = [14.0, 12.0, 292.0, 216.0];
/// How far the board, and each piece on it, may lie from its place, in pixels.
const BOARD_JITTER: f64 = 2.0;
const PIECE_JITTER: f64 = 1.0;
const TRAINING_PHOTOS: u64 = 32;
const NEW_GOOD_PHOTOS: u64 = 8;
const PHOTOS_PER_DEFECT: u64 = 3;

const TABLE: [f64; 3] = [170.0, 168.0, 160.0];
const GREEN: [f64; 3] = [22.0, 104.0, 66.0];
const TRACK: [f64; 3] = [52.0, 146.0, 92.0];
const METAL: [f64; 3] = [205.0, 205.0, 198.0];
const PLASTIC: [f64; 3] = [34.0, 34.0, 38.0];
const BLUE: [f64; 3] = [40.0, 70.0, 170.0];
const TAN: [f64; 3] = [200.0, 160.0, 104.0];

#[derive(Clone, Copy)]
enum Piece {
    Chip,
    Capacitor,
    Resistor,
}

/// Each with its middle. The loose ones come first: those may be missing or moved.
const PIECES: [(Piece, [f64; 2]); 9] = [
    (Piece::Capacitor, [262.0, 56.0]),
    (Piece::Resistor, [64.0, 192.0]),
    (Piece::Capacitor, [56.0, 122.0]),
    (Piece::Resistor, [140.0, 192.0]),
    (Piece::Resistor, [216.0, 192.0]),
    (Piece::Capacitor, [208.0, 56.0]),
    (Piece::Capacitor, [272.0, 188.0]),
    (Piece::Chip, [96.0, 56.0]),
    (Piece::Chip, [232.0, 124.0]),
];
/// Where the board is bare.
const FREE_PLACE: [f64; 2] = [136.0, 124.0];
const TRACK_HEIGHTS: [f64; 3] = [26.0, 90.0, 160.0];

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Condition {
    Good,
    Missing,
    Moved,
    Scratched,
}

impl Piece {
    fn paint(self, canvas: &mut Canvas, middle: [f64; 2]) {
        match self {
            Piece::Chip => canvas.paint(Rect::around(middle, 96.0, 40.0), |x, y| {
                if y.abs() < 0.65 { Some(PLASTIC) } else { ((x * 25.0).cos() < -0.2).then_some(METAL) }
            }),
            Piece::Capacitor => canvas.paint(Rect::around(middle, 34.0, 34.0), |x, y| {
                (x.hypot(y) < 1.0).then_some(if x.hypot(y) < 0.6 { METAL } else { BLUE })
            }),
            Piece::Resistor => canvas.paint(Rect::around(middle, 52.0, 16.0), |x, y| {
                let body = if (x * 14.0).cos() > 0.6 { PLASTIC } else { TAN };
                if x.abs() < 0.65 { Some(body) } else { (y.abs() < 0.25).then_some(METAL) }
            }),
        }
    }
}

fn draw(seed: u64, condition: Condition) -> Result<Image> {
    let mut canvas = Canvas::new(SIZE, seed);
    canvas.pixels.fill(TABLE);
    let [dx, dy] = [(); 2].map(|()| canvas.between(-BOARD_JITTER, BOARD_JITTER));
    let [left, top, width, height] = BOARD;
    canvas.paint([left + dx, top + dy, width, height].into(), |_, _| Some(GREEN));
    for y in TRACK_HEIGHTS {
        canvas.paint([left + dx, y + dy, width, 4.0].into(), |x, _| (x.abs() < 0.9).then_some(TRACK));
    }
    let loose = (seed % PHOTOS_PER_DEFECT) as usize;
    for (k, (piece, usual)) in PIECES.into_iter().enumerate() {
        let [x, y] = match condition {
            Condition::Missing if k == loose => continue,
            Condition::Moved if k == loose => FREE_PLACE,
            _ => usual,
        };
        let middle = [x + dx, y + dy].map(|at| at + canvas.between(-PIECE_JITTER, PIECE_JITTER));
        piece.paint(&mut canvas, middle);
    }
    if condition == Condition::Scratched {
        let middle = FREE_PLACE.map(|at| at + canvas.between(-25.0, 25.0));
        let slope = canvas.between(-0.9, 0.9);
        canvas.paint(Rect::around(middle, 44.0, 44.0), |x, y| ((y - slope * x).abs() < 0.04).then_some(TAN));
    }
    let light = canvas.between(0.92, 1.08);
    canvas.pixels.as_flattened_mut().iter_mut().for_each(|value| *value *= light);
    canvas.photographed()
}

/// Writes `train/good`, and `test` with good boards and three kinds of bad ones, into a new folder.
pub fn write(folder: &Path) -> Result<()> {
    std::fs::create_dir(folder).map_err(|cause| At::file(folder).io(cause))?;
    let mut sets = vec![("train", Condition::Good, TRAINING_PHOTOS), ("test", Condition::Good, NEW_GOOD_PHOTOS)];
    sets.extend(
        [Condition::Missing, Condition::Moved, Condition::Scratched].map(|bad| ("test", bad, PHOTOS_PER_DEFECT)),
    );
    let mut seeds = 0..;
    for (split, condition, count) in sets {
        let own = folder.join(split).join(condition.to_string());
        std::fs::create_dir_all(&own).map_err(|cause| At::file(&own).io(cause))?;
        for seed in seeds.by_ref().take(count as usize) {
            crate::io::write_image(&draw(seed, condition)?, own.join(format!("board-{seed:02}.png")))?;
        }
    }
    Ok(())
}
