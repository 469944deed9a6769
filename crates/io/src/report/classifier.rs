//! A classifier's page.

use super::page::{Chart, Page, percent};
use super::{GALLERY, THUMBNAIL, file_name};
use crate::{Result, images};
use polycone_learn::Labels;
use polycone_learn::classifier::Predictions;
use polycone_learn::stats::{argmax, plain_quantile};
use polycone_vision::Rect;
use std::path::PathBuf;

/// A matrix of more classes than this fits no screen.
const MOST_CLASSES: usize = 60;

/// The page for these predictions. `files` has each row's photo, or is empty for a table.
pub fn classifier(title: &str, predictions: &Predictions, labels: &Labels, files: &[PathBuf]) -> Result<String> {
    let (figures, truth, mut page) = (predictions.evaluate(labels)?, predictions.truth(labels), Page::new(title));
    let (classes, k) = (predictions.classes(), predictions.classes().len());
    page.text(
        "p",
        &format!("{} rows, {} of them of classes that the model never saw.", figures.rows, figures.unknown_rows),
    );
    page.table(
        &["Measure", ""],
        figures.summary(predictions.rejects()).into_iter().map(|(name, share)| vec![name.into(), percent(share)]),
        |_, _| 0.0,
    );

    page.text("h2", "Confusion matrix");
    let answers: Vec<usize> =
        (0..if k <= MOST_CLASSES { k } else { 0 }).chain(predictions.rejects().then_some(k)).collect();
    let name = |class: usize, other: &'static str| classes.get(class).map_or(other, |name| name);
    let header: Vec<&str> =
        ["true \\ answer", "AP"].into_iter().chain(answers.iter().map(|&class| name(class, "(rejected)"))).collect();
    let row = |class: usize| {
        let counts = answers.iter().map(|&answer| {
            Some(figures.confusion[class][answer])
                .filter(|count| *count > 0)
                .map_or(String::new(), |count| count.to_string())
        });
        [name(class, "(never seen)").into(), percent(figures.ap.get(class).copied().flatten())]
            .into_iter()
            .chain(counts)
            .collect()
    };
    let shade = |class: usize, column: usize| {
        column.checked_sub(2).map_or(0.0, |column| {
            let share = figures.confusion[class][answers[column]] as f64
                / figures.confusion[class].iter().sum::<usize>().max(1) as f64;
            if answers[column] == class { share } else { -share }
        })
    };
    page.table(&header, (0..k + usize::from(figures.unknown_rows > 0)).map(row), shade);

    page.text("h2", "Known against unknown");
    let best: Vec<f32> = (0..predictions.len()).map(|i| predictions.scores(i)[argmax(predictions.scores(i))]).collect();
    let [low, high] = [0.01, 0.995].map(|q| f64::from(plain_quantile(best.iter().copied(), q)));
    let range = [(2.0 * low).floor().min(-1.0) / 2.0, (2.0 * high).ceil().max(1.0) / 2.0];
    let width = (range[1] - range[0]) / 40.0;
    let histogram = |known: bool| {
        let (own, mut bins): (Vec<usize>, _) =
            ((0..best.len()).filter(|&i| truth[i].is_some() == known).collect(), [0.0; 40]);
        own.iter().for_each(|&i| {
            bins[(((f64::from(best[i]) - range[0]) / width) as usize).min(39)] += 100.0 / own.len() as f64
        });
        let steps =
            (0..80).map(|at: usize| [range[0] + width * at.div_ceil(2) as f64, bins[at / 2]]).collect::<Vec<_>>();
        (!own.is_empty()).then_some((if known { "known classes" } else { "classes never seen" }, steps))
    };
    let lines: Vec<_> = [true, false].into_iter().filter_map(histogram).collect();
    let top = lines.iter().flat_map(|line| &line.1).map(|point| point[1]).fold(0.0, f64::max);
    page.chart(Chart {
        axes: ["best score", "% of rows"],
        ranges: [range, [0.0, 4.0 * (top / 4.0).ceil()]],
        lines,
        threshold: predictions.rejects(),
    });

    page.text("h2", "The worst mistakes");
    // A wrong class is the worse the more it leads the right one, or the threshold; a wrong rejection, the lower it scores.
    let badness = |i: usize| match (predictions.class(i), truth[i]) {
        (None, _) => -best[i],
        (_, None) => best[i],
        (_, Some(class)) => best[i] - predictions.scores(i)[class].max(0.0),
    };
    let mut wrong: Vec<usize> = (0..best.len()).filter(|&i| predictions.class(i) != truth[i]).collect();
    wrong.sort_by(|&a, &b| badness(b).total_cmp(&badness(a)));
    let (answered, rejected): (Vec<usize>, Vec<usize>) =
        wrong.into_iter().partition(|&i| predictions.class(i).is_some());
    for (heading, rows) in [("Given a wrong class", answered), ("Rejected, though known", rejected)] {
        page.text("h3", &format!("{heading}: {}", rows.len()));
        let (some, answer) =
            (&rows[..rows.len().min(GALLERY)], |i: usize| predictions.label(i).unwrap_or("(rejected)"));
        if files.is_empty() && !some.is_empty() {
            let row = |&i: &usize| {
                vec![(i + 1).to_string(), labels.get(i).into(), answer(i).into(), format!("{:.2}", best[i])]
            };
            page.table(&["Row", "True class", "Answer", "Score"], some.iter().map(row), |_, _| 0.0);
        }
        for (&i, file) in some.iter().filter_map(|i| Some((i, files.get(*i)?))) {
            let image = images::read(file)?;
            let [w, h] = image.size().map(|side| side as f64);
            let thumbnail = image.region(Rect::around([w / 2.0, h / 2.0], w.min(h), w.min(h)), [THUMBNAIL; 2]);
            page.picture(
                &thumbnail,
                &format!("{} as {} ({:.2}), {}", labels.get(i), answer(i), best[i], file_name(file)),
            )?;
        }
    }
    Ok(page.finish())
}
