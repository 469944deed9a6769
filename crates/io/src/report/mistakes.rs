//! A detector's mistakes, as tables and as galleries.

use super::page::{Cell, MAX_THUMBNAILS, THUMBNAIL_SIDE, file_name, picture, table};
use crate::Result;
use crate::annotations::Dataset;
use maud::{Markup, html};
use polycone_learn::Monitor;
use polycone_vision::active_learning::disputes::Dispute;
use polycone_vision::metrics::mistakes::{Cause, Diagnosis, Mistake, MistakeCounts, Size};
use polycone_vision::{Detection, Object, Rect, draw};
use strum::VariantArray;

/// A thumbnail shows this many times the boxes' longer side, and at least so many pixels.
const THUMBNAIL_CONTEXT: f64 = 1.4;
const MIN_CONTEXT_PIXELS: f64 = 8.0;
/// Each of a class's disputed labels is worth a look, up to so many.
const MAX_DISPUTES: usize = 40;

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
    pub disputes: &'a [Dispute],
    pub monitor: Monitor<'a>,
}

/// One picture of a gallery.
struct Shown<'a> {
    photo: usize,
    object: Option<&'a Object>,
    detection: Option<&'a Detection>,
    /// The start of its caption.
    remark: String,
}

impl Galleries<'_> {
    /// The disputed labels, and then the worst mistakes of each cause.
    pub fn of_class(&self, class: &str) -> Result<Markup> {
        let mistakes = || self.diagnosis.mistakes.iter().filter(|mistake| mistake.class == class);
        let disputes = self.disputes.iter().filter(|dispute| dispute.subject().is_some_and(|(own, _)| own == class));
        let disputed = disputes.map(|Dispute { photo, kind, labelled, found, .. }| {
            let other_class = found.as_ref().filter(|found| found.label != class);
            let remark = other_class.map_or(format!("{kind}? "), |found| format!("{kind}? seen as {}, ", found.label));
            Shown { photo: *photo, object: labelled.as_ref(), detection: found.as_ref(), remark }
        });
        let with_cause = |cause: Cause| {
            mistakes().filter(move |own| own.cause == cause).map(|&Mistake { photo, object, detection, .. }| {
                let other_class = object.map(Object::class).filter(|&own| own != class);
                let remark = other_class.map(|own| format!("labelled {own}, ")).unwrap_or_default();
                Shown { photo, object, detection, remark }
            })
        };
        Ok(html! {
            @if mistakes().next().is_none() { p { "Every object was found, and there is no false alarm." } }
            (self.gallery("Likely mistakes in the labels", disputed.collect(), MAX_DISPUTES)?)
            @for &cause in Cause::VARIANTS { (self.gallery(heading(cause), with_cause(cause).collect(), MAX_THUMBNAILS)?) }
        })
    }

    /// The first `count` of these.
    fn gallery(&self, title: &str, shown: Vec<Shown<'_>>, count: usize) -> Result<Markup> {
        Ok(html! {
            @if !shown.is_empty() {
                h3 { (title) @if shown.len() > count { " (" (count) " of " (shown.len()) ")" } }
                @for own in shown.iter().take(count) { (self.thumbnail(own)?) }
            }
        })
    }

    fn thumbnail(&self, &Shown { photo, object, detection, ref remark }: &Shown<'_>) -> Result<Markup> {
        self.monitor.check()?;
        let label = object.map(|object| object.rect);
        let found = detection.map(|detection| detection.rect);
        let corners = label.into_iter().chain(found).flat_map(|Rect { x, y, w, h }| [[x, y], [x + w, y + h]]);
        let both = Rect::bounding(corners).expect("a mistake has a label or a detection");
        let side = (THUMBNAIL_CONTEXT * both.w.max(both.h)).max(MIN_CONTEXT_PIXELS);
        let region = Rect::around(both.centre(), side, side);
        let zoom = THUMBNAIL_SIDE as f64 / side;
        let in_thumbnail =
            |rect: Rect| Rect::from([rect.x - region.x, rect.y - region.y, rect.w, rect.h].map(|length| zoom * length));

        let image = self.dataset.read_image(photo)?;
        let [width, height] = image.size().map(|side| side as f64);
        let whole_photo = in_thumbnail([0.0, 0.0, width, height].into());
        let crop = image.region(region, [THUMBNAIL_SIDE; 2]);
        let crop = draw::outlined(&crop, label.map(in_thumbnail), found.map(in_thumbnail), whole_photo);

        let score = detection.map_or("never found".into(), |own| format!("score {:.2}", own.score));
        let name = file_name(self.dataset.photos()[photo].name.as_ref());
        picture(&crop, &format!("{remark}{score}, {name}"))
    }
}
