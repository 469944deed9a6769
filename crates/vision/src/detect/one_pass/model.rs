//! A trained one-pass detector, and running it.

use super::budget::{MAX_CELLS, grid_size, pixels};
use super::describe::Describer;
use super::edges::distinct;
use super::evidence::CellReader;
use super::head::Head;
use super::merge::{DEFAULT_OVERLAP, merge};
use super::propose::Proposer;
use super::refine::STEPS;
use super::scene::Scene;
use crate::boxes::suppression::Hit;
use crate::detect::DetectOptions;
use crate::features::{Encoder, Layers};
use crate::{Image, Rect, Result};
use polycone_learn::Monitor;
use polycone_learn::regression::Regression;

/// Candidates that overlap by more than this are the same box, and are scored once.
pub const SAME_BOX: f64 = 0.92;
/// Not even the shrunken copies had objects under this share of a small one, so the score of such a box means nothing.
pub const MIN_SHARE_OF_SMALL: f64 = 0.25;
/// An image never gets more proposals of each kind than this.
pub const MAX_PROPOSALS: f64 = 3000.0;
/// The closer look is for boxes up to this many times the size of a small object.
pub const CLOSER_REACH: f64 = 1.5;
/// A second look is taken only if it has at least this many times the cells.
pub const MUCH_FINER: f64 = 2.0;

/// How many cells and proposals an image gets.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The cells that a photo is scaled to.
    pub cells: f64,
    /// The proposals of each kind for each cell.
    pub proposals_a_cell: f64,
    /// The shorter side, in cells, of the small objects that it learned from.
    pub small_side: f64,
    /// If those were small, the pixels in a cell of the largest training photo. A far larger photo may be a wider view
    /// and not a sharper one, so it is looked at on this scale too.
    pub pixels_a_cell: Option<f64>,
    /// Whether a photo's mirror image is looked at too.
    pub looks_twice: bool,
    /// The cells of a further look, for objects of that size or less.
    pub closer_cells: Option<f64>,
}

impl Scale {
    pub(super) fn proposals(&self, size: [usize; 2]) -> usize {
        (self.proposals_a_cell * pixels(size)).min(MAX_PROPOSALS).ceil() as usize
    }

    /// The boxes to score: those after the last step of refinement, and those before it.
    pub(super) fn candidates(&self, refined: &[Rect], before: &[Rect]) -> Vec<Rect> {
        let is_plausible = |rect: &Rect| rect.shorter() >= MIN_SHARE_OF_SMALL * self.small_side;
        distinct(refined.iter().chain(before).copied().filter(is_plausible), SAME_BOX, usize::MAX)
    }

    /// The grids on which an image of this size is looked at.
    fn grids(&self, size: [usize; 2], min_size: Option<f64>) -> Vec<[usize; 2]> {
        let pixels_a_cell = min_size.map(|side| (side / self.small_side).powi(2)).or(self.pixels_a_cell);
        let finer = pixels_a_cell.map(|each| (pixels(size) / each.max(1.0)).min(MAX_CELLS));
        let cells = std::iter::once(self.cells).chain(finer.filter(|&finer| finer >= MUCH_FINER * self.cells));
        cells.map(|cells| grid_size(size, cells)).collect()
    }

    /// The grid of that look, if it would show much more, and the shorter side in pixels of the objects that it is for.
    fn closer_look(&self, size: [usize; 2]) -> Option<([usize; 2], f64)> {
        let cells = self.closer_cells.filter(|&cells| cells >= MUCH_FINER * self.cells)?;
        Some((grid_size(size, cells), CLOSER_REACH * self.small_side * (pixels(size) / self.cells).sqrt()))
    }

    fn is_whole(&self) -> bool {
        let mut cells = std::iter::once(self.cells).chain(self.closer_cells);
        cells.all(|cells| (1.0..=MAX_CELLS).contains(&cells)) && self.proposals_a_cell > 0.0 && self.small_side > 0.0
    }
}

/// The hits of each class, from each box's scores.
pub fn hits_by_class(rects: &[Rect], scores: &[f32], classes: usize) -> Vec<Vec<Hit>> {
    let hit = |k: usize, class: usize| Hit { rect: rects[k], score: scores[k * classes + class] };
    (0..classes).map(|class| (0..rects.len()).map(|k| hit(k, class)).collect()).collect()
}

/// A network and the fits on top of it.
#[derive(Clone)]
pub struct OnePass {
    /// The network.
    pub encoder: Encoder,
    /// How photos are scaled for it.
    pub scale: Scale,
    /// From its layers to cells.
    pub describer: Describer,
    /// From cells to what they say of objects.
    pub reader: CellReader,
    /// From that to boxes.
    pub proposer: Proposer,
    /// One for each step of refinement.
    pub refiners: Vec<Regression>,
    /// From boxes to scores.
    pub head: Head,
}

impl OnePass {
    /// Each class's objects in the image's pixels, with their decision values.
    ///
    /// `network` is its own, or one that remembers what that has said.
    pub(crate) fn find(
        &self,
        network: &dyn Layers,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let mut by_class = vec![Vec::new(); self.head.cones.len()];
        for grid in self.scale.grids(image.size(), options.min_size) {
            for (all, hits) in by_class.iter_mut().zip(self.look(network, image, grid, monitor)?) {
                all.extend(hits);
            }
            if self.scale.looks_twice {
                let width = image.size()[0] as f64;
                let mirror = |hit: Hit| Hit { rect: Rect { x: width - hit.rect.x - hit.rect.w, ..hit.rect }, ..hit };
                for (all, hits) in by_class.iter_mut().zip(self.look(network, &image.mirrored(), grid, monitor)?) {
                    all.extend(hits.into_iter().map(mirror));
                }
            }
        }
        if let Some((grid, largest)) = self.scale.closer_look(image.size()) {
            for (all, hits) in by_class.iter_mut().zip(self.look(network, image, grid, monitor)?) {
                all.extend(hits.into_iter().filter(|hit| hit.rect.shorter() < largest));
            }
        }
        let finish = |hits| {
            let mut objects = merge(hits, options.overlap.unwrap_or(DEFAULT_OVERLAP));
            objects.retain(|object| options.min_size.is_none_or(|side| object.rect.shorter() >= side));
            objects
        };
        Ok(by_class.into_iter().map(finish).collect())
    }

    /// Each class's scored candidates on one grid, in the image's pixels.
    fn look(
        &self,
        network: &dyn Layers,
        image: &Image,
        grid: [usize; 2],
        monitor: Monitor<'_>,
    ) -> Result<Vec<Vec<Hit>>> {
        let description = self.describer.describe(network, image, grid, monitor)?.to_floats();
        let evidence = self.reader.read(&description);
        let scene = Scene::new(&description, &evidence);
        let mut refined = self.proposer.propose(&scene, self.scale.proposals(grid));
        let mut before = Vec::new();
        for (step, regression) in STEPS.iter().zip(&self.refiners) {
            monitor.check()?;
            before = refined;
            refined = step.refine(regression, &scene, &before);
        }
        let rects = self.scale.candidates(&refined, &before);
        let scores = self.head.score(&scene, &rects);

        let [across, down] = [0, 1].map(|axis| image.size()[axis] as f64 / grid[axis] as f64);
        let in_pixels = |Rect { x, y, w, h }| Rect { x: x * across, y: y * down, w: w * across, h: h * down };
        Ok(hits_by_class(&Vec::from_iter(rects.into_iter().map(in_pixels)), &scores, self.head.cones.len()))
    }

    /// Whether a stored one is whole, and has so many classes.
    pub(crate) fn fits(&self, classes: usize) -> bool {
        let refiners_fit = self.refiners.len() == STEPS.len()
            && STEPS.iter().zip(&self.refiners).all(|(step, regression)| step.takes(regression));
        let finds_boxes = self.reader.fits(classes) && self.proposer.is_whole() && refiners_fit;
        self.scale.is_whole() && self.describer.is_whole() && finds_boxes && self.head.fits(classes)
    }
}
