//! An object detector.

use super::Model;
use super::embedder::{add_tone_range, feature_files, open_backbone, segmenter, usual_network};
use super::kind::Kind;
use super::named::NamedModel;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::tasks::error::Result;
use crate::tasks::export::Export;
use crate::tasks::found::{BoxFinder, Seen};
use crate::tasks::summary::Summary;
use crate::tasks::train::Train;
use crate::vision::{DetectOptions, Detection, Detector, DetectorClass, DetectorParams, Image, ImageSource, Photo};
use crate::{Monitor, io};
use polycone_io::stored::newest::Model as Stored;
use polycone_learn::require;
use polycone_vision::tracking::Observation;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(super) const RECIPE: RecipeKind = RecipeKind::new::<DetectorRecipe>("detector", "Finds objects in photos");

/// Training a detector on photos with boxes. Unless the settings decide it, both templates and a network are tried.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DetectorRecipe {
    /// Its settings.
    #[serde(flatten)]
    pub params: DetectorParams,
    /// The name of hand-made features or of a network, or a file of weights.
    pub features: Option<String>,
    /// A detector to add the new classes to. Its own settings are used, and its own classes stay as they are.
    #[serde(skip)]
    base: Option<NamedModel>,
}

/// Gives a detector the hand-made features or the backbone of this name.
pub(in crate::tasks) fn set_features(params: &mut DetectorParams, name: &str) -> io::Result<()> {
    require!(
        name != "fisher",
        Setting,
        "Fisher vectors describe whole photos; a detector takes hog, hog+lbp, hog+colour or a network"
    );
    match name.parse() {
        Ok(features) => params.features = Some(features),
        Err(_) => params.backbone = Some(open_backbone(name)?),
    }
    Ok(())
}

impl DetectorRecipe {
    fn params_with_features(&self) -> Result<DetectorParams> {
        let mut params = self.params.clone();
        params.segmenter = params.segmenter.or_else(segmenter);
        if let Some(name) = &self.features {
            set_features(&mut params, name)?;
        }
        Ok(params)
    }
}

impl Recipe for DetectorRecipe {
    fn check(&self) -> Result<()> {
        let is_untouched = self.features.is_none() && json!(self.params) == json!(DetectorParams::default());
        require!(
            self.base.is_none() || is_untouched,
            Setting,
            "classes are added with the model's own settings, and no others"
        );
        Ok(self.params_with_features()?.check()?)
    }

    /// The model that is added to may be saved over, since the new one holds all of it.
    fn inputs(&self) -> Vec<PathBuf> {
        let of_base = self.base.iter().flat_map(|base| base.model().weight_files());
        let given = self.params.backbone.iter().flat_map(|backbone| backbone.files());
        self.features.iter().flat_map(|name| feature_files(name)).chain(given).chain(of_base).collect()
    }

    fn build_on(&mut self, model: NamedModel) -> Result<()> {
        if !matches!(model.model(), Model::Detector(_)) {
            return Err(model.model().as_kind().wrong_kind(model.name(), "a detector", None));
        }
        self.base = Some(model);
        Ok(())
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        let params = self.params_with_features()?;
        let network = params.backbone.clone().or_else(|| usual_network().filter(|_| params.may_choose_network()));
        job.on_boxes(self, network.as_ref(), monitor)
    }

    fn fit_photos(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Model> {
        if let Some(base) = self.base.as_ref().and_then(|base| base.model().as_detector()) {
            return Ok(base.with_segmenter(segmenter()).with_classes(photos, images, monitor)?.into());
        }
        let params = self.params_with_features()?;
        match usual_network() {
            Some(network) => Ok(params.fit_best(&network, photos, images, monitor)?.into()),
            None => Ok(params.fit(photos, images, monitor)?.into()),
        }
    }
}

impl BoxFinder for Detector {
    fn box_classes(&self) -> Vec<String> {
        self.classes().iter().map(|class| class.name().into()).collect()
    }

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>> {
        self.detect(image, options, monitor)
    }

    fn observe(
        &self,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> crate::Result<(Seen, Observation)> {
        Detector::observe(self, image, options, monitor).map(|(boxes, observation)| (boxes.into(), observation))
    }

    fn detector(&self) -> Option<&Detector> {
        Some(self)
    }
}

impl Kind for &Detector {
    fn name(&self) -> &'static str {
        "detector"
    }

    fn validate(&self) -> crate::Result<()> {
        Detector::validate(self)
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Detector(Detector::clone(self).into()))
    }

    fn to_onnx(&self) -> io::Result<Vec<u8>> {
        Ok(Detector::to_onnx(self, None)?)
    }

    fn export(&self, job: &Export) -> io::Result<Vec<u8>> {
        let mut options = crate::vision::OnnxOptions::default();
        (options.threshold, options.size, options.max_boxes) = (job.threshold, job.size, job.max_boxes);
        Ok(self.to_onnx_with(&options)?)
    }

    fn summarise(&self, summary: &mut Summary) {
        let params = self.params();
        summary.set("search", self.search());
        summary.set("has_edge_step", self.has_edge_step());
        summary.set("has_masks", params.masks);
        summary.set("has_sam", self.outliner().is_some_and(|outliner| outliner.sam.is_some()));
        summary.set("settings", params.with_defaults());
        summary.set("classes", self.classes().iter().map(|class| class_facts(class, self)).collect::<Value>());
        add_tone_range(self.tone_range(), summary);
    }

    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        Some(*self)
    }
}

fn class_facts(class: &DetectorClass, detector: &Detector) -> Value {
    let rule = detector.outliner().and_then(|outliner| outliner.rules.get(class.name()));
    let windows = class.windows().into_iter().map(|(cells, paired)| json!({ "cells": cells, "mirror_pair": paired }));
    json!({
        "label": class.name(),
        "boxes": class.boxes(),
        "windows": windows.collect::<Value>(),
        "min_size": class.min_size(),
        "overlap": class.overlap(),
        "threshold": class.threshold(),
        "c": class.c(),
        "has_border": class.has_border(),
        "sam_share": rule.map(|rule| rule.mixture.sam_share),
        "follow": rule.map(|rule| rule.follow),
        "held_out_ap": class.held_out_ap(),
    })
}
