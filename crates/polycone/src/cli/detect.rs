//! `polycone detect`.

use super::batches::in_order;
use super::console::{Console, plain, say};
use super::inputs::{BoxFlags, FormatFlag, ModelFlags, check_output, drawing_paths, image_files};
use super::usage;
use crate::Monitor;
use crate::io::Model;
use crate::vision::{DetectOptions, Detection, Image, Rect};
use anyhow::{Context, Result, ensure};
use clap::Args;
use polycone_io::results::{self, ResultFormat};
use polycone_io::{draw, images};
use std::path::{Path, PathBuf};

/// Find objects in photos
///
/// Takes a detector, a localiser or a pose model. Prints a line a box: file, label, score, x, y, width and height, and any
/// parts, separated by tabs. For a stream it prints a line a frame: its number, and those fields for each of its boxes.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone detect builtin:face photos/ --draw found/\n  polycone detect m.polycone --dataset val.json --all --to coco -o results.json\n  ffmpeg -i film.mp4 -f yuv4mpegpipe - | polycone detect builtin:face - --json"
)]
pub struct Command {
    #[command(flatten)]
    model: ModelFlags,
    /// Images, and folders of them; or - for a YUV4MPEG2 stream of frames on standard input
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
    #[command(flatten)]
    search: SearchFlags,
    /// Write each photo with its boxes to this folder
    #[arg(long, value_name = "FOLDER")]
    draw: Option<PathBuf>,
    /// Print one JSON object an image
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

#[derive(Args)]
pub struct SearchFlags {
    /// The shorter side of the smallest box to look for [default: a little under the training boxes']
    #[arg(long, value_name = "PX")]
    min_size: Option<f64>,
    /// The IoU above which the weaker of two boxes is dropped [default: learned]
    #[arg(long, value_name = "IOU")]
    overlap: Option<f64>,
    /// Score every window in full, without the rough first stage
    #[arg(long)]
    exact: bool,
}

impl SearchFlags {
    /// The options for this threshold or, without one, for a whole curve.
    pub fn options(&self, threshold: Option<f64>) -> crate::Result<DetectOptions> {
        let mut options = DetectOptions::default();
        (options.threshold, options.all, options.min_size, options.overlap) =
            (threshold.unwrap_or(0.0), threshold.is_none(), self.min_size, self.overlap);
        options.exact = self.exact;
        options.check().map(|()| options)
    }
}

/// A detection's fields, separated by tabs.
fn fields(Detection { label, score, rect: Rect { x, y, w, h }, parts, .. }: &Detection) -> String {
    let parts: String = parts.iter().map(|(name, [x, y])| format!("\t{}={x:.0},{y:.0}", plain(name))).collect();
    format!("{}\t{score:.2}\t{x:.0}\t{y:.0}\t{w:.0}\t{h:.0}{parts}", plain(label))
}

impl Command {
    /// Answers each frame of standard input before reading the next.
    fn stream(&self, model: &Model, classes: &[String], options: &DetectOptions, monitor: Monitor<'_>) -> Result<()> {
        if self.images.len() > 1 || self.to.is_some() {
            return Err(usage("a stream goes with neither other images nor --to"));
        }
        self.draw.iter().try_for_each(|folder| drawing_paths(folder, &[]).map(drop))?;
        let (mut frames, mut frame) =
            (polycone_io::video::Frames::new(std::io::stdin().lock(), Path::new("standard input"))?, 0);
        while let Some(image) = frames.read()? {
            let found = model.detect(&image, options, monitor)?;
            if let Some(folder) = &self.draw {
                images::write(
                    &draw::detections(&image, &found, classes),
                    folder.join(format!("frame-{frame:06}.png")),
                )?;
            }
            match self.json {
                true => {
                    say!("{}", serde_json::json!({ "file": "-", "frame": frame, "size": image.size(), "boxes": found }))
                }
                false => {
                    say!("{frame}{}", found.iter().map(|found| format!("\t{}", fields(found))).collect::<String>())
                }
            }?;
            frame += 1;
        }
        Ok(())
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, options) =
            (console.monitor(), self.search.options((!self.all).then(|| self.threshold.unwrap_or(0.0)))?);
        if self.dataset.is_none() && (self.boxes.split.is_some() || self.to == Some(ResultFormat::Coco)) {
            return Err(usage(
                "--split and --to coco need the data set that the photos belong to; give it with --dataset",
            ));
        }
        let detector = self.model.open()?;
        let classes = detector.box_classes().with_context(|| {
            format!(
                "{}: it is a {}, not a detector; use `polycone predict`",
                self.model.model.display(),
                detector.kind()
            )
        })?;
        if self.images.iter().any(|path| path == Path::new("-")) {
            return self.stream(&detector, &classes, &options, monitor);
        }
        // A network that cannot be had fails now, and not once for each photo.
        detector.as_detector().map(|detector| detector.prepare(monitor)).transpose()?;
        let (mut dataset, files) = (
            self.dataset.as_ref().map(|path| self.boxes.open(path, &self.format, monitor)).transpose()?,
            image_files(&self.images)?,
        );
        dataset.iter_mut().for_each(|dataset| dataset.merge_poses(&classes, monitor));
        let names: Vec<String> = match &dataset {
            Some(dataset) => dataset.photos().iter().map(|photo| photo.name.clone()).collect(),
            None => files.iter().map(|file| file.to_string_lossy().into()).collect(),
        };
        if let Some(output) = self.output.as_ref().filter(|_| self.to != Some(ResultFormat::Voc)) {
            check_output(
                output,
                names
                    .iter()
                    .map(Path::new)
                    .chain([self.model.model.as_path()])
                    .chain(dataset.iter().flat_map(|dataset| dataset.annotation_files()).map(PathBuf::as_path)),
            )?;
        }
        let drawings = self.draw.as_ref().map(|folder| drawing_paths(folder, &names)).transpose()?;
        let work = |k: usize| -> Result<([usize; 2], Vec<Detection>)> {
            monitor.check()?;
            let image: Image =
                dataset.as_ref().map_or_else(|| images::read(&files[k]), |dataset| dataset.read_image(k))?;
            let found = detector.detect(&image, &options, monitor)?;
            if let Some(paths) = &drawings {
                images::write(&draw::detections(&image, &found, &classes), &paths[k])?;
            }
            Ok((image.size(), found))
        };

        let (mut all, mut failures, mut boxes) = (vec![Vec::new(); names.len()], 0, 0);
        in_order(names.len(), monitor, work, |k, result| {
            let Ok((size, found)) = result.inspect_err(|error| console.error(&format!("{error:#}"))) else {
                failures += 1;
                return Ok(());
            };
            boxes += found.len();
            if self.json {
                say!("{}", serde_json::json!({ "file": names[k], "size": size, "boxes": found }))?;
            }
            if self.to.is_some() {
                all[k] = found;
            } else if !self.json {
                found.iter().try_for_each(|found| say!("{}\t{}", plain(&names[k]), fields(found)))?;
            }
            Ok(())
        })?;
        if let Some((format, output)) = self.to.zip(self.output) {
            results::write(output, format, &names, &all, dataset.as_ref())?;
        }
        ensure!(failures == 0, "{failures} of {} images could not be done", names.len());
        if boxes == 0 && !self.json {
            monitor.note("nothing was found; a lower --threshold or --min-size may find more");
        }
        Ok(())
    }
}
