//! Choosing between hand-made features and a network's, by a leave-one-out trial of nearest neighbours.
//!
//! The trial trains nothing, and so takes a moment even on thousands of hand-made features. It also asks how well a
//! photo would be rejected if its class were unknown, which accuracy among the known classes does not show.

use super::Embedder;
use crate::features::{Backbone, Features};
use crate::image::Toned;
use crate::{Error, ImageSource, Note, Result};
use polycone_learn::rows::gather;
use polycone_learn::{Matrix, Monitor, Stage, kernels, metrics, select};
use rayon::prelude::*;

/// The best features that need no download.
const HAND_MADE: Features = Features::HogLbpColour;
/// A trial takes about this many photos, but at least [`MIN_PHOTOS_PER_CLASS`] of a class.
const TRIAL_PHOTOS: usize = 128;
const MIN_PHOTOS_PER_CLASS: usize = 4;
/// Further classes take no part in it.
const MAX_TRIAL_CLASSES: usize = 64;
/// Hand-made features with this score leave a network nothing to gain, so none is fetched.
const NEAR_PERFECT: f64 = 0.98;
/// Those under this score are dropped without a trial of the network.
const HOPELESS: f64 = 0.75;
/// A network rejects more kinds of stranger than a trial can show, so hand-made features must lead by this much.
const CLEAR_LEAD: f64 = 0.03;

struct Trial<'a> {
    images: &'a dyn ImageSource,
    /// The positions of its photos.
    picks: Vec<usize>,
    /// Their classes.
    classes: Vec<usize>,
    monitor: Monitor<'a>,
}

impl<'a> Trial<'a> {
    fn new(images: &'a dyn ImageSource, classes: &[usize], seed: u64, monitor: Monitor<'a>) -> Self {
        let mut order = Vec::from_iter(0..classes.len());
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        order.sort_by_key(|&photo| classes[photo]);
        let by_class = Vec::from_iter(order.chunk_by(|&a, &b| classes[a] == classes[b]).take(MAX_TRIAL_CLASSES));
        let per_class = (TRIAL_PHOTOS / by_class.len().max(1)).max(MIN_PHOTOS_PER_CLASS);
        let picks = Vec::from_iter(by_class.iter().flat_map(|photos| photos.iter().take(per_class)).copied());
        Self { images, classes: gather(classes, &picks), picks, monitor }
    }

    /// The lesser of two shares: the photos whose nearest other is of their class, and the AUROC of a photo's distance
    /// to its nearest other against that to the nearest of another class. `None` without two classes to compare.
    fn score(&self, embedder: &Embedder) -> Result<Option<f64>> {
        let Self { images, picks, classes, monitor } = self;
        if classes.first() == classes.last() {
            return Ok(None);
        }
        let progress = monitor.begin(Stage::trying(embedder.name()), picks.len());
        let embed = |&photo: &usize| progress.step().and_then(|()| embedder.embed(&images.image(photo)?, *monitor));
        let rows: Vec<Result<Vec<f32>>> = picks.par_iter().map(embed).collect();
        let rows: Vec<Vec<f32>> = rows.into_iter().collect::<Result<_>>()?;
        let copies = select::near_copies(&Matrix::dense(rows.concat(), rows[0].len())?, classes);

        let nearest = |i: usize, is_of_own_class: bool| {
            let is_wanted =
                |&j: &usize| (classes[j] == classes[i]) == is_of_own_class && copies.first(j) != copies.first(i);
            (0..rows.len()).filter(is_wanted).map(|j| kernels::squared_distance(&rows[i], &rows[j])).reduce(f32::min)
        };
        let distances = Vec::from_iter((0..rows.len()).filter_map(|i| nearest(i, true).zip(nearest(i, false))));
        let accuracy = distances.iter().filter(|(own, other)| own < other).count() as f64 / distances.len() as f64;
        let known_and_not = distances.iter().flat_map(|&(own, other)| [(-own.min(other), true), (-other, false)]);
        Ok(metrics::auroc(known_and_not).map(|auroc| auroc.min(accuracy)))
    }
}

impl Embedder {
    /// The features for photos of these `classes`: those of `backbone` in int8, unless hand-made ones do as well or its
    /// weights cannot be had. A note says which.
    pub fn choose(
        backbone: Option<&Backbone>,
        classes: &[usize],
        images: &dyn ImageSource,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let images = &Toned::measure(images, classes.len(), monitor)?;
        let chosen = |embedder: Self, why: Option<Note>| {
            why.into_iter().for_each(|note| monitor.notify(note));
            Ok(Self { tone_range: images.range, ..embedder })
        };
        let hand_made = Self::from(HAND_MADE);
        let Some(backbone) = backbone else { return chosen(hand_made, None) };
        let trial = Trial::new(images, classes, seed, monitor);
        let hand_made_score = trial.score(&hand_made)?;
        let why = |embedder: &Self| Some(Note::FeaturesChosen { name: embedder.name(), hand_made_score });
        if hand_made_score.is_some_and(|score| score >= NEAR_PERFECT) {
            return chosen(hand_made.clone(), why(&hand_made));
        }

        let network = match Self::quantized(backbone, monitor) {
            Ok(network) => network,
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(cause) => return chosen(hand_made, Some(Note::NoNetworkFeatures { cause: cause.to_string() })),
        };
        let hand_made_wins = match hand_made_score.filter(|&score| score >= HOPELESS) {
            Some(own) => trial.score(&network)?.is_some_and(|other| own > other + CLEAR_LEAD),
            None => false,
        };
        let best = if hand_made_wins { hand_made } else { network };
        chosen(best.clone(), why(&best))
    }
}
