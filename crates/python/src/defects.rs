//! What a defect model says beyond its boxes.

use crate::Model;
use crate::failure::{Failure, Outcome};
use crate::vision::{Picture, Pictures};
use crate::work::run;
use numpy::PyArray1;
use polycone::io::Model as Inner;
use polycone::tasks::draw_heat_map;
use polycone::vision::{DefectModel, DetectOptions, ImageSource};
use pyo3::prelude::*;
use rayon::prelude::*;

/// Enough to keep the threads busy, and few enough that large photos cost little memory.
const IMAGES_PER_THREAD: usize = 4;

fn defect_model(model: &Model) -> Outcome<&DefectModel> {
    match model.inner() {
        Inner::Defects(model) => Ok(model),
        _ => Err(Failure::value("the model does not find defects")),
    }
}

#[pyfunction]
pub fn defect_scores(py: Python<'_>, model: &Model, images: Vec<Picture<'_>>, threads: usize) -> Outcome<Vec<f64>> {
    let model = defect_model(model)?;
    let pictures = Pictures::of(&images)?;
    let all = Vec::from_iter(0..images.len());
    let (scores, _) = run(py, threads, |monitor| {
        let score = |&k: &usize| Ok(model.heat_map(&pictures.image(k)?, monitor)?.score());
        let mut scores = Vec::new();
        for batch in all.chunks(IMAGES_PER_THREAD * rayon::current_num_threads()) {
            scores.extend(batch.par_iter().map(score).collect::<polycone::Result<Vec<f64>>>()?);
        }
        Ok(scores)
    })?;
    Ok(scores)
}

/// Each pixel's score, and the width and the height.
#[pyfunction]
pub fn heat_map<'py>(
    py: Python<'py>,
    model: &Model,
    image: Picture<'_>,
    threads: usize,
) -> Outcome<(Bound<'py, PyArray1<f32>>, [usize; 2])> {
    let model = defect_model(model)?;
    let image = image.borrowed()?;
    let (map, _) = run(py, threads, |monitor| Ok(model.heat_map(&image.image()?, monitor)?))?;
    Ok((PyArray1::from_iter(py, map.pixels(map.size())), map.size()))
}

/// The image with its heat map and its boxes, as RGB bytes, and its width and height.
#[pyfunction]
pub fn draw_defects(
    py: Python<'_>,
    model: &Model,
    image: Picture<'_>,
    threads: usize,
) -> Outcome<(Vec<u8>, [usize; 2])> {
    let model = defect_model(model)?;
    let image = image.borrowed()?;
    let (drawing, _) = run(py, threads, |monitor| {
        let image = image.image()?;
        let map = model.heat_map(&image, monitor)?;
        Ok(draw_heat_map(&image, &map, &map.boxes(&DetectOptions::default())))
    })?;
    Ok((drawing.to_rgb(), drawing.size()))
}
