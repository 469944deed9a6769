//! Pose: a detector finds each object, and a tree of parts with learned springs is placed in and round its box.

mod crop;
mod fit;
mod tree;

use crate::boxes::Training;
use crate::detector::template::Weights;
use crate::detector::{DetectOptions, Detector, DetectorParams, slot};
use crate::scan::Filter;
use crate::{Detection, Image, ImageSource, Object, Photo, Rect, Result};
use crop::Crop;
use fit::Sample;
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::solver::Report;
use polycone_learn::{Monitor, require, stats};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tree::Spring;

/// The crops trained on: objects are jittered several times each to reach the first number, and sampled to stay under the second.
const CROPS: [usize; 2] = [400, 4000];

/// How to train a [`PoseModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PoseParams {
    /// How the objects themselves are found.
    pub detector: DetectorParams,
    /// `Structured` by default. `Binary` is the baseline: a classifier for each part, and no springs.
    pub training: Training,
    /// The parts' templates: `epcc` (the default), `pcc` or `svm`.
    pub method: Method,
    /// The cost of the sum of slacks; chosen on held-out objects unless set.
    pub c: Option<f64>,
    /// The relative duality gap at which to stop.
    pub tolerance: f64,
    /// The most passes over the objects.
    pub max_passes: usize,
    /// Seeds the crops and the solver.
    pub seed: u64,
}

impl Default for PoseParams {
    fn default() -> Self {
        Self {
            detector: DetectorParams::default(),
            training: Training::Structured,
            method: Method::Epcc,
            c: None,
            tolerance: 0.05,
            max_passes: 30,
            seed: 0,
        }
    }
}

/// A trained detector with parts. [`PoseParams::fit`] makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PoseModel {
    params: PoseParams,
    detector: Detector,
    classes: Vec<PoseClass>,
}

/// The parts of one class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PoseClass {
    /// Its label.
    pub name: String,
    /// The parts' names.
    pub parts: Vec<String>,
    /// The C that it was trained with.
    pub c: f64,
    /// How the solver ended.
    pub report: Report,
    span: [usize; 2],
    templates: Vec<Weights>,
    springs: Vec<Spring>,
}

/// Each part's place on the crop's grid.
fn locate(crop: &Crop, filters: &[Filter], springs: &[Spring]) -> Vec<[f32; 2]> {
    let maps = crop.maps(filters.iter());
    let spots = tree::place(springs, maps.clone(), crop.size());
    tree::refine(
        springs,
        &spots,
        &spots.iter().zip(&maps).map(|(&spot, map)| crop.parabolas(spot, map)).collect::<Vec<_>>(),
    )
}

fn has_parts(object: &Object) -> bool {
    !object.ignore && !object.parts.is_empty() && object.rect.shorter() >= 5.0
}

impl PoseParams {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        self.method.require_among(&slot::METHODS, "a part")?;
        require!(self.max_passes > 0, Setting, "the number of passes must be at least 1");
        positive("C", self.c).and(positive("the tolerance", self.tolerance)).and(self.detector.check())
    }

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
        objects: &[(usize, Object)],
        images: &dyn ImageSource,
        monitor: Monitor<'_>,
    ) -> Result<PoseClass> {
        let objects = &objects[..objects.len().min(CROPS[1])];
        let names: polycone_learn::Labels =
            objects.iter().flat_map(|(_, object)| &object.parts).map(|part| &part.0).collect();
        require!(
            names.classes().len() <= 500,
            Data,
            "class {name:?} has {} differently named parts; the limit is 500",
            names.classes().len()
        );
        let span = crop::span(
            stats::plain_quantile(objects.iter().map(|(_, object)| (object.rect.w / object.rect.h) as f32), 0.5).into(),
        );
        let (task, copies) =
            (monitor.task("cutting out the objects", objects.len()), CROPS[0].div_ceil(objects.len()).min(20));
        let cut = |same: &[(usize, Object)]| {
            let (image, mut rng, mut samples) =
                (images.image(same[0].0)?, fastrand::Rng::with_seed(self.seed ^ same[0].0 as u64), Vec::new());
            for (_, Object { rect, parts, .. }) in same {
                for _ in 0..copies {
                    // The parts will be looked for in a detector's box, which is about this far off.
                    let ([x, y], [dx, dy, grow]) = (rect.centre(), [(); 3].map(|()| rng.f64() - rng.f64()));
                    let crop = Crop::new(
                        &image,
                        Rect::around(
                            [x + 0.1 * dx * rect.w, y + 0.1 * dy * rect.h],
                            rect.w * 1.2f64.powf(grow),
                            rect.h * 1.2f64.powf(grow),
                        ),
                        span,
                    )?;
                    let point = |name: &String| {
                        parts
                            .iter()
                            .find(|part| part.0 == *name && part.1.iter().all(|at| at.is_finite()))
                            .map(|part| crop.to_grid(part.1))
                    };
                    samples.push(Sample { points: names.classes().iter().map(point).collect(), crop });
                }
                task.step()?;
            }
            Ok(samples)
        };
        let mut samples: Vec<Sample> = objects
            .par_chunk_by(|a, b| a.0 == b.0)
            .map(cut)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let lost = (0..names.classes().len()).find(|&part| samples.iter().all(|sample| sample.points[part].is_none()));
        require!(
            lost.is_none(),
            Data,
            "the part {:?} is never at a finite position",
            names.classes()[lost.unwrap_or(0)]
        );
        let (order, parents): (Vec<usize>, Vec<_>) =
            tree::spanning(names.classes().len(), |part, from| fit::offsets(&samples, part, from).1)
                .into_iter()
                .unzip();
        samples.iter_mut().for_each(|sample| sample.points = polycone_learn::rows::gather(&sample.points, &order));
        let fit::Fitted { templates, springs, c, report } = match self.training {
            Training::Structured => fit::jointly(&samples, &parents, self, monitor),
            Training::Binary => fit::independently(&samples, self, monitor),
        }?;
        report.warn(monitor);
        Ok(PoseClass {
            name: name.into(),
            parts: polycone_learn::rows::gather(names.classes(), &order),
            c,
            report,
            span,
            templates,
            springs,
        })
    }
}

impl PoseModel {
    /// The settings it was trained with.
    pub fn params(&self) -> &PoseParams {
        &self.params
    }

    /// What finds the objects.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    #[doc(hidden)]
    pub fn detector_mut(&mut self) -> &mut Detector {
        &mut self.detector
    }

    /// The classes that have parts.
    pub fn classes(&self) -> &[PoseClass] {
        &self.classes
    }

    /// Finds objects, surest first, each with its parts in order of name.
    pub fn detect(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> Result<Vec<Detection>> {
        let mut found = self.detector.detect(image, options, monitor)?;
        for class in &self.classes {
            let filters: Vec<Filter> = class.templates.iter().map(|weights| weights.filter(&crop::SHAPE)).collect();
            found.par_iter_mut().filter(|found| found.label == class.name).try_for_each(|found| {
                let crop = Crop::new(image, found.rect, class.span)?;
                let points = locate(&crop, &filters, &class.springs)
                    .into_iter()
                    .map(|at| crop.to_image(at).map(|at| (at * 100.0).round() / 100.0));
                found.parts = class.parts.iter().cloned().zip(points).collect();
                polycone_learn::labels::sort_classes(&mut found.parts, |part| &part.0);
                monitor.check()
            })?;
        }
        Ok(found)
    }

    /// Checks that the parts of a deserialised model fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        for PoseClass { name, parts, span, templates, springs, .. } in &self.classes {
            let tied = springs
                .iter()
                .enumerate()
                .all(|(part, spring)| spring.parent < Some(part) && spring.stiffness.iter().all(|k| *k > 0.0));
            let counted = templates.len() == parts.len()
                && [0, parts.len()].contains(&springs.len())
                && span.iter().all(|side| (8..=64).contains(side));
            require!(
                tied && counted && templates.iter().all(crop::fits),
                Model,
                "the parts of class {name:?} have the wrong shape"
            );
        }
        self.detector.validate()
    }
}
