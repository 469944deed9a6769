//! A defect model's page.

use super::chart::{Axis, Chart, Line, Mark};
use super::page::{Cell, document, large_picture, percent, shrunk, table};
use crate::Result;
use crate::defect_sets::DefectPhoto;
use maud::{Markup, html};
use polycone_learn::SortByFloat;
use polycone_vision::Image;
use std::collections::BTreeMap;

/// The photos in each gallery.
const GALLERY_PHOTOS: usize = 8;
/// Errors are counted at this many steps of the threshold, up to this score.
const THRESHOLD_STEPS: u32 = 200;
const MAX_THRESHOLD: f64 = 1.0;

/// The page for photos with these `scores`. `figures` are named shares, and `draw` gives a photo with its heat map.
pub fn defects(
    title: &str,
    figures: &[(&str, Option<f64>)],
    photos: &[DefectPhoto],
    scores: &[f64],
    draw: &dyn Fn(&DefectPhoto) -> Result<Image>,
) -> Result<String> {
    let (mut bad, mut good): (Vec<usize>, Vec<usize>) = (0..photos.len()).partition(|&k| photos[k].defect.is_some());
    bad.sort_rising(|&k| scores[k]);
    good.sort_falling(|&k| scores[k]);
    let gallery = |worst_first: &[usize], wrongly: &str| -> Result<Markup> {
        Ok(html! {
            @if worst_first.is_empty() { p { "There are no such photos." } } @else {
                @let wrong = worst_first.iter().filter(|&&k| is_wrong(&photos[k], scores[k])).count();
                p { (worst_first.len().min(GALLERY_PHOTOS)) " of " (worst_first.len()) " are shown. In all, " (wrong) " " (wrongly) "." }
            }
            @for &k in worst_first.iter().take(GALLERY_PHOTOS) {
                (large_picture(&shrunk(draw(&photos[k])?), &caption(&photos[k], scores[k]))?)
            }
        })
    };
    let scores_of = |photos: &[usize]| Vec::from_iter(photos.iter().map(|&k| scores[k]));
    let body = html! {
        p {
            (good.len()) " good photos and " (bad.len()) " bad. A photo is flagged when its score is above 0. AUROC is "
            "the chance that a bad photo scores higher than a good one."
        }
        (table(&["Figure", ""], figures.iter().map(|(name, share)| vec![Cell::plain(name), Cell::plain(percent(*share))])))
        (errors_by_threshold(&scores_of(&good), &scores_of(&bad)).figure())
        @if !bad.is_empty() {
            h2 { "The kinds that are missed most" }
            (missed_kinds(photos, scores))
        }
        p { "In the pictures, yellow is at the threshold and red is well above it. Where there is a mask, it is outlined in blue." }
        h2 { "The bad photos with the lowest scores" }
        (gallery(&bad, "were missed")?)
        h2 { "The good photos with the highest scores" }
        (gallery(&good, "were flagged")?)
    };
    Ok(document(title, body))
}

fn is_wrong(photo: &DefectPhoto, score: f64) -> bool {
    photo.defect.is_some() != (score > 0.0)
}

fn missed_kinds(photos: &[DefectPhoto], scores: &[f64]) -> Markup {
    let mut counts = BTreeMap::<&String, [u32; 2]>::new();
    for (photo, &score) in photos.iter().zip(scores) {
        let Some(kind) = &photo.defect else { continue };
        let [missed, all] = counts.entry(kind).or_default();
        *missed += u32::from(is_wrong(photo, score));
        *all += 1;
    }
    let share = |[missed, all]: [u32; 2]| f64::from(missed) / f64::from(all);
    let mut kinds = Vec::from_iter(counts);
    kinds.sort_falling(|&(_, counts)| share(counts));
    let row = |(kind, counts @ [missed, all]): (&String, [u32; 2])| {
        vec![
            Cell::plain(kind),
            Cell::plain(format!("{missed} of {all}")),
            Cell { text: percent(share(counts)), shade: -share(counts) },
        ]
    };
    table(&["Kind", "Missed", "Share"], kinds.into_iter().map(row))
}

fn caption(photo: &DefectPhoto, score: f64) -> String {
    let outcome = match (photo.defect.is_some(), score > 0.0) {
        (true, true) => "found",
        (true, false) => "missed",
        (false, true) => "false alarm",
        (false, false) => "accepted",
    };
    format!("{}: {score:.2}, {outcome}", photo.name)
}

fn errors_by_threshold(good: &[f64], bad: &[f64]) -> Chart {
    let x_axis = Axis { name: "threshold", low: -1.0, high: MAX_THRESHOLD };
    let line = |name: &str, scores: &[f64], is_error: fn(&f64, &f64) -> bool| {
        let point = |step: u32| {
            let threshold = x_axis.value_at(f64::from(step) / f64::from(THRESHOLD_STEPS));
            let wrong = scores.iter().filter(|score| is_error(score, &threshold)).count();
            [threshold, wrong as f64 / scores.len().max(1) as f64]
        };
        Line { name: String::from(name), points: (0..=THRESHOLD_STEPS).map(point).collect() }
    };
    let lines = vec![line("missed defects", bad, f64::le), line("false alarms", good, f64::gt)];
    Chart { x_axis, y_axis: Axis { name: "share", low: 0.0, high: 1.0 }, lines, mark: Some(Mark::Threshold(0.0)) }
}
