//! From a mask to polygons with few enough points to be mended by hand (Douglas and Peucker, 1973).

use super::polygons::area;
use super::tracing::bridged;
use super::{Mask, Point};

/// No edge of the mask lies further from its polygon than so many pixels.
const TOLERANCE: f64 = 1.0;
const MIN_POINTS: usize = 3;

/// From the segment between two `ends`.
fn distance([x, y]: Point, ends: [Point; 2]) -> f64 {
    let [[left, top], [right, bottom]] = ends;
    let [across, down] = [right - left, bottom - top];
    let along = ((x - left) * across + (y - top) * down) / (across * across + down * down).max(f64::MIN_POSITIVE);
    let share = along.clamp(0.0, 1.0);
    (x - left - share * across).hypot(y - top - share * down)
}

/// The points of a ring that its shape depends on. One that would have no area left keeps all.
fn simplified(ring: &[Point]) -> Vec<Point> {
    let at = |position: usize| ring[position % ring.len()];
    let mut kept = Vec::new();
    let mut stretches = vec![[0, ring.len()]];
    while let Some([first, last]) = stretches.pop() {
        let distances = (first + 1..last).map(|position| (position, distance(at(position), [at(first), at(last)])));
        match distances.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((furthest, distance)) if distance > TOLERANCE => {
                stretches.extend([[furthest, last], [first, furthest]]);
            }
            _ => kept.push(at(first)),
        }
    }
    if kept.len() < MIN_POINTS { ring.to_vec() } else { kept }
}

impl Mask {
    /// A polygon for each of its pieces. Holes under this share of their piece are filled, and the others are reached by
    /// bridges without width.
    pub fn to_polygons(&self, min_hole: f64) -> Vec<Vec<Point>> {
        let of_piece = |piece: &Self| {
            let mut rings = piece.rings();
            rings.retain(|ring| area(ring) >= min_hole * piece.area() as f64);
            bridged(&Vec::from_iter(rings.iter().map(|ring| simplified(ring))))
        };
        self.components().iter().map(of_piece).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::masks::tests::random;

    #[test]
    fn a_ring_keeps_its_hole_with_few_points_unless_that_is_small() {
        let is_inside = |[x, y]: [usize; 2]| (20.0..80.0).contains(&(x as f64 - 100.0).hypot(y as f64 - 100.0));
        let ring = Mask::from_fn([200; 2], [0; 2], [200; 2], is_inside);
        let [open, filled] = [0.0, 0.1].map(|min_hole| ring.to_polygons(min_hole));
        assert!(open.len() == 1 && open[0].len() < 80, "{}", open[0].len());
        let [open, filled] = [open, filled].map(|polygons| Mask::of_polygons([200; 2], &polygons));
        assert!(open.iou(&ring) > 0.98 && !open.contains([100; 2]) && filled.contains([100; 2]));
    }

    #[test]
    fn every_corner_stays_near_a_polygon_of_its_own_points() {
        let mut rng = fastrand::Rng::with_seed(0);
        for ring in (0..100).flat_map(|_| random(&mut rng).rings()) {
            let polygon = simplified(&ring);
            let edges = || polygon.iter().zip(polygon.iter().cycle().skip(1));
            assert!(polygon.len() >= MIN_POINTS && polygon.iter().all(|point| ring.contains(point)));
            assert!(ring.iter().all(|&point| edges().any(|(&a, &b)| distance(point, [a, b]) <= TOLERANCE)));
        }
    }
}
