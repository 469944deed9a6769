//! `polycone detect`.

use super::console::Console;
use super::hints::with_hint;
use super::inputs::{BoxFlags, FormatFlag, ModelFlags, SearchFlags};
use super::output::{outln, print_json};
use crate::tasks::{Detect, Found, ResultFormat, one_line};
use crate::vision::{Detection, Mask, Rect};
use anyhow::Result;
use clap::Args;
use std::path::{Path, PathBuf};

/// Find objects or defects in photos or videos
///
/// Takes a detector, a localiser, a pose model or a defect model. Prints a line per box: file, label, score, x, y, width
/// and height, and any parts, separated by tabs. In a file of several pages, `page=N` ends it. A photo without a defect gets its file, `good` and its score. A video
/// gets a line per frame: file, number and seconds, and those fields for each of its boxes. A stream's lines start with
/// the number alone.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone detect builtin:face photos/ --draw found/\n  polycone detect m.polycone --dataset val.json --all --to coco -o results.json\n  polycone detect builtin:face film.mp4 --every 2 --track --draw faces.mp4"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// Images, and folders of them; or videos; or - for a YUV4MPEG2 stream of frames on standard input
    #[arg(value_name = "IMAGE|FOLDER", required_unless_present = "dataset")]
    images: Vec<PathBuf>,
    /// Take the photos, their order and their ids from this data set
    #[arg(long, value_name = "DATA", conflicts_with = "images")]
    dataset: Option<PathBuf>,
    /// The least score to report; at 0, misses and false alarms roughly balance
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Report enough for a whole precision–recall curve
    #[arg(long, conflicts_with = "threshold")]
    all: bool,
    /// Also report, as `unknown`, what looks like an object but lies outside every class's border
    #[arg(long, conflicts_with_all = ["all", "to"])]
    unknown: bool,
    #[command(flatten)]
    search: SearchFlags,
    /// Write each photo with its boxes, and any heat map, to this folder; or a video, to this file
    #[arg(long, value_name = "FOLDER")]
    draw: Option<PathBuf>,
    /// Video: look at one frame in so many
    #[arg(long, value_name = "N")]
    every: Option<usize>,
    /// Video: give each object a number that it keeps from frame to frame, and count them
    #[arg(long)]
    track: bool,
    /// Print one JSON object per image or a frame
    #[arg(long)]
    json: bool,
    /// Write results as coco (needs --dataset), voc or fddb, in place of printing them
    #[arg(long, value_name = "FORMAT", requires = "output")]
    to: Option<ResultFormat>,
    /// Where --to writes: a file, or for voc a new folder
    #[arg(short, long, value_name = "PATH", requires = "to")]
    output: Option<PathBuf>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut job =
            Detect { images: self.images, dataset: self.dataset, reading: self.format.reading(), ..Detect::default() };
        self.boxes.apply(&mut job.reading);
        job.search = self.search.options();
        job.search.threshold = self.threshold.unwrap_or(0.0);
        job.search.all = self.all;
        job.search.unknown = self.unknown;
        job.draw = self.draw;
        job.every = self.every;
        job.track = self.track;
        job.to = self.to;
        job.output = self.output;
        job.check()?;
        let model = self.model.open()?;
        if job.draw.is_some() && job.images.iter().any(|path| !path.is_file() && !path.is_dir()) {
            console.signals.wait_for_recording();
        }

        if let Some(dash) = job.images.iter().position(|path| path == Path::new("-")) {
            job.images.remove(dash);
            let print = |found: &Found| if self.json { print_json(found) } else { print_frame(found) };
            let name = Path::new("standard input");
            return Ok(model.detect_in_stream(&job, std::io::stdin(), name, console.monitor(), print)?);
        }
        Ok(model.detect(&job, console.monitor(), |result| match result {
            Ok(found) if self.json => print_json(found),
            Ok(_) if job.to.is_some() => Ok(()),
            Ok(found) if found.frame.is_some() => print_frame_of_file(found),
            Ok(found) => print_photo(found),
            Err(error) => {
                console.error(&with_hint(&error, error.remedy()));
                Ok(())
            }
        })?)
    }
}

/// A line per box.
fn print_photo(found: &Found) -> std::io::Result<()> {
    let page = found.page.map(|page| format!("\tpage={page}")).unwrap_or_default();
    answers(found).iter().try_for_each(|fields| outln!("{}{fields}{page}", one_line(&found.file)))
}

/// One line.
fn print_frame(found: &Found) -> std::io::Result<()> {
    outln!("{}{}", found.frame.unwrap_or_default(), answers(found).concat())
}

fn print_frame_of_file(found: &Found) -> std::io::Result<()> {
    let [frame, time] = [found.frame.unwrap_or_default().to_string(), format!("{:.3}", found.time.unwrap_or_default())];
    outln!("{}\t{frame}\t{time}{}", one_line(&found.file), answers(found).concat())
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
    Detection { label, score, rect: Rect { x, y, w, h }, parts, track, nearest, mask, .. }: &Detection,
) -> String {
    let parts: String = parts.iter().map(|(name, [x, y])| format!("\t{}={x:.0},{y:.0}", one_line(name))).collect();
    let track = track.map(|track| format!("\t#{track}")).unwrap_or_default();
    let nearest = nearest.as_ref().map(|class| format!("\tnearest={}", one_line(class))).unwrap_or_default();
    let area = mask.as_ref().map(|mask| format!("\tarea={}", mask.area())).unwrap_or_default();
    let turned = mask.as_ref().and_then(Mask::turned_box).map(<[f64; 5]>::from);
    let turned =
        turned.map(|own| format!("\tturned={}", own.map(|value| format!("{value:.0}")).join(","))).unwrap_or_default();
    format!("\t{}\t{score:.2}\t{x:.0}\t{y:.0}\t{w:.0}\t{h:.0}{parts}{area}{turned}{nearest}{track}", one_line(label))
}
