//! From labelled photos to a one-pass detector: what there is room and time for, and each class's threshold.

use super::border;
use super::budget::{Budget, pixels, usual_pixels};
use super::dense_head::DenseOutput;
use super::describe::{Description, SMALL_PIXELS_PER_CELL};
use super::detector::OnePassDetector;
use super::edge_step::EdgeTraining;
use super::fits::{Fitted, Fitting, examples_within};
use super::handedness::has_mirror_pair;
use super::head::{DEFAULT_C, Scored};
use super::model::OnePass;
use super::partial_labels::ignoring_unlabelled_objects;
use super::probe::Sizes;
use super::read::{Read, Reading};
use super::scale::Scale;
use super::suppress::{DEFAULT_OVERLAP, FLOOR, objects};
use super::view_cells::ViewCells;
use super::views::{TrainingView, ViewPlan, deal_folds, views_within};
use crate::boxes::calibration::Calibration;
use crate::boxes::suppression::{Hit, nms_by_iou, sort_by_score};
use crate::boxes::{self, MIN_SIDE};
use crate::detect::class::{ClassFit, HeldOutHits};
use crate::detect::deadline::Deadline;
use crate::detect::{DetectorParams, Mirror, Search};
use crate::features::Encoder;
use crate::metrics::voc;
use crate::{Detection, ImageSource, Note, Photo, Result};
use polycone_learn::regression::FOLDS;
use polycone_learn::stats::plain_quantile;
use polycone_learn::{Labels, Monitor, require};
use std::collections::HashSet;

/// Half of the cache holds the views' cells, and this share the examples of one fit.
const EXAMPLES_SHARE: f64 = 0.3;
/// The rest holds the pixels for the edge step, of which a cell has so many bytes.
const PIXELS_SHARE: f64 = 0.2;
const PIXEL_BYTES: usize = 3 * SMALL_PIXELS_PER_CELL.pow(2);
/// However small the cache, a fit gets this share of its usual examples.
const MIN_EXAMPLES: f64 = 0.1;
/// The network stops at this share of the time limit, which leaves the rest to the fits.
const READING_SHARE: f64 = 0.5;
/// A run that is cut short takes the usual number of examples once it has this many views, and fewer before.
const VIEWS_FOR_ALL_EXAMPLES: f64 = 200.0;
/// The fits take about as long as the network does on this many cells.
const FITS_IN_CELLS: f64 = 70_000.0;
/// The same for one step of the edge step's training, which ends at this share of the time limit.
const EDGE_STEP_IN_CELLS: f64 = 100.0;
const EDGE_STEP_SHARE: f64 = 0.95;

/// One pass of the network serves old and added classes alike if it has this share of the cells that the new ones want.
const NEARLY_ENOUGH: f64 = 0.6;

/// A view gets this many proposals of each kind, and so many more for each object that the dense head sees.
const MIN_PROPOSALS: f64 = 40.0;
const PROPOSALS_PER_OBJECT: f64 = 12.0;
/// The quantile that stands for a small object.
const SMALL: f64 = 0.05;

pub struct Trained {
    pub detector: OnePassDetector,
    pub views: Vec<ViewCells>,
}

pub struct Job<'a> {
    pub params: &'a DetectorParams,
    pub budget: &'a Budget,
    /// The cells that photos are scaled to anyway, by a detector that this one is added to.
    pub shared_cells: Option<f64>,
    pub encoder: Encoder,
    pub photos: &'a [Photo],
    pub images: &'a dyn ImageSource,
    pub deadline: Deadline,
    pub monitor: Monitor<'a>,
}

impl Job<'_> {
    pub fn run(self) -> Result<Trained> {
        let Self { params, budget, images, monitor, .. } = self;
        let photos = &self.usable_photos();
        let classes = boxes::classes(photos);
        require!(
            !classes.is_empty(),
            Data,
            "there are no boxes to train on: each is ignored, under {MIN_SIDE} pixels or outside its image"
        );
        Labels::from_iter(&classes).warn_of_lookalikes(monitor);
        let wanted_cells = budget.cells_per_photo(photos);
        let cells_per_photo =
            self.shared_cells.filter(|&cells| cells >= NEARLY_ENOUGH * wanted_cells).unwrap_or(wanted_cells);
        let may_mirror = match params.mirror {
            Mirror::Auto => !has_mirror_pair(photos, &classes, images, monitor)?,
            mirror => mirror != Mirror::None,
        };
        let plan = ViewPlan { photos, classes: &classes, cells_per_photo, may_mirror, budget, seed: params.seed };
        let mut views = plan.views();
        let least = views_needed(&views, classes.len());
        self.keep_what_fits(&mut views, least, classes.len());
        deal_folds(&mut views, images, monitor)?;

        let cells = views.iter().map(TrainingView::cells).sum::<usize>() as f64;
        let up_to_edge_step = cells + FITS_IN_CELLS * budget.examples;
        let all_work = up_to_edge_step + EDGE_STEP_IN_CELLS * budget.edge_steps as f64;
        let [share_of_network, end_of_fits] = [cells, up_to_edge_step].map(|work| work / all_work);
        let reading = Reading {
            encoder: &self.encoder,
            layers: budget.layers(photos),
            photos,
            images,
            views: &views,
            least,
            with_pixels: views_within(&views, (PIXELS_SHARE * self.cache_bytes() as f64) as usize / PIXEL_BYTES),
            is_late: &|| self.deadline.has_spent(READING_SHARE),
            monitor: monitor.part(0.0..share_of_network),
        };
        let Read { describer, descriptions, embedded, pixels: small_images } = reading.run()?;
        let room = examples_within((EXAMPLES_SHARE * self.cache_bytes() as f64) as usize, classes.len());
        let mut examples = budget.examples.min(room);
        let is_cut_short = descriptions.len() < views.len();
        if is_cut_short {
            monitor.notify(Note::TimeLimitReached);
            views.truncate(descriptions.len());
            examples = examples.min(views.len() as f64 / VIEWS_FOR_ALL_EXAMPLES);
        }
        let is_held_out = spread_over_folds(&mut views);

        let overlap = params.overlap.unwrap_or(DEFAULT_OVERLAP);
        let scale = scale(&plan, &views);
        let fitting = Fitting {
            views: &views,
            descriptions: &descriptions,
            classes: classes.len(),
            scale,
            examples: examples.max(MIN_EXAMPLES),
            overlap,
            flips: budget.is_steady && scale.flips,
            params,
            monitor: monitor.part(share_of_network..end_of_fits),
        };
        let views = ignoring_unlabelled_objects(&fitting, photos, &classes)?;
        let Fitted { dense_head, proposer, refiners, head, candidates, held_out } =
            Fitting { views: &views, ..fitting }.run()?;
        let edge_training = EdgeTraining {
            views: &views,
            descriptions: &descriptions,
            pixels: &small_images,
            candidates: &candidates,
            max_steps: if is_held_out && !is_cut_short { budget.edge_steps } else { 0 },
            seed: params.seed,
            is_late: &|| self.deadline.has_spent(EDGE_STEP_SHARE),
            monitor: monitor.part(end_of_fits..1.0),
        };
        let edge_step = edge_training.run()?;
        let suppressed = |views: &[Scored]| Vec::from_iter(views.iter().map(|boxes| objects(boxes, overlap)));
        let loose = suppressed(&held_out);
        let held_out = match &edge_step {
            Some(step) => suppressed(&edge_training.as_if_unseen(step, held_out)),
            None => loose.clone(),
        };
        let classes = self.outcomes(&views, &classes, [&loose, &held_out], is_held_out, overlap);
        let borders = border::fit_all(&views, &embedded, &held_out, &classes, monitor)?;
        let detector = OnePassDetector {
            params: DetectorParams { search: Some(Search::OnePass), ..params.clone() },
            model: Box::new(OnePass {
                encoder: self.encoder,
                scale,
                sizes: if scale.probes { sizes(&views, classes.len()) } else { Vec::new() },
                describer,
                dense_head,
                proposer,
                refiners,
                head,
                edge_step: edge_step.map(|trained| trained.step),
                borders,
            }),
            classes,
            min_size: scale.small_side * (usual_pixels(photos) / cells_per_photo).sqrt(),
            exclusive: boxes::are_exclusive(self.photos),
        };
        let views = views.iter().zip(descriptions).map(|(view, own)| view.with_cells(own.cells)).collect();
        Ok(Trained { detector, views })
    }

    fn cache_bytes(&self) -> usize {
        self.params.cache_mb << 20
    }

    /// The photos, with the boxes that cannot be learned from named in a note and ignored.
    fn usable_photos(&self) -> Vec<Photo> {
        let mut photos = self.photos.to_vec();
        for photo in &mut photos {
            for object in photo.objects.iter_mut().filter(|object| !object.ignore) {
                if let Some(reason) = object.flaw(photo.size) {
                    let class = object.class().into();
                    self.monitor.notify(Note::BoxUnused {
                        photo: photo.name.clone(),
                        class,
                        rect: object.rect,
                        reason,
                    });
                    object.ignore = true;
                }
            }
        }
        photos
    }

    /// Drops the last views, down to `least`, until the cache can hold them and the effort pays for them.
    fn keep_what_fits(&self, views: &mut Vec<TrainingView>, least: usize, classes: usize) {
        let cached = self.cache_bytes() / 2 / (Description::BYTES_PER_CELL + DenseOutput::bytes_per_cell(classes));
        let affordable = self.budget.training_cells;
        let kept = views_within(views, cached.min(affordable)).max(least);
        let photos_in =
            |views: &[TrainingView]| HashSet::<usize>::from_iter(views.iter().map(|view| view.source)).len();
        let all_photos = photos_in(views);
        views.truncate(kept);
        let kept = photos_in(views);
        if kept < all_photos {
            self.monitor.notify(if cached < affordable {
                Note::PhotosLeftOut { kept }
            } else {
                Note::PhotosSampled { kept }
            });
        }
    }

    /// The held-out hits are given before the edge step and after it. The second are an estimate, so the AP is that of
    /// the first.
    fn outcomes(
        &self,
        views: &[TrainingView],
        classes: &[String],
        held_out: [&[Vec<Vec<Hit>>]; 2],
        is_held_out: bool,
        overlap: f64,
    ) -> Vec<ClassFit> {
        let plain: Vec<&TrainingView> = views.iter().filter(|view| view.is_plain).collect();
        let photos: Vec<Photo> = plain.iter().map(|view| view.as_photo(classes)).collect();
        let outcome = |(class, name): (usize, &String)| {
            let detection = |hit: &Hit| Detection::new(name, hit.rect, hit.score.into());
            let [loose, found]: [Vec<Vec<Detection>>; 2] =
                held_out.map(|views| views.iter().map(|hits| hits[class].iter().map(detection).collect()).collect());
            let with_class = || plain.iter().filter(|view| view.targets.iter().any(|target| target.class == class));
            let folds: HashSet<usize> = with_class().map(|view| view.fold).collect();
            let sources: HashSet<usize> = with_class().map(|view| view.source).collect();
            let is_measured = is_held_out && folds.len() > 1;
            if !is_measured {
                self.monitor.notify(Note::ThresholdGuessed { class: name.clone() });
            }
            let curve = voc::curve(&photos, &found, name);
            let is_learned = |object: &&crate::Object| !object.ignore && object.class() == name;
            let usable_in = |&source: &usize| {
                let Photo { objects, size, .. } = &self.photos[source];
                objects.iter().filter(is_learned).filter(|object| object.flaw(*size).is_none()).count()
            };
            let calibration =
                Calibration::fit(&curve.outcomes, curve.positives, FLOOR).with_gain_below(&curve.outcomes);
            ClassFit {
                name: name.clone(),
                calibration,
                c: self.params.c.unwrap_or(DEFAULT_C),
                boxes: sources.iter().map(usable_in).sum(),
                held_out_ap: is_measured.then(|| voc::curve(&photos, &loose, name).ap()),
                held_out_hits: if is_measured {
                    hits_in_photos(views, held_out[1], class, overlap)
                } else {
                    HeldOutHits::new()
                },
            }
        };
        classes.iter().enumerate().map(outcome).collect()
    }
}

/// One class's `hits` of the plain views, in their photos.
fn hits_in_photos(views: &[TrainingView], hits: &[Vec<Vec<Hit>>], class: usize, overlap: f64) -> HeldOutHits {
    let mut by_photo = HeldOutHits::new();
    for (view, by_class) in views.iter().filter(|view| view.is_plain).zip(hits) {
        let in_photo = |hit: &Hit| Hit { rect: view.in_photo(hit.rect), ..*hit };
        by_photo.entry(view.source).or_default().extend(by_class[class].iter().map(in_photo));
    }
    // Tiles overlap, and may both have an object.
    for hits in by_photo.values_mut() {
        sort_by_score(hits);
        *hits = nms_by_iou(hits, |hit| hit.rect, overlap).copied().collect();
    }
    by_photo
}

/// How many of the first views it takes to fill the folds and to show every class.
fn views_needed(views: &[TrainingView], classes: usize) -> usize {
    let first_with = |class| views.iter().position(|view| view.targets.iter().any(|target| target.class == class));
    let to_show_all = (0..classes).filter_map(first_with).max().map_or(0, |last| last + 1);
    to_show_all.max(FOLDS).min(views.len())
}

/// Says whether the folds hold different photos. If all the objects are in one fold, the fits without it would know
/// nothing, so the views are dealt out again, copies and all.
fn spread_over_folds(views: &mut [TrainingView]) -> bool {
    let folds: HashSet<usize> = views.iter().filter(|view| !view.targets.is_empty()).map(|view| view.fold).collect();
    if folds.len() < 2 {
        views.iter_mut().enumerate().for_each(|(position, view)| view.fold = position % FOLDS);
    }
    folds.len() >= 2
}

fn sizes(views: &[TrainingView], classes: usize) -> Vec<Sizes> {
    let targets = views.iter().filter(|view| view.is_plain).flat_map(|view| &view.targets);
    let of_class = |class| Sizes::of(targets.clone().filter(|own| own.class == class).map(|own| own.rect));
    (0..classes).map(of_class).collect()
}

fn scale(plan: &ViewPlan<'_>, views: &[TrainingView]) -> Scale {
    let plain = || views.iter().filter(|view| view.is_plain);
    let usual_cells = f64::from(plain_quantile(plain().map(|view| view.cells() as f32), 0.5));
    let sides = plain().flat_map(|view| &view.targets).map(|target| target.rect.shorter() as f32);
    let max_pixels = plan.photos.iter().map(|photo| pixels(photo.size)).fold(0.0, f64::max);
    let cells = plan.cells_per_photo;
    Scale {
        cells,
        proposals_per_cell: MIN_PROPOSALS / usual_cells,
        proposals_per_object: PROPOSALS_PER_OBJECT,
        small_side: plain_quantile(sides, SMALL).into(),
        pixels_per_cell: plan.budget.is_for_small_objects(cells).then_some(max_pixels / cells),
        probes: plan.budget.probes,
        flips: plan.budget.flips && plan.may_mirror,
        small_object_cells: plan.budget.small_object_cells(plan.photos),
    }
}
