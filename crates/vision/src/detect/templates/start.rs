//! From labelled photos to templates: choosing the features, laying out the work, and keeping to the time limit.

use super::class::TemplateClass;
use super::context::Context;
use super::examples::TemplateInTraining;
use super::images::{TrainingImage, are_crops, training_images};
use super::plan::Plan;
use super::pyramids::Pyramids;
use super::scanner::TemplateId;
use super::train::Training;
use super::tuning::{RESIZING, Tuning};
use super::{LazyScanner, TemplateDetector};
use crate::detect::deadline::Deadline;
use crate::detect::{DetectorParams, Mirror};
use crate::features::{Backbone, Cost, FeatureMap, Features, Handcrafted, NetworkMap, mirror_or_identity};
use crate::{Error, Image, ImageSource, Note, Object, Photo, Rect, Result, boxes};
use polycone_learn::{Event, Labels, Monitor, stats};
use rayon::prelude::*;
use std::ops::ControlFlow;

// The shares of the time limit after which training stops reading photos, stops mining, and stops altogether. What is
// left then goes to box regression.
const READING_SHARE: f64 = 0.25;
const MINING_SHARE: f64 = 0.45;
const TRAINING_SHARE: f64 = 0.9;

/// The usual share of a run that goes to reading the first examples.
const READING_PART: f64 = 0.1;

/// Below this held-out AP, hand-made features are said to be the weak point.
const POOR_AP: f64 = 0.75;
/// So many photos decide whether a set is in colour.
const PHOTOS_FOR_COLOUR: usize = 5;
/// Mirrored photos double the work, and are added unasked only up to this many boxes.
const FEW_BOXES: usize = 100;
/// A network's projection is learned from about this many objects, each in a square twice its size, of these pixels.
const OBJECTS_FOR_AXES: usize = 40;
const SURROUNDINGS_SIDE: usize = 224;
/// What an example takes besides its cells.
const BYTES_PER_EXAMPLE: usize = 150;
/// A small cache is overdrawn, by no more than these bytes, for each template to hold this many examples.
const OVERDRAFT: usize = 16 << 20;
const WANTED_CAPACITY: usize = 100;
/// With fewer, nothing can be learned.
const MIN_CAPACITY: usize = 20;

pub fn train(
    params: &DetectorParams,
    photos: &[Photo],
    images: &dyn ImageSource,
    monitor: Monitor<'_>,
) -> Result<TemplateDetector> {
    let job = Job::new(params, photos, images, monitor);
    match &params.backbone {
        Some(backbone) => job.fit_on_network(backbone),
        None => job.fit_on_handcrafted(),
    }
}

/// One call to train.
pub(super) struct Job<'a> {
    params: &'a DetectorParams,
    photos: &'a [Photo],
    source: &'a dyn ImageSource,
    monitor: Monitor<'a>,
    deadline: Deadline,
}

impl<'a> Job<'a> {
    pub fn new(
        params: &'a DetectorParams,
        photos: &'a [Photo],
        source: &'a dyn ImageSource,
        monitor: Monitor<'a>,
    ) -> Self {
        Self { params, photos, source, monitor, deadline: Deadline::after(params.time_limit) }
    }

    fn fit_on_handcrafted(&self) -> Result<TemplateDetector> {
        let (images, plan) = self.lay_out(self.params.cell, Cost::Low, true)?;
        let features = self.features(&images)?;
        let classes = self.train(images, &plan, &Handcrafted::new(features, plan.scales.cell))?;
        let ap = stats::average(classes.iter().map(|class| class.fit.held_out_ap.unwrap_or(1.0))).unwrap_or(1.0);
        if ap < POOR_AP {
            self.monitor.notify(Note::WeakFeatures { ap });
        }
        let mut detector = self.detector(&plan, features, classes);
        detector.params.features = Some(features);
        detector.params.cell = Some(plan.scales.cell);
        Ok(detector)
    }

    fn fit_on_network(&self, backbone: &Backbone) -> Result<TemplateDetector> {
        let encoder = backbone.encoder(self.monitor)?;
        let (images, plan) = self.lay_out(Some(encoder.stride()?), NetworkMap::COST, false)?;
        let features = self.features(&images)?;
        let axes = NetworkMap::axes(&encoder, &self.surroundings()?, plan.has_small_objects(), self.monitor)?;
        let classes = self.train(images, &plan, &NetworkMap::new(encoder, &axes)?)?;
        Ok(TemplateDetector { axes: Some(axes), ..self.detector(&plan, features, classes) })
    }

    fn detector(&self, plan: &Plan, features: Features, classes: Vec<TemplateClass>) -> TemplateDetector {
        let mut params = self.params.clone();
        params.scale_step = Some(plan.scales.step);
        params.trainer = Some(params.trainer());
        // The scale step now says that these are templates.
        params.search = None;
        let cell = plan.scales.cell;
        TemplateDetector {
            params,
            features,
            cell,
            axes: None,
            classes,
            exclusive: plan.exclusive,
            resizing: RESIZING,
            scanner: LazyScanner::default(),
        }
    }

    /// The training images and the plan, for a feature map with this `cell`, if that is fixed.
    pub fn lay_out(&self, cell: Option<usize>, cost: Cost, cells_mirror: bool) -> Result<(Vec<TrainingImage>, Plan)> {
        let transforms = self.params.transforms.and_then(|set| set.turns_and_flips());
        let (rotation, flip) = transforms.unwrap_or((self.params.rotation(), false));
        let flip = flip || (!cells_mirror && self.wants_mirrored_photos());
        let mut images = training_images(self.photos, rotation, flip, self.params.seed);
        let plan = Plan::new(&mut images, are_crops(self.photos), cell, self.params, Tuning::for_cost(cost))?;
        Labels::from_iter(plan.classes.iter().map(|class| &class.name)).warn_of_lookalikes(self.monitor);
        Ok((images, plan))
    }

    /// Where cells cannot be mirrored, photos can. That is done unasked only for a single class: among several, one
    /// may be another's mirror image.
    fn wants_mirrored_photos(&self) -> bool {
        let box_count: usize = self.photos.iter().map(|photo| photo.objects.len()).sum();
        let is_small_and_single = box_count <= FEW_BOXES && boxes::classes(self.photos).len() == 1;
        self.params.mirror == Mirror::Symmetric || (self.params.mirror == Mirror::Auto && is_small_and_single)
    }

    /// Those given, or else HOG with colour, unless the first few photos with boxes are mostly grey.
    fn features(&self, images: &[TrainingImage]) -> Result<Features> {
        if let Some(features) = self.params.features {
            return Ok(features);
        }
        let with_boxes = images.iter().filter(|image| image.is_original() && !image.photo.objects.is_empty());
        let mut lead_of_colour = 0;
        for image in with_boxes.take(PHOTOS_FOR_COLOUR) {
            lead_of_colour += if self.source.image(image.source)?.is_grey() { -1 } else { 1 };
        }
        Ok(if lead_of_colour > 0 { Features::HogColour } else { Features::Hog })
    }

    /// Some objects of every class with what lies round them, from which to learn how to project a network's cells.
    fn surroundings(&self) -> Result<Vec<Image>> {
        let mut objects: Vec<(usize, &Object)> = Vec::new();
        for (index, photo) in self.photos.iter().enumerate() {
            let sound = photo.objects.iter().filter(|object| object.flaw(photo.size).is_none());
            objects.extend(sound.map(|object| (index, object)));
        }
        objects.sort_by_key(|(_, object)| object.class());
        let classes: Vec<_> = objects.chunk_by(|(_, a), (_, b)| a.class() == b.class()).collect();
        let mut picks = Vec::new();
        for class in &classes {
            picks.extend(class.iter().step_by((class.len() * classes.len()).div_ceil(OBJECTS_FOR_AXES)));
        }
        let cut_out = |&(photo, object): &(usize, &Object)| {
            let side = 2.0 * object.rect.area().sqrt();
            Ok(self.source.image(photo)?.region(Rect::around(object.rect.centre(), side, side), [SURROUNDINGS_SIDE; 2]))
        };
        picks.into_par_iter().map(cut_out).collect()
    }

    /// Shares out the cache, and hands `work` the context and the empty templates.
    pub fn prepare<T>(
        &self,
        images: Vec<TrainingImage>,
        plan: &Plan,
        map: &dyn FeatureMap,
        work: impl FnOnce(Context<'_>, Vec<TemplateInTraining>) -> Result<T>,
    ) -> Result<T> {
        let cache_bytes = self.params.cache_mb << 20;
        let pyramid_bytes = cache_bytes / 4 * plan.tuning.pyramid_quarters;
        let mut pyramids = Pyramids::new(images, self.photos, self.source, map, plan, pyramid_bytes);
        if !plan.tuning.recomputes_pyramids && pyramids.drop_uncached() {
            self.monitor.notify(Note::PhotosLeftOut { kept: pyramids.images.len() });
        }
        let templates = self.empty_templates(plan, map, cache_bytes - pyramid_bytes);
        let intake_of = |class: usize| intake(&pyramids.images, &plan.classes[class].name, class, &templates);
        let intake: Vec<usize> = (0..plan.classes.len()).map(intake_of).collect();
        let mirror = &mirror_or_identity(map);
        let context =
            Context { params: self.params, plan, pyramids: &pyramids, mirror, intake: &intake, monitor: self.monitor };
        work(context, templates)
    }

    fn empty_templates(&self, plan: &Plan, map: &dyn FeatureMap, bytes: usize) -> Vec<TemplateInTraining> {
        let count: usize = plan.classes.iter().map(|class| class.shapes.len()).sum();
        let mirror = if map.mirror().is_some() { self.params.mirror } else { Mirror::None };
        let mut templates = Vec::new();
        let mut is_cramped = false;
        for (class, class_plan) in plan.classes.iter().enumerate() {
            for (component, &shape) in class_plan.shapes.iter().enumerate() {
                let held_by = |bytes: usize| bytes / count / (shape.area() * map.channels() + BYTES_PER_EXAMPLE);
                let capacity = held_by(bytes).max(held_by(bytes + OVERDRAFT).clamp(MIN_CAPACITY, WANTED_CAPACITY));
                is_cramped |= capacity < WANTED_CAPACITY;
                templates.push(TemplateInTraining::new(TemplateId { class, component }, shape, mirror, capacity));
            }
        }
        if is_cramped {
            self.monitor.notify(Note::CacheCramped { templates: count });
        }
        templates
    }

    fn train(&self, images: Vec<TrainingImage>, plan: &Plan, map: &dyn FeatureMap) -> Result<Vec<TemplateClass>> {
        self.prepare(images, plan, map, |context, templates| {
            let mut training =
                Training::start(context.part(0.0..READING_PART), templates, || self.deadline.has_spent(READING_SHARE))?;
            self.improve_in_time(&mut training, context.part(READING_PART..1.0))?;
            if map.cost() == Cost::High {
                self.monitor.notify(Note::NetworkWork { megapixels: context.pyramids.pixels_mapped() as f64 / 1e6 });
            }
            training.finish(context)
        })
    }

    /// There is a model to return by now, so the time limit can act like a cancellation.
    fn improve_in_time(&self, training: &mut Training, context: Context<'_>) -> Result<()> {
        let stop_in_time = |event: Event<'_>| {
            let is_cancelled = self.monitor.send(event).is_err();
            if is_cancelled || self.deadline.has_spent(TRAINING_SHARE) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let timed = Context { monitor: context.monitor.redirected(&stop_in_time), ..context };
        match training.improve(timed, || self.deadline.has_spent(MINING_SHARE)) {
            Err(Error::Cancelled) if self.monitor.check().is_ok() && self.deadline.has_spent(TRAINING_SHARE) => {
                self.monitor.notify(Note::TimeLimitReached);
                training.set_missing_thresholds(context)
            }
            outcome => outcome,
        }
    }
}

/// The number of images whose objects a class's templates have room for.
fn intake(images: &[TrainingImage], name: &str, class: usize, templates: &[TemplateInTraining]) -> usize {
    let own = templates.iter().filter(|template| template.id.class == class);
    let room: usize = own.map(TemplateInTraining::room_for_objects).sum();
    let mut objects = 0;
    for (index, image) in images.iter().enumerate() {
        if objects >= room {
            return index;
        }
        objects += image.photo.objects.iter().filter(|object| !object.ignore && object.class() == name).count();
    }
    images.len()
}
