//! A user's own network, from an ONNX file, run by rten.

use crate::architectures::{Output, Spec};
use crate::layers::{COLOURS, IMAGENET};
use crate::value::{Pool, Value};
use crate::{CellGrid, Error, Result, unit_length};
use rten::{Dimension, Model, RunOptions, ThreadPool};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// An input that is fixed at more pixels a side than this is taken to be of any size.
const MAX_FIXED_SIDE: usize = 4096;
/// A network shows its stride on a blank image of this side, which the usual strides divide.
const TRIAL_SIDE: usize = 448;
/// The pixels across a cell that a network may have.
const STRIDES: RangeInclusive<usize> = 4..=64;
/// Before its patches a transformer may have a class token, and a few registers.
const MAX_LEADING_TOKENS: usize = 8;

pub struct OnnxNetwork {
    model: Model,
    pub spec: Spec,
}

/// A network's first output.
struct Answer {
    /// A vector is a grid of one cell.
    cells: CellGrid,
    class_token: Option<Vec<f32>>,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error(format!("the network failed: {cause}"))
}

impl OnnxNetwork {
    pub fn new(file: Vec<u8>) -> Result<Self> {
        let model =
            Model::load(file).map_err(|cause| Error(format!("it is not a network that can be run: {cause}")))?;
        if model.input_ids().len() != 1 || model.output_ids().is_empty() {
            return Err(Error::new("a network must have one input, and an output"));
        }
        let fixed = |side: &Dimension| match *side {
            Dimension::Fixed(pixels @ 1..=MAX_FIXED_SIDE) => Some(pixels),
            _ => None,
        };
        let fixed_sides = match model.input_shape(0).as_deref() {
            Some([_, _, height, width]) => [fixed(width), fixed(height)],
            None => [None; 2],
            Some(_) => return Err(Error::new("its input must be shaped (1, 3, height, width)")),
        };
        let mut network = Self { model, spec: Spec::DEFAULT };
        match fixed_sides[0].or(fixed_sides[1]) {
            Some(either) => {
                network.spec.crop = fixed_sides.map(|side| side.unwrap_or(either));
                network.spec.resize = network.spec.crop;
            }
            None => network.spec.stride = network.measure_stride(),
        }
        Ok(network)
    }

    fn measure_stride(&self) -> Option<usize> {
        let [cols, rows] = self.answer(CellGrid::zeros([TRIAL_SIDE; 2], COLOURS)).ok()?.cells.size;
        let stride = TRIAL_SIDE / rows;
        (rows == cols && rows * stride == TRIAL_SIDE && STRIDES.contains(&stride)).then_some(stride)
    }

    fn answer(&self, pixels: CellGrid) -> Result<Answer> {
        let size @ [width, height] = pixels.size;
        let planes = Value::Native(Pool::default().adopt(pixels)).standardized(IMAGENET).array().to_planes();
        let input = rten::Value::from_shape(&[1, COLOURS, height, width][..], planes).map_err(failure)?;
        let options = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
        let inputs = vec![(self.model.input_ids()[0], input.into())];
        let [output] = self.model.run_n(inputs, [self.model.output_ids()[0]], Some(options)).map_err(failure)?;

        let plain = |cells| Answer { cells, class_token: None };
        if let Ok(([1, (1..), rows @ (1..), cols @ (1..)], planes)) = output.clone().into_shape_vec::<f32, 4>() {
            Ok(plain(CellGrid::from_planes(&planes, [cols, rows])))
        } else if let Ok(([1, (1..), channels @ (1..)], tokens)) = output.clone().into_shape_vec::<f32, 3>() {
            Ok(self.answer_of_tokens(&tokens, channels, size))
        } else if let Ok(([1, (1..)], vector)) = output.into_shape_vec::<f32, 2>() {
            Ok(plain(CellGrid::from_planes(&vector, [1, 1])))
        } else {
            Err(failure("its output is not floats in two, three or four dimensions"))
        }
    }

    /// The last tokens are a grid of patches, if some stride makes their number fit an image of this size.
    fn answer_of_tokens(&self, tokens: &[f32], channels: usize, image_size: [usize; 2]) -> Answer {
        let count = tokens.len() / channels;
        let strides = self.spec.stride.map_or(STRIDES, |known| known..=known);
        let mut grids = strides.map(|stride| image_size.map(|side| side / stride));
        let patch_counts = count.saturating_sub(MAX_LEADING_TOKENS).max(1)..=count;
        let size = grids.find(|[cols, rows]| patch_counts.contains(&(cols * rows))).unwrap_or([count, 1]);
        let (leading, patches) = tokens.split_at((count - size[0] * size[1]) * channels);
        let class_token = leading.get(..channels).map(<[f32]>::to_vec);
        Answer { cells: CellGrid { size, channels, values: patches.to_vec() }, class_token }
    }

    /// An embedding is the class token, or else the mean cell. Every other output is the one layer that it gives.
    pub fn run(&self, pixels: CellGrid, output: Output) -> Result<CellGrid> {
        let image_size = pixels.size;
        let Answer { cells, class_token } = self.answer(pixels)?;
        let Some(stride) = self.spec.stride.filter(|_| output != Output::Embedding) else {
            return Ok(class_token.map_or_else(|| cells.mean_cell(), |token| CellGrid::from_planes(&token, [1, 1])));
        };
        let mut cells = cells.resampled(image_size.map(|side| side / stride));
        cells.values.chunks_mut(cells.channels).for_each(unit_length);
        Ok(cells)
    }
}
