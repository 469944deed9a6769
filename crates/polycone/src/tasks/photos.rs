//! Finding objects in photos.

use super::batches::in_order;
use super::detect::{Detect, ResultFormat};
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::found::{Found, Seen};
use super::note::Note;
use super::paths::{drawing_paths, ignore_closed_pipe, image_files};
use super::selection::Selection;
use crate::vision::Image;
use crate::{Monitor, Stage};
use polycone_io::annotations::distinct_stems;
use polycone_io::results::{self, BoxTable, Column};
use polycone_io::{images, text};
use polycone_learn::require;
use std::path::{Path, PathBuf};

/// A job on photos.
pub(super) struct Photos<'a>(&'a Selection<'a>);

impl<'a> Photos<'a> {
    pub fn new(selection: &'a Selection<'a>) -> Result<Self> {
        let Detect { every, track, lines, .. } = selection.job;
        require!(
            every.is_none() && !track && lines.is_empty(),
            Setting,
            "skipping frames, tracking and lines are for videos"
        );
        Ok(Self(selection))
    }

    /// What is wanted of one image, which notes call `name`.
    pub fn search(&self, name: &str, image: &Image) -> Result<Seen> {
        let selection @ Selection { job, finder, monitor, .. } = self.0;
        monitor.check()?;
        let mut seen = finder.see(image, &job.search, *monitor)?;
        selection.apply(&selection.counter(name, image.size(), false), &mut seen);
        Ok(seen)
    }

    pub fn run(&self, of_model: Footprint, mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>) -> Result<()> {
        let &Selection { job, finder, monitor, ref classes, .. } = self.0;
        // VOC's results go to a new folder, which can hold no input.
        let results_file = job.output.as_ref().filter(|_| job.to != Some(ResultFormat::Voc));
        let footprint = of_model.reading(&job.images).reading(job.reading.files()).writing(results_file);
        footprint.check()?;
        let files = image_files(&job.images, monitor)?;
        let open = |path: &PathBuf| job.reading.dataset(path, &footprint, monitor);
        let mut dataset = job.dataset.as_ref().map(open).transpose()?;
        if let Some(dataset) = &mut dataset {
            dataset.merge_poses(classes, monitor);
        }
        let names: Vec<String> = match &dataset {
            Some(dataset) => dataset.photos().iter().map(|photo| photo.name.clone()).collect(),
            None => files.iter().map(|file| file.to_string_lossy().into()).collect(),
        };
        let sources = Vec::from_iter(dataset.iter().flat_map(|dataset| dataset.sources()).map(PathBuf::from));
        let footprint = footprint.reading(&sources);
        let drawings = job.draw.as_ref().map(|folder| drawing_paths(folder, &names, footprint, monitor)).transpose()?;
        let crops = self.0.crops(&[&files[..], &sources].concat())?;
        let crops = crops.map(|crops| (crops, distinct_stems(names.iter().map(Path::new))));
        // A network that cannot be had fails now, and not once for each photo.
        if let Some(detector) = finder.detector() {
            detector.prepare(monitor)?;
        }

        // Labels and benchmarks' results have one image a file, which is the first page.
        let takes_every_page = job.dataset.is_none() && job.to.is_none();
        if !takes_every_page {
            images::note_further_pages(&names, monitor);
        }

        let search = |photo: usize, page: Option<usize>, image: Image| -> Result<Found> {
            let seen = self.search(&names[photo], &image)?;
            let found = Found { page, ..seen.found(&names[photo], image.size()) };
            if let Some(paths) = &drawings {
                images::write_drawing(&seen.drawn_on(&image, classes), &drawing_of_page(&paths[photo], page, monitor))?;
            }
            if let Some((crops, stems)) = &crops {
                crops.write(&stems[photo], found.place(), &image, &found.boxes, monitor)?;
            }
            Ok(found)
        };
        let work = |photo: usize| -> Result<Vec<Found>> {
            monitor.check()?;
            let (bytes, name) = match &dataset {
                Some(dataset) => (dataset.image_bytes(photo)?, Path::new(&names[photo])),
                None => (text::read_bytes(&files[photo])?, files[photo].as_path()),
            };
            if takes_every_page && images::has_more_frames(&bytes) {
                return (1..)
                    .zip(images::pages(&bytes, name))
                    .map(|(page, image)| search(photo, Some(page), image?))
                    .collect();
            }
            Ok(vec![search(photo, None, images::decode(&bytes, name)?)?])
        };
        let mut table = self.0.table(&names, &[Column::Page])?;
        let mut to_write = Vec::new();
        let mut failed = 0;
        let mut has_answers = false;
        in_order(names.len(), Stage::Detecting, monitor, work, |result| {
            let pages = result.or_else(|error| {
                failed += 1;
                ignore_closed_pipe(take(Err(error)), job.writes_files()).map(|()| Vec::new())
            })?;
            for found in &pages {
                has_answers |= found.score.is_some() || !found.boxes.is_empty();
                table.as_mut().map(|table| table.add(found.place(), &found.boxes)).transpose()?;
                ignore_closed_pipe(take(Ok(found)), job.writes_files())?;
            }
            if job.to.is_some() {
                to_write.push(pages.into_iter().flat_map(|found| found.boxes).collect());
            }
            Ok(())
        })?;

        table.map(BoxTable::finish).transpose()?;
        if let Some((format, output)) = job.to.zip(job.output.as_ref()) {
            results::write(output, format, &names, &to_write, dataset.as_ref())?;
        }
        if failed > 0 {
            return Err(Error::PhotosFailed { failed, total: names.len() });
        }
        if !has_answers {
            monitor.notify(Note::NothingFound);
        }
        Ok(())
    }
}

/// Where a page is drawn, if the file's first is drawn to `first`.
fn drawing_of_page(first: &Path, page: Option<usize>, monitor: Monitor<'_>) -> PathBuf {
    match page {
        Some(page @ 2..) => images::place_for_drawing(&first.with_extension(format!("page-{page}.png")), monitor),
        _ => first.into(),
    }
}
