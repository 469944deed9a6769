//! Whole-image training (max-margin object detection: King, 2015), for linear and cone templates.
//!
//! A photo's output is a set of windows that do not suppress each other, and scores their sum. Missing an object costs 1, and
//! so does a false alarm. The most violated set is found greedily, so the duality gap is approximate.
//!
//! Mining runs first: it settles which window frames each object, and its hard negatives give the solver most of its
//! constraints without a scan. The last passes then search every window of every photo.

use super::examples::{Example, Pupil, Windows};
use super::params::Mirror;
use super::plan::ClassPlan;
use super::regressor::Regressor;
use super::scanner::{Probe, Scanner};
use super::slot::Slot;
use super::suppress::Suppression;
use super::template::{Template, Weights};
use super::train::Trainer;
use crate::features::mirrored;
use crate::pyramid::Grid;
use crate::{Rect, Result};
use polycone_learn::Stage;
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

/// The constraints kept for each run of photos.
const ROOM: usize = 8;
/// The IoU from which a window finds an object.
const FOUND: f64 = 0.5;

/// A window that an output could hold.
#[derive(Clone, Copy)]
struct Choice {
    rect: Rect,
    /// Its score plus what choosing it adds to the loss.
    gain: f32,
    /// The object that it finds.
    finds: Option<usize>,
}

/// The positions of the windows in the most violated output, by taking the best that is still allowed, over and over.
fn greedy(choices: &[Choice], suppression: Suppression) -> Vec<usize> {
    let mut order: Vec<usize> = (0..choices.len()).filter(|&k| choices[k].gain > 0.0).collect();
    order.sort_by(|&a, &b| choices[b].gain.total_cmp(&choices[a].gain));
    let mut taken: Vec<usize> = Vec::new();
    for k in order {
        let clash = |other: &Choice| {
            suppression.same(other.rect, choices[k].rect) || other.finds.is_some() && other.finds == choices[k].finds
        };
        if !taken.iter().any(|&other| clash(&choices[other])) {
            taken.push(k);
        }
    }
    taken
}

/// What mining left of one shot: each example with the position of its template.
#[derive(Default)]
struct Mined<'a> {
    shot: usize,
    grids: Vec<Grid>,
    truth: Vec<(usize, &'a Example)>,
    negatives: Vec<(usize, &'a Example)>,
}

/// An output: its violation, its loss, and its windows.
type Output<'a> = (f32, f32, Vec<(usize, Cow<'a, [u8]>)>);

/// One class's problem.
struct Scenes<'a> {
    trainer: &'a Trainer<'a>,
    class: &'a ClassPlan,
    pupils: &'a [Pupil],
    slots: Vec<Slot>,
    /// The shots that share each slack.
    samples: Vec<Vec<Mined<'a>>>,
    /// Whether the oracle scans, or looks only at the mined windows.
    scanning: AtomicBool,
}

impl<'a> Scenes<'a> {
    /// `None` unless every template has examples of both kinds among the shots that `keep` admits.
    fn new(trainer: &'a Trainer<'a>, pupils: &'a [Pupil], keep: &dyn Fn(usize) -> bool) -> Option<Self> {
        let (mut slots, mut mined) = (Vec::<Slot>::new(), BTreeMap::<usize, Mined<'a>>::new());
        for shot in (0..trainer.seen).filter(|&shot| keep(shot)) {
            mined.insert(shot, Mined { shot, grids: trainer.plan.grids(&trainer.set.shots[shot]), ..Mined::default() });
        }
        for (k, pupil) in pupils.iter().enumerate() {
            let [positives, negatives] = [&pupil.positives, &pupil.negatives]
                .map(|examples| Windows::of(examples.iter().filter(|example| keep(example.place.shot))));
            if positives.examples.is_empty() || negatives.examples.is_empty() {
                return None;
            }
            slots.push(Slot::new(slots.last().map_or(0, Slot::end), trainer.params.method, &positives, &negatives));
            for example in positives
                .examples
                .into_iter()
                .filter(|example| pupil.mirror != Mirror::Symmetric || !example.place.flipped)
            {
                mined.get_mut(&example.place.shot)?.truth.push((k, example));
            }
            for example in negatives.examples {
                mined.get_mut(&example.place.shot)?.negatives.push((k, example));
            }
        }
        let mut samples = Vec::<Vec<Mined<'a>>>::new();
        for shot in mined.into_values() {
            match samples.last_mut() {
                Some(copies) if trainer.params.transforms.is_some() && !trainer.set.shots[shot.shot].is_original() => {
                    copies.push(shot)
                }
                _ => samples.push(vec![shot]),
            }
        }
        Some(Self {
            trainer,
            class: &trainer.plan.classes[pupils[0].class],
            pupils,
            slots,
            samples,
            scanning: AtomicBool::new(false),
        })
    }

    fn weights(&self, w: &[f32]) -> Vec<Weights> {
        self.slots.iter().map(|slot| slot.weights(w)).collect()
    }

    /// What a window means for the loss; `None` on an object that is ignored or that no window frames.
    fn judge(&self, mined: &Mined<'_>, k: usize, grid: &Grid, corner: [isize; 2], score: f32) -> Option<(Choice, f32)> {
        let photo = &self.trainer.set.shots[mined.shot].photo;
        let rect = self.class.extent.framed(self.pupils[k].shape.rect(grid, corner), photo.size);
        let objects = || photo.objects.iter().enumerate().filter(|(_, object)| object.concerns(&self.class.name));
        let (overlap, nearest) = objects()
            .map(|(j, object)| (rect.iou(object.rect), j))
            .fold((0.0, 0), |a, b| if b.0 > a.0 { b } else { a });
        let wanted = mined.truth.iter().any(|(_, example)| example.object == nearest);
        if overlap > 0.3 && !wanted
            || objects().any(|(_, object)| object.ignore && rect.shared(object.rect) > 0.5 * rect.area())
        {
            return None;
        }
        // A window that only just fails to find its object is hardly a false alarm.
        let loss = if overlap >= FOUND { -1.0 } else { ((FOUND - overlap) / 0.15).min(1.0) as f32 };
        Some((Choice { rect, gain: score + loss, finds: (overlap >= FOUND).then_some(nearest) }, loss))
    }

    fn most_violated(&self, mined: &Mined<'a>, w: &[f32], scanner: Option<&Scanner>) -> Result<Output<'a>> {
        let biases: Vec<f32> = self.slots.iter().map(|slot| slot.bias(w)).collect();
        let (mut choices, mut sources, mut true_score) = (Vec::new(), Vec::new(), 0.0);
        let remembered = mined.negatives.iter().filter(|_| scanner.is_none());
        for (at, &(k, example)) in mined.truth.iter().chain(remembered).enumerate() {
            let score = self.slots[k].dot(&example.cells, w) + biases[k];
            let mut judged = self.judge(mined, k, &mined.grids[example.place.level], example.place.corner, score);
            if at < mined.truth.len() {
                true_score += score;
                judged = judged
                    .map(|(choice, _)| (Choice { gain: score - 1.0, finds: Some(example.object), ..choice }, -1.0));
            }
            if let Some((choice, loss)) = judged {
                choices.push(choice);
                sources.push((k, loss, Ok(&example.cells[..])));
            }
        }
        let levels = scanner
            .map(|_| self.trainer.set.pyramid(mined.shot, self.trainer.monitor))
            .transpose()?
            .unwrap_or_default();
        let smallest = self.trainer.set.shots[mined.shot].smallest[self.pupils[0].class];
        for (scanner, level) in scanner.into_iter().flat_map(|scanner| levels.iter().map(move |level| (scanner, level)))
        {
            let wanted = |probe: &Probe| self.trainer.plan.ladder.covers(&level.grid, &probe.template.shape, smallest);
            for (probe, map) in scanner.scan(level, wanted, |_| Some(-1.0)) {
                for (corner, score) in map.above(-1.0) {
                    if let Some((choice, loss)) = self.judge(mined, probe.component, &level.grid, corner, score) {
                        choices.push(choice);
                        sources.push((probe.component, loss, Err((level, corner, scanner.mirror_for(probe)))));
                    }
                }
            }
        }
        let (taken, missed) = (greedy(&choices, self.class.suppression), mined.truth.len() as f32);
        let window = |&at: &usize| {
            let (k, _, source) = sources[at];
            (
                k,
                source.map_or_else(
                    |(level, corner, mirror)| Template::cells(&self.pupils[k].shape, level, corner, mirror).into(),
                    Cow::from,
                ),
            )
        };
        let violation = missed + taken.iter().map(|&at| choices[at].gain).sum::<f32>() - true_score;
        Ok((
            violation,
            (missed + taken.iter().map(|&at| sources[at].1).sum::<f32>()).max(0.0),
            taken.iter().map(window).collect(),
        ))
    }

    /// A symmetric template learns from a window and its mirror image alike, which keeps it symmetric.
    fn add(&self, k: usize, cells: &[u8], scale: f32, psi: &mut Psi) {
        let symmetric = self.pupils[k].mirror == Mirror::Symmetric;
        self.slots[k].add(cells, if symmetric { 0.5 * scale } else { scale }, psi);
        if symmetric {
            self.slots[k].add(&mirrored(cells, self.pupils[k].shape.window[0], &self.trainer.mirror), 0.5 * scale, psi);
        }
    }
}

impl Oracle for Scenes<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        self.slots.last().map_or(0, Slot::end)
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let scanner = self.scanning.load(Ordering::Relaxed).then(|| {
            let templates = self
                .pupils
                .iter()
                .zip(self.weights(w))
                .enumerate()
                .map(|(k, (pupil, weights))| (0, k, pupil.template(weights, Regressor::default())));
            Scanner::new(templates, self.trainer.params.method, self.trainer.mirror.clone())
        });
        let outputs = self.samples[i]
            .iter()
            .map(|mined| Ok((mined, self.most_violated(mined, w, scanner.as_ref())?)))
            .collect::<Result<Vec<_>>>()?;
        let worst = outputs.into_iter().filter(|(_, output)| output.0 > 1e-4).max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let Some((mined, (_, loss, windows))) = worst else { return Ok(0.0) };
        mined.truth.iter().for_each(|(k, example)| self.add(*k, &example.cells, 1.0, psi));
        windows.iter().for_each(|(k, cells)| self.add(*k, cells, -1.0, psi));
        Ok(loss.into())
    }
}

impl Trainer<'_> {
    /// One class's templates for each of `cs`, from the shots that `keep` admits, with the last solve's gap. With `scan`,
    /// every window takes part; without, only the mined ones.
    pub fn structured(
        &self,
        pupils: &[Pupil],
        keep: &dyn Fn(usize) -> bool,
        cs: &[f64],
        scan: bool,
    ) -> Result<Option<(Vec<Vec<Weights>>, f64)>> {
        let Some(scenes) = Scenes::new(self, pupils, keep) else { return Ok(None) };
        let runs = Grouped::new(&scenes, ROOM, self.params.cache_mb << 18);
        let (mut solver, mut path, mut gap) = (Solver::new(&runs, self.params.seed), Vec::new(), 0.0);
        let effort =
            Effort { tolerance: self.params.tolerance.max(0.1), max_passes: 12, sweeps: 8, batch: 4, room: ROOM };
        for &c in cs {
            // The copies of a photo share one slack, and would otherwise weigh less than they do as separate photos.
            let c = c * self.seen as f64
                / self.set.shots[..self.seen]
                    .iter()
                    .filter(|shot| self.params.transforms.is_none() || shot.is_original())
                    .count() as f64;
            let mut outcome = solver.solve(|_| c, effort, Stage::FittingTemplates, self.monitor.muted())?;
            if scan {
                scenes.scanning.store(true, Ordering::Relaxed);
                let effort = Effort {
                    tolerance: self.params.tolerance.max(0.05),
                    max_passes: 2 * self.params.rounds.max(1),
                    sweeps: 20,
                    ..effort
                };
                outcome = solver.solve(|_| c, effort, Stage::searching_windows(&scenes.class.name), self.monitor)?;
            }
            path.push(scenes.weights(&outcome.weights));
            gap = outcome.report.gap.unwrap_or(0.0);
        }
        Ok(Some((path, gap)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greedy_output_is_allowed_and_near_the_best_by_brute_force() {
        let (mut rng, suppression, mut sums) =
            (fastrand::Rng::with_seed(0), Suppression { overlap: 0.3, inside: 2.0, vote: false }, [0.0; 2]);
        for trial in 0..60 {
            let apart = trial % 3 == 0;
            let mut choice = |k: usize| {
                let x = if apart { 20.0 * k as f64 } else { 40.0 * rng.f64() };
                Choice {
                    rect: [x, 0.0, 10.0, 10.0].into(),
                    gain: 2.0 * rng.f32() - 0.5,
                    finds: (k.is_multiple_of(4)).then_some(0),
                }
            };
            let choices: Vec<Choice> = (0..9).map(&mut choice).collect();
            let value = |set: &[usize]| {
                let clash = |a: usize, b: usize| {
                    a != b && (choices[a].rect.iou(choices[b].rect) > 0.3 || a.is_multiple_of(4) && b.is_multiple_of(4))
                };
                (!set.iter().any(|&a| set.iter().any(|&b| clash(a, b))))
                    .then(|| set.iter().map(|&k| choices[k].gain).sum::<f32>())
            };
            let best = (0..512)
                .filter_map(|bits| value(&(0..9).filter(|k| bits >> k & 1 == 1).collect::<Vec<_>>()))
                .fold(0.0, f32::max);
            let found = value(&greedy(&choices, suppression)).unwrap();
            assert!(!apart || (found - best).abs() < 1e-5);
            sums = [sums[0] + found, sums[1] + best];
        }
        assert!(sums[0] > 0.95 * sums[1], "{sums:?}");
    }
}
