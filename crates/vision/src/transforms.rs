//! Sets of geometric transformations, for equivariant training.

use crate::{Error, Image, Result};
use polycone_learn::MatrixBuilder;
use polycone_learn::orbits::Orbits;
use polycone_learn::rows::for_each_row;
use polycone_learn::{Row, Rows, require};
use serde::{Deserialize, Serialize};

/// Turns are taken in steps of at most this many degrees.
const TURN: f64 = 15.0;

/// A set of transformations, written as a list such as `rotate=60,flip,shift=0.1,scale=1.2`.
///
/// It holds the identity; turns by steps of at most 15° up to `rotate` either way; shifts by the share `shift` of the
/// side, in four directions; and zooms by `scale` and its inverse. `flip` adds the mirror image of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Transforms {
    rotate: Option<f64>,
    shift: Option<f64>,
    scale: Option<f64>,
    flip: bool,
}

/// One member of [`Transforms`], about the image's middle.
#[derive(Clone, Copy)]
pub struct Transform {
    angle: f64,
    shift: [f64; 2],
    scale: f64,
    flip: bool,
}

/// 0, then the turns in radians up to `degrees` either way.
pub(crate) fn turns(degrees: f64) -> Vec<f64> {
    let steps = (degrees / TURN).ceil() as i32;
    let turn = |step: i32| (degrees * f64::from(step) / f64::from(steps)).to_radians();
    std::iter::once(0.0).chain((1..=steps).flat_map(|step| [turn(step), turn(-step)])).collect()
}

impl std::str::FromStr for Transforms {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut set = Self::default();
        for word in text.split(',').map(str::trim) {
            match word
                .split_once('=')
                .map_or((word, None), |(name, value)| (name.trim(), value.trim().parse::<f64>().ok()))
            {
                ("flip", _) if word == "flip" => set.flip = true,
                ("rotate", Some(degrees)) if degrees > 0.0 && degrees <= 180.0 => set.rotate = Some(degrees),
                ("shift", Some(share)) if share > 0.0 && share <= 0.5 => set.shift = Some(share),
                ("scale", Some(factor)) if factor > 1.0 && factor <= 2.0 => set.scale = Some(factor),
                _ => {
                    return Err(Error::Setting(format!(
                        "{word:?} is not flip, rotate=DEGREES (up to 180), shift=SHARE (up to 0.5) or scale=FACTOR (from 1 to 2)"
                    )));
                }
            }
        }
        Ok(set)
    }
}

impl TryFrom<String> for Transforms {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Transforms> for String {
    fn from(set: Transforms) -> Self {
        let sized = [("rotate", set.rotate), ("shift", set.shift), ("scale", set.scale)]
            .map(|(name, size)| Some(format!("{name}={}", size?)));
        sized.into_iter().flatten().chain(set.flip.then(|| "flip".into())).collect::<Vec<_>>().join(",")
    }
}

impl Transforms {
    /// Every member, the identity first.
    pub fn members(&self) -> Vec<Transform> {
        let none = Transform { angle: 0.0, shift: [0.0; 2], scale: 1.0, flip: false };
        let mut all: Vec<Transform> =
            turns(self.rotate.unwrap_or(0.0)).into_iter().map(|angle| Transform { angle, ..none }).collect();
        all.extend(
            self.shift
                .into_iter()
                .flat_map(|by| [[by, 0.0], [-by, 0.0], [0.0, by], [0.0, -by]])
                .map(|shift| Transform { shift, ..none }),
        );
        all.extend(self.scale.into_iter().flat_map(|by| [by, 1.0 / by]).map(|scale| Transform { scale, ..none }));
        let mirrored: Vec<Transform> =
            all.iter().filter(|_| self.flip).map(|member| Transform { flip: true, ..*member }).collect();
        [all, mirrored].concat()
    }

    /// The largest turn in degrees and whether there is a flip, if the set has nothing else.
    pub(crate) fn turns_and_flips(&self) -> Option<(f64, bool)> {
        self.shift.or(self.scale).is_none().then_some((self.rotate.unwrap_or(0.0), self.flip))
    }

    /// Every copy of each row, read as a grey image of `size` (width and height), or as a square one.
    pub fn orbits(&self, rows: &dyn Rows, size: Option<[usize; 2]>) -> Result<Orbits<'static>> {
        let width = rows.width();
        let members = self.members();
        let size = size.unwrap_or([width.isqrt(); 2]);
        require!(
            size[0].checked_mul(size[1]) == Some(width),
            Setting,
            "rows of {width} features are not {}×{} images; give their size",
            size[0],
            size[1]
        );
        let mut all = MatrixBuilder::default();
        for_each_row(rows, |_, x| {
            let x = x.to_dense(width);
            for member in &members {
                let value = |at: usize| {
                    crate::image::blend(size, member.source(size, [at % size[0], at / size[0]]), |at| [x[at]])[0]
                };
                all.push(Row::Dense(&(0..width).map(value).collect::<Vec<_>>()));
            }
        });
        Orbits::new(all.finish(width)?, members.len())
    }
}

impl Transform {
    /// The point that ends up in the middle of this pixel.
    fn source(&self, size: [usize; 2], pixel: [usize; 2]) -> [f64; 2] {
        let [dx, dy] =
            [0, 1].map(|axis| (pixel[axis] as f64 + 0.5 - size[axis] as f64 * (0.5 + self.shift[axis])) / self.scale);
        let (sin, cos) = self.angle.sin_cos();
        let dx = if self.flip { -dx } else { dx };
        [dx * cos + dy * sin + size[0] as f64 / 2.0, dy * cos - dx * sin + size[1] as f64 / 2.0]
    }

    /// The transformed image, at the same size. Edges are continued outwards.
    pub fn apply(&self, image: &Image) -> Image {
        image.warped(image.size(), |pixel| self.source(image.size(), pixel))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use polycone_learn::Matrix;

    #[test]
    fn copies_are_turned_shifted_and_mirrored() {
        let rows = Matrix::dense(vec![1.0, 2.0, 3.0, 4.0], 4).unwrap();
        let copy = |set: &str, t: usize| {
            let orbits = set.parse::<Transforms>().unwrap().orbits(&rows, None).unwrap();
            orbits.copy(0, t, &mut Vec::new()).values().iter().map(|value| value.round() as u8).collect::<Vec<_>>()
        };
        assert_eq!(
            [copy("rotate=90", 0), copy("rotate=90", 11), copy("flip", 1), copy("shift=0.5", 1)],
            [[1, 2, 3, 4], [3, 1, 4, 2], [2, 1, 4, 3], [1, 1, 3, 3]]
        );
        assert!(
            ["", "rotate", "rotate=nan", "flip=2", "scale=0.5"].iter().all(|text| text.parse::<Transforms>().is_err())
        );
    }
}
