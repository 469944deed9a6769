//! From labelled photos to a [`PoseModel`]: cutting out the objects, choosing the tree, and training each stage.

use super::crop::{self, Crop};
use super::fit::{self, Fitted, Sample};
use super::nudge::{self, Lesson, Nudge, Patches};
use super::{PoseClass, PoseModel, PoseParams, tree};
use crate::boxes::Training;
use crate::detector::Detector;
use crate::{Image, ImageSource, Object, Photo, Rect, Result};
use polycone_learn::Stage;
use polycone_learn::rows::gather;
use polycone_learn::{Labels, Monitor, require, stats};
use rayon::prelude::*;

/// The crops trained on: objects are jittered several times each to reach the first number, and sampled to stay under the second.
const CROPS: [usize; 2] = [400, 4000];
/// The most memory for the patches that nudges learn from.
const PATCH_BYTES: usize = 128 << 20;
/// The other parts that a nudge looks at.
const NEIGHBOURS: usize = 3;

fn has_parts(object: &Object) -> bool {
    !object.ignore && !object.parts.is_empty() && object.rect.shorter() >= 5.0
}

/// Where the object has each of these parts, if it does.
fn points(object: &Object, names: &[String]) -> Vec<Option<[f64; 2]>> {
    let point =
        |name: &String| object.parts.iter().find(|part| part.0 == *name && part.1.iter().all(|at| at.is_finite()));
    names.iter().map(|name| point(name).map(|part| part.1)).collect()
}

/// A number from −1 to 1, most likely near 0.
fn jitter(rng: &mut fastrand::Rng) -> f64 {
    rng.f64() - rng.f64()
}

/// One class's objects, each with its photo's position. Those of a photo lie together.
#[derive(Clone, Copy)]
struct Objects<'a> {
    all: &'a [(usize, Object)],
    images: &'a dyn ImageSource,
    /// How many boxes each is seen in.
    copies: usize,
}

impl Objects<'_> {
    /// What `look` makes of each object in boxes that are about as far off as a detector's.
    fn each<T: Send>(
        self,
        stage: Stage,
        seed: u64,
        monitor: Monitor<'_>,
        look: impl Fn(&Image, &Object, Rect, &mut fastrand::Rng) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let task = monitor.begin(stage, self.all.len());
        let photo = |same: &[(usize, Object)]| {
            let (image, mut rng, mut seen) =
                (self.images.image(same[0].0)?, fastrand::Rng::with_seed(seed ^ same[0].0 as u64), Vec::new());
            for (_, object) in same {
                let ([x, y], Rect { w, h, .. }) = (object.rect.centre(), object.rect);
                for _ in 0..self.copies {
                    let [dx, dy, grow] = [(); 3].map(|()| jitter(&mut rng));
                    let rect = Rect::around(
                        [x + 0.1 * dx * w, y + 0.1 * dy * h],
                        w * 1.2f64.powf(grow),
                        h * 1.2f64.powf(grow),
                    );
                    seen.push(look(&image, object, rect, &mut rng)?);
                }
                task.step()?;
            }
            Ok(seen)
        };
        let all: Vec<Vec<T>> = self.all.par_chunk_by(|a, b| a.0 == b.0).map(photo).collect::<Result<_>>()?;
        Ok(all.into_iter().flatten().collect())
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
        let mut classes = Vec::new();
        for name in detector.classes().iter().map(|class| class.name()) {
            let sole = detector.classes().len() == 1 && crate::boxes::classes(photos).len() == 1;
            let own = |(k, photo): (usize, &'_ Photo)| {
                photo
                    .objects
                    .iter()
                    .filter(|object| has_parts(object) && (sole || object.class() == name))
                    .map(|object| (k, object.clone()))
                    .collect::<Vec<_>>()
            };
            let mut objects: Vec<Vec<(usize, Object)>> =
                photos.iter().enumerate().map(own).filter(|own| !own.is_empty()).collect();
            fastrand::Rng::with_seed(self.seed).shuffle(&mut objects);
            if !objects.is_empty() {
                classes.push(self.fit_class(name, &objects.concat(), images, monitor)?);
            }
        }
        require!(!classes.is_empty(), Data, "no box of the detector's classes has parts");
        Ok(PoseModel { params: Self { detector: detector.params().clone(), ..self.clone() }, detector, classes })
    }

    fn fit_class(
        &self,
        name: &str,
        all: &[(usize, Object)],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<PoseClass> {
        let all = &all[..all.len().min(CROPS[1])];
        let objects = Objects { all, images, copies: CROPS[0].div_ceil(all.len()).min(20) };
        let names: Labels = all.iter().flat_map(|(_, object)| &object.parts).map(|part| &part.0).collect();
        let (names, count) = (names.classes(), names.classes().len());
        require!(count <= 500, Data, "class {name:?} has {count} differently named parts; the limit is 500");
        let aspects = all.iter().map(|(_, object)| (object.rect.w / object.rect.h) as f32);
        let span = crop::span(stats::plain_quantile(aspects, 0.5).into());
        let mut samples = objects.each(Stage::CroppingObjects, self.seed, monitor, |image, object, rect, _| {
            let crop = Crop::new(image, rect, span)?;
            Ok(Sample {
                points: points(object, names).into_iter().map(|point| Some(crop.to_grid(point?))).collect(),
                crop,
            })
        })?;
        let lost = (0..count).find(|&part| samples.iter().all(|sample| sample.points[part].is_none()));
        require!(lost.is_none(), Data, "the part {:?} is never at a finite position", names[lost.unwrap_or(0)]);
        let (order, parents): (Vec<usize>, Vec<_>) =
            tree::spanning(count, |part, from| fit::offsets(&samples, part, from).1).into_iter().unzip();
        samples.iter_mut().for_each(|sample| sample.points = gather(&sample.points, &order));
        let Fitted { templates, springs, c, report } = match self.trainer {
            Training::Structured => fit::jointly(&samples, &parents, self, monitor),
            Training::Binary => fit::independently(&samples, self, monitor),
        }?;
        report.warn(monitor);
        let parts = gather(names, &order);
        let class = PoseClass { name: name.into(), parts, c, report, span, templates, springs, nudges: Vec::new() };
        let places: Vec<[f32; 2]> = (0..count).map(|part| fit::offsets(&samples, part, None).0).collect();
        Ok(PoseClass { nudges: self.fit_nudges(&class, &places, objects, monitor)?, ..class })
    }

    /// Learns from the mistakes that `class` makes in fresh boxes. `places` has each part's mean position.
    fn fit_nudges(
        &self,
        class: &PoseClass,
        places: &[[f32; 2]],
        objects: Objects<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Nudge>> {
        let most = (PATCH_BYTES / (places.len() * nudge::VALUES * objects.copies)).max(1);
        let (objects, filters) =
            (Objects { all: &objects.all[..objects.all.len().min(most)], ..objects }, class.filters());
        let lessons: Vec<Lesson> =
            objects.each(Stage::PlacingParts, !self.seed, monitor, |image, object, rect, rng| {
                // The templates have seen these objects, and will be further off on others.
                let shaken = |point: [f64; 2]| point.map(|at| at + 0.03 * rect.area().sqrt() * jitter(rng));
                let placed = class.place(image, rect, &filters)?.into_iter().map(shaken).collect();
                Ok((Patches::new(image, rect, placed)?, points(object, &class.parts)))
            })?;
        let nudge = |part: usize| {
            let distance =
                |&other: &usize| if other == part { -1.0 } else { fit::distance(places[part], places[other]) };
            let mut parts = Vec::from_iter(0..places.len());
            parts.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            parts.truncate(if self.trainer == Training::Binary { 1 } else { 1 + NEIGHBOURS });
            Nudge::fit(parts, &lessons, objects.copies, self.seed, monitor)
        };
        (0..places.len()).into_par_iter().map(nudge).collect()
    }
}
