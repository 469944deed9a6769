//! Running a network with rten: preprocessing, tiles, and outputs.

use super::architectures::{self, Blueprint, OTHER_LAYERS, Positions, normalised_planes};
use super::outputs::{Output, STRIDES};
use polycone_vision::Image;
use polycone_vision::features::CellGrid;
use polycone_vision::image::View;
use rten::{Dimension, Model, NodeId, RunOptions, ThreadPool, Value};
use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

/// The side of the crops that every backbone here was trained on.
pub const CROP: usize = 224;
/// A longer photo is trimmed before it is resized, or resizing it could take any amount of memory.
const MAX_ELONGATION: usize = 8;
/// An input that is fixed at more pixels a side than this is taken to be of any size.
const LARGEST_FIXED_SIDE: usize = 4096;
/// A user's network shows its stride on a blank image of this side, which the usual strides divide.
const TRIAL_SIDE: usize = 448;

/// Large images go through in tiles of at most this many cells a side,
const TILE: usize = 80;
/// or this many for a transformer, whose attention takes time and memory quadratic in the cells.
const TRANSFORMER_TILE: usize = 28;
/// The cells of context round a tile.
const OVERLAP: usize = 3;

type Ran<T> = Result<T, String>;

pub struct Runtime {
    model: Model,
    cells: NodeId,
    embedding: NodeId,
    positions: Option<Positions>,
    /// A photo is resized to just cover this, and then its middle is cut out.
    resize: [usize; 2],
    crop: [usize; 2],
    /// `Err` says why it cannot be a feature map.
    pub stride: Ran<usize>,
}

/// The most cells that a tile owns along a side, and those of context round them.
pub fn tiling(is_transformer: bool) -> [usize; 2] {
    [if is_transformer { TRANSFORMER_TILE } else { TILE }, OVERLAP]
}

/// A tile's cells along one axis.
#[derive(Clone)]
struct Span {
    own: Range<usize>,
    with_context: Range<usize>,
}

fn load(onnx: Vec<u8>) -> Ran<Model> {
    Model::load(onnx).map_err(|cause| format!("it is not a network that can be run: {cause}"))
}

fn failure(cause: impl Display) -> String {
    format!("the network failed: {cause}")
}

impl Runtime {
    /// From the content of a safetensors or an ONNX file.
    pub fn new(bytes: Vec<u8>) -> Ran<Self> {
        if crate::signatures::is_safetensors(&bytes) { Self::of_weights(&bytes) } else { Self::of_onnx(bytes) }
    }

    fn of_weights(bytes: &[u8]) -> Ran<Self> {
        let Blueprint { onnx, resize, stride, positions, .. } = architectures::build(bytes)?;
        let model = load(onnx)?;
        let cells = model.find_node("cells").ok_or("the graph lost its cells")?;
        let embedding = model.find_node("embedding").ok_or("the graph lost its embedding")?;
        Ok(Self { model, cells, embedding, positions, resize: [resize; 2], crop: [CROP; 2], stride: Ok(stride) })
    }

    fn of_onnx(bytes: Vec<u8>) -> Ran<Self> {
        let model = load(bytes)?;
        let (&[_], &[output, ..]) = (model.input_ids(), model.output_ids()) else {
            return Err("a network must have one input, and an output".into());
        };
        let fixed = |side: &Dimension| match *side {
            Dimension::Fixed(pixels @ 1..=LARGEST_FIXED_SIDE) => Some(pixels),
            _ => None,
        };
        let fixed_sides = match model.input_shape(0).as_deref() {
            Some([_, _, height, width]) => [fixed(width), fixed(height)],
            None => [None; 2],
            Some(_) => return Err("its input must be shaped (1, 3, height, width)".into()),
        };
        let fixed_side = fixed_sides[0].or(fixed_sides[1]);
        let crop = fixed_sides.map(|side| side.or(fixed_side).unwrap_or(CROP));
        let mut runtime = Self {
            model,
            cells: output,
            embedding: output,
            positions: None,
            resize: crop,
            crop,
            stride: Err("to detect, a network must take any size and give (1, channels, rows, columns)".into()),
        };
        if fixed_side.is_none()
            && let Some(stride) = runtime.measure_stride()
        {
            runtime.stride = Ok(stride);
        }
        Ok(runtime)
    }

    fn measure_stride(&self) -> Option<usize> {
        let blank = Image::new(TRIAL_SIDE, TRIAL_SIDE, 1, &vec![0; TRIAL_SIDE * TRIAL_SIDE]).ok()?;
        let [1, _, rows, cols] = self.run(blank.view(), self.cells).ok()?.shape[..] else { return None };
        let stride = TRIAL_SIDE / rows;
        (rows == cols && rows * stride == TRIAL_SIDE && STRIDES.contains(&stride)).then_some(stride)
    }

    fn inputs(&self, image: View<'_>) -> Ran<Vec<Value>> {
        let [width, height] = image.size();
        let planes = normalised_planes(image);
        let mut inputs = vec![Value::from_shape(&[1, 3, height, width][..], planes).map_err(failure)?];
        if let (Some(positions), Ok(stride)) = (&self.positions, &self.stride) {
            let table = positions.resized(image.size().map(|side| side / stride));
            let shape = [1, table.len() / positions.width, positions.width];
            inputs.push(Value::from_shape(&shape[..], table).map_err(failure)?);
        }
        Ok(inputs)
    }

    fn run(&self, image: View<'_>, output: NodeId) -> Ran<Output> {
        self.run_for(image, &[output])?.pop().ok_or_else(|| failure("it gave nothing"))
    }

    /// Each pass has one thread to itself. Callers are parallel already, and the result never depends on their number.
    fn run_for(&self, image: View<'_>, outputs: &[NodeId]) -> Ran<Vec<Output>> {
        let ids = self.model.input_ids().iter().copied();
        let inputs = ids.zip(self.inputs(image)?.into_iter().map(Into::into)).collect();
        let options = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
        // Waiting on a plain thread keeps this one from taking on further images meanwhile.
        let done = std::thread::scope(|scope| scope.spawn(|| self.model.run(inputs, outputs, Some(options))).join());
        let values = done.map_err(|_| failure("an operator gave up"))?.map_err(failure)?;
        let read = |value| Output::new(value, image.size(), self.stride.as_ref().ok().copied());
        let outputs: Option<Vec<Output>> = values.into_iter().map(read).collect();
        outputs.ok_or_else(|| failure("its output is not finite floats in two, three or four dimensions"))
    }

    /// The cells of a whole image, and the layers round them that the graph offers.
    pub fn layers(&self, image: View<'_>) -> Ran<Vec<CellGrid>> {
        let others = OTHER_LAYERS.iter().filter_map(|name| self.model.find_node(name));
        let outputs = self.run_for(image, &Vec::from_iter(std::iter::once(self.cells).chain(others)))?;
        let as_grid = |Output { shape, values, .. }| {
            let [1, channels, rows, cols] = shape[..] else { return Err(failure("a layer is not a grid")) };
            let values = (0..values.len()).map(|at| values[at % channels * rows * cols + at / channels]).collect();
            Ok(CellGrid { size: [cols, rows], channels, values })
        };
        outputs.into_iter().map(as_grid).collect()
    }

    pub fn embed(&self, image: &Image) -> Ran<Vec<f32>> {
        let margin = if self.positions.is_some() { Margin::RoundedDown } else { Margin::RoundedToEven };
        Ok(centre_crop(image, self.resize, self.crop, margin, |crop| self.run(crop, self.embedding))?.summary())
    }

    /// A cell after another, by rows.
    pub fn cells(&self, image: View<'_>) -> Ran<Vec<f32>> {
        let stride = self.stride.clone()?;
        let [cols, rows] = image.size().map(|side| side / stride);
        let mut cells = Vec::new();
        for down in self.spans(rows) {
            for across in self.spans(cols) {
                let [left, top] = [across.with_context.start, down.with_context.start];
                let [tile_cols, tile_rows] = [across.with_context.len(), down.with_context.len()];
                let tile = image.part([left * stride, top * stride], [tile_cols * stride, tile_rows * stride]);
                let Output { shape, values, .. } = self.run(tile, self.cells)?;
                let channels = shape[1];
                let is_like_earlier_tiles = cells.is_empty() || cells.len() == cols * rows * channels;
                if values.len() != channels * tile_cols * tile_rows || !is_like_earlier_tiles {
                    return Err(format!("the network did not give one cell for each {stride} pixels"));
                }
                cells.resize(cols * rows * channels, 0.0);
                for y in down.own.clone() {
                    for x in across.own.clone() {
                        let source = values[(y - top) * tile_cols + x - left..].iter().step_by(tile_cols * tile_rows);
                        let cell = &mut cells[(y * cols + x) * channels..][..channels];
                        cell.iter_mut().zip(source).for_each(|(cell, value)| *cell = *value);
                    }
                }
            }
        }
        Ok(cells)
    }

    fn spans(&self, cells: usize) -> impl Iterator<Item = Span> {
        let [most, _] = tiling(self.positions.is_some());
        let tiles = cells.div_ceil(most);
        (0..tiles).map(move |tile| {
            let own = tile * cells / tiles..(tile + 1) * cells / tiles;
            Span { with_context: own.start.saturating_sub(OVERLAP)..(own.end + OVERLAP).min(cells), own }
        })
    }
}

/// How a publisher's preprocessing splits an odd margin round a crop.
#[derive(Clone, Copy)]
pub enum Margin {
    /// As transformers does.
    RoundedDown,
    /// As torchvision does.
    RoundedToEven,
}

/// Resizes a photo to just cover `resize`, and does `work` on its middle `crop`.
pub fn centre_crop<T>(
    image: &Image,
    resize: [usize; 2],
    crop: [usize; 2],
    margin: Margin,
    work: impl FnOnce(View<'_>) -> T,
) -> T {
    let image = trimmed(image);
    let [width, height] = image.size();
    let tighter = usize::from(resize[0] * height < resize[1] * width);
    let resized = image.resized(image.size().map(|side| side * resize[tighter] / image.size()[tighter]));
    let start = |axis: usize| {
        let spare = resized.size()[axis] - crop[axis];
        match margin {
            Margin::RoundedDown => spare / 2,
            Margin::RoundedToEven => (spare as f64 / 2.0).round_ties_even() as usize,
        }
    };
    work(resized.crop([start(0), start(1)], crop))
}

fn trimmed(image: &Image) -> Cow<'_, Image> {
    let [width, height] = image.size();
    let size = image.size().map(|side| side.min(MAX_ELONGATION * width.min(height)));
    if size == image.size() {
        return Cow::Borrowed(image);
    }
    let middle = [(width - size[0]) / 2, (height - size[1]) / 2, size[0], size[1]];
    Cow::Owned(image.region(middle.map(|pixels| pixels as f64).into(), size))
}
