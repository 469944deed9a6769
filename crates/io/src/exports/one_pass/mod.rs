//! The one-pass detector in a graph. Each file follows the one of the same name in `polycone_vision::detect::one_pass`.
//!
//! Boxes are in cells until a look ends.

mod edges;
mod evidence;
mod integral;
mod merge;
mod regression;
mod scene;
mod steps;

use super::boxes::{Boxes, area};
use super::{bicubic, handcrafted, photo};
use crate::Result;
use crate::networks::Wanted;
use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_vision::detect::one_pass::budget::MAX_CELLS;
use polycone_vision::detect::one_pass::describe::{
    CELL_CHANNELS, CONTEXT, DETAIL_CHANNELS, DETAIL_PIXELS, FINENESS, HOG_CELL, STEP, TILE,
};
use polycone_vision::detect::one_pass::merge::DEFAULT_OVERLAP;
use polycone_vision::detect::one_pass::model::{CLOSER_REACH, MUCH_FINER};
use polycone_vision::detect::one_pass::{OnePass, Projection, Scale};
use polycone_vision::features::{Features, UNIT};

/// The hits of every class, with their decision values.
pub fn find<'g>(model: &OnePass, overlap: Option<f64>, image: Tensor<'g>) -> Result<Boxes<'g>> {
    let graph = image.graph;
    let classes = model.head.cones.len();
    let size = image.grid_size();
    let looks = looks(&model.scale, area(size));
    let scored = graph.collect(looks.length(0), 4 + classes, |k| -> Result<_> {
        let [cells, is_mirrored, largest] = [0, 1, 2].map(|at| looks.row(k).entry(at));
        let grid = (size * (cells / area(size)).sqrt()).round_half_up().min(cells.floor()).max(1.0);
        let resized = bicubic::resized(image, grid * DETAIL_PIXELS as f32);
        let width = resized.length(3);
        let columns = (width.range() - is_mirrored * (width - 1.0)).abs();
        let description = describe(model, resized.gather(3, columns.int()), grid)?;
        let (boxes, scores) = steps::scored_boxes(model, description);

        let [low, sides] = [boxes.low(), boxes.size()].map(|cells| cells * size / grid);
        let mirrored_low = Tensor::concat(1, &[(size - low - sides).entry(0), low.entry(1)]);
        let boxes = Boxes::new(is_mirrored.above(0.0).select(mirrored_low, low), sides);
        Ok(Tensor::concat(1, &[boxes.0, scores * boxes.shorter().below(largest).float()]))
    })?;
    merge::by_class(Boxes(scored), classes, overlap.unwrap_or(DEFAULT_OVERLAP))
}

/// A row for each look at a photo of so many pixels: its cells, 1 if it is mirrored, and the shorter side below which
/// its boxes count.
fn looks<'g>(scale: &Scale, pixels: Tensor<'g>) -> Tensor<'g> {
    let number = |value: f64| pixels.graph.list(&[value as f32]);
    let look = |cells, is_mirrored: bool, largest| {
        Tensor::concat(0, &[cells, number(is_mirrored.into()), largest]).unsqueeze(&[0])
    };
    let any_size = number(f32::MAX.into());
    let mut looks = Vec::new();
    for &is_mirrored in if scale.looks_twice { &[false, true][..] } else { &[false] } {
        looks.push(look(number(scale.cells), is_mirrored, any_size));
        if let Some(each) = scale.pixels_a_cell {
            let finer = (pixels / each.max(1.0)).min(MAX_CELLS);
            looks.push(look(finer, is_mirrored, any_size).keep(finer.at_least(MUCH_FINER * scale.cells)));
        }
    }
    if let Some(cells) = scale.closer_cells.filter(|&cells| cells >= MUCH_FINER * scale.cells) {
        looks.push(look(number(cells), false, (pixels / scale.cells).sqrt() * (CLOSER_REACH * scale.small_side)));
    }
    Tensor::concat(0, &looks)
}

fn projected<'g>(cells: Tensor<'g>, projection: &Projection) -> Tensor<'g> {
    let steps = photo::projected(cells, &projection.axes, &projection.gains) / STEP;
    steps.round().clamp(f32::from(i8::MIN), f32::from(i8::MAX)) * STEP
}

/// Each cell's own channels, and then those of its quarters' detail.
fn describe<'g>(model: &OnePass, image: Tensor<'g>, grid: Tensor<'g>) -> Result<Tensor<'g>> {
    let stride = model.encoder.network()?.stride()?;
    photo::in_tiles(grid, [TILE, CONTEXT], CELL_CHANNELS + FINENESS * FINENESS * DETAIL_CHANNELS, |from, to| {
        let tile = image.crop(from * DETAIL_PIXELS as f32, to * DETAIL_PIXELS as f32);
        let cells = photo::cells(&model.encoder, bicubic::resized(tile, (to - from) * stride as f32), Wanted::Layers)?;
        let detail = projected(handcrafted::cells(tile, Features::HogColour, HOG_CELL) / UNIT, &model.describer.detail);
        let quarters = detail.apply("SpaceToDepth", &[], &[("blocksize", Attribute::Int(FINENESS as i64))]);
        Ok(Tensor::concat(1, &[projected(cells, &model.describer.cells), quarters]))
    })
}
