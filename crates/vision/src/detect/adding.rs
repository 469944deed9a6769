//! Teaching a detector further classes. They get fits of their own, so what it found before does not change.

use super::deadline::Deadline;
use super::detector::{Detector, Engine};
use super::one_pass::{self, Budget, OnePassDetector};
use super::params::DetectorParams;
use crate::features::Backbone;
use crate::image::Toned;
use crate::{ImageSource, Photo, Result, boxes};
use polycone_learn::{Monitor, require};

impl Detector {
    /// A copy that can fetch SAM from here, if classes that are added to it need that.
    pub fn with_segmenter(&self, segmenter: Option<Backbone>) -> Self {
        let mut detector = self.clone();
        detector.params_mut().segmenter = segmenter;
        detector
    }

    /// A copy that also finds the classes in `photos` that this one lacks, trained with its own settings and features.
    ///
    /// Objects of its old classes are background to the new ones, whether they are labelled or not.
    pub fn with_classes(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Self> {
        let is_old = |name: &str| self.classes().iter().any(|class| class.name() == name);
        let mut photos = photos.to_vec();
        for photo in &mut photos {
            photo.objects.retain(|object| !is_old(object.class()) || (object.ignore && object.label.is_none()));
        }
        require!(!boxes::classes(&photos).is_empty(), Data, "the model already has every class that has boxes here");

        // A window and its components suit the shapes of the old classes.
        let params = DetectorParams { window: None, components: None, ..self.params().clone() };
        let images = &Toned { images, range: self.tone_range() };
        params.fit_with(Some(self), &photos, images, monitor, |params, monitor| match &self.engines()[0] {
            Engine::OnePass(OnePassDetector { model, .. }) => {
                let job = one_pass::Job {
                    params,
                    budget: Budget::of(params.effort),
                    shared_cells: Some(model.scale.cells),
                    encoder: model.encoder.clone(),
                    photos: &photos,
                    images,
                    deadline: Deadline::after(params.time_limit),
                    monitor,
                };
                job.run().map(Into::into)
            }
            Engine::Templates(_) => params.fit_templates(&photos, images, monitor).map(Into::into),
        })
    }
}
