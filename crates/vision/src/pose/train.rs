//! From labelled photos to a [`PoseModel`]: cutting out the objects, choosing the tree, and training each stage.

use super::crop::{self, Crop};
use super::fine::{PATCH_BYTES, PartRegressor, Patches, PlacedObject};
use super::sample::{self, FittedParts, Sample};
use super::{PartModel, PoseClass, PoseModel, PoseParams, baseline, fit, tree};
use crate::boxes::{self, MIN_SIDE, Training};
use crate::detect::Detector;
use crate::image::Toned;
use crate::{Image, ImageSource, Object, Photo, Rect, Result};
use polycone_learn::rows::gather;
use polycone_learn::{Labels, Monitor, SortByFloat, Stage, refuse, require, stats};
use rayon::prelude::*;

/// Objects are jittered several times each, up to a limit, to give about this many crops.
const ENOUGH_CROPS: usize = 400;
const MAX_COPIES: usize = 20;
const MAX_OBJECTS: usize = 4000;
const MAX_PARTS: usize = 500;
/// How far off a detector's box can be: its centre as a share of its side, and its size as a factor.
const SHIFT: f64 = 0.1;
const GROWTH: f64 = 1.2;
/// The templates have seen the training objects, and will be further off on others: by up to this share of the box.
const EXTRA_ERROR: f64 = 0.03;
/// The most memory for the patches that fine placing learns from.
const ALL_PATCHES_BYTES: usize = 128 << 20;
/// The other parts whose patches it looks at.
const NEIGHBOURS: usize = 3;

fn has_parts(object: &Object) -> bool {
    !object.ignore && !object.parts.is_empty() && object.rect.shorter() >= MIN_SIDE
}

/// Where the object has each of these parts, if it does.
fn points(object: &Object, names: &[String]) -> Vec<Option<[f64; 2]>> {
    let point = |name: &String| {
        let named = object.parts.iter().filter(|(own, _)| own == name);
        named.map(|&(_, point)| point).find(|point| point.iter().all(|at| at.is_finite()))
    };
    names.iter().map(point).collect()
}

/// A number from −1 to 1, most likely near 0.
fn jitter(rng: &mut fastrand::Rng) -> f64 {
    rng.f64() - rng.f64()
}

/// A box that is about as far off as a detector's.
fn jittered(rect: Rect, rng: &mut fastrand::Rng) -> Rect {
    let [x, y] = rect.centre();
    let centre = [x + SHIFT * jitter(rng) * rect.w, y + SHIFT * jitter(rng) * rect.h];
    let growth = GROWTH.powf(jitter(rng));
    Rect::around(centre, rect.w * growth, rect.h * growth)
}

#[derive(Clone, Copy)]
struct Located<'a> {
    photo: usize,
    object: &'a Object,
}

/// One class's objects. Those of a photo lie together.
#[derive(Clone, Copy)]
struct Objects<'a> {
    all: &'a [Located<'a>],
    images: &'a dyn ImageSource,
    /// How many boxes each is seen in.
    copies: usize,
}

impl Objects<'_> {
    /// What `look` makes of each object in each of its jittered boxes.
    fn each<T: Send>(
        self,
        stage: Stage,
        seed: u64,
        monitor: Monitor<'_>,
        look: impl Fn(&Image, &Object, Rect, &mut fastrand::Rng) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let progress = monitor.begin(stage, self.all.len());
        let in_photo = |objects: &[Located<'_>]| {
            let photo = objects[0].photo;
            let image = self.images.image(photo)?;
            let mut rng = fastrand::Rng::with_seed(seed ^ photo as u64);
            let mut seen = Vec::new();
            for Located { object, .. } in objects {
                for _ in 0..self.copies {
                    seen.push(look(&image, object, jittered(object.rect, &mut rng), &mut rng)?);
                }
                progress.step()?;
            }
            Ok(seen)
        };
        let by_photo: Vec<Vec<T>> =
            self.all.par_chunk_by(|a, b| a.photo == b.photo).map(in_photo).collect::<Result<_>>()?;
        Ok(by_photo.into_iter().flatten().collect())
    }
}

impl PoseParams {
    /// Trains a detector, and parts for each of its classes whose boxes have any.
    pub fn fit(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<PoseModel> {
        self.check()?;
        require!(
            photos.iter().flat_map(|photo| &photo.objects).any(has_parts),
            Data,
            "no box has parts; imglab's parts and COCO's keypoints are read"
        );
        self.fit_parts(self.detector.fit(photos, images, monitor)?, photos, images, monitor)
    }

    /// Trains only the parts, for a detector that is already trained.
    pub fn fit_parts(
        &self,
        detector: Detector,
        photos: &[Photo],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<PoseModel> {
        self.check()?;
        let images = &Toned { images, range: detector.tone_range() };
        // With one class on each side, their names need not agree.
        let has_one_class = detector.classes().len() == 1 && boxes::classes(photos).len() == 1;
        let mut classes = Vec::new();
        for name in detector.classes().iter().map(|class| class.name()) {
            let mut by_photo: Vec<Vec<Located<'_>>> = Vec::new();
            for (photo, Photo { objects, .. }) in photos.iter().enumerate() {
                let own =
                    objects.iter().filter(|object| has_parts(object) && (has_one_class || object.class() == name));
                by_photo.push(own.map(|object| Located { photo, object }).collect());
            }
            by_photo.retain(|objects| !objects.is_empty());
            fastrand::Rng::with_seed(self.seed).shuffle(&mut by_photo);
            if !by_photo.is_empty() {
                classes.push(self.fit_class(name, &by_photo.concat(), images, monitor)?);
            }
        }
        require!(!classes.is_empty(), Data, "no box of the detector's classes has parts");
        Ok(PoseModel { params: Self { detector: detector.params().clone(), ..self.clone() }, detector, classes })
    }

    fn fit_class(
        &self,
        name: &str,
        all: &[Located<'_>],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<PoseClass> {
        let all = &all[..all.len().min(MAX_OBJECTS)];
        let objects = Objects { all, images, copies: ENOUGH_CROPS.div_ceil(all.len()).min(MAX_COPIES) };
        let names: Labels = all.iter().flat_map(|located| &located.object.parts).map(|(name, _)| name).collect();
        let names = names.classes();
        let count = names.len();
        require!(
            count <= MAX_PARTS,
            Data,
            "class {name:?} has {count} differently named parts; the limit is {MAX_PARTS}"
        );

        let aspects = all.iter().map(|located| (located.object.rect.w / located.object.rect.h) as f32);
        let span = crop::span(stats::plain_quantile(aspects, 0.5).into());
        let mut samples = objects.each(Stage::CroppingObjects, self.seed, monitor, |image, object, rect, _| {
            let crop = Crop::new(image, rect, span)?;
            let points = points(object, names).into_iter().map(|point| Some(crop.to_grid(point?))).collect();
            Ok(Sample { crop: crop.into(), points })
        })?;
        if let Some(lost) = (0..count).find(|&part| samples.iter().all(|sample| sample.points[part].is_none())) {
            refuse!(Data, "the part {:?} is never at a finite position", names[lost]);
        }

        let tree = tree::spanning(count, |part, from| sample::offset(&samples, part, from).variance);
        for sample in &mut samples {
            sample.points = gather(&sample.points, &tree.order);
        }
        let FittedParts { templates, springs, c, report } = match self.trainer {
            Training::Structured => fit::fit(&samples, &tree.parents, self, monitor)?,
            Training::Binary => baseline::fit(&samples, self, monitor)?,
        };
        report.warn(monitor);

        let model = PartModel { span, templates, springs, regressors: Vec::new() };
        let mut class = PoseClass::new(name.into(), gather(names, &tree.order), c, report, model);
        let places: Vec<[f32; 2]> = (0..count).map(|part| sample::offset(&samples, part, None).mean).collect();
        class.model.regressors = self.fit_regressors(&class, &places, objects, monitor)?;
        Ok(class)
    }

    /// Learns from the mistakes that `class` makes in fresh boxes. `places` has each part's mean position.
    fn fit_regressors(
        &self,
        class: &PoseClass,
        places: &[[f32; 2]],
        objects: Objects<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Vec<PartRegressor>> {
        let most = (ALL_PATCHES_BYTES / (places.len() * PATCH_BYTES * objects.copies)).max(1);
        let objects = Objects { all: &objects.all[..objects.all.len().min(most)], ..objects };
        let filters = class.filters();
        let placed = objects.each(Stage::PlacingParts, !self.seed, monitor, |image, object, rect, rng| {
            let shaken = |point: [f64; 2]| point.map(|at| at + EXTRA_ERROR * rect.area().sqrt() * jitter(rng));
            let placed = class.place(image, rect, &filters)?.into_iter().map(shaken).collect();
            Ok(PlacedObject { patches: Patches::new(image, rect, placed)?, truth: points(object, &class.parts) })
        })?;

        let neighbours = if self.trainer == Training::Binary { 0 } else { NEIGHBOURS };
        let regressor = |part: usize| {
            let distance = |&other: &usize| sample::distance(places[part], places[other]);
            let mut others: Vec<usize> = (0..places.len()).filter(|&other| other != part).collect();
            others.sort_rising(|own| distance(own));
            let parts = [part].into_iter().chain(others.into_iter().take(neighbours)).collect();
            PartRegressor::fit(parts, &placed, objects.copies, self.seed, monitor)
        };
        (0..places.len()).into_par_iter().map(regressor).collect()
    }
}
