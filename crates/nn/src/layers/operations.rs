//! Operations without weights.

use crate::kernels::vectors;
use crate::onnx::{Filter, Tensor};
use crate::value::Value;
use crate::{CellGrid, unit_length};

/// The channels of an image.
pub const COLOURS: usize = 3;
const MAX_BYTE: f32 = u8::MAX as f32;
/// ImageNet's mean colour and its standard deviations, from 0 to 1.
pub const IMAGENET: [[f32; COLOURS]; 2] = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]];
/// Tokens go through a residual branch this many at a time, which keeps its wider values in the cache.
const TOKENS_PER_CHUNK: usize = 108;

impl Value<'_> {
    /// Pixels from 0 to 255, standardised by a mean colour and standard deviations from 0 to 1.
    pub fn standardized(self, [means, deviations]: [[f32; COLOURS]; 2]) -> Self {
        let means = means.map(|mean| MAX_BYTE * mean);
        let factors = deviations.map(|deviation| 1.0 / (MAX_BYTE * deviation));
        match self {
            Self::Native(mut x) => {
                for pixel in x.values.as_chunks_mut::<COLOURS>().0 {
                    *pixel = std::array::from_fn(|colour| (pixel[colour] - means[colour]) * factors[colour]);
                }
                Self::Native(x)
            }
            Self::Graph(x) => {
                let x = x.channels_first();
                let [means, factors] = [means, factors].map(|values| x.graph.array(&[COLOURS, 1, 1], &values));
                Self::channels_first((x - means) * factors)
            }
        }
    }

    pub fn relu(mut self) -> Self {
        match &mut self {
            Self::Native(x) => vectors::relu(&mut x.values),
            Self::Graph(x) => *x = x.map(Tensor::relu),
        }
        self
    }

    /// The sum with a value of the same shape.
    pub fn plus(mut self, other: &Self) -> Self {
        match &mut self {
            Self::Native(x) => vectors::add(&other.array().values, 1.0, &mut x.values),
            Self::Graph(x) => *x = x.map(|own| own + other.symbol().laid_out_like(*x)),
        }
        self
    }

    /// `self + branch(self)`, for a branch that treats each token alone.
    pub fn plus_per_token(self, branch: impl Fn(&Self) -> Self) -> Self {
        let Self::Native(mut x) = self else {
            return branch(&self).plus(&self);
        };
        let (pool, channels) = (x.pool, x.channels);
        for tokens in x.values.chunks_mut(TOKENS_PER_CHUNK * channels) {
            let mut chunk = pool.array([tokens.len() / channels, 1], channels);
            chunk.values.copy_from_slice(tokens);
            vectors::add(&branch(&Self::Native(chunk)).array().values, 1.0, tokens);
        }
        Self::Native(x)
    }

    /// The first token, as a grid of one cell.
    pub fn first_token(&self) -> Self {
        match self {
            Self::Native(x) => {
                let mut token = x.pool.array([1, 1], x.channels);
                token.values.copy_from_slice(x.at([0, 0]));
                Self::Native(token)
            }
            Self::Graph(x) => Self::channels_last(x.channels_last().slice(2, 0..1)),
        }
    }

    /// The tokens after the first, on the grid of the `patches` that they came from.
    pub fn patch_tokens(&self, patches: &Self) -> Self {
        match self {
            Self::Native(x) => {
                let mut grid = patches.array().with_channels(x.channels);
                grid.values.copy_from_slice(&x.values[x.channels..]);
                Self::Native(grid)
            }
            Self::Graph(x) => {
                let shape = patches.symbol().channels_last().sides(0..4);
                Self::channels_last(x.channels_last().slice(2, 1..i64::MAX).reshape_to(shape))
            }
        }
    }

    /// The mean cell, as a grid of one.
    pub fn global_average(&self) -> Self {
        match self {
            Self::Native(x) => Self::Native(x.pool.adopt(x.mean_cell())),
            Self::Graph(x) => Self::channels_first(x.channels_first().apply("GlobalAveragePool", &[], &[])),
        }
    }

    /// With each cell scaled to unit length.
    pub fn unit_length(mut self) -> Self {
        match &mut self {
            Self::Native(x) => {
                let CellGrid { values, channels, .. } = &mut **x;
                values.chunks_mut(*channels).for_each(unit_length);
                self
            }
            Self::Graph(x) => Self::channels_first(x.channels_first().unit_length(1)),
        }
    }

    /// The same area on the grid of `other`, by bilinear interpolation.
    pub fn resampled_like(self, other: &Self) -> Self {
        match self {
            Self::Native(x) => Self::Native(other.array().pool.adopt(x.into_grid().resampled(other.array().size))),
            Self::Graph(x) => {
                let size = other.symbol().channels_first().grid_size();
                Self::channels_first(x.channels_first().resize_grid(size, Filter::Bilinear))
            }
        }
    }

    /// The channels of some `layers` on one grid, one after another in each cell.
    pub fn concat(layers: &[Self]) -> Self {
        match &layers[0] {
            Self::Native(first) => {
                let channels = layers.iter().map(|layer| layer.array().channels).sum();
                let mut values = Vec::with_capacity(first.count() * channels);
                for place in first.places() {
                    layers.iter().for_each(|layer| values.extend_from_slice(layer.array().at(place)));
                }
                Self::Native(first.pool.adopt(CellGrid { size: first.size, channels, values }))
            }
            Self::Graph(_) => {
                let layers = Vec::from_iter(layers.iter().map(|layer| layer.symbol().channels_first()));
                Self::channels_first(Tensor::concat(1, &layers))
            }
        }
    }

    /// The mean of some `layers` of one shape.
    pub fn mean(layers: &[Self]) -> Self {
        let share = 1.0 / layers.len() as f32;
        match &layers[0] {
            Self::Native(first) => {
                let mut mean = CellGrid::zeros(first.size, first.channels);
                layers.iter().for_each(|layer| vectors::add(&layer.array().values, share, &mut mean.values));
                Self::Native(first.pool.adopt(mean))
            }
            Self::Graph(first) => {
                let others = layers[1..].iter().map(|layer| layer.symbol().laid_out_like(*first));
                Self::Graph(first.map(|first| others.fold(first, |sum, layer| sum + layer) * share))
            }
        }
    }
}
