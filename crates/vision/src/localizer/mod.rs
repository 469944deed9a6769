//! Localisation by structured regression (Blaschko and Lampert, 2008): one box a class in each photo, or "no object".
//!
//! "No object" has Ψ = 0, and so scores 0. The loss is `1 − IoU` between boxes, and 1 between a box and "no object".

mod bag;
mod search;

use crate::boxes::{self, Training};
use crate::detector::DetectOptions;
use crate::features::vocabulary::{Recipe, Vocabulary};
use crate::{Detection, Image, ImageSource, Photo, Result};
use bag::Bag;
use polycone_learn::Stage;
use polycone_learn::error::positive;
use polycone_learn::lift::Linear;
use polycone_learn::solver::{Problem, Report};
use polycone_learn::structured::Psi;
use polycone_learn::structured::solver::{Effort, Grouped, Oracle, Solver};
use polycone_learn::{Matrix, Monitor, require};
use rayon::prelude::*;
use search::Edges;
use serde::{Deserialize, Serialize};

const ROOM: usize = 12;

/// How to train a [`Localizer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalizerParams {
    /// `Structured` by default. `Binary` is the baseline: an SVM on the true boxes against random ones.
    pub trainer: Training,
    /// The cost of the sum of slacks; chosen on held-out photos unless set.
    pub c: Option<f64>,
    /// The number of visual words.
    pub words: usize,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the photos.
    pub max_passes: usize,
    /// Seeds the words, the held-out photos and the solver.
    pub seed: u64,
}

impl Default for LocalizerParams {
    fn default() -> Self {
        Self { trainer: Training::Structured, c: None, words: 512, tolerance: 0.03, max_passes: 40, seed: 0 }
    }
}

/// A trained localiser. [`LocalizerParams::fit`] makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Localizer {
    params: LocalizerParams,
    words: Vocabulary,
    classes: Vec<LocalizerClass>,
}

/// One class of a [`Localizer`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalizerClass {
    /// Its label.
    pub name: String,
    /// The C that it was trained with.
    pub c: f64,
    /// The loss on the photos that chose C, if any did: the mean of those with the object and those without.
    pub held_out_loss: Option<f64>,
    /// How the solver ended.
    pub report: Report,
    #[serde(with = "polycone_learn::tensor")]
    weights: Vec<f32>,
}

/// Each photo with its boxes of one class, the largest first. That one is the truth, and finding any other is no loss.
struct Boxes<'a> {
    samples: Vec<(&'a Bag, Vec<Edges>)>,
    dim: usize,
}

impl Oracle for Boxes<'_> {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let ((bag, truths), psi) = (&self.samples[i], psi.span(0..self.dim));
        let ((edges, value), empty) = (bag.best(w, Some(truths)), f32::from(!truths.is_empty()));
        truths.first().inspect(|&&truth| bag.add(truth, 1.0, psi));
        if value <= empty {
            return Ok(empty.into());
        }
        bag.add(edges, -1.0, psi);
        Ok(search::loss(edges, truths).into())
    }
}

impl Boxes<'_> {
    /// The mean loss on the samples from `first` on. Photos with and without the object count alike as groups, or never
    /// finding a rare one would look good. If all have it, the best box is judged whatever its score.
    fn error(&self, first: usize, w: &[f32]) -> f64 {
        let always = self.samples.iter().all(|sample| !sample.1.is_empty());
        let loss = |(bag, truths): &&(&Bag, Vec<Edges>)| {
            let (edges, score) = bag.best(w, None);
            f64::from(if always || score >= 0.0 { search::loss(edges, truths) } else { f32::from(!truths.is_empty()) })
        };
        let (bare, rest): (Vec<_>, Vec<_>) = self.samples[first..].iter().partition(|sample| sample.1.is_empty());
        let mean =
            |group: &Vec<_>| group.par_iter().map(loss).collect::<Vec<_>>().iter().sum::<f64>() / group.len() as f64;
        let means: Vec<f64> = [bare, rest].iter().filter(|group| !group.is_empty()).map(mean).collect();
        means.iter().sum::<f64>() / means.len() as f64
    }

    /// A binary SVM on the first `count` samples: true boxes against random ones that overlap them little.
    fn binary(
        &self,
        count: usize,
        c: f64,
        params: &LocalizerParams,
        monitor: Monitor<'_>,
    ) -> Result<(Vec<f32>, Report)> {
        let (mut rng, mut values, mut positive) = (fastrand::Rng::with_seed(params.seed), Vec::new(), Vec::new());
        for (bag, truths) in self.samples[..count].iter().step_by(count.div_ceil(600)) {
            let mut span = |side: usize| {
                let low = rng.usize(..side);
                (low, rng.usize(low + 1..=side))
            };
            let random = (0..200).map(|_| (span(bag.size[0]), span(bag.size[1]))).map(|(x, y)| [x.0, y.0, x.1, y.1]);
            let negatives =
                random.filter(|&edges| search::loss(edges, truths) > 0.5).take(10).map(|edges| (edges, false));
            for (edges, y) in truths.iter().take(3).map(|&edges| (edges, true)).chain(negatives) {
                let start = values.len();
                values.resize(start + self.dim, 0.0);
                bag.add(edges, 1.0, &mut values[start..]);
                positive.push(y);
            }
        }
        let (rows, lift, costs) =
            (Matrix::dense(values, self.dim)?, Linear::new(self.dim), vec![c as f32; positive.len()]);
        let mut solution = Problem::new(&rows, &lift, &positive, &costs).solve(monitor)?;
        solution.weights[self.dim - 1] += solution.bias;
        Ok((solution.weights, solution.report))
    }
}

impl LocalizerParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        require!(
            (2..=8192).contains(&self.words) && self.max_passes > 0,
            Setting,
            "there must be from 2 to 8192 words, and at least one pass"
        );
        positive("C", self.c).and(positive("the tolerance", self.tolerance))
    }

    /// Trains for every class that has boxes. `images` gives the pixels of `photos`, by position.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Localizer> {
        self.check()?;
        let (names, mut order) = (boxes::classes(photos), (0..photos.len()).collect::<Vec<_>>());
        require!(!names.is_empty(), Data, "there are no boxes to train on");
        fastrand::Rng::with_seed(self.seed).shuffle(&mut order);
        let recipe = Recipe { pixels: 60_000, scales: 3, rank: 48, words: self.words };
        let words = Vocabulary::fit(recipe, true, order.len(), |k| images.image(order[k]), self.seed, monitor)?;
        let task = monitor.begin(Stage::ReadingPhotos, photos.len());
        let bags = order
            .par_iter()
            .map(|&k| task.step().and_then(|()| Ok(Bag::new(&images.image(k)?, &words))))
            .collect::<Result<Vec<_>>>()?;
        let class = |name: String| {
            let sample = |(bag, &k): (&'_ Bag, &usize)| {
                let mut own: Vec<_> = photos[k].objects.iter().filter(|object| object.concerns(&name)).collect();
                own.sort_by(|a, b| a.ignore.cmp(&b.ignore).then(b.rect.area().total_cmp(&a.rect.area())));
                own.first()
                    .is_none_or(|object| !object.ignore)
                    .then(|| own.iter().map(|object| bag.edges(object.rect, photos[k].size)).collect())
            };
            let samples = bags.iter().zip(&order).filter_map(|pair| Some((pair.0, sample(pair)?))).collect();
            self.fit_class(name.clone(), &Boxes { samples, dim: bag::dim(&words) }, monitor)
        };
        let classes = names.into_iter().map(class).collect::<Result<_>>()?;
        Ok(Localizer { params: self.clone(), words, classes })
    }

    fn fit_class(&self, name: String, boxes: &Boxes<'_>, monitor: Monitor<'_>) -> Result<LocalizerClass> {
        let runs = Grouped::new(boxes, ROOM, 256 << 20);
        let (held, mut solver) = (runs.samples() * 3 / 4, Solver::new(&runs, self.seed));
        let first = runs.members(held).start;
        let choose = self.c.is_none()
            && boxes.samples.len() >= 8
            && [&boxes.samples[..first], &boxes.samples[first..]]
                .iter()
                .all(|part| part.iter().any(|sample| !sample.1.is_empty()));
        let effort =
            Effort { tolerance: self.tolerance, max_passes: self.max_passes, sweeps: 30, batch: 4, room: ROOM };
        let chosen = match self.trainer {
            _ if !choose => None,
            Training::Structured => {
                let quick =
                    Effort { tolerance: self.tolerance.max(0.1), max_passes: self.max_passes.min(10), ..effort };
                Some(solver.choose_c(
                    &[0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0],
                    held,
                    quick,
                    |w| boxes.error(first, w),
                    monitor,
                )?)
                .map(|best| (best.candidate, best.error))
            }
            Training::Binary => {
                let tried = |c: f64| Ok((c, boxes.error(first, &boxes.binary(first, c, self, monitor)?.0)));
                [0.01, 0.1, 1.0, 10.0, 100.0]
                    .into_iter()
                    .map(tried)
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .min_by(|a, b| a.1.total_cmp(&b.1))
            }
        };
        let c = chosen.map_or(self.c.unwrap_or(0.1), |chosen| chosen.0);
        let (weights, report) = match self.trainer {
            Training::Structured => solver
                .solve(|_| c, effort, Stage::training(format!("{name:?}")), monitor)
                .map(|outcome| (outcome.weights, outcome.report)),
            Training::Binary => boxes.binary(boxes.samples.len(), c, self, monitor),
        }?;
        report.warn(monitor);
        let finds = |(bag, truths): &(&Bag, Vec<Edges>)| !truths.is_empty() && bag.best(&weights, None).1 >= 0.0;
        if !boxes.samples.iter().any(finds) {
            monitor.note(format!("class {name:?} is not found even in its training photos; raise C, or train a detector, which suits small objects"));
        }
        Ok(LocalizerClass { name, c, held_out_loss: chosen.map(|chosen| chosen.1), report, weights })
    }
}

impl Localizer {
    /// The settings it was trained with.
    pub fn params(&self) -> &LocalizerParams {
        &self.params
    }

    /// The classes, in sorted order.
    pub fn classes(&self) -> &[LocalizerClass] {
        &self.classes
    }

    /// Each class's best box, surest first. One that scores below the threshold is "no object", and is left out.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        options.check().and(monitor.check())?;
        let bag = Bag::new(image, &self.words);
        let best = |class: &LocalizerClass| {
            let (edges, score) = bag.best(&class.weights, None);
            Detection::rounded(&class.name, bag.rect(edges, image.size()), score)
        };
        let wanted = |found: &Detection| {
            (options.all || found.score >= options.threshold) && found.rect.shorter() >= options.min_size.unwrap_or(0.0)
        };
        let mut found: Vec<Detection> = self.classes.iter().map(best).filter(wanted).collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(found)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        let whole =
            self.words.is_whole() && self.classes.iter().all(|class| class.weights.len() == bag::dim(&self.words));
        require!(whole, Model, "its words or weights have the wrong shape");
        Ok(())
    }
}
