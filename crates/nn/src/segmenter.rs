//! A network that outlines what a prompt points at, from the bytes of its file.

use crate::architectures::sam2::{FINENESS, PointKind, Sam2};
use crate::checkpoint::Checkpoint;
use crate::network::{check_finite, natively};
use crate::onnx::Tensor;
use crate::value::{Pool, Value};
use crate::{CellGrid, Result};
use std::sync::Arc;

/// SAM 2.1, at the size that is called tiny.
pub struct Segmenter(Sam2);

/// What a [`Segmenter`] makes of an image, for any number of prompts: grids of cells.
///
/// The first has a cell for each [`Segmenter::STRIDE`]. The next two are finer, and the last encodes where the first's lie.
pub type Embedding<T = CellGrid> = [T; 4];

/// The masks for one prompt.
pub struct Masks<T = CellGrid> {
    /// A channel for each mask, which is above 0 inside it.
    pub logits: T,
    /// One cell, with the logit of the IoU that the network expects of each.
    pub quality: T,
}

impl Segmenter {
    /// The pixels along a cell of an embedding.
    pub const STRIDE: usize = 16;
    /// The logits along such a cell.
    pub const LOGITS_PER_CELL: usize = FINENESS[2];

    /// Checks the file's shapes, so that running it cannot panic.
    pub fn new(file: Arc<[u8]>) -> Result<Self> {
        Sam2::load(&Checkpoint::new(file)?).map(Self)
    }

    /// The file in int8, without the layers for video.
    pub fn quantized(file: Arc<[u8]>) -> Result<Arc<[u8]>> {
        let checkpoint = Checkpoint::new(file)?;
        Sam2::load(&checkpoint)?;
        checkpoint.quantized().map(Into::into)
    }

    fn embed<'v>(&self, pixels: Value<'v>) -> Embedding<Value<'v>> {
        let [coarse, middle, fine] = self.0.encode(pixels);
        let positions = self.0.decoder.positions(&coarse.centres());
        [coarse, middle, fine, positions]
    }

    /// Of red, green and blue `pixels` from 0 to 255, whose sides are multiples of 32.
    pub fn encode(&self, pixels: CellGrid) -> Result<Embedding> {
        natively(|pool| self.embed(Value::Native(pool.adopt(pixels))).map(|grid| grid.into_array().into_grid()))
    }

    /// The same in a graph, where grids are shaped `[1, channels, rows, columns]`.
    pub fn encode_in_graph<'g>(&self, pixels: Tensor<'g>) -> Embedding<Tensor<'g>> {
        self.embed(Value::channels_first(pixels)).map(|grid| grid.symbol().channels_first())
    }

    /// The masks in the embedding's cells from one of the `corners` up to the other.
    /// The `points` are a row of cells, one for each of the `kinds`, with shares of the image's width and height.
    pub fn decode(
        &self,
        embedding: &Embedding,
        [from, to]: [[usize; 2]; 2],
        points: CellGrid,
        kinds: &[PointKind],
    ) -> Result<Masks> {
        let [logits, quality] = natively(|pool: &Pool| {
            let [coarse, positions, points] =
                [embedding[0].clone(), embedding[3].clone(), points].map(|grid| Value::Native(pool.adopt(grid)));
            let [tokens, cells] = self.0.decoder.attend(coarse, positions, &points, kinds);
            let part = |k: usize| {
                let [corner, size] =
                    [from, [to[0] - from[0], to[1] - from[1]]].map(|own| own.map(|at| at * FINENESS[k]));
                tokens.constant([&**cells.array(), &embedding[1], &embedding[2]][k].cropped(corner, size))
            };
            let outputs = self.0.decoder.masks(&tokens, std::array::from_fn(part));
            outputs.map(|grid| grid.into_array().into_grid())
        })?;
        Ok(Masks { logits: check_finite(logits)?, quality })
    }

    /// The same in a graph.
    pub fn decode_in_graph<'g>(
        &self,
        embedding: Embedding<Tensor<'g>>,
        [from, to]: [Tensor<'g>; 2],
        points: Tensor<'g>,
        kinds: &[PointKind],
    ) -> Masks<Tensor<'g>> {
        let [coarse, positions, points] = [embedding[0], embedding[3], points].map(Value::channels_first);
        let [tokens, cells] = self.0.decoder.attend(coarse, positions, &points, kinds);
        let grids = [cells.symbol().channels_first(), embedding[1], embedding[2]];
        let part = |k: usize| Value::channels_first(grids[k].crop(from * FINENESS[k] as f32, to * FINENESS[k] as f32));
        let outputs = self.0.decoder.masks(&tokens, std::array::from_fn(part));
        let [logits, quality] = outputs.map(|grid| grid.symbol().channels_first());
        Masks { logits, quality }
    }
}
