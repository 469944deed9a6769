//! `polycone detect`.

use super::console::{Console, plain, say};
use super::inputs::{BoxFlags, FormatFlag, check_output, drawing_paths, open_detector};
use super::usage;
use crate::Monitor;
use crate::vision::{DetectOptions, Detection, Image, Rect};
use anyhow::{Result, ensure};
use clap::Args;
use polycone_io::results::{self, ResultFormat};
use polycone_io::{draw, images};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Find objects in photos
///
/// Prints a line a box: file, label, score, x, y, width and height, separated by tabs.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone detect builtin:face photos/ --draw found/\n  polycone detect m.polycone --dataset val.json --all --to coco -o results.json"
)]
pub struct Command {
    /// A detector, or builtin:face
    model: PathBuf,
    /// Images, and folders of them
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
}

impl SearchFlags {
    /// The options for this threshold or, without one, for a whole curve.
    pub fn options(&self, threshold: Option<f64>) -> crate::Result<DetectOptions> {
        let mut options = DetectOptions::default();
        (options.threshold, options.all, options.min_size, options.overlap) =
            (threshold.unwrap_or(0.0), threshold.is_none(), self.min_size, self.overlap);
        options.check().map(|()| options)
    }
}

/// Does `work` for each of `count` images, a few at a time, and hands the results to `take` in order.
pub fn in_order<T: Send>(
    count: usize,
    monitor: Monitor<'_>,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let task = monitor.task("photos", count);
    for batch in (0..count).collect::<Vec<_>>().chunks(8 * rayon::current_num_threads()) {
        // One strand a thread, so that a thread that waits inside one large photo never starts many more.
        let next = std::sync::atomic::AtomicUsize::new(0);
        let strand = |_| {
            std::iter::from_fn(|| batch.get(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)))
                .map(|&k| (k, work(k), task.step()))
                .collect::<Vec<_>>()
        };
        let mut done: Vec<_> = (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(strand).collect();
        done.sort_by_key(|result| result.0);
        monitor.check()?;
        done.into_iter().try_for_each(|(k, result, _)| take(k, result))?;
    }
    Ok(())
}

impl Command {
    fn files(&self) -> Result<Vec<PathBuf>> {
        let under = |path: &PathBuf| {
            let found = if path.is_dir() { images::list(path)? } else { vec![path.clone()] };
            ensure!(!found.is_empty(), "{}: it holds no images", path.display());
            Ok(found)
        };
        Ok(self.images.iter().map(under).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let (monitor, options) =
            (console.monitor(), self.search.options((!self.all).then(|| self.threshold.unwrap_or(0.0)))?);
        if self.dataset.is_none() && (self.boxes.split.is_some() || self.to == Some(ResultFormat::Coco)) {
            return Err(usage(
                "--split and --to coco need the data set that the photos belong to; give it with --dataset",
            ));
        }
        let detector = open_detector(&self.model)?;
        let classes: Vec<String> = detector.classes().iter().map(|class| class.name().into()).collect();
        let (mut dataset, files) = (
            self.dataset.as_ref().map(|path| self.boxes.open(path, &self.format, monitor)).transpose()?,
            self.files()?,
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
                    .chain([self.model.as_path()])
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
                for Detection { label, score, rect: Rect { x, y, w, h }, .. } in &found {
                    say!("{}\t{}\t{score:.2}\t{x:.0}\t{y:.0}\t{w:.0}\t{h:.0}", plain(&names[k]), plain(label))?;
                }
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
