//! A trained one-pass detector, and running it.

use super::border::{Border, Borders, DEFAULT_ACCEPT};
use super::budget::{grid_size, grid_size_in_graph};
use super::dense_head::DenseHead;
use super::describe::{CELL_CHANNELS, Described, Describer, Description, PIXELS_PER_CELL, SMALL_PIXELS_PER_CELL};
use super::edge_step::EdgeStep;
use super::head::Head;
use super::probe::{PROBE_SHARE, Probe, Sighting, Sizes};
use super::propose::Proposer;
use super::refine::STEPS;
use super::scale::{Kind, Pass, SAME_BOX, Scale};
use super::scene::{GraphScene, Scene};
use super::suppress::{suppress, suppress_in_graph};
use crate::boxes::suppression::{Hit, nms_by_iou};
use crate::features::{CellGrid, Encoder};
use crate::geometry::graph::{Boxes, area};
use crate::{Image, Rect, Result, image};
use polycone_learn::Monitor;
use polycone_learn::regression::Regression;
use polycone_nn::onnx::{Filter, Tensor};

/// Where an edge step follows, only the first of the boxes that overlap by more than this goes on. Without one, their
/// mean is what makes a box tight.
const LIKE_BOX: f64 = 0.85;

/// A graph of fixed shapes has room for so many of them, in times the proposals of one kind.
const FIXED_THINNED: f32 = 1.4;

/// Each class's boxes, with their margins from its border.
type Hits = Vec<Vec<(Hit, f32)>>;

fn moved(mut hits: Hits, to: impl Fn(Rect) -> Rect) -> Hits {
    hits.iter_mut().flatten().for_each(|(hit, _)| hit.rect = to(hit.rect));
    hits
}

/// Those of any class that its border lets through.
fn within_borders(hits: &Hits) -> Vec<Sighting> {
    let with_classes = hits.iter().enumerate().flat_map(|(class, hits)| hits.iter().map(move |hit| (hit, class)));
    with_classes.filter(|((_, margin), _)| *margin >= 0.0).map(|(&(hit, _), class)| (hit, class)).collect()
}

/// The same in a graph, for boxes that are followed by each class's score and then by each class's margin. Each gets
/// its best score within a border, or 0, and the class of that.
fn within_borders_in_graph(boxes: Boxes<'_>, classes: usize) -> Boxes<'_> {
    let [scores, margins] = [0, classes as i64].map(|first| boxes.further().slice(1, first..first + classes as i64));
    let scores = scores * margins.at_least(0.0).float();
    Boxes(Tensor::concat(1, &[boxes.bare(), scores.largest(1), scores.argmax(1).float()]))
}

/// A network and the fits on top of it.
#[derive(Clone)]
pub struct OnePass {
    /// The network.
    pub encoder: Encoder,
    /// How photos are scaled for it.
    pub scale: Scale,
    /// Each class's, if that scale has a probe.
    pub sizes: Vec<Sizes>,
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
    /// Each class's objects in the image's pixels, with their decision values, and the finest cells on which it looked
    /// for objects of any size.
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
    ) -> Result<(Hits, Option<CellGrid>)> {
        let size = image.size();
        let on_cells = |image: &Image, cells| {
            self.find_on_grid(encoder, image, grid_size(size, cells), Borders::new(&self.borders, accept), monitor)
        };
        let mut by_class = vec![Vec::new(); self.head.cones.len()];
        let mut finest = None;
        for Pass { cells, kind, largest } in self.scale.passes(size, min_size) {
            let found = match kind {
                Kind::Plain => {
                    let (found, own) = on_cells(image, cells)?;
                    finest = if largest.is_finite() { finest } else { Some(own) };
                    found
                }
                Kind::Mirrored => moved(on_cells(&image.mirrored(), cells)?.0, |rect| rect.mirrored(size[0])),
                Kind::Probe => {
                    let probe = Probe::new(&self.scale, &self.sizes, size, cells);
                    let usual = within_borders(&by_class);
                    let [[x, y], [w, h]] = probe.part(size, &usual);
                    let part = image.resized_part([x, y, w, h].map(|pixels| pixels as f64).into(), [w, h]);
                    let in_photo = |rect: Rect| Rect { x: rect.x + x as f64, y: rect.y + y as f64, ..rect };
                    let found = moved(on_cells(&part, PROBE_SHARE * self.scale.cells)?.0, in_photo);
                    if probe.shows_wider_view(&usual, &within_borders(&found)) {
                        continue;
                    }
                    break;
                }
            };
            for (all, hits) in by_class.iter_mut().zip(found) {
                all.extend(hits.into_iter().filter(|(hit, _)| hit.rect.shorter() < largest));
            }
        }
        let finish = |hits| {
            let mut objects = suppress(hits, overlap);
            objects.retain(|(object, _)| min_size.is_none_or(|side| object.rect.shorter() >= side));
            objects
        };
        Ok((by_class.into_iter().map(finish).collect(), finest))
    }

    /// Each class's scored candidates on one grid, in the image's pixels, and that grid's cells.
    fn find_on_grid(
        &self,
        encoder: &Encoder,
        image: &Image,
        grid: [usize; 2],
        borders: Borders<'_>,
        monitor: Monitor<'_>,
    ) -> Result<(Hits, CellGrid)> {
        let Described { description, deepest, pixels } =
            self.describer.describe(encoder, image, grid, borders.channels(), monitor)?;
        let description = description.to_floats();
        let dense = self.dense_head.predict(&description);
        let scene = Scene::new(&description, &dense);
        let mut refined = self.proposer.propose(&scene, self.scale.proposals(&scene));
        let mut before = Vec::new();
        for (step, regression) in STEPS.iter().zip(&self.refiners) {
            monitor.check()?;
            before = refined;
            refined = step.refine(regression, &scene, &before);
            if let Some(overlap) = self.like_box() {
                refined = nms_by_iou(&refined, |&rect| rect, overlap).copied().collect();
            }
        }
        let candidates = self.scale.candidates(&refined, &before, self.like_box().unwrap_or(SAME_BOX));
        let mut boxes = self.head.score(&scene, &candidates);
        if let Some(step) = &self.edge_step {
            boxes = step.apply(&description.cells, &pixels, &boxes);
        }
        let margins = borders.margins(&deepest, &boxes.rects);

        let [across, down] = [0, 1].map(|axis| image.size()[axis] as f64 / grid[axis] as f64);
        for rect in &mut boxes.rects {
            *rect = Rect { x: rect.x * across, y: rect.y * down, w: rect.w * across, h: rect.h * down };
        }
        let hits = margins.into_iter().enumerate().map(|(class, margins)| boxes.hits(class).zip(margins).collect());
        Ok((hits.collect(), description.cells))
    }

    /// The overlap at which boxes are thinned after each step, if they are.
    fn like_box(&self) -> Option<f64> {
        self.edge_step.as_ref().map(|_| LIKE_BOX)
    }

    /// Whether a stored one is whole, and has so many classes.
    pub(crate) fn fits(&self, classes: usize) -> bool {
        let refiners_fit = self.refiners.len() == STEPS.len()
            && STEPS.iter().zip(&self.refiners).all(|(step, regression)| step.takes(regression));
        let finds_boxes = self.dense_head.fits(classes)
            && self.proposer.is_whole()
            && refiners_fit
            && self.edge_step.iter().all(EdgeStep::is_whole);
        let channels = Borders::new(&self.borders, DEFAULT_ACCEPT).channels();
        let are_whole = self.borders.iter().flatten().all(|border| border.is_whole(channels));
        let borders_fit =
            are_whole && self.borders.len() == classes && channels <= self.describer.cells.axes.centre.len();
        let has_sizes = self.sizes.len() == classes && self.sizes.iter().all(Sizes::is_whole);
        let scale_fits = self.scale.is_whole() && (has_sizes || !self.scale.probes);
        scale_fits && self.describer.is_whole() && finds_boxes && self.head.fits(classes) && borders_fit
    }
}

impl OnePass {
    /// The hits of every class, with their decision values, each followed by its margin, and the finest cells.
    pub(in crate::detect) fn find_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        overlap: f64,
        accept: f64,
    ) -> Result<(Boxes<'g>, Tensor<'g>)> {
        let borders = Borders::new(&self.borders, accept);
        let graph = image.graph;
        let classes = self.head.cones.len();
        let size = image.grid_size();
        let passes = self.scale.passes_in_graph(area(size));
        let whole = Boxes::new(size.filled_with(0.0), size).0.unsqueeze(&[0]);
        let start = Tensor::concat(1, &[whole, graph.array(&[1, 2 * classes], &vec![0.0; 2 * classes])]);
        let round = |k: Tensor<'g>, [so_far, finest]: [Tensor<'g>; 2]| -> Result<_> {
            let [cells, kind, largest] = [0, 1, 2].map(|at| passes.row(k).entry(at));
            let [is_mirrored, is_probe] = [Kind::Mirrored, Kind::Probe].map(|other| kind.equals(other.code()));
            let on_cells = |image: Tensor<'g>, cells| {
                self.find_on_grid_in_graph(image, grid_size_in_graph(size, cells), is_mirrored, borders)
            };
            let with =
                |found: Boxes<'g>, largest| Tensor::concat(0, &[so_far, found.keep(found.shorter().below(largest)).0]);
            let is_finest = kind.equals(Kind::Plain.code()).and(largest.equals(f32::MAX));
            let finer = |own| {
                graph.repeat(is_finest.float(), finest, |_, _| {
                    Ok::<_, crate::Error>(Tensor::apply(own, "Identity", &[], &[]))
                })
            };
            if !self.scale.probes_in(graph) {
                let (found, own) = on_cells(image, cells)?;
                return Ok(([with(found, largest), finer(own)?], is_probe.negated()));
            }

            let probe = Probe::in_graph(&self.scale, &self.sizes, size, cells);
            let usual = within_borders_in_graph(Boxes(so_far), classes);
            let [corner, part] = probe.part(size, usual);
            let [corner, part] = [corner * is_probe.float(), is_probe.select(part, size)];
            let cells = is_probe.select(cells.filled_with((PROBE_SHARE * self.scale.cells) as f32), cells);
            let (found, own) = on_cells(image.crop(corner, corner + part), cells)?;
            let found = Boxes(Tensor::concat(1, &[found.low() + corner, found.size(), found.further()]));
            let is_needed = probe.shows_wider_view(usual, within_borders_in_graph(found, classes));
            Ok(([with(found, largest * (1.0 - is_probe.float())), finer(own)?], is_needed.or(is_probe.negated())))
        };
        let start = [start, graph.array(&[1; 4], &[0.0])];
        let [scored, finest] = graph.repeat_while(passes.length(0), passes.length(0).above(0.0), start, round)?;
        Ok((graph.in_scope("suppress", || suppress_in_graph(Boxes(scored), classes, overlap))?, finest))
    }

    /// One grid's candidates in the image's pixels, each followed by its scores and its margins, and the grid's cells.
    fn find_on_grid_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        grid: Tensor<'g>,
        is_mirrored: Tensor<'g>,
        borders: Borders<'_>,
    ) -> Result<(Boxes<'g>, Tensor<'g>)> {
        let graph = image.graph;
        let size = image.grid_size();
        let resized = image::graph::resized(image, grid * PIXELS_PER_CELL as f32, Filter::PillowBicubic);
        let width = resized.length(3);
        let columns = (width.range() - is_mirrored.float() * (width - 1.0)).abs();
        let may_be_mirrored = self.scale.flips && is_mirrored.known() != Some(vec![0.0]);
        let pixels = if may_be_mirrored { resized.gather(3, columns.int()) } else { resized };
        let description = self.describer.describe_in_graph(&self.encoder, pixels, borders.channels())?;
        let mut boxes = self.scored_boxes_in_graph(description.slice(1, 0..Description::BYTES_PER_CELL as i64));
        let cells = description.slice(1, 0..CELL_CHANNELS as i64);
        if let Some(step) = &self.edge_step {
            let small = image::graph::resized(pixels, grid * SMALL_PIXELS_PER_CELL as f32, Filter::PillowBicubic);
            boxes = graph.in_scope("edge_step", || step.apply_in_graph(cells, small, boxes));
        }
        let margins = graph.in_scope("border", || borders.margins_in_graph(description, Boxes(boxes.bare())));

        let [low, sides] = [boxes.low(), boxes.size()].map(|cells| cells * size / grid);
        let mirrored_low = Tensor::concat(1, &[(size - low - sides).entry(0), low.entry(1)]);
        Ok((Boxes(Tensor::concat(1, &[is_mirrored.select(mirrored_low, low), sides, boxes.further(), margins])), cells))
    }

    /// One grid's candidates, each followed by its scores.
    fn scored_boxes_in_graph<'g>(&self, description: Tensor<'g>) -> Boxes<'g> {
        let graph = description.graph;
        let scene = GraphScene::new(
            description,
            graph.in_scope("dense_head", || self.dense_head.predict_in_graph(description)),
        );
        let count = self.scale.proposals_in_graph(&scene);
        let mut refined = graph.in_scope("propose", || self.proposer.propose_in_graph(&scene, count));
        let mut before = refined;
        for (step, regression) in STEPS.iter().zip(&self.refiners) {
            before = refined;
            let refine = |boxes| graph.in_scope("refine", || step.refine_in_graph(regression, &scene, boxes).0);
            refined = Boxes(scene.for_each(before, 4, refine));
            if let Some(overlap) = self.like_box() {
                let total = refined.0.length(0);
                let room = if graph.is_fixed() { total.min((count * FIXED_THINNED).ceil()) } else { total };
                refined = refined.nms(total - total.range(), overlap, room);
            }
        }
        let (candidates, is_plausible) =
            self.scale.candidates_in_graph(refined, before, self.like_box().unwrap_or(SAME_BOX));
        let scores = graph.in_scope("head", || self.head.score_in_graph(&scene, candidates)) * is_plausible;
        Boxes(Tensor::concat(1, &[candidates.0, scores]))
    }
}
