//! A detector's mistakes, as tables and as galleries.

use super::page::{Cell, MAX_THUMBNAILS, THUMBNAIL_SIDE, file_name, picture, table};
use crate::Result;
use crate::annotations::Dataset;
use maud::{Markup, html};
use polycone_learn::Monitor;
use polycone_vision::Rect;
use polycone_vision::draw;
use polycone_vision::metrics::mistakes::{Cause, Diagnosis, Mistake, MistakeCounts, Size};
use strum::VariantArray;

/// A thumbnail shows this many times the boxes' longer side, and at least so many pixels.
const THUMBNAIL_CONTEXT: f64 = 1.4;
const MIN_CONTEXT_PIXELS: f64 = 8.0;

pub const LEGEND: &str = "A false alarm has the wrong class if it frames an object of another. It is a loose box if it \
    is on an object of its class but does not frame it, and a duplicate if a higher-scoring box has found that object. The rest \
    are on the background. Small boxes are under a sixteenth of the photo's side, and large ones over a sixth. In the \
    pictures, the detector's boxes are orange and the labels are blue.";

fn counts_table(first_column: &str, rows: Vec<(String, MistakeCounts)>) -> Markup {
    let by_cause =
        |counts: &MistakeCounts| [counts.wrong_class, counts.loose, counts.duplicate, counts.background, counts.missed];
    let most = rows.iter().flat_map(|(_, counts)| by_cause(counts)).max().unwrap_or(0).max(1);
    let shaded = |count: usize| Cell { text: count.to_string(), shade: -(count as f64) / most as f64 };
    let cells = |(name, counts): &(String, MistakeCounts)| {
        [Cell::plain(name), Cell::plain(counts.boxes)].into_iter().chain(by_cause(counts).map(shaded)).collect()
    };
    let header = [first_column, "Boxes", "Wrong class", "Loose box", "Duplicate", "Background", "Missed"];
    table(&header, rows.iter().map(cells))
}

pub fn by_class(diagnosis: &Diagnosis<'_>, classes: &[&str]) -> Markup {
    counts_table("Class", classes.iter().map(|&class| (class.into(), diagnosis.counts(Some(class), None))).collect())
}

pub fn by_size(diagnosis: &Diagnosis<'_>, class: Option<&str>) -> Markup {
    let row = |&size: &Size| (size.to_string(), diagnosis.counts(class, Some(size)));
    counts_table("Size", Size::VARIANTS.iter().map(row).collect())
}

fn heading(cause: Cause) -> &'static str {
    match cause {
        Cause::WrongClass => "On an object of another class",
        Cause::Loose => "Loose boxes",
        Cause::Duplicate => "Duplicates",
        Cause::Background => "On the background",
        Cause::Missed => "The worst misses",
    }
}

pub struct Galleries<'a> {
    pub dataset: &'a Dataset,
    pub diagnosis: &'a Diagnosis<'a>,
    pub monitor: Monitor<'a>,
}

impl Galleries<'_> {
    /// The suspect labels, and then the worst mistakes of each cause.
    pub fn of_class(&self, class: &str) -> Result<Markup> {
        let mistakes = || self.diagnosis.mistakes.iter().filter(|mistake| mistake.class == class);
        let suspect_labels = mistakes().filter_map(|mistake| Some((mistake, format!("{}? ", mistake.label_error?))));
        let with_cause = |cause: Cause| mistakes().filter(move |mistake| mistake.cause == cause);
        Ok(html! {
            @if mistakes().next().is_none() { p { "Every object was found, and there is no false alarm." } }
            (self.gallery("Likely mistakes in the labels", suspect_labels)?)
            @for &cause in Cause::VARIANTS {
                (self.gallery(heading(cause), with_cause(cause).map(|mistake| (mistake, String::new())))?)
            }
        })
    }

    /// The first of these mistakes, each with the start of its caption.
    fn gallery<'m>(&self, title: &str, shown: impl Iterator<Item = (&'m Mistake<'m>, String)>) -> Result<Markup> {
        let shown: Vec<_> = shown.collect();
        Ok(html! {
            @if !shown.is_empty() {
                h3 { (title) @if shown.len() > MAX_THUMBNAILS { " (" (MAX_THUMBNAILS) " of " (shown.len()) ")" } }
                @for (mistake, remark) in shown.iter().take(MAX_THUMBNAILS) { (self.thumbnail(mistake, remark)?) }
            }
        })
    }

    fn thumbnail(&self, mistake: &Mistake<'_>, remark: &str) -> Result<Markup> {
        self.monitor.check()?;
        let label = mistake.object.map(|object| object.rect);
        let found = mistake.detection.map(|detection| detection.rect);
        let corners = label.into_iter().chain(found).flat_map(|Rect { x, y, w, h }| [[x, y], [x + w, y + h]]);
        let both = Rect::bounding(corners).expect("a mistake has a label or a detection");
        let side = (THUMBNAIL_CONTEXT * both.w.max(both.h)).max(MIN_CONTEXT_PIXELS);
        let region = Rect::around(both.centre(), side, side);
        let zoom = THUMBNAIL_SIDE as f64 / side;
        let in_thumbnail =
            |rect: Rect| Rect::from([rect.x - region.x, rect.y - region.y, rect.w, rect.h].map(|length| zoom * length));

        let image = self.dataset.read_image(mistake.photo)?;
        let [width, height] = image.size().map(|side| side as f64);
        let whole_photo = in_thumbnail([0.0, 0.0, width, height].into());
        let crop = image.region(region, [THUMBNAIL_SIDE; 2]);
        let crop = draw::outlined(&crop, label.map(in_thumbnail), found.map(in_thumbnail), whole_photo);

        let score = mistake.detection.map_or("never found".into(), |own| format!("score {:.2}", own.score));
        let other_class = mistake.object.map(|object| object.class()).filter(|&class| class != mistake.class);
        let labelled = other_class.map(|class| format!("labelled {class}, ")).unwrap_or_default();
        let name = file_name(self.dataset.photos()[mistake.photo].name.as_ref());
        picture(&crop, &format!("{remark}{labelled}{score}, {name}"))
    }
}
