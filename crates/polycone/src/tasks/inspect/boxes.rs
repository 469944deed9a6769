//! Describing and drawing photos with boxes.

use super::suspect::{BoxOddity, Suspect};
use crate::io::BoxFormat;
use crate::tasks::batches::in_order;
use crate::tasks::error::Result;
use crate::tasks::footprint::Footprint;
use crate::tasks::paths::drawing_paths;
use crate::vision::{Object, Photo};
use crate::{Labels, Monitor, Stage};
use polycone_io::annotations::Dataset;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::path::Path;
use strum::VariantArray;

/// The limits that [`BoxOddity`]'s messages state.
const MIN_SIDE: f64 = 5.0;
const MAX_ELONGATION: f64 = 10.0;
/// Two boxes that overlap more than this were drawn round the same thing.
const REPEAT_IOU: f64 = 0.95;
/// A box is compared with no more of its photo's others than these, which keeps a crowded photo quick.
const COMPARED_FOR_REPEATS: usize = 1000;
const COMPARED_FOR_LABELS: usize = 100;
/// The photos that a message names.
const EXAMPLES_SHOWN: usize = 3;

/// What a set of photos with boxes holds. It serialises as a list of the photos.
#[derive(Clone, Debug)]
pub struct BoxSummary {
    /// The annotations' format.
    pub format: BoxFormat,
    /// The names of its splits.
    pub splits: Vec<String>,
    /// The photos, with their boxes.
    pub photos: Vec<Photo>,
    /// What looks wrong.
    pub suspects: Vec<Suspect>,
}

fn objects(photos: &[Photo]) -> impl Iterator<Item = &Object> {
    photos.iter().flat_map(|photo| &photo.objects)
}

fn labels(photos: &[Photo]) -> Labels {
    objects(photos).map(Object::class).collect()
}

fn lack_of_boxes(photos: &[Photo]) -> Vec<Suspect> {
    let mut classes = polycone_vision::boxes::classes(photos);
    if classes.is_empty() {
        return vec![Suspect::NoBoxes];
    }
    classes.retain(|class| photos.iter().all(|photo| photo.usable(class).next().is_none()));
    classes.into_iter().map(|class| Suspect::NoUsableBoxes { class }).collect()
}

impl BoxSummary {
    pub(super) fn new(dataset: &Dataset, monitor: Monitor<'_>) -> Result<Self> {
        let photos = dataset.photos();
        let names: Vec<&Path> = photos.iter().map(|photo| Path::new(&photo.name)).collect();
        let mut suspects = super::pixels::suspects(&names, |photo| dataset.image_bytes(photo), monitor)?;
        suspects.extend(lack_of_boxes(photos));
        suspects.extend(BoxOddity::VARIANTS.iter().filter_map(|oddity| oddity.among(photos)));
        suspects.extend(labels(photos).lookalike_notes().into_iter().map(Suspect::LookalikeLabels));
        Ok(Self { format: dataset.format(), splits: dataset.splits().to_vec(), photos: photos.to_vec(), suspects })
    }
}

impl Serialize for BoxSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.photos.iter().map(photo_facts))
    }
}

fn photo_facts(photo: &Photo) -> Value {
    let object_facts = |object: &Object| {
        let mut facts = json!({ "label": object.label, "box": object.rect, "ignore": object.ignore });
        if !object.parts.is_empty() {
            facts["parts"] = object.parts.iter().map(|(name, point)| (name, json!(point))).collect();
        }
        if let Some(outline) = object.outline.as_ref().filter(|_| object.is_outlined()) {
            facts["area"] = outline.to_mask(photo.size).area().into();
        }
        facts
    };
    json!({ "file": photo.name, "size": photo.size, "boxes": photo.objects.iter().map(object_facts).collect::<Value>() })
}

impl BoxOddity {
    fn holds_for(self, photo: &Photo, index: usize) -> bool {
        let object = &photo.objects[index];
        let rect = object.rect;
        match self {
            BoxOddity::Tiny => rect.shorter() < MIN_SIDE,
            BoxOddity::Outside => rect.clipped(photo.size).area() < 0.5 * rect.area(),
            BoxOddity::Thin => rect.area() > MAX_ELONGATION * rect.shorter().powi(2),
            BoxOddity::Repeated => {
                let earlier = &photo.objects[index.saturating_sub(COMPARED_FOR_REPEATS)..index];
                earlier.iter().any(|other| other.rect.iou(rect) > REPEAT_IOU)
            }
            BoxOddity::Unlabelled => {
                let mut others = photo.objects.iter().take(COMPARED_FOR_LABELS);
                object.label.is_none() && !object.ignore && others.any(|other| other.label.is_some())
            }
        }
    }

    fn among(self, photos: &[Photo]) -> Option<Suspect> {
        let mut names = Vec::new();
        for photo in photos {
            let odd = (0..photo.objects.len()).filter(|&index| self.holds_for(photo, index));
            names.extend(odd.map(|_| &photo.name));
        }
        let examples = names.iter().take(EXAMPLES_SHOWN).map(|&name| name.clone()).collect();
        (!names.is_empty()).then_some(Suspect::OddBoxes { oddity: self, count: names.len(), photos: examples })
    }
}

/// Writes each photo, with its labelled boxes, to `folder`.
pub(super) fn draw(dataset: &Dataset, folder: &Path, monitor: Monitor<'_>) -> Result<()> {
    let photos = dataset.photos();
    let labels = labels(photos);
    let names: Vec<String> = photos.iter().map(|photo| photo.name.clone()).collect();
    let paths = drawing_paths(folder, &names, Footprint::default().reading(dataset.sources()), monitor)?;
    let work = |photo: usize| {
        let image = dataset.read_image(photo)?;
        let drawing = polycone_vision::draw::objects(
            &image,
            &photos[photo].objects,
            labels.classes(),
            polycone_io::fonts::system_glyph,
        );
        polycone_io::images::write_drawing(&drawing, &paths[photo])
    };
    in_order(photos.len(), Stage::WritingPhotos, monitor, work, |result| Ok(result?))
}
