//! Masks and outlines, to and from Python.

use crate::failure::{Failure, Outcome};
use numpy::{PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use polycone::vision::{Mask, Outline};
use pyo3::prelude::*;

/// A mask as COCO has it: its photo's height and width, and its compressed run lengths.
pub type Packed = ([usize; 2], String);

pub fn unpack(([height, width], counts): &Packed) -> Outcome<Mask> {
    Mask::from_counts([*width, *height], counts).ok_or_else(|| Failure::value("a mask's run lengths are damaged"))
}

/// What a labelled object covers.
#[derive(FromPyObject)]
pub enum Drawn<'py> {
    Pixels(PyReadonlyArray2<'py, bool>),
    Polygon(Vec<[f64; 2]>),
}

impl From<Drawn<'_>> for Outline {
    fn from(drawn: Drawn<'_>) -> Self {
        match drawn {
            Drawn::Pixels(array) => {
                let (size, pixels) = ([array.shape()[1], array.shape()[0]], array.as_array());
                Self::Mask(Mask::from_fn(size, [0, 0], size, |[x, y]| pixels[[y, x]]))
            }
            Drawn::Polygon(points) => Self::Polygons(vec![points]),
        }
    }
}

/// For each pixel of a mask's photo, row by row, whether the mask has it.
#[pyfunction]
pub fn mask_pixels(py: Python<'_>, packed: Packed) -> Outcome<Bound<'_, PyArray1<bool>>> {
    let mask = unpack(&packed)?;
    let [width, height] = mask.size();
    let mut pixels = vec![false; width * height];
    mask.pixels().for_each(|[x, y]| pixels[y * width + x] = true);
    Ok(PyArray1::from_vec(py, pixels))
}

/// A mask's area, and its turned box unless it is empty.
#[pyfunction]
pub fn measure_mask(packed: Packed) -> Outcome<(usize, Option<[f64; 5]>)> {
    unpack(&packed).map(|mask| (mask.area(), mask.turned_box().map(Into::into)))
}
