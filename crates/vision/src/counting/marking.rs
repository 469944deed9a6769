//! Zones and lines, as a user gives them.

use crate::{Error, Rect, Result};
use polycone_learn::require;
use serde::Deserialize;

/// A zone or a line on an image.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marking {
    /// What results call it; by default its position among its kind, from 1.
    #[serde(default)]
    pub name: Option<String>,
    /// The x and the y of each point in turn, in pixels. If all lie from 0 to 1, they are shares of the image's sides.
    pub coordinates: Vec<f64>,
}

/// `X,Y,X,Y…`, after any `NAME=`. Spaces, semicolons and brackets part the numbers too.
impl std::str::FromStr for Marking {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, numbers) = text.rsplit_once('=').map_or((None, text), |(name, rest)| (Some(name.trim()), rest));
        let words = numbers.split(|letter: char| letter.is_whitespace() || ",;()[]".contains(letter));
        let number = |word: &str| word.parse().map_err(|_| Error::Setting(format!("{word:?} is not a number")));
        let coordinates = words.filter(|word| !word.is_empty()).map(number).collect::<Result<_>>()?;
        Ok(Self { name: name.map(String::from), coordinates })
    }
}

/// Twice the area of a triangle, with a sign for its way round.
pub fn turn(a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// Whether a point lies in a polygon, by the even–odd rule. Of two zones that share an edge, one has the points on it.
pub fn holds(corners: &[[f64; 2]], point: [f64; 2]) -> bool {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let is_to_the_right = |&(&a, &b): &(&[f64; 2], &[f64; 2])| {
        (a[1] > point[1]) != (b[1] > point[1]) && turn(a, b, point) * (b[1] - a[1]) > 0.0
    };
    edges.filter(is_to_the_right).count() % 2 == 1
}

/// What results call each of these.
pub fn names(markings: &[Marking]) -> Vec<String> {
    (1..).zip(markings).map(|(position, own)| own.name.clone().unwrap_or_else(|| format!("{position}"))).collect()
}

impl Marking {
    /// In the pixels of an image of this size.
    pub(super) fn points(&self, size: [usize; 2]) -> Vec<[f64; 2]> {
        let are_shares = self.coordinates.iter().all(|own| (0.0..=1.0).contains(own));
        let [across, down] = if are_shares { size.map(|side| side as f64) } else { [1.0; 2] };
        self.coordinates.as_chunks().0.iter().map(|[x, y]| [x * across, y * down]).collect()
    }

    /// The same for a zone, in which two points are opposite corners of a rectangle.
    pub(super) fn corners(&self, size: [usize; 2]) -> Vec<[f64; 2]> {
        match self.points(size)[..] {
            [a, b] => vec![a, [b[0], a[1]], b, [a[0], b[1]]],
            ref points => points.to_vec(),
        }
    }

    /// Whether it lies wholly beside an image of this size.
    pub fn misses(&self, size: [usize; 2]) -> bool {
        let is_beside = |[low, high]: [[f64; 2]; 2]| (0..2).any(|k| high[k] <= 0.0 || low[k] >= size[k] as f64);
        Rect::bounding(self.points(size)).map(Rect::corners).is_some_and(is_beside)
    }

    /// Refuses `zones` and `lines` that cannot be counted by.
    pub fn check(zones: &[Self], lines: &[Self]) -> Result<()> {
        for (kind, markings) in [("zone", zones), ("line", lines)] {
            let names = names(markings);
            for (position, (name, Self { coordinates, .. })) in names.iter().zip(markings).enumerate() {
                let count = coordinates.len();
                require!(
                    !name.is_empty() && !names[..position].contains(name),
                    Setting,
                    "each {kind} needs a name of its own"
                );
                require!(
                    coordinates.iter().all(|own| own.is_finite()),
                    Setting,
                    "{kind} {name} has a number that is not finite"
                );
                let is_whole = count >= 4 && count % 2 == 0;
                require!(
                    is_whole,
                    Setting,
                    "{kind} {name} has {count} numbers; give an x and a y for each of its points"
                );
            }
        }
        for (name, zone) in names(zones).iter().zip(zones) {
            let corners = zone.corners([1; 2]);
            let has_area = corners.windows(2).any(|pair| turn(corners[0], pair[0], pair[1]) != 0.0);
            require!(
                has_area,
                Setting,
                "zone {name} has no area; give its corners, or two opposite ones of a rectangle"
            );
        }
        for (name, line) in names(lines).iter().zip(lines) {
            require!(
                matches!(line.points([1; 2])[..], [a, b] if a != b),
                Setting,
                "line {name} needs two different ends"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_usual_spelling_gives_the_same_zone() {
        let corners = |text: &str| text.parse::<Marking>().unwrap().corners([200, 100]);
        for text in [
            "door = (20, 10), (100, 50)",
            "20 10 100 50",
            "[[20,10];[100,50]]",
            "0.1,0.1,.5,.5",
            "20,10,100,10,100,50,20,50,",
        ] {
            assert_eq!(corners(text), corners("20,10,100,50"), "{text}");
        }
        assert!("1,2,x,4".parse::<Marking>().is_err());
        for text in ["1,2,3", "5,5,5,9", "0,0,2,2,4,4", "=0,0,9,9", "0,0,inf,9", ""] {
            assert!(Marking::check(&[text.parse().unwrap()], &[]).is_err(), "{text}");
        }
    }

    #[test]
    fn zones_that_tile_a_square_hold_each_of_its_points_once() {
        let bent = [[0.0, 0.0], [8.0, 0.0], [8.0, 8.0], [4.0, 2.0], [0.0, 8.0]];
        let notch = [[0.0, 8.0], [8.0, 8.0], [4.0, 2.0]];
        for point in polycone_nn::places([12; 2]).map(|place| place.map(|at| at as f64 - 2.0)) {
            let is_inside = point.iter().all(|own| (0.0..8.0).contains(own));
            assert_eq!(
                u8::from(holds(&bent, point)) + u8::from(holds(&notch, point)),
                u8::from(is_inside),
                "{point:?}"
            );
        }
    }
}
