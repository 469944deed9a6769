//! The form in which a model of photos is exported.

use crate::Result;
use polycone_learn::require;
use polycone_nn::onnx::{DataType, Graph, Side, Tensor};
use std::ops::RangeInclusive;

/// The sides that an image of a fixed size may have.
const SIDES: RangeInclusive<usize> = 32..=4096;
const BOXES: RangeInclusive<usize> = 1..=1000;

/// How a model of photos is written as ONNX.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct OnnxOptions {
    /// The width and the height of the only images that it takes. Then every shape is fixed, and there is no loop.
    pub size: Option<[usize; 2]>,
    /// Detector: the least score of a box that it gives. By default it gives enough for a whole precision–recall curve.
    pub threshold: Option<f64>,
    /// Detector, at a fixed size: the rows of its outputs.
    pub max_boxes: Option<usize>,
}

impl OnnxOptions {
    /// For images of this width and height.
    pub fn at(size: [usize; 2]) -> Self {
        Self { size: Some(size), ..Self::default() }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        require!(self.threshold.is_none_or(f64::is_finite), Setting, "the threshold must be a finite number");
        let has_sides = self.size.iter().flatten().all(|side| SIDES.contains(side));
        require!(has_sides, Setting, "each side of the size must be from {} to {} pixels", SIDES.start(), SIDES.end());
        require!(self.max_boxes.is_none() || self.size.is_some(), Setting, "a number of boxes goes with a size");
        let has_boxes = self.max_boxes.is_none_or(|count| BOXES.contains(&count));
        require!(has_boxes, Setting, "the number of boxes must be from {} to {}", BOXES.start(), BOXES.end());
        Ok(())
    }

    /// An empty graph of this form.
    #[doc(hidden)]
    pub fn graph(&self) -> Result<Graph> {
        self.check()?;
        let graph = if self.size.is_some() { Graph::of_fixed_shapes() } else { Some(Graph::of_tensors()) };
        graph.ok_or_else(|| {
            crate::Error::Setting("this build of polycone runs no networks, and so cannot fix a size".into())
        })
    }

    /// Declares the input `image`, which is bytes shaped `[height, width, 3]`. Gives it as floats from 0 to 255, shaped
    /// `[1, colours, rows, columns]`.
    #[doc(hidden)]
    pub fn input<'g>(&self, graph: &'g Graph) -> Tensor<'g> {
        let [width, height] =
            self.size.map_or([Side::Free("width"), Side::Free("height")], |size| size.map(Side::Fixed));
        let image = graph.input_of("image", DataType::Uint8, &[height, width, Side::Fixed(3)]);
        // TensorRT does nothing with bytes but cast them.
        graph.tensor(&graph.cast(&image, DataType::Float)).transpose(&[2, 0, 1]).unsqueeze(&[0])
    }
}
