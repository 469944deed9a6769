//! What a network gives: a vector, a grid of cells, or a transformer's tokens.

use rten::Value;

/// The pixels across a cell that a network may have.
pub const STRIDES: std::ops::RangeInclusive<usize> = 4..=64;
/// A larger output would overflow when it is squared and summed.
const LARGEST_OUTPUT: f32 = 1e15;
/// Before its patches a transformer may have a class token, and a few registers.
const MAX_LEADING_TOKENS: usize = 8;

/// One of a network's outputs, a channel after another.
pub struct Output {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    class_token: Option<Vec<f32>>,
}

impl Output {
    /// For an image of this `size`, from a network with this `stride` if that is known.
    pub fn new(value: Value, size: [usize; 2], stride: Option<usize>) -> Option<Self> {
        let plain = |shape: &[usize], values| Self { shape: shape.to_vec(), values, class_token: None };
        let output = if let Ok((shape, values)) = value.clone().into_shape_vec::<f32, 4>() {
            plain(&shape, values)
        } else if let Ok(([1, _, width @ (1..)], values)) = value.clone().into_shape_vec::<f32, 3>() {
            Self::of_tokens(&values, width, size, stride)
        } else {
            let (shape, values) = value.into_shape_vec::<f32, 2>().ok()?;
            plain(&shape, values)
        };
        let mut all = output.values.iter().chain(output.class_token.iter().flatten());
        let is_usable = !output.values.is_empty() && all.all(|value| value.abs() < LARGEST_OUTPUT);
        is_usable.then_some(output)
    }

    /// The last tokens are a grid of patches, if some stride makes their number fit the image.
    fn of_tokens(tokens: &[f32], width: usize, size: [usize; 2], stride: Option<usize>) -> Self {
        let count = tokens.len() / width;
        let mut grids = stride.map_or(STRIDES, |known| known..=known).map(|stride| size.map(|side| side / stride));
        let fits = |[cols, rows]: &[usize; 2]| {
            (count.saturating_sub(MAX_LEADING_TOKENS).max(1)..=count).contains(&(cols * rows))
        };
        let [cols, rows] = grids.find(fits).unwrap_or([count, 1]);
        let cells = cols * rows;
        let (leading, patches) = tokens.split_at((count - cells) * width);
        let values = (0..patches.len()).map(|at| patches[at % cells * width + at / cells]).collect();
        Self { shape: vec![1, width, rows, cols], values, class_token: leading.get(..width).map(<[f32]>::to_vec) }
    }

    /// One vector for the whole image: the class token, or else each channel's mean.
    pub fn summary(self) -> Vec<f32> {
        let planes = self.values.chunks(self.values.len() / self.shape[1]);
        self.class_token.unwrap_or_else(|| planes.map(|plane| plane.iter().sum::<f32>() / plane.len() as f32).collect())
    }
}
