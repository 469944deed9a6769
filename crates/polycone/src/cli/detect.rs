//! `polycone detect`.

use super::console::Console;
use super::hints::with_hint;
use super::inputs::{BoxFlags, FormatFlag, ModelFlags, SearchFlags};
use super::wording::{Form, Printer};
use crate::tasks::{Detect, ResultFormat};
use crate::vision::Marking;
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
    after_help = "Examples:\n  polycone detect builtin:face photos/ --draw found/\n  polycone detect m.polycone --dataset val.json --all --to coco -o results.json\n  polycone detect builtin:face film.mp4 --every 2 --track --draw faces.mp4\n  polycone detect site.polycone photos/ --classes head --zone 0,200,640,480 --count\n  polycone detect cars.polycone rtsp://camera/live --line 320,0,320,480 -o cars.csv"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// Images, and folders of them; or videos; or a camera's number, device or rtsp:// address; or - for a YUV4MPEG2 stream of frames on standard input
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
    /// Report only these classes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Vec<String>,
    /// Print each class's count in place of the boxes: file, class, count, and any zone. A video ends with its totals
    #[arg(long)]
    count: bool,
    /// Report and count only the boxes whose centre is in this polygon, or in the rectangle between two corners. The numbers
    /// are pixels, or all from 0 to 1 for shares of the sides. It may be repeated, and named as in door=X,Y,...
    #[arg(long = "zone", value_name = "X,Y,X,Y,...", allow_hyphen_values = true)]
    zones: Vec<Marking>,
    /// Video: count the objects that cross this line, by direction. It is given as a zone is
    #[arg(long = "line", value_name = "X,Y,X,Y", allow_hyphen_values = true)]
    lines: Vec<Marking>,
    /// Write each box's pixels to this folder, in a folder for its class
    #[arg(long, value_name = "FOLDER")]
    crops: Option<PathBuf>,
    /// Write each photo with its boxes, and any counts and heat map, to this folder; or a video, to this file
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
    /// Write a CSV file with a row for each box, in place of printing them. With --to: a file, or for voc a new folder
    #[arg(short, long, value_name = "FOUND.csv")]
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
        job.classes = self.classes;
        job.count = self.count;
        job.zones = self.zones;
        job.lines = self.lines;
        job.draw = self.draw;
        job.crops = self.crops;
        job.every = self.every;
        job.track = self.track;
        job.to = self.to;
        job.output = self.output;
        job.check()?;
        let model = self.model.open()?;
        if job.draw.is_some() && job.images.iter().any(|path| !path.is_file() && !path.is_dir()) {
            console.signals.wait_for_recording();
        }

        let mut printer = Printer::new(match () {
            () if self.json => Form::Json,
            () if self.count => Form::Counts,
            () if job.output.is_some() => Form::Nothing,
            () => Form::Boxes,
        });
        let outcome = if let Some(dash) = job.images.iter().position(|path| path == Path::new("-")) {
            job.images.remove(dash);
            let name = Path::new("standard input");
            model.detect_in_stream(&job, std::io::stdin(), name, console.monitor(), |found| printer.print(found))
        } else {
            model.detect(&job, console.monitor(), |result| {
                let found = result.inspect_err(|error| console.error(&with_hint(error, error.remedy())));
                found.map_or(Ok(()), |found| printer.print(found))
            })
        };
        let printed = printer.print_totals();
        outcome?;
        Ok(printed?)
    }
}
