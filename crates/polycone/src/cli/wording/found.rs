//! What was found in photos and frames.

use crate::cli::output::{outln, print_json};
use crate::tasks::{Found, one_line};
use crate::vision::{ByClass, Detection, Mask, Rect, Tally};
use std::io::Result;

/// What a stream's frames have as their file.
const STREAM: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Boxes,
    Counts,
    Json,
    Nothing,
}

pub struct Printer {
    form: Form,
    /// The video whose totals are still to be printed, and its latest counts.
    unfinished: Option<(String, Tally)>,
}

impl Printer {
    pub fn new(form: Form) -> Self {
        Self { form, unfinished: None }
    }

    /// A photo gets a line for each box or count, and a frame gets one line for all.
    pub fn print(&mut self, found: &Found) -> Result<()> {
        let answers = match self.form {
            Form::Json => return print_json(found),
            Form::Nothing => return Ok(()),
            Form::Counts => found.tally.iter().flat_map(|tally| counts(tally.present())).collect(),
            Form::Boxes => answers(found),
        };
        let file = one_line(&found.file);
        let Some((frame, time)) = found.frame.zip(found.time) else {
            let page = found.page.map(|page| format!("\tpage={page}")).unwrap_or_default();
            return answers.iter().try_for_each(|fields| outln!("{file}{fields}{page}"));
        };
        if frame == 0 {
            self.print_totals()?;
        }
        let start = if file == STREAM { frame.to_string() } else { format!("{file}\t{frame}\t{time:.3}") };
        self.unfinished = found.tally.clone().filter(|_| self.form == Form::Counts).map(|tally| (file, tally));
        outln!("{start}{}", answers.concat())
    }

    /// Those of the video that has ended, if any has.
    pub fn print_totals(&mut self) -> Result<()> {
        let Some((file, tally)) = self.unfinished.take() else { return Ok(()) };
        counts(tally.so_far()).iter().try_for_each(|fields| outln!("{file}\ttotal{fields}"))
    }
}

/// The fields of each class's count, in each place.
fn counts(places: Vec<(Option<String>, &ByClass)>) -> Vec<String> {
    let mut all = Vec::new();
    for (place, counts) in places {
        let place = place.map(|place| format!("\t{}", one_line(&place))).unwrap_or_default();
        all.extend(counts.iter().map(|(class, count)| format!("\t{}\t{count}{place}", one_line(class))));
    }
    all
}

/// The fields of each box, or else of a photo that a defect model accepts.
fn answers(found: &Found) -> Vec<String> {
    match found.score {
        Some(score) if found.boxes.is_empty() => vec![format!("\tgood\t{score:.2}")],
        _ => found.boxes.iter().map(fields).collect(),
    }
}

/// A detection's fields, each after a tab.
fn fields(
    Detection { label, score, rect: Rect { x, y, w, h }, parts, track, nearest, mask, zones, .. }: &Detection,
) -> String {
    let parts: String = parts.iter().map(|(name, [x, y])| format!("\t{}={x:.0},{y:.0}", one_line(name))).collect();
    let track = track.map(|track| format!("\t#{track}")).unwrap_or_default();
    let nearest = nearest.as_ref().map(|class| format!("\tnearest={}", one_line(class))).unwrap_or_default();
    let zones: String = zones.iter().map(|zone| format!("\tzone={}", one_line(zone))).collect();
    let area = mask.as_ref().map(|mask| format!("\tarea={}", mask.area())).unwrap_or_default();
    let turned = mask.as_ref().and_then(Mask::turned_box).map(<[f64; 5]>::from);
    let turned =
        turned.map(|own| format!("\tturned={}", own.map(|value| format!("{value:.0}")).join(","))).unwrap_or_default();
    format!(
        "\t{}\t{score:.2}\t{x:.0}\t{y:.0}\t{w:.0}\t{h:.0}{parts}{area}{turned}{nearest}{zones}{track}",
        one_line(label)
    )
}
