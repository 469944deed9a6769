//! The chain of fits on top of the network. Each learns from what the one before said about folds that it had not
//! seen, so the last one's answers on those folds also show how the whole does on new photos.

use super::dense_head::{DenseExamples, DenseHead, DenseOutput, is_owned, owners};
use super::describe::Description;
use super::head::{Head, JITTERED, Scored};
use super::propose::{Proposer, usual_shapes};
use super::refine::{STEPS, Step};
use super::scale::{SAME_BOX, Scale};
use super::scene::Scene;
use super::views::{TrainingView, class_counts};
use crate::detect::DetectorParams;
use crate::{Rect, Result};
use polycone_learn::regression::{Examples, Regression};
use polycone_learn::{Monitor, Stage};
use rayon::prelude::*;

/// The examples that each fit gets at the usual effort. More gain little.
const CELL_EXAMPLES: f64 = 40_000.0;
const PLACE_EXAMPLES: f64 = 20_000.0;
const MOVE_EXAMPLES: f64 = 12_000.0;
const BOX_EXAMPLES: f64 = 32_000.0;
/// Up to this share of the cells that are learned from lie in objects.
const INSIDE_SHARE: f64 = 0.6;
/// More moves than this round one object only repeat each other.
const MOVES_PER_OBJECT: f64 = 40.0;
/// Views give their examples in batches of this many, which bounds the memory that joining them takes.
const BATCH: usize = 32;
/// A view's position is shifted by this many bits into the seed, so that nearby seeds give other draws.
const SEED_SHIFT: u32 = 20;
/// The reader, the proposer, the refiners and the head.
const FITS: usize = 3 + STEPS.len();

/// What the fits give.
pub struct Fitted {
    pub dense_head: DenseHead,
    pub proposer: Proposer,
    pub refiners: Vec<Regression>,
    pub head: Head,
    /// For each view, the boxes that the fits without its fold give the head.
    pub candidates: Vec<Vec<Rect>>,
    /// For each plain view, those boxes as the head without its fold scores them.
    pub held_out: Vec<Scored>,
}

pub struct Fitting<'a> {
    pub views: &'a [TrainingView],
    pub descriptions: &'a [Description],
    pub classes: usize,
    pub scale: Scale,
    /// The share of the usual number of examples to use.
    pub examples: f64,
    pub overlap: f64,
    /// Whether a held-out view is also searched in its mirror image, if that is among the views.
    pub flips: bool,
    pub params: &'a DetectorParams,
    pub monitor: Monitor<'a>,
}

/// The share of the usual number of examples that fits in so many bytes. The head's take the most.
pub fn examples_within(bytes: usize, classes: usize) -> f64 {
    bytes as f64 / (BOX_EXAMPLES * Head::bytes_per_example(classes) as f64)
}

impl Fitting<'_> {
    pub fn run(&self) -> Result<Fitted> {
        let progress = self.monitor.begin(Stage::FittingOnNetwork, FITS);
        let (dense_head, dense) = self.fit_reader()?;
        progress.step()?;
        let (proposer, mut refined) = self.fit_proposer(&dense)?;
        progress.step()?;
        let mut refiners = Vec::new();
        let mut before = Vec::new();
        for step in &STEPS {
            before = refined;
            let refiner;
            (refiner, refined) = self.fit_refiner(step, &dense, &before)?;
            refiners.push(refiner);
            progress.step()?;
        }
        let candidates: Vec<Vec<Rect>> =
            refined.par_iter().zip(&before).map(|(a, b)| self.scale.candidates(a, b, SAME_BOX)).collect();
        let (head, held_out) = self.fit_head(&dense, &candidates)?;
        Ok(Fitted { dense_head, proposer, refiners, head, candidates, held_out })
    }

    fn rng(&self, position: usize) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.params.seed ^ ((position as u64) << SEED_SHIFT))
    }

    /// Hands `take` what `work` gives for each view's position, in order.
    fn each_view<T: Send>(&self, work: impl Fn(usize) -> T + Sync, mut take: impl FnMut(T)) -> Result<()> {
        for batch in Vec::from_iter(0..self.views.len()).chunks(BATCH) {
            self.monitor.check()?;
            batch.par_iter().map(|&position| work(position)).collect::<Vec<T>>().into_iter().for_each(&mut take);
        }
        Ok(())
    }

    fn in_scene<T>(&self, position: usize, dense: &[DenseOutput], work: impl FnOnce(&Scene<'_>) -> T) -> T {
        work(&Scene::new(&self.descriptions[position].to_floats(), &dense[position]))
    }

    fn map_scenes<T: Send>(
        &self,
        dense: &[DenseOutput],
        work: impl Fn(usize, &Scene<'_>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.each_view(|k| self.in_scene(k, dense, |scene| work(k, scene)), |result| results.push(result))?;
        Ok(results)
    }

    fn gather(&self, dense: &[DenseOutput], work: impl Fn(usize, &Scene<'_>) -> Examples + Sync) -> Result<Examples> {
        let mut examples = Examples::default();
        self.each_view(|k| self.in_scene(k, dense, |scene| work(k, scene)), |more| examples.append(more))?;
        Ok(examples)
    }

    fn fit_reader(&self) -> Result<(DenseHead, Vec<DenseOutput>)> {
        let cells_inside = |(view, description): (&TrainingView, &Description)| {
            let owners = owners(view);
            description.cells.places().filter(|&place| is_owned(&owners, place)).count()
        };
        let inside = self.views.iter().zip(self.descriptions).map(cells_inside).sum::<usize>() as f64;
        let outside = self.views.iter().map(TrainingView::cells).sum::<usize>() as f64 - inside;
        let wanted = self.examples * CELL_EXAMPLES;
        let taken_inside = inside.min(INSIDE_SHARE * wanted);
        let chance = |is_inside| if is_inside { taken_inside / inside } else { (wanted - taken_inside) / outside };
        let examples_of = |k: usize| {
            let mut rng = self.rng(k);
            DenseExamples::new(&self.views[k], &self.descriptions[k], self.classes, |inside| rng.f64() < chance(inside))
        };
        let mut examples = DenseExamples::default();
        self.each_view(examples_of, |more| examples.append(more))?;

        let dense_heads = DenseHead::cross_fit(examples, self.params, self.monitor)?;
        let mut dense = Vec::new();
        let read = |k: usize| dense_heads.without[self.views[k].fold].predict(&self.descriptions[k].to_floats());
        self.each_view(read, |own| dense.push(own))?;
        Ok((dense_heads.all, dense))
    }

    fn fit_proposer(&self, dense: &[DenseOutput]) -> Result<(Proposer, Vec<Vec<Rect>>)> {
        let shapes = usual_shapes(&Vec::from_iter(self.views), self.params.seed, self.monitor)?;
        let count = self.examples * PLACE_EXAMPLES / self.views.len() as f64;
        let examples =
            self.gather(dense, |k, scene| Proposer::examples(&shapes, &self.views[k], scene, count, &mut self.rng(k)))?;
        let proposers = Proposer::cross_fit(&shapes, &examples, self.monitor)?;
        let proposals = self.map_scenes(dense, |k, scene| {
            proposers.without[self.views[k].fold].propose(scene, self.scale.proposals(scene))
        })?;
        Ok((proposers.all, proposals))
    }

    fn fit_refiner(
        &self,
        step: &Step,
        dense: &[DenseOutput],
        rects: &[Vec<Rect>],
    ) -> Result<(Regression, Vec<Vec<Rect>>)> {
        let targets: usize = self.views.iter().map(|view| view.targets.len()).sum();
        let count = (self.examples * MOVE_EXAMPLES / targets as f64).min(MOVES_PER_OBJECT);
        let examples =
            self.gather(dense, |k, scene| step.examples(&self.views[k], scene, &rects[k], count, &mut self.rng(k)))?;
        let refiners = step.cross_fit(examples, self.params, self.monitor)?;
        let refined =
            self.map_scenes(dense, |k, scene| step.refine(&refiners.without[self.views[k].fold], scene, &rects[k]))?;
        Ok((refiners.all, refined))
    }

    fn fit_head(&self, dense: &[DenseOutput], candidates: &[Vec<Rect>]) -> Result<(Head, Vec<Scored>)> {
        let counts = class_counts(self.views, self.classes);
        let targets: usize = counts.iter().sum();
        let available = candidates.iter().map(Vec::len).sum::<usize>() + JITTERED * targets;
        let usual_chance = self.examples * BOX_EXAMPLES / available as f64;
        // Boxes on the objects of a rare class are more likely to be taken.
        let rarity = |class: usize| (targets as f64 / (self.classes * counts[class]) as f64).max(1.0);
        let chance = |class: Option<usize>| usual_chance * class.map_or(1.0, rarity);
        let examples = self.gather(dense, |k, scene| {
            Head::examples(&self.views[k], scene, &candidates[k], chance, &mut self.rng(k))
        })?;
        let heads = Head::cross_fit(examples, self.params, self.monitor)?;

        let find = |k: usize| {
            let head = &heads.without[self.views[k].fold];
            self.in_scene(k, dense, |scene| head.score(scene, &candidates[k]))
        };
        let find_both_ways = |k: usize| {
            let mut boxes = find(k);
            if let Some(mirrored) = self.views.iter().position(|view| self.flips && view.mirrors(&self.views[k])) {
                let Scored { rects, scores, .. } = find(mirrored);
                boxes.rects.extend(rects.into_iter().map(|rect| rect.mirrored(self.views[k].size[0])));
                boxes.scores.extend(scores);
            }
            boxes
        };
        let mut held_out = Vec::new();
        self.each_view(|k| self.views[k].is_plain.then(|| find_both_ways(k)), |found| held_out.extend(found))?;
        Ok((heads.all, held_out))
    }
}
