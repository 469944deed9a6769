//! Describing labelled photos.

use crate::cli::batches::in_order;
use crate::cli::console::{plain, say, table};
use crate::cli::inputs::drawing_paths;
use crate::io::Dataset;
use crate::vision::{Object, Photo};
use crate::{Labels, Monitor};
use anyhow::Result;
use polycone_learn::stats::plain_quantile;
use serde_json::{Value, json};
use std::path::Path;

fn photo_json(photo: &Photo) -> Value {
    let object = |object: &Object| {
        let mut fields = json!({ "label": object.label, "box": object.rect, "ignore": object.ignore });
        if !object.parts.is_empty() {
            fields["parts"] = object.parts.iter().map(|(name, point)| (name, json!(point))).collect();
        }
        fields
    };
    json!({ "file": photo.name, "size": photo.size, "boxes": photo.objects.iter().map(object).collect::<Value>() })
}

/// What is odd about the boxes, in a sentence for each kind of oddity.
fn suspects(photos: &[Photo], labels: &Labels) -> Vec<String> {
    type Test = fn(&Photo, usize) -> bool;
    let tests: [(&str, Test); 5] = [
        ("have a side under 5 pixels", |photo, k| photo.objects[k].rect.shorter() < 5.0),
        ("lie mostly outside their image", |photo, k| {
            photo.objects[k].rect.clipped(photo.size).area() < 0.5 * photo.objects[k].rect.area()
        }),
        ("are over ten times as long as they are wide", |photo, k| {
            photo.objects[k].rect.area() > 10.0 * photo.objects[k].rect.shorter().powi(2)
        }),
        ("repeat another box", |photo, k| {
            photo.objects[k.saturating_sub(1000)..k].iter().any(|other| other.rect.iou(photo.objects[k].rect) > 0.95)
        }),
        ("have no label although others do", |photo, k| {
            photo.objects[k].label.is_none()
                && !photo.objects[k].ignore
                && photo.objects.iter().take(100).any(|other| other.label.is_some())
        }),
    ];
    let sentence = |(what, test): (&str, Test)| {
        let hits: Vec<&Photo> = photos
            .iter()
            .flat_map(|photo| (0..photo.objects.len()).filter(move |&k| test(photo, k)).map(move |_| photo))
            .collect();
        let names: Vec<&str> = hits.iter().take(3).map(|photo| photo.name.as_str()).collect();
        (!hits.is_empty()).then(|| format!("{} box(es) {what}, as in {}", hits.len(), names.join(", ")))
    };
    tests.into_iter().filter_map(sentence).chain(labels.lookalike_notes().iter().map(ToString::to_string)).collect()
}

pub fn inspect(dataset: &Dataset, draw: Option<&Path>, as_json: bool, monitor: Monitor<'_>) -> Result<()> {
    let photos = dataset.photos();
    let objects: Vec<&Object> = photos.iter().flat_map(|photo| &photo.objects).collect();
    let labels: Labels = objects.iter().map(|object| object.class()).collect();
    if let Some(folder) = draw {
        let paths = drawing_paths(folder, &photos.iter().map(|photo| photo.name.clone()).collect::<Vec<_>>())?;
        let work = |k: usize| {
            crate::io::write_image(
                &polycone_io::draw::objects(&dataset.read_image(k)?, &photos[k].objects, labels.classes()),
                &paths[k],
            )
        };
        in_order(photos.len(), monitor, work, |_, result| Ok(result?))?;
    }
    let suspects = suspects(photos, &labels);
    if as_json {
        suspects.iter().for_each(|text| monitor.note(text));
        return Ok(photos.iter().try_for_each(|photo| say!("{}", photo_json(photo)))?);
    }
    let bare = photos.iter().filter(|photo| photo.objects.is_empty()).count();
    say!("{}: {} photos ({bare} without boxes), {} boxes", dataset.format(), photos.len(), objects.len())?;
    if !dataset.splits().is_empty() {
        say!("splits: {}", plain(&dataset.splits().join(", ")))?;
    }
    let row = |class: &String| {
        let own: Vec<&&Object> = objects.iter().filter(|object| object.class() == class).collect();
        let spread = |of: fn(&Object) -> f64, digits: usize| {
            [0.0, 0.5, 1.0]
                .map(|q| format!("{:.digits$}", plain_quantile(own.iter().map(|object| of(object) as f32), q)))
                .join(" / ")
        };
        let ignored = own.iter().filter(|object| object.ignore).count();
        vec![
            class.clone(),
            own.len().to_string(),
            ignored.to_string(),
            spread(|o| o.rect.w, 0),
            spread(|o| o.rect.h, 0),
            spread(|o| o.rect.w / o.rect.h, 2),
        ]
    };
    table(
        &["class", "boxes", "ignored", "width min / median / max", "height", "width ÷ height"],
        labels.classes().iter().map(row),
    )?;
    Ok(suspects.iter().try_for_each(|text| say!("suspect: {}", plain(text)))?)
}
