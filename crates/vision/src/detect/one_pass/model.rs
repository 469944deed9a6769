//! A trained one-pass detector, and running it.

use super::border::{Border, Borders};
use super::budget::{MAX_CELLS, grid_size, pixels};
use super::dense_head::DenseHead;
use super::describe::{CELL_CHANNELS, Described, Describer, Description, PIXELS_PER_CELL, SMALL_PIXELS_PER_CELL};
use super::edge_step::EdgeStep;
use super::head::Head;
use super::propose::Proposer;
use super::refine::STEPS;
use super::scene::{GraphScene, Scene};
use super::suppress::{suppress, suppress_in_graph};
use crate::boxes::graph::{Boxes, area};
use crate::boxes::suppression::{Hit, kept_by_nms};
use crate::features::Encoder;
use crate::{Image, Rect, Result, image};
use polycone_learn::Monitor;
use polycone_learn::regression::Regression;
use polycone_nn::onnx::{Filter, Tensor};

/// Candidates that overlap by more than this are the same box, and are scored once.
const SAME_BOX: f64 = 0.92;
/// Not even the shrunken copies had objects under this share of a small one, so the score of such a box means nothing.
const MIN_SHARE_OF_SMALL: f64 = 0.25;
/// An image never gets more proposals of each kind than this.
const MAX_PROPOSALS: f64 = 3000.0;
/// The grid for small objects is for boxes up to this many times the size of a small object.
const SMALL_OBJECT_REACH: f64 = 1.5;
/// A second scale is searched only if it has at least this many times the cells.
const MUCH_FINER: f64 = 2.0;
/// A box that no class scores this much is not worth tightening.
const MIN_TIGHTENED: f32 = 0.1;

/// How many cells and proposals an image gets.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The cells that a photo is scaled to.
    pub cells: f64,
    /// The proposals of each kind for each cell.
    pub proposals_per_cell: f64,
    /// The shorter side, in cells, of the small objects that it learned from.
    pub small_side: f64,
    /// If those were small, the pixels in a cell of the largest training photo. A far larger photo may be a wider view
    /// and not a sharper one, so it is searched at this scale too.
    pub pixels_per_cell: Option<f64>,
    /// Whether a photo's mirror image is searched too: flip augmentation at test time.
    pub flips: bool,
    /// The cells of a further scale, for objects no larger than the small ones that it learned from.
    pub small_object_cells: Option<f64>,
}

impl Scale {
    pub(super) fn proposals(&self, size: [usize; 2]) -> usize {
        (self.proposals_per_cell * pixels(size)).min(MAX_PROPOSALS).ceil() as usize
    }

    /// The boxes to score: those after the last step of refinement, and those before it.
    pub(super) fn candidates(&self, refined: &[Rect], before: &[Rect]) -> Vec<Rect> {
        let is_plausible = |rect: &Rect| rect.shorter() >= MIN_SHARE_OF_SMALL * self.small_side;
        let all = Vec::from_iter(refined.iter().chain(before).copied().filter(is_plausible));
        kept_by_nms(&all, |&rect| rect, |kept, &later| kept.iou(later) > SAME_BOX).copied().collect()
    }

    /// The grids on which an image of this size is searched.
    fn grids(&self, size: [usize; 2], min_size: Option<f64>) -> Vec<[usize; 2]> {
        let pixels_per_cell = min_size.map(|side| (side / self.small_side).powi(2)).or(self.pixels_per_cell);
        let finer = pixels_per_cell.map(|each| (pixels(size) / each.max(1.0)).min(MAX_CELLS));
        let cells = std::iter::once(self.cells).chain(finer.filter(|&finer| finer >= MUCH_FINER * self.cells));
        cells.map(|cells| grid_size(size, cells)).collect()
    }

    /// The grid for small objects, if it would show much more, and the shorter side in pixels of those objects.
    fn small_object_grid(&self, size: [usize; 2]) -> Option<([usize; 2], f64)> {
        let cells = self.small_object_cells.filter(|&cells| cells >= MUCH_FINER * self.cells)?;
        Some((grid_size(size, cells), SMALL_OBJECT_REACH * self.small_side * (pixels(size) / self.cells).sqrt()))
    }

    fn is_whole(&self) -> bool {
        let mut cells = std::iter::once(self.cells).chain(self.small_object_cells);
        cells.all(|cells| (1.0..=MAX_CELLS).contains(&cells)) && self.proposals_per_cell > 0.0 && self.small_side > 0.0
    }
}

/// The hits of each class, from each box's scores.
pub fn hits_by_class(rects: &[Rect], scores: &[f32], classes: usize) -> Vec<Vec<Hit>> {
    let hit = |k: usize, class: usize| Hit { rect: rects[k], score: scores[k * classes + class] };
    (0..classes).map(|class| (0..rects.len()).map(|k| hit(k, class)).collect()).collect()
}

/// Each class's boxes, with their margins from its border.
type Hits = Vec<Vec<(Hit, f32)>>;

/// A network and the fits on top of it.
#[derive(Clone)]
pub struct OnePass {
    /// The network.
    pub encoder: Encoder,
    /// How photos are scaled for it.
    pub scale: Scale,
    /// From its layers to cells.
    pub describer: Describer,
    /// From cells to their objectness, class and box.
    pub dense_head: DenseHead,
    /// From those to proposals.
    pub proposer: Proposer,
    /// One for each step of refinement.
    pub refiners: Vec<Regression>,
    /// From boxes to scores.
    pub head: Head,
    /// From boxes to tighter ones, if that helped on held-out photos.
    pub edge_step: Option<EdgeStep>,
    /// Round each class that has one.
    pub borders: Vec<Option<Border>>,
}

impl OnePass {
    /// Each class's objects in the image's pixels, with their decision values.
    ///
    /// `encoder` is its own network, or that with a cache.
    pub(crate) fn find(
        &self,
        encoder: &Encoder,
        image: &Image,
        min_size: Option<f64>,
        overlap: f64,
        accept: f64,
        monitor: Monitor<'_>,
    ) -> Result<Hits> {
        let on_grid =
            |image: &Image, grid| self.find_on_grid(encoder, image, grid, Borders::new(&self.borders, accept), monitor);
        let mut by_class = vec![Vec::new(); self.head.cones.len()];
        for grid in self.scale.grids(image.size(), min_size) {
            for (all, hits) in by_class.iter_mut().zip(on_grid(image, grid)?) {
                all.extend(hits);
            }
            if self.scale.flips {
                let width = image.size()[0] as f64;
                let mirror = |hit: Hit| Hit { rect: Rect { x: width - hit.rect.x - hit.rect.w, ..hit.rect }, ..hit };
                for (all, hits) in by_class.iter_mut().zip(on_grid(&image.mirrored(), grid)?) {
                    all.extend(hits.into_iter().map(|(hit, margin)| (mirror(hit), margin)));
                }
            }
        }
        if let Some((grid, largest)) = self.scale.small_object_grid(image.size()) {
            for (all, hits) in by_class.iter_mut().zip(on_grid(image, grid)?) {
                all.extend(hits.into_iter().filter(|(hit, _)| hit.rect.shorter() < largest));
            }
        }
        let finish = |hits| {
            let mut objects = suppress(hits, overlap);
            objects.retain(|(object, _)| min_size.is_none_or(|side| object.rect.shorter() >= side));
            objects
        };
        Ok(by_class.into_iter().map(finish).collect())
    }

    /// Each class's scored candidates on one grid, in the image's pixels.
    fn find_on_grid(
        &self,
        encoder: &Encoder,
        image: &Image,
        grid: [usize; 2],
        borders: Borders<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Hits> {
        let Described { description, deepest, pixels } =
            self.describer.describe(encoder, image, grid, borders.channels(), monitor)?;
        let description = description.to_floats();
        let dense = self.dense_head.predict(&description);
        let scene = Scene::new(&description, &dense);
        let mut refined = self.proposer.propose(&scene, self.scale.proposals(grid));
        let mut before = Vec::new();
        for (step, regression) in STEPS.iter().zip(&self.refiners) {
            monitor.check()?;
            before = refined;
            refined = step.refine(regression, &scene, &before);
        }
        let mut rects = self.scale.candidates(&refined, &before);
        let scores = self.head.score(&scene, &rects);
        if let Some(step) = &self.edge_step {
            let is_likely = |scores: &[f32]| scores.iter().any(|&score| score >= MIN_TIGHTENED);
            let scored = rects.iter_mut().zip(scores.chunks(self.head.cones.len()));
            let likely = Vec::from_iter(scored.filter(|(_, scores)| is_likely(scores)).map(|(rect, _)| rect));
            let tightened =
                step.tighten(&description.cells, &pixels, &Vec::from_iter(likely.iter().map(|rect| **rect)));
            likely.into_iter().zip(tightened).for_each(|(rect, tight)| *rect = tight);
        }
        let margins = borders.margins(&deepest, &rects);

        let [across, down] = [0, 1].map(|axis| image.size()[axis] as f64 / grid[axis] as f64);
        let in_pixels = |Rect { x, y, w, h }| Rect { x: x * across, y: y * down, w: w * across, h: h * down };
        let hits = hits_by_class(&Vec::from_iter(rects.into_iter().map(in_pixels)), &scores, self.head.cones.len());
        Ok(hits.into_iter().zip(margins).map(|(hits, margins)| hits.into_iter().zip(margins).collect()).collect())
    }

    /// Whether a stored one is whole, and has so many classes.
    pub(crate) fn fits(&self, classes: usize) -> bool {
        let refiners_fit = self.refiners.len() == STEPS.len()
            && STEPS.iter().zip(&self.refiners).all(|(step, regression)| step.takes(regression));
        let finds_boxes = self.dense_head.fits(classes)
            && self.proposer.is_whole()
            && refiners_fit
            && self.edge_step.iter().all(EdgeStep::is_whole);
        let channels = Borders::new(&self.borders, 0.0).channels();
        let are_whole = self.borders.iter().flatten().all(|border| border.is_whole(channels));
        let borders_fit =
            are_whole && self.borders.len() == classes && channels <= self.describer.cells.axes.centre.len();
        self.scale.is_whole() && self.describer.is_whole() && finds_boxes && self.head.fits(classes) && borders_fit
    }
}

impl Scale {
    /// A row for each pass at a photo of so many pixels: its cells, 1 if it is mirrored, and the shorter side below which
    /// its boxes count.
    fn passes_in_graph<'g>(&self, pixels: Tensor<'g>) -> Tensor<'g> {
        let number = |value: f64| pixels.graph.list(&[value as f32]);
        let pass = |cells, is_mirrored: bool, largest| {
            Tensor::concat(0, &[cells, number(is_mirrored.into()), largest]).unsqueeze(&[0])
        };
        let any_size = number(f32::MAX.into());
        let mut passes = Vec::new();
        for &is_mirrored in if self.flips { &[false, true][..] } else { &[false] } {
            passes.push(pass(number(self.cells), is_mirrored, any_size));
            if let Some(each) = self.pixels_per_cell {
                let finer = (pixels / each.max(1.0)).min(MAX_CELLS);
                passes.push(pass(finer, is_mirrored, any_size).keep(finer.at_least(MUCH_FINER * self.cells)));
            }
        }
        if let Some(cells) = self.small_object_cells.filter(|&cells| cells >= MUCH_FINER * self.cells) {
            passes.push(pass(
                number(cells),
                false,
                (pixels / self.cells).sqrt() * (SMALL_OBJECT_REACH * self.small_side),
            ));
        }
        Tensor::concat(0, &passes)
    }

    /// [`Scale::candidates`], each with 1 if it is plausible. Those that are not come last, and are to score nothing:
    /// leaving them out could leave no box at all.
    fn candidates_in_graph<'g>(&self, refined: Boxes<'g>, before: Boxes<'g>) -> (Boxes<'g>, Tensor<'g>) {
        let is_plausible = |boxes: Boxes<'g>| boxes.shorter().at_least(MIN_SHARE_OF_SMALL * self.small_side).float();
        let all = Boxes(Tensor::concat(0, &[refined.0, before.0]));
        let total = all.0.length(0);
        let candidates = all.nms(is_plausible(all) * total - total.range().unsqueeze(&[1]), SAME_BOX, total);
        (candidates, is_plausible(candidates))
    }
}

impl OnePass {
    /// The hits of every class, with their decision values, each followed by its margin.
    pub(in crate::detect) fn find_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        overlap: f64,
        accept: f64,
    ) -> Result<Boxes<'g>> {
        let borders = Borders::new(&self.borders, accept);
        let graph = image.graph;
        let classes = self.head.cones.len();
        let size = image.grid_size();
        let passes = self.scale.passes_in_graph(area(size));
        let scored = graph.collect(passes.length(0), 4 + 2 * classes, |k| -> Result<_> {
            let [cells, is_mirrored, largest] = [0, 1, 2].map(|at| passes.row(k).entry(at));
            let grid = (size * (cells / area(size)).sqrt()).round_half_up().min(cells.floor()).max(1.0);
            let resized = image::graph::resized(image, grid * PIXELS_PER_CELL as f32, Filter::PillowBicubic);
            let width = resized.length(3);
            let columns = (width.range() - is_mirrored * (width - 1.0)).abs();
            let pixels = resized.gather(3, columns.int());
            let description = self.describer.describe_in_graph(&self.encoder, pixels, borders.channels())?;
            let (mut boxes, scores) =
                self.scored_boxes_in_graph(description.slice(1, 0..Description::BYTES_PER_CELL as i64));
            if let Some(step) = &self.edge_step {
                let cells = description.slice(1, 0..CELL_CHANNELS as i64);
                let small = image::graph::resized(pixels, grid * SMALL_PIXELS_PER_CELL as f32, Filter::PillowBicubic);
                let tight = graph.in_scope("edge_step", || step.tighten_in_graph(cells, small, boxes));
                boxes = Boxes(scores.largest(1).at_least(MIN_TIGHTENED).select(tight.0, boxes.0));
            }
            let margins = graph.in_scope("border", || borders.margins_in_graph(description, boxes));

            let [low, sides] = [boxes.low(), boxes.size()].map(|cells| cells * size / grid);
            let mirrored_low = Tensor::concat(1, &[(size - low - sides).entry(0), low.entry(1)]);
            let boxes = Boxes::new(is_mirrored.above(0.0).select(mirrored_low, low), sides);
            Ok(Tensor::concat(1, &[boxes.0, scores * boxes.shorter().below(largest).float(), margins]))
        })?;
        graph.in_scope("suppress", || suppress_in_graph(Boxes(scored), classes, overlap))
    }

    /// One grid's candidates, and a row of the classes' scores for each.
    fn scored_boxes_in_graph<'g>(&self, description: Tensor<'g>) -> (Boxes<'g>, Tensor<'g>) {
        let graph = description.graph;
        let scene = GraphScene::new(
            description,
            graph.in_scope("dense_head", || self.dense_head.predict_in_graph(description)),
        );
        let count = (area(scene.size) * self.scale.proposals_per_cell).min(MAX_PROPOSALS).ceil();
        let mut refined = graph.in_scope("propose", || self.proposer.propose_in_graph(&scene, count));
        let mut before = refined;
        for (step, regression) in STEPS.iter().zip(&self.refiners) {
            before = refined;
            let refine = |boxes| graph.in_scope("refine", || step.refine_in_graph(regression, &scene, boxes).0);
            refined = Boxes(scene.for_each(before, 4, refine));
        }
        let (candidates, is_plausible) = self.scale.candidates_in_graph(refined, before);
        (candidates, graph.in_scope("head", || self.head.score_in_graph(&scene, candidates)) * is_plausible)
    }
}
