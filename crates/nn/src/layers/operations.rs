//! Operations without weights.

use crate::kernels::float_matmul::FloatMatmul;
use crate::kernels::{gelu, vectors};
use crate::onnx::{Filter, Tensor};
use crate::value::Value;
use crate::{CellGrid, unit_length};
use std::f32::consts::SQRT_2;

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

    /// With a grid added to it, which is repeated to cover it.
    pub fn plus_tiled(self, tile: &CellGrid) -> Self {
        match self {
            Self::Native(mut x) => {
                for place in x.places() {
                    vectors::add(tile.at([0, 1].map(|axis| place[axis] % tile.size[axis])), 1.0, x.at_mut(place));
                }
                Self::Native(x)
            }
            Self::Graph(x) => {
                let x = x.channels_last();
                let [columns, rows] = tile.size;
                let positions = |axis: i64, period: usize| x.length(axis).range().remainder(period as f32).int();
                let tile = x.graph.array(&[rows, columns, tile.channels], &tile.values);
                Self::channels_last(x + tile.gather(0, positions(1, rows)).gather(1, positions(2, columns)))
            }
        }
    }

    /// GELU (Hendrycks and Gimpel, 2016).
    pub fn gelu(mut self) -> Self {
        match &mut self {
            Self::Native(x) => gelu::exact(&mut x.values),
            Self::Graph(x) => *x = x.map(|x| x * ((x / SQRT_2).erf() + 1.0) * 0.5),
        }
        self
    }

    /// In each cell the sines of its channels, and then their cosines.
    pub fn sines_and_cosines(&self) -> Self {
        let of = |function: fn(f32) -> f32, operator: &str| match self {
            Self::Native(x) => self.constant(x.map(function)),
            Self::Graph(x) => Self::Graph(x.map(|x| x.apply(operator, &[], &[]))),
        };
        Self::concat(&[of(f32::sin, "Sin"), of(f32::cos, "Cos")])
    }

    /// Where each cell's centre lies, in shares of the grid's width and height.
    pub fn centres(&self) -> Self {
        match self {
            Self::Native(x) => {
                let centre = |place: [usize; 2]| [0, 1].map(|axis| (place[axis] as f32 + 0.5) / x.size[axis] as f32);
                self.constant(CellGrid { size: x.size, channels: 2, values: x.places().flat_map(centre).collect() })
            }
            Self::Graph(x) => {
                let size = x.channels_first().grid_size();
                Self::channels_first(((size.places() + 0.5) / size).to_grid(size))
            }
        }
    }

    /// In each cell, its product with each of some `tokens`.
    pub fn products_with(&self, tokens: &Self) -> Self {
        match self {
            Self::Native(x) => {
                let tokens = tokens.array();
                let mut y = x.with_channels(tokens.count());
                FloatMatmul::new(&tokens.values, vec![0.0; tokens.count()]).apply(&x.values, &mut y.values);
                Self::Native(y)
            }
            Self::Graph(x) => {
                Self::channels_last(x.channels_last().matmul(tokens.symbol().channels_last().transpose(&[0, 1, 3, 2])))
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
