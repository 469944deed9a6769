//! The grids on which a photo is searched, and the boxes that each of them gets.

use super::budget::{MAX_CELLS, pixels};
use super::dense_head::{GraphDenseOutput, Vote};
use super::scene::{GraphScene, Scene};
use crate::Rect;
use crate::boxes::suppression::nms_by_iou;
use crate::geometry::graph::{Boxes, area};
use polycone_nn::onnx::{Graph, Tensor};

/// Candidates that overlap by more than this are the same box, and are scored once.
pub const SAME_BOX: f64 = 0.92;
/// Not even the shrunken copies had objects under this share of a small one, so the score of such a box means nothing.
const MIN_SHARE_OF_SMALL: f64 = 0.25;
/// An image never gets more proposals of each kind than this.
const MAX_PROPOSALS: f64 = 3000.0;
/// A graph of fixed shapes cannot count the objects, and has proposals for one in so many cells.
const CELLS_PER_OBJECT: f64 = 100.0;
/// The grid for small objects is for boxes up to this many times the size of a small object.
const SMALL_OBJECT_REACH: f64 = 1.5;
/// A second scale is searched only if it has at least this many times the cells.
const MUCH_FINER: f64 = 2.0;

/// One search of a photo.
pub(super) struct Pass {
    /// The cells that the whole photo is scaled to.
    pub cells: f64,
    pub kind: Kind,
    /// The shorter side in pixels below which its boxes count.
    pub largest: f64,
}

/// What a pass looks at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    Mirrored,
    /// One part, which decides whether the passes after it are needed.
    Probe,
}

impl Kind {
    /// What stands for it in a graph.
    pub fn code(self) -> f64 {
        f64::from(self as u8)
    }
}

/// How many cells and proposals an image gets.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The cells that a photo is scaled to.
    pub cells: f64,
    /// The proposals of each kind for each cell.
    pub proposals_per_cell: f64,
    /// And so many more for each object that the dense head sees.
    pub proposals_per_object: f64,
    /// The shorter side, in cells, of the small objects that it learned from.
    pub small_side: f64,
    /// If those were small, the pixels in a cell of the largest training photo. A far larger photo may be a wider view
    /// and not a sharper one, so it is searched at this scale too.
    pub pixels_per_cell: Option<f64>,
    /// Whether that is done only if a probe of one part finds objects that the usual scale missed.
    pub probes: bool,
    /// Whether a photo's mirror image is searched too: flip augmentation at test time.
    pub flips: bool,
    /// The cells of a further scale, for objects no larger than the small ones that it learned from.
    pub small_object_cells: Option<f64>,
}

impl Scale {
    pub(super) fn proposals(&self, scene: &Scene<'_>) -> usize {
        // A cell is one part in so many of its object. The square of its objectness leaves out the background's noise.
        let share = |vote: &Vote| f64::from(vote.objectness).powi(2) / vote.rect.area().max(1.0);
        let objects: f64 = scene.dense.votes.iter().map(share).sum();
        (self.proposals_per_cell * pixels(scene.size) + self.proposals_per_object * objects).min(MAX_PROPOSALS).ceil()
            as usize
    }

    /// The boxes to score: those after the last step of refinement, and those before it.
    pub(super) fn candidates(&self, refined: &[Rect], before: &[Rect], same_box: f64) -> Vec<Rect> {
        let is_plausible = |rect: &Rect| rect.shorter() >= MIN_SHARE_OF_SMALL * self.small_side;
        let all = Vec::from_iter(refined.iter().chain(before).copied().filter(is_plausible));
        nms_by_iou(&all, |&rect| rect, same_box).copied().collect()
    }

    /// The passes at an image of this size.
    pub(super) fn passes(&self, size: [usize; 2], min_size: Option<f64>) -> Vec<Pass> {
        let pass = |cells, kind| Pass { cells, kind, largest: f64::INFINITY };
        let both_ways = |cells| self.kinds().iter().map(move |&kind| pass(cells, kind));
        let mut passes = Vec::from_iter(both_ways(self.cells));
        let largest = SMALL_OBJECT_REACH * self.small_side * (pixels(size) / self.cells).sqrt();
        passes.extend(self.cells_for_small_objects().map(|cells| Pass { largest, ..pass(cells, Kind::Plain) }));

        let pixels_per_cell = min_size.map(|side| (side / self.small_side).powi(2)).or(self.pixels_per_cell);
        let finer = pixels_per_cell.map(|each| (pixels(size) / each.max(1.0)).min(MAX_CELLS));
        if let Some(cells) = finer.filter(|&cells| cells >= MUCH_FINER * self.cells) {
            passes.extend((self.probes && min_size.is_none()).then(|| pass(cells, Kind::Probe)));
            passes.extend(both_ways(cells));
        }
        passes
    }

    /// Whether any photo gets a probe in this graph. One of fixed shapes could spare nothing by it.
    pub(super) fn probes_in(&self, graph: &Graph) -> bool {
        self.probes && self.pixels_per_cell.is_some() && !graph.is_fixed()
    }

    fn kinds(&self) -> &'static [Kind] {
        if self.flips { &[Kind::Plain, Kind::Mirrored] } else { &[Kind::Plain] }
    }

    /// Those of the grid for small objects, if it would show much more.
    fn cells_for_small_objects(&self) -> Option<f64> {
        self.small_object_cells.filter(|&cells| cells >= MUCH_FINER * self.cells)
    }

    pub(super) fn is_whole(&self) -> bool {
        let mut cells = std::iter::once(self.cells).chain(self.small_object_cells);
        let has_proposals = self.proposals_per_cell > 0.0 && self.proposals_per_object >= 0.0;
        cells.all(|cells| (1.0..=MAX_CELLS).contains(&cells)) && has_proposals && self.small_side > 0.0
    }
}

impl Scale {
    /// A row for each [`Pass`] at a photo of so many pixels.
    pub(super) fn passes_in_graph<'g>(&self, pixels: Tensor<'g>) -> Tensor<'g> {
        let number = |value: f64| pixels.graph.list(&[value as f32]);
        let pass =
            |cells, kind: Kind, largest| Tensor::concat(0, &[cells, number(kind.code()), largest]).unsqueeze(&[0]);
        let any_size = number(f32::MAX.into());
        let mut passes = Vec::from_iter(self.kinds().iter().map(|&kind| pass(number(self.cells), kind, any_size)));
        let largest = (pixels / self.cells).sqrt() * (SMALL_OBJECT_REACH * self.small_side);
        passes.extend(self.cells_for_small_objects().map(|cells| pass(number(cells), Kind::Plain, largest)));
        if let Some(each) = self.pixels_per_cell {
            let finer = (pixels / each.max(1.0)).min(MAX_CELLS);
            let kinds = self.probes_in(pixels.graph).then_some(&Kind::Probe).into_iter().chain(self.kinds());
            passes.extend(kinds.map(|&kind| pass(finer, kind, any_size).keep(finer.at_least(MUCH_FINER * self.cells))));
        }
        Tensor::concat(0, &passes)
    }

    pub(super) fn proposals_in_graph<'g>(&self, scene: &GraphScene<'g>) -> Tensor<'g> {
        let GraphDenseOutput { objectness, votes, .. } = scene.dense;
        let objects = match scene.size.graph.is_fixed() {
            true => area(scene.size) / CELLS_PER_OBJECT,
            false => (objectness * objectness / votes.area().max(1.0)).sum(0).reshape(&[1]),
        };
        (area(scene.size) * self.proposals_per_cell + objects * self.proposals_per_object).min(MAX_PROPOSALS).ceil()
    }

    /// [`Scale::candidates`], each with 1 if it is plausible. Those that are not come last, and are to score nothing:
    /// leaving them out could leave no box at all.
    pub(super) fn candidates_in_graph<'g>(
        &self,
        refined: Boxes<'g>,
        before: Boxes<'g>,
        same_box: f64,
    ) -> (Boxes<'g>, Tensor<'g>) {
        let is_plausible = |boxes: Boxes<'g>| boxes.shorter().at_least(MIN_SHARE_OF_SMALL * self.small_side).float();
        let all = Boxes(Tensor::concat(0, &[refined.0, before.0]));
        let total = all.0.length(0);
        let count = if total.graph.is_fixed() { refined.0.length(0) } else { total };
        let marked = Boxes(Tensor::concat(1, &[all.0, is_plausible(all)]));
        let candidates = marked.nms(is_plausible(all) * total - total.range().unsqueeze(&[1]), same_box, count);
        (Boxes(candidates.bare()), candidates.further())
    }
}
