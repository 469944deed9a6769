//! A detector's page.

use super::page::{Chart, Page, percent};
use super::{GALLERY, THUMBNAIL, file_name};
use crate::annotations::Dataset;
use crate::{Result, draw};
use polycone_learn::Monitor;
use polycone_vision::detector::Detector;
use polycone_vision::metrics::voc;
use polycone_vision::{Detection, Rect};

/// A box to show: its photo, its place, and the score that ranks it.
type Shown = (usize, Rect, Option<f64>);

fn gallery(page: &mut Page, dataset: &Dataset, boxes: &[Shown], monitor: Monitor<'_>) -> Result<()> {
    for &(photo, rect, score) in boxes.iter().take(GALLERY) {
        monitor.check()?;
        let side = (1.4 * rect.w.max(rect.h)).max(8.0);
        let (region, zoom) = (Rect::around(rect.centre(), side, side), THUMBNAIL as f64 / side);
        let (image, placed) = (dataset.read_image(photo)?, |rect: Rect| {
            Rect::from([rect.x - region.x, rect.y - region.y, rect.w, rect.h].map(|length| zoom * length))
        });
        let whole = [0.0, 0.0, image.size()[0] as f64, image.size()[1] as f64].into();
        let crop = draw::outlined(&image.region(region, [THUMBNAIL; 2]), placed(rect), placed(whole));
        let score = score.map_or("never found".into(), |score| format!("score {score:.2}"));
        page.picture(&crop, &format!("{score}, {}", file_name(dataset.photos()[photo].name.as_ref())))?;
    }
    Ok(())
}

/// The page for what was `found` in each photo at the lowest threshold. A `detector` adds its templates.
pub fn detector(
    title: &str,
    detector: Option<&Detector>,
    dataset: &Dataset,
    found: &[Vec<Detection>],
    monitor: Monitor<'_>,
) -> Result<String> {
    let (photos, mut page) = (dataset.photos(), Page::new(title));
    let scores = voc::score(photos, found);
    page.text(
        "p",
        &format!(
            "{} photos. A detection is right at an IoU of 0.5; the counts are at the default threshold of 0.",
            photos.len()
        ),
    );
    let row = |score: &voc::ClassScore| {
        let counts = [score.boxes, score.at_threshold.hits, score.at_threshold.misses, score.at_threshold.false_alarms];
        [score.label.clone(), percent(score.ap)].into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    page.table(&["Class", "AP", "Boxes", "Found", "Missed", "False alarms"], scores.iter().map(row), |_, _| 0.0);
    for class in scores.iter().map(|score| &score.label) {
        let (curve, matches) = (voc::curve(photos, found, class), voc::matches(photos, found, class));
        page.text("h2", class);
        let envelope = curve.envelope();
        let points = envelope
            .first()
            .map(|first| [0.0, first.1])
            .into_iter()
            .chain(envelope.iter().map(|&(recall, precision)| [recall, precision]))
            .collect();
        page.chart(Chart {
            axes: ["recall", "precision"],
            ranges: [[0.0, 1.0]; 2],
            lines: vec![("precision–recall", points)],
            threshold: false,
        });
        let ends =
            [curve.outcomes.last(), curve.outcomes.first()].map(|outcome| outcome.map_or(0.0, |outcome| outcome.0));
        let range = [ends[0].floor().min(-1.0), ends[1].ceil().max(1.0)];
        let counts: Vec<_> = (0..=200)
            .map(|step| range[0] + (range[1] - range[0]) * f64::from(step) / 200.0)
            .map(|at| (at, curve.at(at)))
            .collect();
        let lines = vec![
            ("missed", counts.iter().map(|(at, counts)| [*at, counts.misses as f64]).collect()),
            ("false alarms", counts.iter().map(|(at, counts)| [*at, counts.false_alarms as f64]).collect()),
        ];
        page.chart(Chart {
            axes: ["--threshold", "count"],
            ranges: [range, [0.0, curve.positives.next_multiple_of(4) as f64]],
            lines,
            threshold: true,
        });

        page.text("h3", "The surest false alarms");
        let alarms: Vec<Shown> = matches
            .iter()
            .filter(|found| found.2.is_none())
            .map(|(photo, found, _)| (*photo, found.rect, Some(found.score)))
            .take(GALLERY)
            .collect();
        gallery(&mut page, dataset, &alarms, monitor)?;
        let hits: std::collections::HashMap<_, _> =
            matches.iter().filter_map(|(photo, found, object)| Some(((*photo, (*object)?), found.score))).collect();
        let objects = photos
            .iter()
            .enumerate()
            .flat_map(|(k, photo)| photo.objects.iter().enumerate().map(move |(j, object)| (k, j, object)));
        let wanted = objects.filter(|(.., object)| !object.ignore && object.class() == class);
        let mut misses: Vec<Shown> = wanted
            .map(|(k, j, object)| (k, object.rect, hits.get(&(k, j)).copied()))
            .filter(|miss| miss.2 < Some(0.0))
            .collect();
        misses.sort_by(|a, b| a.2.unwrap_or(f64::MIN).total_cmp(&b.2.unwrap_or(f64::MIN)));
        page.text("h3", if misses.is_empty() { "Nothing was missed" } else { "The worst misses" });
        gallery(&mut page, dataset, &misses, monitor)?;

        if let Some((detector, place)) = detector
            .and_then(|detector| Some((detector, detector.classes().iter().position(|own| own.name() == class)?)))
        {
            page.text("h3", "The learned templates");
            for (size @ [cols, rows], cells) in detector.sketches(place) {
                page.sketch(
                    size,
                    &cells,
                    &format!(
                        "{cols}×{rows} cells: {}",
                        if cells[0].len() == 1 { "how much each counts" } else { "the edges that it looks for" }
                    ),
                );
            }
        }
    }
    Ok(page.finish())
}
