//! Training a defect model: one fit without each fold of the good photos, to calibrate by, and then one on them all.

use super::alignment::{alignment, outline};
use super::calibrate::{Extent, HeldOut, Trial, gross_count};
use super::cones::Cones;
use super::describe::Describer;
use super::model::{DefectModel, DefectParts, OddPhoto, Record};
use super::params::{DEFAULT_ACCEPT, DefectParams};
use super::places::{PlaceSums, Places};
use super::sample::Sample;
use crate::features::{Backbone, CellGrid};
use crate::image::Toned;
use crate::{ImageSource, Note, Photo, Result, copies};
use polycone_learn::rows::{gather, thin};
use polycone_learn::select::Groups;
use polycone_learn::{Error, Monitor, Stage, require};
use rayon::prelude::*;

const FOLDS: usize = 4;
const MIN_PHOTOS: usize = 2;
/// The photos that are learned from have this many cells together, or are so many if they are large. The others
/// only place the threshold.
const LEARNED_CELLS: usize = 160_000;
const MIN_LEARNED: usize = 48;
/// Parts count as aligned where places explain this share of their outlines' variance.
const ALIGNED: f64 = 0.5;
/// Alignment is judged on no fewer photos than this.
const MIN_TO_ALIGN: usize = 4;
const MAX_TO_ALIGN: usize = 24;
/// So many good photos are named as the least like the others.
const NAMED: usize = 5;

/// Gives the cells of the photo at this position.
type CellSource<'a> = &'a (dyn Fn(usize) -> Result<CellGrid> + Sync);

impl DefectParams {
    /// Trains on photos without any box, which are good. Those with one, wherever it is, are bad: they only help to
    /// choose the settings and the threshold.
    ///
    /// Copies of a photo are held out together. So are neighbours in the list, so shots of one part should follow each
    /// other.
    pub fn fit(
        &self,
        network: &Backbone,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<DefectModel> {
        self.check()?;
        let good: Vec<usize> = (0..photos.len()).filter(|&photo| is_good(&photos[photo])).collect();
        let sizes: Vec<[usize; 2]> = good.iter().map(|&photo| photos[photo].size).collect();
        let count = sizes.len();
        require!(count >= MIN_PHOTOS, Data, "it takes at least {MIN_PHOTOS} good photos, and there are {count}");
        let images = &Toned::measure(images, photos.len(), monitor)?;
        let copies = copies::groups(&good, images, monitor)?;
        let distinct = copies.firsts().len();
        require!(distinct >= MIN_PHOTOS, Data, "the {count} good photos are all copies of one");
        let has_spreads = count > PlaceSums::MIN_PHOTOS;
        require!(has_spreads || self.position != Some(true), Data, "{count} good photos are too few to use position");
        let describer = Describer::new(network.encoder_to_keep(monitor)?, &sizes, self.size)?;
        let cells_of = |photo: usize| describer.describe(&images.image(photo)?, monitor);
        let outlines =
            thin(&good, MAX_TO_ALIGN).map(|&photo| monitor.check().and_then(|()| Ok(outline(&images.image(photo)?))));
        let alignment = alignment(&outlines.collect::<Result<Vec<_>>>()?);
        let mut model = self.fit_cells(network, &describer, photos, &copies, alignment, &cells_of, monitor)?;
        model.parts.tone_range = images.range;
        Ok(model)
    }

    /// Trains on cells that the network has already given. `copies` groups the good photos.
    #[allow(clippy::too_many_arguments, reason = "each is one of the things that `fit` works out")]
    pub fn fit_cells(
        &self,
        network: &Backbone,
        describer: &Describer,
        photos: &[Photo],
        copies: &Groups,
        alignment: f64,
        cells_of: CellSource<'_>,
        monitor: Monitor<'_>,
    ) -> Result<DefectModel> {
        let (good, bad) = (0..photos.len()).partition(|&photo| is_good(&photos[photo]));
        let folds = runs_of_neighbours(copies);
        Job { params: self, network, describer, photos, good, bad, folds, alignment, cells_of, monitor }.run()
    }
}

fn is_good(photo: &Photo) -> bool {
    photo.objects.is_empty()
}

/// The fold of each good photo. A fold is a run of neighbours, with their copies.
fn runs_of_neighbours(copies: &Groups) -> Vec<usize> {
    let firsts = copies.firsts();
    let fold = |photo: usize| {
        let rank = firsts.partition_point(|&first| first < copies.first(photo));
        rank * FOLDS.min(firsts.len()) / firsts.len()
    };
    (0..copies.samples()).map(fold).collect()
}

/// What was fitted without one fold.
struct FoldFit {
    cones: Cones,
    places: Option<Places>,
}

struct Job<'a> {
    params: &'a DefectParams,
    network: &'a Backbone,
    describer: &'a Describer,
    photos: &'a [Photo],
    /// Positions among the photos.
    good: Vec<usize>,
    bad: Vec<usize>,
    /// One for each good photo.
    folds: Vec<usize>,
    alignment: f64,
    cells_of: CellSource<'a>,
    monitor: Monitor<'a>,
}

impl Job<'_> {
    fn run(&self) -> Result<DefectModel> {
        let sample = self.sample()?;
        let positions = self.positions();

        let progress = self.monitor.begin(Stage::training("the cones"), self.folds());
        let groups = Cones::groups(&sample.cells, sample.channels, self.params.seed, self.monitor)?;
        let fit_without = |fold: usize| {
            let cones = self.fit_cones(&sample, &groups, |photo| self.fold_of(photo) != fold)?;
            let places = positions.contains(&true).then(|| sample.place_sums(Some(fold)).finish());
            progress.step().map(|()| FoldFit { cones, places })
        };
        let fits: Vec<FoldFit> = (0..self.folds()).map(fit_without).collect::<Result<_>>()?;
        let held_out = self.hold_out(&sample, fits)?;
        let (good, bad) = held_out.split_at(self.good.len());
        let trial = Trial::best(good, bad, &positions, self.params);

        let suspects = gather(&self.good, &trial.hottest_first()[..gross_count(&trial.good)]);
        let cones = self.fit_cones(&sample, &groups, |photo| !suspects.contains(&photo))?;
        let places = trial.calibration.places.map(|_| sample.place_sums(None).finish());
        let record = self.record(&trial);
        let (params, describer, calibration) = (self.params.clone(), self.describer.clone(), trial.calibration);
        let model =
            DefectModel::new(DefectParts { params, describer, cones, places, calibration, record, tone_range: None });
        if !suspects.is_empty() {
            let photos = suspects.iter().map(|&photo| self.photos[photo].name.clone()).collect();
            self.monitor.notify(Note::GoodPhotosLookBad { photos });
        }
        model.note_if_too_few_for(self.params.accept.unwrap_or(DEFAULT_ACCEPT), self.monitor);
        Ok(model)
    }

    fn folds(&self) -> usize {
        self.folds.iter().max().map_or(0, |last| last + 1)
    }

    /// A bad photo is in the fold of the good ones beside it.
    fn fold_of(&self, photo: usize) -> usize {
        let rank = self.good.partition_point(|&other| other < photo).min(self.good.len() - 1);
        self.folds[rank]
    }

    /// The choices of whether to use position, with the usual one first.
    fn positions(&self) -> Vec<bool> {
        let is_aligned = self.alignment >= ALIGNED;
        match self.params.position {
            Some(given) => vec![given],
            None if self.good.len() < MIN_TO_ALIGN => vec![false],
            None if self.bad.is_empty() => vec![is_aligned],
            None => vec![is_aligned, !is_aligned],
        }
    }

    /// Does `work` for each of the photos, a few at a time, and hands the results to `take` in order.
    fn in_batches<T: Send>(
        &self,
        photos: &[usize],
        stage: Stage,
        work: impl Fn(usize) -> Result<T> + Sync,
        mut take: impl FnMut(usize, T),
    ) -> Result<()> {
        let progress = self.monitor.begin(stage, photos.len());
        let work_and_count = |&photo: &usize| work(photo).and_then(|result| progress.step().map(|()| result));
        for batch in photos.chunks(2 * rayon::current_num_threads()) {
            let results: Vec<Result<T>> = batch.par_iter().with_max_len(1).map(work_and_count).collect();
            for (&photo, result) in batch.iter().zip(results) {
                take(photo, result?);
            }
        }
        Ok(())
    }

    fn sample(&self) -> Result<Sample> {
        let count = (LEARNED_CELLS / self.describer.count()).max(MIN_LEARNED).min(self.good.len());
        let learned: Vec<usize> = (0..count).map(|k| self.good[k * self.good.len() / count]).collect();
        let mut sample = None;
        self.in_batches(&learned, Stage::RunningNetwork, self.cells_of, |photo, cells| {
            let sample = sample.get_or_insert_with(|| Sample::new(&cells, count, self.folds(), self.params.seed));
            sample.add(photo, self.fold_of(photo), &cells);
        })?;
        sample.ok_or_else(|| Error::Data("there are no good photos".into()))
    }

    fn fit_cones(&self, sample: &Sample, groups: &[Vec<usize>], is_seen: impl Fn(usize) -> bool) -> Result<Cones> {
        let seen = |group: &Vec<usize>| group.iter().copied().filter(|&cell| is_seen(sample.sources[cell])).collect();
        Cones::fit(&sample.cells, sample.channels, &Vec::from_iter(groups.iter().map(seen)), self.monitor)
    }

    /// The good photos and then the bad, each by the fit without its fold.
    fn hold_out(&self, sample: &Sample, fits: Vec<FoldFit>) -> Result<Vec<HeldOut>> {
        let measure = |photo: usize| {
            let cells = sample.kept(photo).map_or_else(|| (self.cells_of)(photo), Ok)?;
            let FoldFit { cones, places } = &fits[self.fold_of(photo)];
            Ok(HeldOut {
                cones: Extent::of(&cones.distances(&cells.values), cells.size),
                places: places.as_ref().map(|places| Extent::of(&places.distances(&cells), cells.size)),
            })
        };
        let photos = [&self.good[..], &self.bad].concat();
        let mut held_out = Vec::new();
        self.in_batches(&photos, Stage::DetectingInHeldOutPhotos, measure, |_, photo| held_out.push(photo))?;
        Ok(held_out)
    }

    fn record(&self, trial: &Trial) -> Record {
        let odd = |rank: usize| OddPhoto { name: self.photos[self.good[rank]].name.clone(), heat: trial.good[rank] };
        Record {
            network: self.network.clone(),
            good_heats: trial.rising_heats(),
            bad_heats: trial.bad.clone(),
            oddest: trial.hottest_first().into_iter().take(NAMED.max(gross_count(&trial.good))).map(odd).collect(),
            alignment: self.alignment,
        }
    }
}
