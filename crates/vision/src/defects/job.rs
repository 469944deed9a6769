//! Fitting a defect model: once without each fold of the good photos, to calibrate by, and then once on them all.

use super::calibrate::{Evidence, Extent, HeldOut, Trial, mixed, mixes};
use super::changes::{Change, Turn};
use super::cones::{Cones, by_depth};
use super::describe::Describer;
use super::inventory::{Inventory, Kinds, UsualCounts};
use super::model::{DefectModel, DefectParts, OddPhoto, Record};
use super::params::{DEFAULT_ACCEPT, DefectParams};
use super::places::{PlaceSums, Places};
use super::sample::Sample;
use super::shapes::Shapes;
use super::threshold::gross_count;
use super::turns::{self, FLIPS, Turns};
use crate::features::{Backbone, CellGrid};
use crate::{Note, Photo, Result};
use polycone_learn::nearest::StoredRows;
use polycone_learn::rows::{gather, thin};
use polycone_learn::{Error, Monitor, Stage, stats};
use rayon::prelude::*;

/// The photos that are learned from have this many cells together, or are so many if they are large. The others
/// only place the threshold.
const LEARNED_CELLS: usize = 120_000;
const MIN_LEARNED: usize = 48;
/// Turned copies fill those cells up, but a photo has at most so many.
const MAX_COPIES: usize = 11;
/// Flips are tried on so many photos, against as many others, and on at most so many cells of each.
const FLIP_PROBES: usize = 4;
const MAX_PROBED_CELLS: usize = 1500;
/// Parts count as aligned where places explain this share of their outlines' variance.
const ALIGNED: f64 = 0.5;
/// Alignment is judged on no fewer photos than this, and there is an inventory from so many folds on.
const MIN_TO_ALIGN: usize = 4;
const MIN_FOLDS_FOR_INVENTORY: usize = 4;
/// A depth's unit is how far this quantile of so many held-out cells' distances lies above their median.
const UNIT_QUANTILE: f64 = 0.99;
const CELLS_FOR_UNIT: usize = 2000;
/// A lone photo is stood in for by so many retakes. So many defects are painted, on photos from all over the folder.
const RETAKES: u64 = 5;
const PAINTED: u64 = 12;
/// So many good photos are named as the least like the others.
const NAMED: usize = 5;

/// A photo's position, and what is done to it.
type View = (usize, Change);

/// What was fitted without one fold.
struct FoldFit {
    /// One for each depth.
    cones: Vec<Cones>,
    places: Option<Places>,
}

pub struct Job<'a> {
    pub params: &'a DefectParams,
    pub network: &'a Backbone,
    pub describer: &'a Describer,
    pub photos: &'a [Photo],
    /// Positions among the photos.
    pub good: Vec<usize>,
    pub bad: Vec<usize>,
    /// One for each good photo.
    pub folds: Vec<usize>,
    pub alignment: f64,
    /// What the directions of the photos' edges say.
    pub lie_at_any_angle: bool,
    pub cells_of: &'a (dyn Fn(usize, Change) -> Result<CellGrid> + Sync),
    pub monitor: Monitor<'a>,
}

impl Job<'_> {
    pub fn run(&self) -> Result<DefectModel> {
        let positions = self.positions();
        let turns = self.turns()?;
        let sample = self.sample(turns, positions.contains(&true))?;

        let progress = self.monitor.begin(Stage::training("the cones"), self.folds());
        let groups_of =
            |(cells, &channels): (&Vec<f32>, &usize)| Cones::groups(cells, channels, self.params.seed, self.monitor);
        let groups: Vec<_> = sample.cells.par_iter().zip(&sample.depths).map(groups_of).collect::<Result<_>>()?;
        let fit_without = |fold: usize| {
            let cones = self.fit_cones(&sample, &groups, |photo| self.is_lone() || self.fold_of(photo) != fold)?;
            let places = sample.place_sums(Some(fold)).map(PlaceSums::finish);
            progress.step().map(|()| FoldFit { cones, places })
        };
        let fits: Vec<FoldFit> = (0..self.folds()).map(fit_without).collect::<Result<_>>()?;
        let mixes = mixes(&self.units(&sample, &fits));
        let (trial, inventory) = self.calibrate(&sample, fits, &mixes, &positions)?;

        let suspects = gather(&self.good, &trial.hottest_first()[..gross_count(&trial.good)]);
        let sizes = Vec::from_iter(self.good.iter().map(|&photo| self.photos[photo].size));
        let model = DefectModel::new(DefectParts {
            params: self.params.clone(),
            describer: self.describer.clone(),
            cones: self.fit_cones(&sample, &groups, |photo| !suspects.contains(&photo))?,
            places: trial.calibration.places.and_then(|_| sample.place_sums(None)).map(PlaceSums::finish),
            inventory,
            record: self.record(&trial, turns, Shapes::of(&sizes)),
            calibration: trial.calibration,
            tone_range: None,
        });
        if !suspects.is_empty() {
            let photos = suspects.iter().map(|&photo| self.photos[photo].name.clone()).collect();
            self.monitor.notify(Note::GoodPhotosLookBad { photos });
        }
        model.note_if_too_few_for(self.params.accept.unwrap_or(DEFAULT_ACCEPT), self.monitor);
        Ok(model)
    }

    /// Whether all good photos are copies of one.
    fn is_lone(&self) -> bool {
        self.folds() == 1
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
            None if self.good.len() < MIN_TO_ALIGN || self.is_lone() => vec![false],
            None if self.bad.is_empty() => vec![is_aligned],
            None => vec![is_aligned, !is_aligned],
        }
    }

    /// Hands the cells of each of the `views` to `work`, a few at a time, and the results to `take` in order.
    fn in_batches<T: Send>(
        &self,
        views: &[View],
        stage: Stage,
        work: impl Fn(View) -> Result<T> + Sync,
        mut take: impl FnMut(View, T) -> Result<()>,
    ) -> Result<()> {
        let progress = self.monitor.begin(stage, views.len());
        let work_and_count = |&view: &View| work(view).and_then(|result| progress.step().map(|()| result));
        for batch in views.chunks(2 * rayon::current_num_threads()) {
            let results: Vec<Result<T>> = batch.par_iter().with_max_len(1).map(work_and_count).collect();
            batch.iter().zip(results).try_for_each(|(&view, result)| take(view, result?))?;
        }
        Ok(())
    }

    fn learned(&self) -> Vec<usize> {
        let count = (LEARNED_CELLS / self.describer.count()).max(MIN_LEARNED).min(self.good.len());
        (0..count).map(|k| self.good[k * self.good.len() / count]).collect()
    }

    /// How many turned copies each photo that is learned from has room for.
    fn room_for_copies(&self) -> usize {
        ((LEARNED_CELLS / self.describer.count()).max(MIN_LEARNED) / self.learned().len() - 1).min(MAX_COPIES)
    }

    fn turns(&self) -> Result<Turns> {
        let any_angle = self.params.turns.unwrap_or(self.lie_at_any_angle && self.alignment < ALIGNED);
        let mut turns = Turns { any_angle, ..Turns::default() };
        if self.params.turns == Some(false) || self.is_lone() || self.room_for_copies() == 0 {
            return Ok(turns);
        }
        let (known, others): (Vec<usize>, Vec<usize>) =
            self.good.iter().partition(|&&photo| self.fold_of(photo).is_multiple_of(2));
        let [known, others] = [known, others].map(|photos| Vec::from_iter(thin(&photos, FLIP_PROBES).copied()));
        let (others, _) = self.deepest_cells(&others, &[Change::None])?;
        // Parts that lie at any angle are compared at each quarter turn, and can only be mirrored or not.
        let quarters =
            Vec::from_iter((0..if any_angle { 4 } else { 1 }).map(|k| f64::from(k) * std::f64::consts::FRAC_PI_2));
        let known_after = |flip: Turn| {
            let changes =
                Vec::from_iter(quarters.iter().map(|more| Change::Turned(Turn { angle: flip.angle + more, ..flip })));
            self.deepest_cells(&known, &changes)
                .map(|(cells, channels)| StoredRows::from_values(cells.concat(), channels))
        };
        let unflipped = known_after(Turn { angle: 0.0, is_mirrored: false })?;
        for (is_allowed, flip) in turns.flips.iter_mut().zip(FLIPS).take(if any_angle { 1 } else { FLIPS.len() }) {
            *is_allowed = turns::is_allowed(&known_after(flip)?, &unflipped, &others);
        }
        Ok(turns)
    }

    /// Some of the cells of each of the `photos` under each of the `changes`, at the deepest depth, and its channels.
    fn deepest_cells(&self, photos: &[usize], changes: &[Change]) -> Result<(Vec<Vec<f32>>, usize)> {
        let views = Vec::from_iter(photos.iter().flat_map(|&photo| changes.iter().map(move |&change| (photo, change))));
        let mut all = Vec::new();
        let mut channels = 0;
        self.in_batches(
            &views,
            Stage::RunningNetwork,
            |(photo, change)| (self.cells_of)(photo, change),
            |_, cells| {
                channels = self.describer.depths(cells.channels)?.pop().unwrap_or(cells.channels);
                let inside = Vec::from_iter(self.describer.region.among(cells.values.chunks(cells.channels)));
                all.push(
                    thin(&inside, MAX_PROBED_CELLS)
                        .flat_map(|cell| &cell[cells.channels - channels..])
                        .copied()
                        .collect(),
                );
                Ok(())
            },
        )?;
        Ok((all, channels))
    }

    /// The places of a view that are looked at, and that show what is looked at in its photo.
    fn usable(&self, (photo, change): View) -> Vec<[usize; 2]> {
        let Describer { grid, region, .. } = self.describer;
        let size = self.photos[photo].size;
        let has_source = |place: &[usize; 2]| {
            let Change::Turned(turn) = change else { return true };
            let source = turn
                .source([0, 1].map(|axis| (place[axis] as f64 + 0.5) * size[axis] as f64 / grid[axis] as f64), size);
            region.has_point([0, 1].map(|axis| source[axis] / size[axis] as f64), *grid)
        };
        region.among(polycone_nn::places(*grid)).filter(has_source).collect()
    }

    fn sample(&self, turns: Turns, may_use_position: bool) -> Result<Sample> {
        let copies = self.room_for_copies().max(turns.any_angle.into());
        let views_of = |(number, photo): (usize, usize)| {
            let turned = turns.copies(number, copies).into_iter().map(Change::Turned);
            [Change::None].into_iter().chain(turned).map(move |change| (photo, change))
        };
        let views = Vec::from_iter(self.learned().into_iter().enumerate().flat_map(views_of));
        let place_folds = if may_use_position { self.folds() } else { 0 };
        let mut sample: Option<Sample> = None;
        self.in_batches(
            &views,
            Stage::RunningNetwork,
            |(photo, change)| (self.cells_of)(photo, change),
            |view, cells| {
                let depths = self.describer.depths(cells.channels)?;
                let sample = sample
                    .get_or_insert_with(|| Sample::new(&cells, depths, views.len(), place_folds, self.params.seed));
                sample.add_cells(view.0, &cells, &self.usable(view));
                if let (photo, Change::None) = view {
                    sample.add_photo(photo, self.fold_of(photo), &cells);
                }
                Ok(())
            },
        )?;
        sample.ok_or_else(|| Error::Data("there are no good photos".into()))
    }

    /// `groups` are those of each depth's cells.
    fn fit_cones(
        &self,
        sample: &Sample,
        groups: &[Vec<Vec<usize>>],
        is_seen: impl Fn(usize) -> bool,
    ) -> Result<Vec<Cones>> {
        let seen = |group: &Vec<usize>| group.iter().copied().filter(|&cell| is_seen(sample.sources[cell])).collect();
        let fit = |depth: usize| {
            let groups = Vec::from_iter(groups[depth].iter().map(seen));
            Cones::fit(&sample.cells[depth], sample.depths[depth], &groups, self.monitor)
        };
        (0..groups.len()).map(fit).collect()
    }

    /// How far each depth's odd cells lie beyond its ordinary ones, among those that the cones had not seen.
    fn units(&self, sample: &Sample, fits: &[FoldFit]) -> Vec<f32> {
        let picks = Vec::from_iter(thin(&Vec::from_iter(0..sample.sources.len()), CELLS_FOR_UNIT).copied());
        let unit = |(depth, &channels): (usize, &usize)| {
            let of_fold = |(fold, fit): (usize, &FoldFit)| {
                let own = picks.iter().filter(|&&cell| self.fold_of(sample.sources[cell]) == fold);
                fit.cones[depth].distances(&Vec::from_iter(
                    own.flat_map(|cell| &sample.cells[depth][cell * channels..][..channels]).copied(),
                ))
            };
            let distances = Vec::from_iter(fits.iter().enumerate().flat_map(of_fold));
            let [usual, odd] = [0.5, UNIT_QUANTILE].map(|q| stats::plain_quantile(distances.iter().copied(), q));
            odd - usual
        };
        sample.depths.iter().enumerate().map(unit).collect()
    }

    /// The views that are held out: the good ones, a lone photo's mirror images, the bad ones and the painted ones.
    fn trial_views(&self) -> [Vec<View>; 4] {
        let as_they_are = |photos: &[usize]| Vec::from_iter(photos.iter().map(|&photo| (photo, Change::None)));
        let (good, mirrored) = if self.is_lone() {
            let retakes = (0..RETAKES).map(|seed| (self.good[0], Change::Retaken(seed)));
            let mirrors = FLIPS.into_iter().filter(|flip| flip.is_mirrored);
            (retakes.collect(), mirrors.map(|flip| (self.good[0], Change::Turned(flip))).collect())
        } else {
            (as_they_are(&self.good), Vec::new())
        };
        let painted = (0..PAINTED)
            .map(|seed| (self.good[seed as usize * self.good.len() / PAINTED as usize], Change::Painted(seed)));
        [good, mirrored, as_they_are(&self.bad), painted.collect()]
    }

    /// Measures each view by the fit without its fold, and chooses the settings by that.
    fn calibrate(
        &self,
        sample: &Sample,
        fits: Vec<FoldFit>,
        mixes: &[Vec<f32>],
        positions: &[bool],
    ) -> Result<(Trial, Option<Inventory>)> {
        let Describer { grid, region, .. } = self.describer;
        let deepest = sample.depths.len() - 1;
        let kinds = (self.folds() >= MIN_FOLDS_FOR_INVENTORY)
            .then(|| Kinds::fit(&sample.cells[deepest], sample.depths[deepest], self.params.seed, self.monitor))
            .transpose()?;
        let measure = |(photo, change): View| {
            let kept = (change == Change::None).then(|| sample.kept(photo)).flatten();
            let cells = kept.map_or_else(|| (self.cells_of)(photo, change), Ok)?;
            let FoldFit { cones, places } = &fits[self.fold_of(photo)];
            let parts = by_depth(&cells.values, &sample.depths);
            let distances =
                Vec::from_iter(cones.iter().zip(&parts).map(|(cones, part)| region.levelled(cones.distances(part))));
            let held_out = HeldOut {
                cones: mixes.iter().map(|weights| Extent::of(&mixed(&distances, weights), *grid)).collect(),
                places: places.as_ref().map(|places| Extent::of(&region.levelled(places.distances(&cells)), *grid)),
                inventory: None,
            };
            let counts = kinds.as_ref().map(|kinds| kinds.counts(region.among(parts[deepest].chunks(kinds.channels))));
            Ok((held_out, counts.unwrap_or_default()))
        };
        let by_kind = self.trial_views();
        let views = by_kind.concat();
        let mut measured = Vec::new();
        self.in_batches(&views, Stage::DetectingInHeldOutPhotos, measure, |_, own| {
            measured.push(own);
            Ok(())
        })?;
        let (mut held_out, counts): (Vec<HeldOut>, Vec<Vec<f32>>) = measured.into_iter().unzip();
        let usual_among = |kinds: &Kinds, is_seen: &dyn Fn(usize) -> bool| {
            let seen = (0..self.good.len()).filter(|&k| is_seen(k));
            UsualCounts::fit(kinds, &Vec::from_iter(seen.map(|k| &counts[k][..])))
        };
        for (fold, kinds) in (0..self.folds()).zip(kinds.iter().cycle()) {
            let usual = usual_among(kinds, &|k| self.folds[k] != fold)?;
            for k in (0..views.len()).filter(|&k| self.fold_of(views[k].0) == fold) {
                held_out[k].inventory = Some(usual.distance(&counts[k]));
            }
        }

        let (good, others) = held_out.split_at(by_kind[0].len());
        let (mirrored, others) = others.split_at(by_kind[1].len());
        let (bad, painted) = others.split_at(self.bad.len());
        let trial = Trial::best(&Evidence { mixes, good, mirrored, bad, painted }, positions, self.params);
        let suspects = &trial.hottest_first()[..gross_count(&trial.good)];
        let inventory =
            kinds.map(|kinds| usual_among(&kinds, &|k| !suspects.contains(&k)).map(|usual| Inventory { kinds, usual }));
        Ok((trial, inventory.transpose()?))
    }

    fn record(&self, trial: &Trial, turns: Turns, shapes: Shapes) -> Record {
        let odd = |rank: usize| OddPhoto { name: self.photos[self.good[rank]].name.clone(), heat: trial.good[rank] };
        let named = if self.is_lone() { 0 } else { NAMED.max(gross_count(&trial.good)) };
        Record {
            network: self.network.clone(),
            good_heats: trial.rising_heats(),
            bad_heats: trial.bad.clone(),
            painted_heats: trial.painted.clone(),
            oddest: trial.hottest_first().into_iter().take(named).map(odd).collect(),
            alignment: self.alignment,
            turns,
            shapes,
        }
    }
}
