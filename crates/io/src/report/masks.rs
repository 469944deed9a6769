//! A detector's masks: their AP, and pictures of some.

use super::page::{Cell, MAX_THUMBNAILS, THUMBNAIL_SIDE, file_name, percent, picture, table};
use crate::Result;
use crate::annotations::Dataset;
use maud::{Markup, html};
use polycone_learn::rows::thin;
use polycone_learn::{Monitor, SortByFloat};
use polycone_vision::masks::{Mask, Outline};
use polycone_vision::metrics::coco;
use polycone_vision::{Detection, Rect, draw};

/// A thumbnail shows this many times the box's longer side.
const CONTEXT: f64 = 1.3;
/// The first of COCO's figures, which are for objects of any size.
const FIGURES: [&str; 3] = ["Mask AP, at IoUs from 0.5 to 0.95", "At 0.5", "At 0.75"];
/// A box is on an object if it overlaps it by this much.
const ON_OBJECT: f64 = 0.5;

/// A found mask, with that of the object which it is on.
struct Pair<'a> {
    photo: usize,
    detection: &'a Detection,
    found: &'a Mask,
    labelled: Option<Mask>,
}

impl Pair<'_> {
    fn iou(&self) -> Option<f64> {
        self.labelled.as_ref().map(|labelled| labelled.iou(self.found))
    }

    fn thumbnail(&self, dataset: &Dataset, monitor: Monitor<'_>) -> Result<Markup> {
        monitor.check()?;
        let rect = self.detection.rect;
        let side = (CONTEXT * rect.w.max(rect.h)).max(1.0);
        let region = Rect::around(rect.centre(), side, side);
        let size = [THUMBNAIL_SIDE; 2];
        let zoomed = |mask: &Mask| {
            let in_thumbnail =
                |[x, y]: [f64; 2]| [x - region.x, y - region.y].map(|at| at * THUMBNAIL_SIDE as f64 / side);
            Outline::Mask(mask.clone()).moved(size, in_thumbnail).to_mask(size)
        };
        let crop = dataset.read_image(self.photo)?.region(region, size);
        let crop = draw::compared_masks(&crop, self.labelled.as_ref().map(zoomed).as_ref(), &zoomed(self.found));
        let iou = self.iou().map(|iou| format!("IoU {iou:.2}, ")).unwrap_or_default();
        let name = file_name(dataset.photos()[self.photo].name.as_ref());
        picture(&crop, &format!("{}, {iou}{} pixels, {name}", self.detection.label, self.found.area()))
    }
}

/// Nothing, unless something that was `found` above the threshold has a mask.
pub fn section(dataset: &Dataset, found: &[Vec<Detection>], monitor: Monitor<'_>) -> Result<Markup> {
    let photos = dataset.photos();
    let mut pairs = Vec::new();
    for (position, (photo, found)) in photos.iter().zip(found).enumerate() {
        for (detection, found) in
            found.iter().filter(|own| own.score >= 0.0).filter_map(|own| Some((own, own.mask.as_ref()?)))
        {
            let objects =
                photo.objects.iter().filter(|object| object.class() == detection.label && object.is_outlined());
            let overlaps =
                objects.map(|object| (object, object.rect.iou(detection.rect))).filter(|&(_, iou)| iou >= ON_OBJECT);
            let nearest = overlaps.max_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(object, _)| object.outline.as_ref());
            pairs.push(Pair {
                photo: position,
                detection,
                found,
                labelled: nearest.map(|outline| outline.to_mask(photo.size)),
            });
        }
    }
    let mut worst = Vec::from_iter(pairs.iter().filter_map(|pair| Some((pair.iou()?, pair))));
    worst.sort_rising(|&(iou, _)| iou);
    let figures = coco::score_masks(photos, found);
    let row = |(name, (_, ap)): (&&str, &(&str, f64))| vec![Cell::plain(name), Cell::plain(percent(*ap))];
    Ok(html! {
        @if !pairs.is_empty() {
            h2 { "Masks" }
            @if let Some(figures) = &figures { (table(&["By COCO's rules", ""], FIGURES.iter().zip(figures).map(row))) }
            p { "The detector's masks are orange. The edges of labelled ones are blue." }
            h3 { "A sample (" (pairs.len().min(MAX_THUMBNAILS)) " of " (pairs.len()) ")" }
            @for pair in thin(&pairs, MAX_THUMBNAILS) { (pair.thumbnail(dataset, monitor)?) }
            @if !worst.is_empty() {
                h3 { "Least like their labels" }
                @for (_, pair) in worst.iter().take(MAX_THUMBNAILS) { (pair.thumbnail(dataset, monitor)?) }
            }
        }
    })
}
