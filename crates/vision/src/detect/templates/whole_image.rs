//! Whole-image training (max-margin object detection: King, 2015), for linear and cone templates.
//!
//! A photo's output is a set of windows that do not suppress each other, and scores their sum. Missing an object costs
//! 1, and so does a false alarm. The most violated set is found greedily, so the duality gap is approximate.
//!
//! Mining runs first: it settles which window frames each object, and its hard negatives give the solver most of its
//! constraints without a scan. The last passes then search every window of every photo.

use super::context::Context;
use super::examples::{Example, TemplateInTraining, windows};
use super::fit::{Admits, ROUGH_GAP, admitted};
use super::images::TrainingImage;
use super::plan::ClassPlan;
use super::scanner::{CompiledTemplate, Scanner, TemplateId};
use crate::boxes::regression::BoxRegressor;
use crate::boxes::suppression::Suppression;
use crate::detect::Mirror;
use crate::features::mirrored;
use crate::joint_template::{self, JointTemplate};
use crate::pyramid::{Grid, Level};
use crate::scan::Care;
use crate::template::Weights;
use crate::{Rect, Result};
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::{SortByFloat, Stage};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

/// The constraints kept for each run of photos.
const ROOM: usize = 8;
/// The constraints may take a quarter of a megabyte for each megabyte of cache.
const BYTES_A_CACHE_MB: usize = 1 << 18;
/// The work on mined windows, whose oracle is fast.
const ON_MINED: Effort = Effort { tolerance: ROUGH_GAP, max_passes: 12, sweeps: 8, batch: 4, room: ROOM };
/// The work when every window is scanned. The passes are for each round of mining that the settings allow.
const ON_ALL: Effort = Effort { tolerance: 0.05, max_passes: 2, sweeps: 20, ..ON_MINED };

/// The IoU from which a window finds an object.
const FINDING_IOU: f64 = 0.5;
/// A window that only just fails to find its object is hardly a false alarm. The loss rises over this much IoU.
const NEAR_MISS: f64 = 0.15;
/// A window that overlaps an object without a positive by more than this is not judged.
const UNJUDGED_IOU: f64 = 0.3;
/// What finding an object adds to the loss. No window that scores lower can be in the most violated set.
const LOSS_OF_FINDING: f32 = -1.0;
/// A smaller violation is rounding noise.
const MIN_VIOLATION: f32 = 1e-4;

/// One class's templates for each of `cs`, from the mined windows of the `images` that it `admits`.
pub fn fit_on_mined(
    context: Context<'_>,
    templates: &[TemplateInTraining],
    images: &[TrainingImage],
    admits: Admits<'_>,
    cs: &[f64],
) -> Result<Option<Vec<Vec<Weights>>>> {
    let Some(problem) = ClassProblem::new(context, templates, images, admits) else {
        return Ok(None);
    };
    let runs = problem.runs();
    let mut solver = Solver::new(&runs, context.params.seed);
    let fit = |&c: &f64| Ok(problem.weights(&problem.solve_on_mined(&mut solver, c)?));
    cs.iter().map(fit).collect::<Result<_>>().map(Some)
}

/// One class's templates from every window of the `images`, and the duality gap that they reach.
pub fn fit_on_all(
    context: Context<'_>,
    templates: &[TemplateInTraining],
    images: &[TrainingImage],
    c: f64,
) -> Result<Option<(Vec<Weights>, f64)>> {
    let Some(problem) = ClassProblem::new(context, templates, images, &|_| true) else {
        return Ok(None);
    };
    let runs = problem.runs();
    let mut solver = Solver::new(&runs, context.params.seed);
    problem.solve_on_mined(&mut solver, c)?;

    problem.scans.store(true, Ordering::Relaxed);
    let effort = Effort {
        tolerance: context.params.tolerance().max(ON_ALL.tolerance),
        max_passes: ON_ALL.max_passes * context.params.rounds().max(1),
        ..ON_ALL
    };
    let cost = problem.cost_of_a_slack(c);
    let outcome = solver.solve(|_| cost, effort, Stage::searching_windows(&problem.class.name), context.monitor)?;
    Ok(Some((problem.weights(&outcome.weights), outcome.report.gap.unwrap_or(0.0))))
}

/// What choosing a window for an output means.
#[derive(Clone, Copy)]
struct Choice {
    rect: Rect,
    /// What it adds to the loss.
    loss: f32,
    /// Its score plus that.
    gain: f32,
    /// The object that it finds.
    finds: Option<usize>,
}

/// The positions of the windows in the most violated output, by taking the best that is still allowed, over and over.
fn greedy(choices: &[Choice], suppression: Suppression) -> Vec<usize> {
    let clash = |a: &Choice, b: &Choice| suppression.same(a.rect, b.rect) || (a.finds.is_some() && a.finds == b.finds);
    let mut order: Vec<usize> = (0..choices.len()).filter(|&k| choices[k].gain > 0.0).collect();
    order.sort_falling(|&k| choices[k].gain);
    let mut taken: Vec<usize> = Vec::new();
    for k in order {
        if !taken.iter().any(|&other| clash(&choices[other], &choices[k])) {
            taken.push(k);
        }
    }
    taken
}

/// Where a window's cells are to be had. Most windows are never chosen, so they are not copied before that.
enum Source<'a, 'b> {
    Mined { component: usize, example: &'a Example },
    Scanned { scanner: &'b Scanner, compiled: &'b CompiledTemplate, level: &'b Level, corner: [isize; 2] },
}

impl<'a> Source<'a, '_> {
    /// The position of its template, and its cells.
    fn window(&self) -> (usize, Cow<'a, [u8]>) {
        match *self {
            Source::Mined { component, example } => (component, Cow::Borrowed(&example.cells)),
            Source::Scanned { scanner, compiled, level, corner } => {
                (compiled.id.component, scanner.cells(compiled, level, corner).into())
            }
        }
    }
}

/// What mining left of one image: each example with the position of its template.
struct Scene<'a> {
    image: usize,
    grids: Vec<Grid>,
    truth: Vec<(usize, &'a Example)>,
    negatives: Vec<(usize, &'a Example)>,
}

/// A scene's most violated set of windows.
struct Output<'a> {
    violation: f32,
    loss: f32,
    windows: Vec<(usize, Cow<'a, [u8]>)>,
}

struct ClassProblem<'a> {
    context: Context<'a>,
    class: &'a ClassPlan,
    images: &'a [TrainingImage],
    templates: &'a [TemplateInTraining],
    joint: Vec<JointTemplate>,
    /// The scenes that share each slack.
    samples: Vec<Vec<Scene<'a>>>,
    /// Whether the oracle scans, or looks only at the mined windows.
    scans: AtomicBool,
}

impl<'a> ClassProblem<'a> {
    /// `None` unless every template has examples of both kinds in the images that it `admits`.
    fn new(
        context: Context<'a>,
        templates: &'a [TemplateInTraining],
        images: &'a [TrainingImage],
        admits: Admits<'_>,
    ) -> Option<Self> {
        let mut scenes = BTreeMap::new();
        for image in (0..images.len()).filter(|&image| admits(image)) {
            let grids = context.plan.grids(&images[image]);
            scenes.insert(image, Scene { image, grids, truth: Vec::new(), negatives: Vec::new() });
        }

        let mut joint = Vec::new();
        for (component, template) in templates.iter().enumerate() {
            let positives = admitted(&template.positives, admits);
            let negatives = admitted(&template.negatives, admits);
            if positives.is_empty() || negatives.is_empty() {
                return None;
            }
            let [own, other] = [&positives, &negatives].map(|side| windows(side.iter().copied()));
            joint.push(JointTemplate::after(&joint, context.params.method, &own, &other));
            let is_reflection = |example: &Example| template.mirror == Mirror::Symmetric && example.place.flipped;
            for example in positives.into_iter().filter(|example| !is_reflection(example)) {
                scenes.get_mut(&example.place.image)?.truth.push((component, example));
            }
            for example in negatives {
                scenes.get_mut(&example.place.image)?.negatives.push((component, example));
            }
        }

        let mut samples: Vec<Vec<Scene<'a>>> = Vec::new();
        for scene in scenes.into_values() {
            match samples.last_mut() {
                Some(copies) if shares_a_slack(context, &images[scene.image]) => copies.push(scene),
                _ => samples.push(vec![scene]),
            }
        }
        let class = &context.plan.classes[templates[0].id.class];
        Some(Self { context, class, images, templates, joint, samples, scans: AtomicBool::new(false) })
    }

    fn runs(&self) -> Grouped<'_> {
        Grouped::new(self, ROOM, self.context.params.cache_mb * BYTES_A_CACHE_MB)
    }

    /// The copies of a photo that share one slack would otherwise weigh less than they do as separate photos.
    fn cost_of_a_slack(&self, c: f64) -> f64 {
        let slacks = self.images.iter().filter(|image| !shares_a_slack(self.context, image)).count();
        c * self.images.len() as f64 / slacks as f64
    }

    fn solve_on_mined(&self, solver: &mut Solver<'_>, c: f64) -> Result<Vec<f32>> {
        let effort = Effort { tolerance: self.context.params.tolerance().max(ON_MINED.tolerance), ..ON_MINED };
        let cost = self.cost_of_a_slack(c);
        Ok(solver.solve(|_| cost, effort, Stage::FittingTemplates, self.context.monitor.muted())?.weights)
    }

    fn weights(&self, w: &[f32]) -> Vec<Weights> {
        self.joint.iter().map(|template| template.weights(w)).collect()
    }

    fn scanner(&self, w: &[f32]) -> Scanner {
        let finished = self.weights(w).into_iter().enumerate().map(|(component, weights)| {
            (TemplateId { class: 0, component }, self.templates[component].with(weights, BoxRegressor::default()))
        });
        Scanner::new(finished, self.context.params.method, self.context.mirror.to_vec())
    }

    /// `None` for a window on an object that is ignored or that no window frames.
    fn judge(
        &self,
        scene: &Scene<'_>,
        component: usize,
        grid: &Grid,
        corner: [isize; 2],
        score: f32,
    ) -> Option<Choice> {
        let photo = &self.images[scene.image].photo;
        let rect = self.class.extent.framed(self.templates[component].shape.rect(grid, corner), photo.size);
        if !photo.can_judge(&self.class.name, rect) {
            return None;
        }
        let mut nearest = 0;
        let mut overlap = 0.0;
        for (position, object) in
            photo.objects.iter().enumerate().filter(|(_, object)| object.concerns(&self.class.name))
        {
            if object.hides(rect) {
                return None;
            }
            if rect.iou(object.rect) > overlap {
                nearest = position;
                overlap = rect.iou(object.rect);
            }
        }
        if overlap > UNJUDGED_IOU && !scene.truth.iter().any(|(_, example)| example.object == nearest) {
            return None;
        }
        let finds = (overlap >= FINDING_IOU).then_some(nearest);
        let false_alarm = ((FINDING_IOU - overlap) / NEAR_MISS).min(1.0) as f32;
        let loss = if finds.is_some() { LOSS_OF_FINDING } else { false_alarm };
        Some(Choice { rect, loss, gain: score + loss, finds })
    }

    fn most_violated(&self, scene: &Scene<'a>, w: &[f32], scanner: Option<&Scanner>) -> Result<Output<'a>> {
        let biases: Vec<f32> = self.joint.iter().map(|template| template.bias(w)).collect();
        let judge_mined = |component: usize, example: &Example| {
            let score = self.joint[component].dot(&example.cells, w) + biases[component];
            (score, self.judge(scene, component, &scene.grids[example.place.level], example.place.corner, score))
        };
        let levels;
        let mut candidates = Vec::new();
        let mut true_score = 0.0;
        for &(component, example) in &scene.truth {
            let (score, choice) = judge_mined(component, example);
            true_score += score;
            if let Some(Choice { rect, .. }) = choice {
                let loss = LOSS_OF_FINDING;
                let choice = Choice { rect, loss, gain: score + loss, finds: Some(example.object) };
                candidates.push((choice, Source::Mined { component, example }));
            }
        }
        if let Some(scanner) = scanner {
            levels = self.context.pyramids.get(scene.image, self.context.monitor)?;
            for level in levels.iter() {
                self.add_scanned(scene, scanner, level, &mut candidates);
            }
        } else {
            for &(component, example) in &scene.negatives {
                let (_, choice) = judge_mined(component, example);
                candidates.extend(choice.map(|choice| (choice, Source::Mined { component, example })));
            }
        }

        let (choices, sources): (Vec<Choice>, Vec<Source<'_, '_>>) = candidates.into_iter().unzip();
        let taken = greedy(&choices, self.class.suppression);
        let loss_of_nothing = scene.truth.len() as f32;
        Ok(Output {
            violation: loss_of_nothing + taken.iter().map(|&k| choices[k].gain).sum::<f32>() - true_score,
            loss: (loss_of_nothing + taken.iter().map(|&k| choices[k].loss).sum::<f32>()).max(0.0),
            windows: taken.iter().map(|&k| sources[k].window()).collect(),
        })
    }

    fn add_scanned<'b>(
        &self,
        scene: &Scene<'_>,
        scanner: &'b Scanner,
        level: &'b Level,
        candidates: &mut Vec<(Choice, Source<'a, 'b>)>,
    ) {
        let smallest = self.images[scene.image].smallest[self.templates[0].id.class];
        let scales = self.context.plan.scales;
        let wanted = |compiled: &CompiledTemplate| scales.covers(&level.grid, &compiled.template.shape, smallest);
        for (compiled, map) in scanner.scan(level, wanted, |_| Care::Above(LOSS_OF_FINDING)) {
            for (corner, score) in map.above(LOSS_OF_FINDING) {
                if let Some(choice) = self.judge(scene, compiled.id.component, &level.grid, corner, score) {
                    candidates.push((choice, Source::Scanned { scanner, compiled, level, corner }));
                }
            }
        }
    }

    /// A symmetric template learns from a window and its mirror image alike, which keeps it symmetric.
    fn add(&self, component: usize, cells: &[u8], scale: f32, psi: &mut Psi) {
        let template = &self.templates[component];
        let joint = &self.joint[component];
        if template.mirror == Mirror::Symmetric {
            joint.add(cells, 0.5 * scale, psi);
            joint.add(&mirrored(cells, template.shape.window[0], self.context.mirror), 0.5 * scale, psi);
        } else {
            joint.add(cells, scale, psi);
        }
    }
}

/// Whether an image is a transformed copy, which shares the slack of its original.
fn shares_a_slack(context: Context<'_>, image: &TrainingImage) -> bool {
    context.params.transforms.is_some() && !image.is_original()
}

impl Oracle for ClassProblem<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        joint_template::weight_count(&self.joint)
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let scanner = self.scans.load(Ordering::Relaxed).then(|| self.scanner(w));
        let mut violated = Vec::new();
        for scene in &self.samples[i] {
            let output = self.most_violated(scene, w, scanner.as_ref())?;
            if output.violation > MIN_VIOLATION {
                violated.push((scene, output));
            }
        }
        let worst = violated.into_iter().max_by(|(_, a), (_, b)| a.violation.total_cmp(&b.violation));
        let Some((scene, output)) = worst else {
            return Ok(0.0);
        };
        for &(component, example) in &scene.truth {
            self.add(component, &example.cells, 1.0, psi);
        }
        for (component, cells) in &output.windows {
            self.add(*component, cells, -1.0, psi);
        }
        Ok(output.loss.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOWS: usize = 9;

    /// Every fourth window finds the same object.
    fn random_choices(are_apart: bool, rng: &mut fastrand::Rng) -> Vec<Choice> {
        let choice = |k: usize| {
            let x = if are_apart { 20.0 * k as f64 } else { 40.0 * rng.f64() };
            let finds = k.is_multiple_of(4).then_some(0);
            Choice { rect: [x, 0.0, 10.0, 10.0].into(), loss: 0.0, gain: 2.0 * rng.f32() - 0.5, finds }
        };
        (0..WINDOWS).map(choice).collect()
    }

    /// `None` if the set is not allowed.
    fn value(choices: &[Choice], set: &[usize]) -> Option<f32> {
        let find_the_same = |a: usize, b: usize| a.is_multiple_of(4) && b.is_multiple_of(4);
        let clash = |a: usize, b: usize| a != b && (choices[a].rect.iou(choices[b].rect) > 0.3 || find_the_same(a, b));
        let is_allowed = !set.iter().any(|&a| set.iter().any(|&b| clash(a, b)));
        is_allowed.then(|| set.iter().map(|&k| choices[k].gain).sum())
    }

    #[test]
    fn the_greedy_output_is_allowed_and_near_the_best_by_brute_force() {
        let mut rng = fastrand::Rng::with_seed(0);
        let suppression = Suppression { overlap: 0.3, inside: 2.0, vote: false };
        let mut found_total = 0.0;
        let mut best_total = 0.0;
        for trial in 0..60 {
            let are_apart = trial % 3 == 0;
            let choices = random_choices(are_apart, &mut rng);
            let every_set = (0..1 << WINDOWS).map(|bits| Vec::from_iter((0..WINDOWS).filter(|k| bits >> k & 1 == 1)));
            let best = every_set.filter_map(|set| value(&choices, &set)).fold(0.0, f32::max);
            let found = value(&choices, &greedy(&choices, suppression)).unwrap();
            assert!(!are_apart || (found - best).abs() < 1e-5);
            found_total += found;
            best_total += best;
        }
        assert!(found_total > 0.95 * best_total, "{found_total} against {best_total}");
    }
}
