//! Measuring a model that finds objects, on its own or beside another.

use super::batches::in_order;
use super::box_measures::{BoxMeasures, check_has_boxes};
use super::class_map::match_classes;
use super::error::{InFile, Result};
use super::evaluate::Evaluate;
use super::found::BoxFinder;
use super::measures::{Figures, Measures};
use super::note::Note;
use crate::vision::{DetectOptions, Detection, Photo};
use crate::{Monitor, Remedy, Stage};
use polycone_io::annotations::Dataset;
use polycone_io::report::{DetectorReport, Rival};
use polycone_learn::require;
use polycone_vision::boxes::{self, UNLABELLED};
use polycone_vision::metrics::comparison::Comparison;
use polycone_vision::metrics::empty_scenes::EmptyScenes;
use std::path::Path;

type ByPhoto = Vec<Vec<Detection>>;

fn find_all(
    finder: &dyn BoxFinder,
    dataset: &Dataset,
    search: &DetectOptions,
    monitor: Monitor<'_>,
) -> Result<ByPhoto> {
    let work = |photo: usize| -> Result<_> {
        monitor.check()?;
        Ok(finder.find(&dataset.read_image(photo)?, search, monitor)?)
    };
    let mut found = Vec::new();
    in_order(dataset.photos().len(), Stage::Detecting, monitor, work, |result| result.map(|boxes| found.push(boxes)))?;
    Ok(found)
}

/// Each of the `others`, with the one of the `classes` that it is. Where each side has one class and one of those has no
/// name, they are the same.
fn shared_classes(classes: &[String], others: Vec<String>) -> Vec<(String, String)> {
    match (classes, &others[..]) {
        ([class], [other]) if class == UNLABELLED || other == UNLABELLED => vec![(other.clone(), class.clone())],
        _ => others.into_iter().filter(|other| classes.contains(other)).map(|other| (other.clone(), other)).collect(),
    }
}

impl Evaluate {
    /// Photos with boxes, or else a folder of nothing but images, which are empty scenes.
    fn photos(&self, monitor: Monitor<'_>) -> Result<Dataset> {
        let dataset = match self.reading.dataset(&self.data, &self.footprint(), monitor) {
            Err(error) if error.remedy() == Some(Remedy::NameFormat) && self.reading.split.is_none() => {
                let scenes = Dataset::of_bare_images(&self.data)?.ok_or(error)?;
                monitor.notify(Note::TakenForEmptyScenes { folder: self.data.clone() });
                return Ok(scenes);
            }
            opened => opened?,
        };
        self.reading.note_every_split(&dataset, monitor);
        check_has_boxes(&dataset).in_file(&self.data)?;
        Ok(dataset)
    }

    /// What the `rival` finds of the classes that both models have, and how what was `found` compares.
    fn compare(
        &self,
        classes: &[String],
        found: &ByPhoto,
        rival: &dyn BoxFinder,
        dataset: &Dataset,
        search: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> Result<(ByPhoto, Comparison)> {
        let shared = shared_classes(classes, rival.box_classes());
        let is_shared = |class: &str| shared.iter().any(|(_, own)| own == class);
        let mut photos: Vec<Photo> = dataset.photos().to_vec();
        photos.iter_mut().for_each(|photo| photo.objects.retain(|object| object.ignore || is_shared(object.class())));
        require!(!boxes::classes(&photos).is_empty(), Data, "the data has no box of a class that both models have");
        let left_out = Vec::from_iter(classes.iter().filter(|class| !is_shared(class)).cloned());
        if !left_out.is_empty() {
            monitor.notify(Note::ClassesNotCompared { classes: left_out });
        }

        let mut own = found.clone();
        own.iter_mut().for_each(|boxes| boxes.retain(|found| is_shared(&found.label)));
        let mut others = find_all(rival, dataset, search, monitor)?;
        let rename = |found: &mut Detection| {
            shared
                .iter()
                .find(|(other, _)| *other == found.label)
                .map(|(_, class)| found.label.clone_from(class))
                .is_some()
        };
        others.iter_mut().for_each(|boxes| boxes.retain_mut(rename));
        let comparison = Comparison::new(&photos, [&own, &others], self.search.threshold);
        Ok((others, comparison))
    }

    pub(super) fn boxes(
        &self,
        finder: &dyn BoxFinder,
        rival: Option<&dyn BoxFinder>,
        model: &Path,
        monitor: Monitor<'_>,
    ) -> Result<Measures> {
        let (mut search, threshold) = (self.search, self.search.threshold);
        (search.all, search.unknown) = (true, false);
        search.check()?;
        let mut dataset = self.photos(monitor)?;
        for folder in &self.negatives {
            dataset.add_background_files(polycone_io::images::gather(folder, monitor)?)?;
        }
        self.footprint().reading(dataset.sources()).check()?;
        dataset.note_further_pages(monitor);
        let classes = finder.box_classes();
        match_classes(&mut dataset, &classes, &self.class_map, monitor)?;
        let found = find_all(finder, &dataset, &search, monitor)?;

        let mut others = boxes::classes(dataset.photos());
        let has_scenes = others.is_empty() || !self.negatives.is_empty();
        let empty_scenes = EmptyScenes::new(dataset.photos(), &found, threshold).filter(|_| has_scenes);
        others.retain(|class| !classes.contains(class));
        if !others.is_empty() && !self.protocol.ignores_labels() {
            monitor.notify(Note::ClassesNotInModel { classes: others });
            dataset.retain_classes(&classes);
        }
        let compared =
            rival.map(|rival| self.compare(&classes, &found, rival, &dataset, &search, monitor)).transpose()?;
        let rival = compared.as_ref().map(|(found, comparison)| Rival { found, comparison });
        let report = DetectorReport { detector: finder.detector(), dataset: &dataset, found: &found, threshold, rival };
        self.write_report(model, |title| report.page(title, monitor))?;
        let measures = BoxMeasures::new(&dataset, &found, self.protocol, threshold, monitor);
        let against = compared.map(|(_, comparison)| comparison);
        Ok(Figures::Boxes(BoxMeasures { empty_scenes, against, ..measures }).into())
    }
}
