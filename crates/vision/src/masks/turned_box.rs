//! The smallest box round a mask, at any angle. One of its sides lies on an edge of the convex hull (Freeman and
//! Shapira, 1975).

use super::polygons::turn;
use super::{Mask, Point};
use crate::Rect;
use crate::geometry::rounded_coordinate;
use serde::Serialize;

const HALF_TURN: f64 = 180.0;

/// A box that is turned about its centre.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "[f64; 5]")]
pub struct TurnedBox {
    /// Its middle.
    pub centre: Point,
    /// Its longer side.
    pub width: f64,
    /// Its shorter side.
    pub height: f64,
    /// From the image's rows clockwise to its longer side: above −90, and up to 90.
    pub degrees: f64,
}

impl From<TurnedBox> for [f64; 5] {
    fn from(TurnedBox { centre: [x, y], width, height, degrees }: TurnedBox) -> Self {
        [x, y, width, height, degrees]
    }
}

/// By the monotone chain (Andrew, 1979).
fn convex_hull(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    let mut hull = Vec::new();
    for _ in 0..2 {
        let mut chain: Vec<Point> = Vec::new();
        for &point in &points {
            while chain.last_chunk().is_some_and(|&[a, b]| turn(a, b, point) <= 0.0) {
                chain.pop();
            }
            chain.push(point);
        }
        chain.pop();
        hull.extend(chain);
        points.reverse();
    }
    hull
}

impl Mask {
    /// The box with the least area that holds all of its pixels; `None` if it is empty.
    pub fn turned_box(&self) -> Option<TurnedBox> {
        let hull = convex_hull(self.corners().collect());
        let along_edge = |(from, to): (&Point, &Point)| {
            let radians = (to[1] - from[1]).atan2(to[0] - from[0]);
            let (sine, cosine) = radians.sin_cos();
            Some((radians, Rect::bounding(hull.iter().map(|[x, y]| [x * cosine + y * sine, y * cosine - x * sine]))?))
        };
        let candidates = hull.iter().zip(hull.iter().cycle().skip(1)).filter_map(along_edge);
        let (radians, rect) = candidates.min_by(|a, b| a.1.area().total_cmp(&b.1.area()))?;
        let ((sine, cosine), [along, across]) = (radians.sin_cos(), rect.centre());
        let [width, height] = [rect.w, rect.h].map(rounded_coordinate);
        let of_longer = rounded_coordinate(radians.to_degrees()) + if height > width { HALF_TURN / 2.0 } else { 0.0 };
        Some(TurnedBox {
            centre: [along * cosine - across * sine, along * sine + across * cosine].map(rounded_coordinate),
            width: width.max(height),
            height: width.min(height),
            degrees: rounded_coordinate(HALF_TURN / 2.0 - (HALF_TURN / 2.0 - of_longer).rem_euclid(HALF_TURN)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turned_rectangle_gives_its_centre_sides_and_angle() {
        for degrees in [-80.0f64, -30.0, 0.0, 45.0, 90.0] {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            let corner = |[x, y]: Point| [150.0 + x * cosine - y * sine, 120.0 + x * sine + y * cosine];
            let polygon = [[-100.0, -20.0], [100.0, -20.0], [100.0, 20.0], [-100.0, 20.0]].map(corner);
            let found = <[f64; 5]>::from(Mask::of_polygons([300; 2], &[polygon.into()]).turned_box().unwrap());
            let errors =
                found.iter().zip([150.0, 120.0, 200.0, 40.0, degrees]).map(|(own, wanted)| (own - wanted).abs());
            assert!(errors.zip([0.5, 0.5, 2.0, 2.0, 0.3]).all(|(error, most)| error < most), "{found:?}");
        }
        assert_eq!(Mask::of_polygons([9; 2], &[]).turned_box(), None);
    }
}
