//! A detector beside another, and the photos in which they differ.

use super::page::{large_picture, shrunk};
use crate::annotations::Dataset;
use crate::{Result, fonts};
use maud::{Markup, html};
use polycone_vision::metrics::Counts;
use polycone_vision::metrics::comparison::{ChangedPhoto, Comparison};
use polycone_vision::{Detection, Rect, boxes, draw};

/// The photos in each gallery.
const GALLERY_PHOTOS: usize = 6;

/// Another model's answers, and how they compare.
pub struct Rival<'a> {
    /// What it found in each photo.
    pub found: &'a [Vec<Detection>],
    /// The model beside it.
    pub comparison: &'a Comparison,
}

pub fn section(dataset: &Dataset, found: &[Vec<Detection>], rival: &Rival<'_>, threshold: f64) -> Result<Markup> {
    let classes = boxes::classes(dataset.photos());
    let picture = |photo: usize, who: &str, found: &[Detection], Counts { hits, misses, false_alarms, .. }: Counts| {
        let image = shrunk(dataset.read_image(photo)?);
        let labelled = &dataset.photos()[photo];
        let zoom = image.size()[0] as f64 / labelled.size[0] as f64;
        let small = |own: &Detection| {
            Detection::new(&own.label, Rect::from(<[f64; 4]>::from(own.rect).map(|pixels| zoom * pixels)), own.score)
        };
        let shown = Vec::from_iter(found.iter().filter(|own| own.score >= threshold).map(small));
        let name = super::page::file_name(labelled.name.as_ref());
        let caption = format!("{who}: {hits} found, {misses} missed, {false_alarms} false; {name}");
        large_picture(&draw::detections(&image, &shown, &classes, None, fonts::system_glyph), &caption)
    };
    let gallery = |title: &str, changed: Vec<&ChangedPhoto>| -> Result<Markup> {
        Ok(html! {
            h3 { (title) " (" (changed.len().min(GALLERY_PHOTOS)) " of " (changed.len()) ")" }
            @for &&ChangedPhoto { photo, model, other, .. } in changed.iter().take(GALLERY_PHOTOS) {
                div {
                    (picture(photo, "the other", &rival.found[photo], other)?)
                    (picture(photo, "this model", &found[photo], model)?)
                }
            }
        })
    };
    let changed = &rival.comparison.changed;
    Ok(html! {
        h2 { "Beside the other model" }
        p { (rival.comparison) }
        (gallery("Photos with fewer mistakes", changed.iter().filter(|photo| photo.gain() > 0).collect())?)
        (gallery("Photos with more mistakes", changed.iter().rev().filter(|photo| photo.gain() < 0).collect())?)
    })
}
