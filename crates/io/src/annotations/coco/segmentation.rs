//! The bounds of COCO's outlines and masks.

use crate::annotations::shapes;
use crate::json::Number;
use polycone_vision::Rect;
use serde::Deserialize;

/// In packed runs, each character holds five bits of a number, above this code.
const FIRST_CODE: u8 = 48;
const BITS: u32 = 5;
const MORE_FOLLOWS: i64 = 1 << BITS;
const NEGATIVE: i64 = 1 << (BITS - 1);

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Segmentation {
    Polygons(Vec<Vec<Number>>),
    Polygon(Vec<Number>),
    /// The size is the height and the width.
    Mask {
        counts: Runs,
        size: [u32; 2],
    },
}

/// The lengths of the runs of pixels that are outside and inside by turns, down one column after another.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Runs {
    Plain(Vec<u32>),
    Packed(String),
}

/// From the fourth on, each run is written as its difference from the last but one.
fn unpack(packed: &str) -> Option<Vec<u32>> {
    let mut runs: Vec<u32> = Vec::new();
    let mut codes = packed.bytes().peekable();
    while codes.peek().is_some() {
        let mut value = 0;
        for shift in (0..).step_by(BITS as usize) {
            let code = i64::from(codes.next()?.checked_sub(FIRST_CODE).filter(|_| shift <= u32::BITS)?);
            value |= (code % MORE_FOLLOWS) << shift;
            if code & MORE_FOLLOWS == 0 {
                value -= i64::from(code & NEGATIVE != 0) << (shift + BITS);
                break;
            }
        }
        let base = if runs.len() > 2 { runs[runs.len() - 2] } else { 0 };
        runs.push((value + i64::from(base)).try_into().ok()?);
    }
    Some(runs)
}

fn mask_bounds(runs: &[u32], height: u64) -> Option<Rect> {
    let mut corners = Vec::new();
    let mut start = 0;
    for &[outside, inside] in runs.as_chunks().0.iter() {
        start += u64::from(outside);
        let end = start + u64::from(inside);
        if inside > 0 {
            let [left, right] = [start.checked_div(height)?, (end - 1) / height];
            let [top, bottom] = if left == right { [start % height, (end - 1) % height] } else { [0, height - 1] };
            corners.extend([[left, top], [right + 1, bottom + 1]].map(|corner| corner.map(|value| value as f64)));
        }
        start = end;
    }
    Some(shapes::polygon(corners))
}

fn points(polygon: &[Number]) -> impl Iterator<Item = [f64; 2]> {
    polygon.as_chunks().0.iter().map(|[x, y]| [x.0, y.0])
}

impl Segmentation {
    /// `None` if it has no points, or its runs are damaged.
    pub fn bounds(&self) -> Option<Rect> {
        match self {
            Self::Polygons(polygons) => Rect::bounding(polygons.iter().flat_map(|polygon| points(polygon))),
            Self::Polygon(polygon) => Rect::bounding(points(polygon)),
            Self::Mask { counts: Runs::Plain(runs), size } => mask_bounds(runs, size[0].into()),
            Self::Mask { counts: Runs::Packed(packed), size } => mask_bounds(&unpack(packed)?, size[0].into()),
        }
    }
}
