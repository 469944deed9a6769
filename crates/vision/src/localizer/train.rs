//! From labelled photos to a [`Localizer`].

use super::bag::{self, Bag};
use super::search::{self, Edges};
use super::{Localizer, LocalizerClass, LocalizerParams};
use crate::boxes::{self, Training};
use crate::features::vocabulary::{Recipe, Vocabulary};
use crate::image::Toned;
use crate::{ImageSource, Note, Photo, Result};
use polycone_learn::gmm::Components;
use polycone_learn::lift::Linear;
use polycone_learn::rows::thin;
use polycone_learn::select::{self, Stop, Trial};
use polycone_learn::solver::{Problem, Report};
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::{Matrix, Monitor, Stage, require, stats};
use rayon::prelude::*;

/// Smaller than a Fisher vector's, since only the nearest word of each descriptor is used.
const RECIPE: Recipe = Recipe { pixels: 60_000, scales: 3, rank: 48, words: 0 };

/// The constraints kept for each run of photos, and the memory for all of them.
const ROOM: usize = 12;
const CONSTRAINT_BYTES: usize = 256 << 20;
/// The search for a box is slow, and deserves this many sweeps over the cached constraints.
const SWEEPS: usize = 30;
const BATCH: usize = 4;
/// Values of C are told apart long before the solver converges.
const QUICK_TOLERANCE: f64 = 0.1;
const QUICK_PASSES: usize = 10;

const STRUCTURED_CS: [f64; 8] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];
const BINARY_CS: [f64; 5] = [0.01, 0.1, 1.0, 10.0, 100.0];
/// With fewer photos none are held out, and C is the usual one.
const MIN_PHOTOS_TO_CHOOSE: usize = 8;
const DEFAULT_C: f64 = 0.1;

// The binary baseline takes, from each of at most so many photos, a few true boxes and the first random ones whose
// loss is high enough.
const BINARY_PHOTOS: usize = 600;
const POSITIVES_PER_PHOTO: usize = 3;
const NEGATIVES_PER_PHOTO: usize = 10;
const MAX_DRAWS: usize = 200;
const LOSS_OF_A_NEGATIVE: f32 = 0.5;

/// A photo with its boxes of one class, the largest first. That one is the truth, and finding any other is no loss.
struct Sample<'a> {
    bag: &'a Bag,
    truths: Vec<Edges>,
}

impl<'a> Sample<'a> {
    /// `None` for a photo whose only boxes of `class` are ignored, or that does not label it.
    fn new(bag: &'a Bag, photo: &Photo, class: &str) -> Option<Self> {
        let mut own: Vec<_> = photo.objects.iter().filter(|object| object.concerns(class)).collect();
        own.sort_by(|a, b| a.ignore.cmp(&b.ignore).then(b.rect.area().total_cmp(&a.rect.area())));
        if own.first().is_some_and(|object| object.ignore) || !photo.labels(class) {
            return None;
        }
        Some(Self { bag, truths: own.iter().map(|object| bag.edges(object.rect, photo.size)).collect() })
    }

    fn has_object(&self) -> bool {
        !self.truths.is_empty()
    }

    fn loss_of_no_object(&self) -> f32 {
        f32::from(self.has_object())
    }

    fn random_box(&self, rng: &mut fastrand::Rng) -> Edges {
        let [[left, right], [top, bottom]] = self.bag.size.map(|side| {
            let low = rng.usize(..side);
            [low, rng.usize(low + 1..=side)]
        });
        [left, top, right, bottom]
    }
}

struct ClassProblem<'a> {
    samples: Vec<Sample<'a>>,
    dim: usize,
}

impl Oracle for ClassProblem<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let sample = &self.samples[i];
        let psi = psi.span(0..self.dim);
        if let Some(&truth) = sample.truths.first() {
            sample.bag.add(truth, 1.0, psi);
        }
        let (edges, score_and_loss) = sample.bag.best(w, Some(&sample.truths));
        if score_and_loss <= sample.loss_of_no_object() {
            return Ok(sample.loss_of_no_object().into());
        }
        sample.bag.add(edges, -1.0, psi);
        Ok(search::loss(edges, &sample.truths).into())
    }
}

impl ClassProblem<'_> {
    /// The mean loss on the samples from `first` on. Photos with and without the object count alike as groups, or
    /// never finding a rare one would look good. If all have it, the best box is judged whatever its score.
    fn error(&self, first: usize, w: &[f32]) -> f64 {
        let all_have_it = self.samples.iter().all(Sample::has_object);
        let loss = |sample: &Sample<'_>| {
            let (edges, score) = sample.bag.best(w, None);
            let gives_a_box = all_have_it || score >= 0.0;
            f64::from(if gives_a_box { search::loss(edges, &sample.truths) } else { sample.loss_of_no_object() })
        };
        let mean_of_group = |has_object: bool| {
            let group = self.samples[first..].par_iter().filter(|sample| sample.has_object() == has_object);
            stats::average(group.map(loss).collect::<Vec<f64>>())
        };
        stats::average([false, true].into_iter().filter_map(mean_of_group)).unwrap_or(f64::INFINITY)
    }

    /// A binary SVM on the first `count` samples: true boxes against random ones that overlap them little.
    fn fit_binary(&self, count: usize, c: f64, seed: u64, monitor: Monitor<'_>) -> Result<(Vec<f32>, Report)> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut values = Vec::new();
        let mut positive = Vec::new();
        for sample in thin(&self.samples[..count], BINARY_PHOTOS) {
            let mut add = |edges: Edges, is_positive: bool| {
                let start = values.len();
                values.resize(start + self.dim, 0.0);
                sample.bag.add(edges, 1.0, &mut values[start..]);
                positive.push(is_positive);
            };
            for &edges in sample.truths.iter().take(POSITIVES_PER_PHOTO) {
                add(edges, true);
            }
            let drawn = (0..MAX_DRAWS).map(|_| sample.random_box(&mut rng));
            let wrong = drawn.filter(|&edges| search::loss(edges, &sample.truths) > LOSS_OF_A_NEGATIVE);
            for edges in wrong.take(NEGATIVES_PER_PHOTO) {
                add(edges, false);
            }
        }
        let rows = Matrix::dense(values, self.dim)?;
        let costs = vec![c as f32; positive.len()];
        let mut solution = Problem::new(&rows, &Linear::new(self.dim), &positive, &costs).solve(monitor)?;
        solution.weights[self.dim - 1] += solution.bias;
        Ok((solution.weights, solution.report))
    }

    /// Whether C can be chosen by holding out the samples from `first` on.
    fn can_hold_out(&self, first: usize) -> bool {
        let (train, test) = self.samples.split_at(first);
        let both_have_it = train.iter().any(Sample::has_object) && test.iter().any(Sample::has_object);
        self.samples.len() >= MIN_PHOTOS_TO_CHOOSE && both_have_it
    }

    fn is_ever_found(&self, w: &[f32]) -> bool {
        self.samples.iter().filter(|sample| sample.has_object()).any(|sample| {
            let (_, score) = sample.bag.best(w, None);
            score >= 0.0
        })
    }
}

impl LocalizerParams {
    /// Trains for every class that has boxes. `images` gives the pixels of `photos`, by position.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Localizer> {
        self.check()?;
        let names = boxes::classes(photos);
        require!(!names.is_empty(), Data, "there are no boxes to train on");
        let images = &Toned::measure(images, photos.len(), monitor)?;
        let mut order: Vec<usize> = (0..photos.len()).collect();
        fastrand::Rng::with_seed(self.seed).shuffle(&mut order);

        let recipe = Recipe { words: self.words, ..RECIPE };
        let words =
            Vocabulary::fit(recipe, Components::Hard, order.len(), |k| images.image(order[k]), self.seed, monitor)?;
        let progress = monitor.begin(Stage::ReadingPhotos, photos.len());
        let bag_of = |&photo: &usize| {
            progress.step()?;
            Ok(Bag::new(&images.image(photo)?, &words))
        };
        let bags: Vec<Bag> = order.par_iter().map(bag_of).collect::<Result<_>>()?;

        let mut classes = Vec::new();
        for name in names {
            let samples = bags.iter().zip(&order).filter_map(|(bag, &photo)| Sample::new(bag, &photos[photo], &name));
            let problem = ClassProblem { samples: samples.collect(), dim: bag::dim(&words) };
            classes.push(self.fit_class(name, &problem, monitor)?);
        }
        Ok(Localizer { params: self.clone(), words, classes, tone_range: images.range })
    }

    fn fit_class(&self, name: String, problem: &ClassProblem<'_>, monitor: Monitor<'_>) -> Result<LocalizerClass> {
        let runs = Grouped::new(problem, ROOM, CONSTRAINT_BYTES);
        let mut solver = Solver::new(&runs, self.seed);
        let chosen = self.choose_c(problem, &runs, &mut solver, monitor)?;
        let c = chosen.map_or(self.c.unwrap_or(DEFAULT_C), |best| best.candidate);
        let (weights, report) = match self.trainer {
            Training::Structured => {
                let outcome = solver.solve(|_| c, self.effort(), Stage::training(format!("{name:?}")), monitor)?;
                (outcome.weights, outcome.report)
            }
            Training::Binary => problem.fit_binary(problem.samples.len(), c, self.seed, monitor)?,
        };
        report.warn(monitor);
        if !problem.is_ever_found(&weights) {
            monitor.notify(Note::NeverFound { class: name.clone() });
        }
        Ok(LocalizerClass { name, c, held_out_loss: chosen.map(|best| best.error), report, weights })
    }

    fn effort(&self) -> Effort {
        Effort { tolerance: self.tolerance, max_passes: self.max_passes, sweeps: SWEEPS, batch: BATCH, room: ROOM }
    }

    /// The best C on the last quarter of the photos, unless it is given or they are too few.
    fn choose_c(
        &self,
        problem: &ClassProblem<'_>,
        runs: &Grouped<'_>,
        solver: &mut Solver<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Option<Trial<f64>>> {
        let first_run = runs.samples() * 3 / 4;
        let first = runs.members(first_run).start;
        if self.c.is_some() || !problem.can_hold_out(first) {
            return Ok(None);
        }
        let best = match self.trainer {
            Training::Structured => {
                let tolerance = self.tolerance.max(QUICK_TOLERANCE);
                let quick = Effort { tolerance, max_passes: self.max_passes.min(QUICK_PASSES), ..self.effort() };
                solver.choose_c(&STRUCTURED_CS, first_run, quick, |w| problem.error(first, w), monitor)?
            }
            Training::Binary => select::walk(&BINARY_CS, Stop::Never, |c| {
                let (weights, _) = problem.fit_binary(first, c, self.seed, monitor)?;
                Ok(problem.error(first, &weights))
            })?,
        };
        Ok(Some(best))
    }
}
