//! From a mask to polygons, along the edges of its pixels.

use super::{Mask, Point};
use std::collections::HashSet;

/// Right, down, left and up. Each is the last turned clockwise.
const DIRECTIONS: [[isize; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
/// From a corner, the pixel that lies ahead and to the right in each direction.
const AHEAD_RIGHT: [[isize; 2]; 4] = [[0, 0], [-1, 0], [-1, -1], [0, -1]];
const RIGHTWARDS: usize = 0;

impl Mask {
    /// The edge of each piece and of each hole.
    pub(crate) fn rings(&self) -> Vec<Vec<Point>> {
        let has = |corner: [isize; 2], direction: usize| {
            self.contains([0, 1].map(|axis| (corner[axis] + AHEAD_RIGHT[direction][axis]) as usize))
        };
        let mut passed_tops = HashSet::new();
        let mut rings = Vec::new();
        for start in self.spans.iter().map(|span| [span.x as isize, span.top as isize]) {
            let (mut corner, mut direction) = (start, RIGHTWARDS);
            let mut ring = Vec::new();
            // The mask stays on the right.
            while direction != RIGHTWARDS || passed_tops.insert(corner) {
                corner = [0, 1].map(|axis| corner[axis] + DIRECTIONS[direction][axis]);
                let [right, left] = [1, 3].map(|turns| (direction + turns) % DIRECTIONS.len());
                let next = match (has(corner, direction), has(corner, left)) {
                    (false, _) => right,
                    (true, false) => direction,
                    (true, true) => left,
                };
                if next != direction {
                    ring.push(corner.map(|at| at as f64));
                }
                direction = next;
            }
            rings.extend((!ring.is_empty()).then_some(ring));
        }
        rings
    }
}

/// One polygon for several. Each is reached by a bridge without width, from the nearest point of the one before.
pub(super) fn bridged(rings: &[Vec<Point>]) -> Vec<Point> {
    let mut path = Vec::new();
    let mut ways_back = Vec::new();
    for (position, ring) in rings.iter().enumerate().filter(|(_, ring)| !ring.is_empty()) {
        let next = rings[position + 1..].iter().find_map(|next| next.first());
        let Some(&[x, y]) = next else {
            path.extend(ring.iter().chain(ring.first().filter(|_| !ways_back.is_empty())));
            break;
        };
        let distance = |&k: &usize| (ring[k][0] - x).hypot(ring[k][1] - y);
        let nearest = (0..ring.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default();
        path.extend(&ring[..=nearest]);
        ways_back.push([&ring[nearest..], &ring[..1]].concat());
    }
    path.extend(ways_back.into_iter().rev().flatten());
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::masks::self_crossing;
    use crate::masks::tests::{SIZE, random};

    #[test]
    fn one_polygon_that_does_not_cross_itself_gives_the_mask_back_with_its_holes_and_pieces() {
        let mut rng = fastrand::Rng::with_seed(0);
        for mask in (0..300).map(|_| random(&mut rng)) {
            let polygon = bridged(&mask.rings());
            assert_eq!(self_crossing(&polygon), None);
            assert_eq!(Mask::of_polygons(SIZE, &[polygon]), mask);
        }
    }
}
