//! A defect model, which learns from photos of good parts.

use super::Model;
use super::embedder::{DEFAULT_NETWORK, add_tone_range, feature_files, open_backbone};
use super::kind::Kind;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::tasks::batches::in_order;
use crate::tasks::defect_measures::{DefectMeasures, auroc_of};
use crate::tasks::error::{InFile, Result};
use crate::tasks::evaluate::Evaluate;
use crate::tasks::found::{BoxFinder, Seen};
use crate::tasks::measures::{Figures, Measures};
use crate::tasks::summary::Summary;
use crate::tasks::train::Train;
use crate::vision::{
    DefectModel, DefectParams, DetectOptions, Detection, Features, Image, ImageSource, Mask, Object, Photo,
};
use crate::{Monitor, Stage, io};
use polycone_io::class_folders::Files;
use polycone_io::defect_sets::{self, DefectPhoto, Purpose};
use polycone_io::stored::newest::Model as Stored;
use polycone_io::{fonts, images, report};
use polycone_learn::require;
use polycone_vision::defects::LABEL;
use polycone_vision::draw;
use polycone_vision::metrics::pixels::PixelCounts;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub(super) const RECIPE: RecipeKind =
    RecipeKind::new::<DefectRecipe>("defects", "Finds what is unlike some photos of good parts");

/// Training a defect model. The job's data is a folder of good photos, one with `good` beside folders of bad ones, or
/// one in the MVTec layout.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DefectRecipe {
    /// Its settings.
    #[serde(flatten)]
    pub params: DefectParams,
    /// The name of a network, or a file of weights; `dinov2` by default.
    pub features: Option<String>,
    /// Folders of bad photos, which help to choose the settings and the threshold.
    pub bad: Vec<PathBuf>,
    /// A mask of the photos' shape, which marks where to look.
    pub region: Option<PathBuf>,
}

impl DefectRecipe {
    fn network(&self) -> &str {
        self.features.as_deref().unwrap_or(DEFAULT_NETWORK)
    }

    fn defect_photos(&self, job: &Train, monitor: Monitor<'_>) -> Result<Vec<DefectPhoto>> {
        let mut photos = Vec::new();
        for folder in [&job.data].into_iter().chain(&job.more_data) {
            photos.extend(defect_sets::open(folder, job.reading.split.as_deref(), Purpose::Training, monitor)?);
        }
        for folder in &self.bad {
            let bad = defect_sets::all_bad(folder, monitor)?;
            // The folder may lie inside one that was taken for all good.
            let inside = folder.canonicalize()?;
            photos.retain(|photo| !photo.file.canonicalize().is_ok_and(|file| file.starts_with(&inside)));
            photos.extend(bad);
        }
        if let Some(region) = self.region.as_ref().and_then(|file| file.canonicalize().ok()) {
            photos.retain(|photo| photo.file.canonicalize().ok().as_ref() != Some(&region));
        }
        Ok(photos)
    }
}

fn read_region(file: &PathBuf) -> Result<Mask> {
    let size = images::size_of_file(file)?;
    let marks = defect_sets::read_masks(std::slice::from_ref(file), size)?;
    Ok(Mask::from_fn(size, [0, 0], size, |[x, y]| marks[y * size[0] + x]))
}

impl Recipe for DefectRecipe {
    fn check(&self) -> Result<()> {
        let name = self.network();
        let is_hand_made = name == "fisher" || name.parse::<Features>().is_ok();
        require!(!is_hand_made, Setting, "defects are found by a network, and {name} is not one");
        open_backbone(name)?;
        Ok(self.params.check()?)
    }

    fn inputs(&self) -> Vec<PathBuf> {
        [feature_files(self.network()), self.bad.clone(), Vec::from_iter(self.region.clone())].concat()
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        let is_for_boxes = !job.classes.is_empty() || job.name.is_some() || !job.negatives.is_empty();
        require!(!is_for_boxes, Setting, "a defect model takes no classes, name or negatives");
        let graded = self.defect_photos(job, monitor)?;
        let as_photo = |photo: &DefectPhoto| {
            let size = images::size_of_file(&photo.file)?;
            let whole = [0.0, 0.0, size[0] as f64, size[1] as f64];
            let defects = photo.defect.iter().map(|kind| Object::new(Some(kind.clone()), whole));
            Ok(Photo::new(&photo.name, size, defects.collect()))
        };
        let photos: Vec<Photo> = graded.iter().map(as_photo).collect::<Result<_>>()?;
        let files: Vec<PathBuf> = graded.into_iter().map(|photo| photo.file).collect();
        Ok(self.fit_photos(&photos, &Files(&files), monitor).in_file(&job.data)?.into())
    }

    fn fit_photos(&self, photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Model> {
        Recipe::check(self)?;
        let region = self.region.as_ref().map(read_region).transpose()?;
        let network = open_backbone(self.network())?;
        Ok(Model::Defects(self.params.fit_in_region(region.as_ref(), &network, photos, images, monitor)?))
    }
}

impl BoxFinder for DefectModel {
    fn box_classes(&self) -> Vec<String> {
        vec![LABEL.into()]
    }

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>> {
        Ok(self.see(image, options, monitor)?.boxes)
    }

    fn see(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Seen> {
        options.check()?;
        let heat_map = self.heat_map(image, monitor)?.without_specks(options);
        Ok(Seen { boxes: heat_map.boxes(options), heat_map: Some(heat_map), tally: None })
    }

    fn has_masks(&self) -> bool {
        true
    }

    fn judges_photos(&self) -> bool {
        true
    }
}

impl Kind for &DefectModel {
    fn name(&self) -> &'static str {
        "defect-model"
    }

    fn validate(&self) -> crate::Result<()> {
        DefectModel::validate(self)
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Defects(DefectModel::clone(self).into()))
    }

    fn to_onnx(&self) -> io::Result<Vec<u8>> {
        Ok(DefectModel::to_onnx(self)?)
    }

    fn to_onnx_at(&self, size: [usize; 2]) -> io::Result<Vec<u8>> {
        Ok(self.to_onnx_with(&crate::vision::OnnxOptions::at(size))?)
    }

    fn summarise(&self, summary: &mut Summary) {
        let record = &self.parts().record;
        let scores =
            |heats: &[f32]| Vec::from_iter(heats.iter().map(|&heat| f64::from(self.parts().calibration.score(heat))));
        let [good, bad] = [&record.good_heats, &record.bad_heats].map(|heats| scores(heats));
        let [good_flagged, bad_flagged] = [&good, &bad].map(|own| own.iter().filter(|&&score| score > 0.0).count());
        let oddest = self.oddest_photos();
        summary.set("settings", self.params());
        summary.set("network", record.network.name());
        summary.set("grid", self.grid());
        summary.set("cones", self.parts().cones.iter().map(|cones| cones.axes.len()).sum::<usize>());
        summary.set("depths", self.parts().cones.len());
        summary.set("turns", record.turns.names());
        summary.set("has_region", !self.parts().describer.region.0.is_empty());
        summary.set("alignment", record.alignment);
        summary.set("uses_position", self.uses_position());
        summary.set("smoothing", self.parts().calibration.passes());
        summary.set("good", json!({ "photos": good.len(), "flagged": good_flagged }));
        summary.set("bad", json!({ "photos": bad.len(), "flagged": bad_flagged, "auroc": auroc_of(&good, &bad) }));
        let named = oddest.iter().map(|(file, score)| json!({ "file": file, "score": score }));
        summary.set("oddest", named.collect::<Value>());

        add_tone_range(self.parts().tone_range, summary);
    }

    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        Some(*self)
    }

    fn evaluate(&self, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        let photos = defect_sets::open(&job.data, job.reading.split.as_deref(), Purpose::Testing, monitor)?;
        job.footprint().reading(photos.iter().flat_map(|photo| &photo.masks)).check()?;
        job.search.check()?;
        let has_masks = photos.iter().any(|photo| !photo.masks.is_empty());
        let mut scores = Vec::new();
        let mut pixels = PixelCounts::default();
        let work = |k: usize| measure(self, &photos[k], has_masks, &job.search, monitor);
        in_order(photos.len(), Stage::Detecting, monitor, work, |result| {
            let (score, counts) = result?;
            scores.push(score - job.search.threshold);
            pixels.add(&counts);
            Ok(())
        })?;

        let measures = DefectMeasures::new(&photos, &scores, pixels.auroc());
        let drawing = |photo: &DefectPhoto| drawn(self, photo, &job.search);
        let threshold = job.search.threshold;
        let remark = if threshold == 0.0 { String::new() } else { format!(", with {threshold} taken off each score") };
        job.write_report(name, |title| {
            report::defects(&format!("{title}{remark}"), &measures.figures(), &photos, &scores, &drawing)
        })?;
        Ok(Figures::Defects(measures).into())
    }
}

/// A photo's score, and its pixels' if it is known which of them are in a defect.
fn measure(
    model: &DefectModel,
    photo: &DefectPhoto,
    has_masks: bool,
    options: &DetectOptions,
    monitor: Monitor<'_>,
) -> Result<(f64, PixelCounts)> {
    let image = io::read_image(&photo.file)?;
    let heat_map = model.heat_map(&image, monitor)?.without_specks(options);
    let scores = heat_map.pixels(image.size());
    let mut counts = PixelCounts::default();
    if !photo.masks.is_empty() {
        scores
            .zip(defect_sets::read_masks(&photo.masks, image.size())?)
            .for_each(|(score, is_defect)| counts.count(score, is_defect));
    } else if has_masks && photo.defect.is_none() {
        scores.for_each(|score| counts.count(score, false));
    }
    Ok((heat_map.score(), counts))
}

fn drawn(model: &DefectModel, photo: &DefectPhoto, options: &DetectOptions) -> io::Result<Image> {
    let image = io::read_image(&photo.file)?;
    let tinted = draw::heat_map(
        &image,
        &model.heat_map(&image, Monitor::default())?.without_specks(options),
        &[],
        None,
        fonts::system_glyph,
    );
    if photo.masks.is_empty() {
        return Ok(tinted);
    }
    Ok(draw::mask_edge(&tinted, &defect_sets::read_masks(&photo.masks, image.size())?))
}
