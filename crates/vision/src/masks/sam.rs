//! Outlining what boxes hold, with SAM 2.1 (Ravi and others, 2025).
//!
//! The network sees a square of [`SIDE`] pixels. That is the whole photo or, for an object that would be tiny there, the
//! tile round it at a larger scale. Each tile is encoded once, and a box's mask is made only round that box.

use super::patch::{self, Patch};
use super::{Mask, Point};
use crate::features::{Backbone, CellGrid, network_failure, pixels};
use crate::geometry::graph::Boxes;
use crate::{Image, Rect, Result, image};
use polycone_learn::{Monitor, kernels};
use polycone_nn::onnx::{Filter, Tensor};
use polycone_nn::{Embedding, Masks, PointKind, Segmenter};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub(crate) const SIDE: usize = 512;
const CELLS: usize = SIDE / Segmenter::STRIDE;
const CORNERS: [PointKind; 2] = [PointKind::TopLeft, PointKind::BottomRight];
/// Tiles overlap, and have so many times the side that they would have without.
const TILE_MARGIN: f64 = 1.2;
/// A box gets the largest scale at which its longer side has at most so many of the network's pixels. Its region then
/// lies within its tile.
const MAX_BOX_SIDE: f64 = 60.0;
/// No tile has fewer of the photo's pixels along it.
const MIN_TILE: f64 = 256.0;
/// Logits are made for so many cells round a box's region, which interpolation reaches into.
const CONTEXT_CELLS: f64 = 0.25;
/// A mask's weight rises e-fold with each so much of the IoU that the network expects of it.
const TEMPERATURE: f32 = 0.1;

/// The network, with its weights in int8. Its clones share them.
#[derive(Clone)]
pub struct Sam {
    weights: Arc<[u8]>,
    network: Arc<OnceLock<polycone_nn::Result<Segmenter>>>,
}

/// The whole pixels that the network sees of a photo of `size`, for the sake of a box.
pub(crate) fn tile(rect: Rect, size: [usize; 2]) -> Rect {
    let longer = size[0].max(size[1]) as f64;
    let least = (rect.w.max(rect.h) * SIDE as f64 / MAX_BOX_SIDE).max(MIN_TILE);
    let halvings = (longer * TILE_MARGIN / least).log2().floor();
    let [[x, w], [y, h]] = [0, 1].map(|axis| {
        let side = size[axis] as f64;
        let count = (halvings - (longer / side).log2().round()).max(0.0).exp2();
        let length = (side * TILE_MARGIN / count).min(side).round();
        let position = (rect.centre()[axis] * count / side).floor().clamp(0.0, count - 1.0);
        [((position + 0.5) * side / count - length / 2.0).floor().clamp(0.0, side - length), length]
    });
    Rect { x, y, w, h }
}

/// The cells of a tile's embedding that get logits for a `region`.
fn context(region: Rect, tile: Rect) -> Rect {
    let own = patch::in_frame(region, tile, [CELLS; 2]);
    let extra = 2.0 * CONTEXT_CELLS;
    patch::pixels_round(Rect::around(own.centre(), own.w + extra, own.h + extra), [CELLS; 2])
}

/// A point of the photo, and what it says of the object.
pub(crate) type PromptPoint = (Point, PointKind);

/// The prompt that a box is.
pub(crate) fn box_prompt(rect: Rect) -> Vec<PromptPoint> {
    rect.corners().into_iter().zip(CORNERS).collect()
}

/// The network's masks for one prompt.
pub(crate) struct Decoded {
    /// What their logits lie on, in the photo.
    region: Rect,
    masks: Masks,
}

impl Decoded {
    /// The IoU that the network expects of each mask.
    pub fn qualities(&self) -> Vec<f32> {
        self.masks.quality.map(|logit| 1.0 / (1.0 + (-logit).exp())).values
    }

    fn patch(&self, logit_of: impl Fn(&[f32]) -> f32) -> Patch {
        let CellGrid { size, channels, ref values } = self.masks.logits;
        let logits = CellGrid { size, channels: 1, values: values.chunks(channels).map(logit_of).collect() };
        Patch { region: self.region, logits }
    }

    /// One of the masks.
    pub fn mask(&self, position: usize) -> Patch {
        self.patch(|each| each[position])
    }

    /// Their weighted mean. For a box, that overlaps labels better than any one of them.
    pub fn blended(&self) -> Patch {
        let weights = Vec::from_iter(self.qualities().into_iter().map(|quality| (quality / TEMPERATURE).exp()));
        let total: f32 = weights.iter().sum();
        self.patch(|each| kernels::dot(each, &weights) / total)
    }
}

fn blended_in_graph<'g>(Masks { logits, quality }: Masks<Tensor<'g>>) -> Tensor<'g> {
    let weights = (quality.apply("Sigmoid", &[], &[]) / TEMPERATURE).exp();
    (logits * weights).sum(1) / weights.sum(1)
}

impl Sam {
    /// The one that a model holds, as the content of a safetensors file.
    pub fn new(weights: Arc<[u8]>) -> Self {
        Self { weights, network: Arc::default() }
    }

    /// From the weights as they are published, which are fetched if need be.
    pub fn of(published: &Backbone, monitor: Monitor<'_>) -> Result<Self> {
        let weights = Segmenter::quantized(published.read(monitor)?);
        weights.map(Self::new).map_err(|cause| network_failure(published.name(), &cause))
    }

    /// The content of its file.
    pub fn weights(&self) -> &[u8] {
        &self.weights
    }

    fn with_network<T>(&self, work: impl FnOnce(&Segmenter) -> polycone_nn::Result<T>) -> Result<T> {
        let network = self.network.get_or_init(|| Segmenter::new(Arc::clone(&self.weights)));
        let outcome = network.as_ref().map_err(Clone::clone).and_then(work);
        outcome.map_err(|cause| network_failure("the network that outlines", &cause))
    }

    /// Loads it, which would otherwise happen on first use.
    pub(crate) fn prepare(&self) -> Result<()> {
        self.with_network(|_| Ok(()))
    }

    /// What it makes of a tile of an image, for any number of prompts.
    pub(crate) fn encode(&self, image: &Image, tile: Rect) -> Result<Embedding> {
        let square = image.resized_part(tile, [SIDE; 2]);
        self.with_network(|network| network.encode(pixels(square.view())))
    }

    /// The masks for a prompt, at least as far as `region` lies in the `tile` that has this `embedding`.
    pub(crate) fn decode(
        &self,
        embedding: &Embedding,
        tile: Rect,
        region: Rect,
        prompt: &[PromptPoint],
    ) -> Result<Decoded> {
        let cells = context(region, tile);
        let corners = cells.corners().map(|corner| corner.map(|at| at as usize));
        let shares = prompt.iter().flat_map(|&([x, y], _)| [(x - tile.x) / tile.w, (y - tile.y) / tile.h]);
        let values = shares.map(|share| share.clamp(0.0, 1.0) as f32).collect();
        let points = CellGrid { size: [prompt.len(), 1], channels: 2, values };
        let kinds = Vec::from_iter(prompt.iter().map(|&(_, kind)| kind));
        let masks = self.with_network(|network| network.decode(embedding, corners, points, &kinds))?;
        Ok(Decoded { region: patch::out_of_frame(cells, tile, [CELLS; 2]), masks })
    }

    /// The mask of the object in each box.
    pub fn outline(&self, image: &Image, rects: &[Rect], monitor: Monitor<'_>) -> Result<Vec<Mask>> {
        self.with_patches(image, rects, monitor, |position, patch| patch.to_mask(rects[position], image.size()))
    }

    /// What `finish` makes of each box's position and its patch, which lies on [its region](patch::region).
    pub(crate) fn with_patches<T: Send>(
        &self,
        image: &Image,
        rects: &[Rect],
        monitor: Monitor<'_>,
        finish: impl Fn(usize, Patch) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut by_tile = BTreeMap::<[usize; 4], Vec<usize>>::new();
        for (position, &rect) in rects.iter().enumerate() {
            by_tile.entry(<[f64; 4]>::from(tile(rect, image.size())).map(|at| at as usize)).or_default().push(position);
        }
        let of_tile = |(tile, positions): (&[usize; 4], &Vec<usize>)| {
            monitor.check()?;
            let tile = Rect::from(tile.map(|at| at as f64));
            let embedding = self.encode(image, tile)?;
            let of_box = |&position: &usize| {
                monitor.check()?;
                let region = patch::region(rects[position], image.size());
                let decoded = self.decode(&embedding, tile, region, &box_prompt(rects[position]))?;
                Ok((position, finish(position, decoded.blended().on(region))))
            };
            positions.iter().map(of_box).collect::<Result<Vec<_>>>()
        };
        let mut results =
            Vec::from_iter(by_tile.par_iter().map(of_tile).collect::<Result<Vec<_>>>()?.into_iter().flatten());
        results.sort_unstable_by_key(|&(position, _)| position);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

fn tiles_in_graph<'g>(rects: Boxes<'g>, size: Tensor<'g>) -> Boxes<'g> {
    let log2 = |value: Tensor<'g>| value.ln() / std::f32::consts::LN_2;
    let size = size.unsqueeze(&[0]).expand(rects.size().shape());
    let longer = size.largest(1);
    let least = (rects.size().largest(1) * (SIDE as f64 / MAX_BOX_SIDE)).max(MIN_TILE);
    let halvings = log2(longer * TILE_MARGIN / least).floor();
    let counts = ((halvings - log2(longer / size).round_half_up()).relu() * std::f32::consts::LN_2).exp().round();
    let lengths = (size * TILE_MARGIN / counts).min(size).round_half_up();
    let positions = ((rects.low() + rects.size() / 2.0) * counts / size).floor().clamp(0.0, counts - 1.0);
    Boxes::new(((positions + 0.5) * size / counts - lengths / 2.0).floor().clamp(0.0, size - lengths), lengths)
}

impl Sam {
    /// [`Sam::with_patches`] in a graph. `finish` gets one row of the `boxes` and its logits, and gives a row of so many
    /// values. Those come in any order.
    pub(crate) fn with_patches_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        boxes: Boxes<'g>,
        width: usize,
        finish: impl Fn(Boxes<'g>, Tensor<'g>) -> Tensor<'g>,
    ) -> Result<Tensor<'g>> {
        let (graph, size) = (image.graph, image.grid_size());
        let [square, cells] = [SIDE, CELLS].map(|side| graph.pair([side as f64; 2]));
        let pairs = |rect: Boxes<'g>| [rect.low(), rect.high()].map(|corner| corner.reshape(&[2]));
        let of_tile = |network: &Segmenter, [waiting, done]: [Tensor<'g>; 2]| {
            // Where shapes are fixed, the one tile is the whole image, and each box is decoded on all of it.
            let whole = |size: Tensor<'g>| Boxes(Boxes::new(size * 0.0, size).0 + waiting.entry(0).filled_with(0.0));
            let tiles = if graph.is_fixed() { whole(size) } else { tiles_in_graph(Boxes(waiting), size) };
            let tile = Boxes(tiles.0.slice(0, 0..1));
            let is_own = (tiles.0 - tile.0).abs().sum(1).equals(0.0);
            let [from, to] = pairs(tile);
            let embedding =
                network.encode_in_graph(image::graph::resized(image.crop(from, to), square, Filter::PillowBicubic));
            let of_box = |row| {
                let region = patch::in_frame_in_graph(patch::region_in_graph(Boxes(row), size), tile, cells);
                let widened = Boxes::new(region.low() - CONTEXT_CELLS, region.size() + 2.0 * CONTEXT_CELLS);
                let context = match graph.is_fixed() {
                    true => Boxes(whole(cells).0.slice(0, 0..1)),
                    false => patch::pixels_round_in_graph(widened, cells),
                };
                let points = patch::in_frame_in_graph(Boxes(row), tile, graph.pair([1.0; 2])).edges().clamp(0.0, 1.0);
                let points = points.reshape(&[2, 2]).to_grid(graph.pair([2.0, 1.0]));
                let logits = blended_in_graph(network.decode_in_graph(embedding, pairs(context), points, &CORNERS));
                let in_logits = patch::in_frame_in_graph(region, context, logits.grid_size());
                finish(Boxes(row), patch::sampled_in_graph(logits, in_logits, patch::SIDE))
            };
            let rows = waiting.keep(is_own).in_chunks(graph.list(&[1.0]), width, of_box);
            let waiting = waiting.keep(is_own.negated());
            Ok(([waiting, Tensor::concat(0, &[done, rows])], waiting.length(0).above(0.0)))
        };
        let (count, start) = (boxes.0.length(0), [boxes.0, graph.array(&[0, width], &[])]);
        let all =
            |network: &Segmenter| graph.repeat_while(count, count.above(0.0), start, |_, rows| of_tile(network, rows));
        graph.in_scope("sam", || self.with_network(all)).map(|[_, done]| done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Boxes of all sizes, each with the size of its photo.
    fn boxes() -> impl Iterator<Item = (Rect, [usize; 2])> {
        let mut rng = fastrand::Rng::with_seed(0);
        (0..40).map(move |k| {
            let size = [[6000, 4000], [640, 480], [300, 3000], [20, 10]][k % 4];
            let [w, h] = size.map(|side| side as f64 * 0.5f64.powf(8.0 * rng.f64()));
            let [x, y] = [rng.f64() * (size[0] as f64 - w), rng.f64() * (size[1] as f64 - h)];
            (Rect { x, y, w, h }, size)
        })
    }

    #[test]
    fn a_box_lies_in_its_tile_and_is_not_tiny_there_if_the_photo_has_the_pixels() {
        for (rect, size) in boxes() {
            let own = tile(rect, size);
            assert!(own.clipped(size) == own && own.shared(rect) > 0.999 * rect.area(), "{rect:?} in {own:?}");
            let longer = own.w.max(own.h);
            assert!(rect.w.max(rect.h) * SIDE as f64 / longer > 20.0 || longer < 3.0 * MIN_TILE, "{rect:?} in {own:?}");
        }
    }

    #[test]
    #[cfg(feature = "runtime")]
    fn the_graph_takes_the_same_tiles() {
        let values = |rect: Rect| <[f64; 4]>::from(rect).map(|at| at as f32);
        for (rect, size) in boxes() {
            let found = polycone_nn::onnx::evaluate(|graph| {
                tiles_in_graph(Boxes(graph.array(&[1, 4], &values(rect))), graph.pair(size.map(|side| side as f64))).0
            });
            assert_eq!(found, values(tile(rect, size)));
        }
    }
}
