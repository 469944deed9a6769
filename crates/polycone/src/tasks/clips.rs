//! Finding objects in videos: files, whose decoding, detecting and writing overlap, and live streams and cameras.

use super::answering::{Answered, Answering, Records, Searched, Take};
use super::detect::Detect;
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::found::Found;
use super::paths::{drawing_paths, ignore_closed_pipe, places_for_drawings};
use super::selection::Selection;
use crate::io;
use polycone_io::annotations::distinct_stems;
use polycone_io::results::{BoxTable, Column};
use polycone_io::video::{self, Address, Camera, Clip, Frame, FrameRate, Frames, Writer};
use polycone_io::{At, images};
use polycone_learn::require;
use rayon::prelude::*;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

/// Frames are searched so many at a time for each thread, and as many wait before and after.
const FRAMES_PER_THREAD: usize = 2;
/// What the crops of a stream or a camera are named after.
const LIVE_STEM: &str = "live";

/// Frames that cannot be had again.
struct Live<'a> {
    name: String,
    size: [usize; 2],
    rate: FrameRate,
    frames: &'a mut dyn Iterator<Item = io::Result<Frame>>,
}

/// A job on videos.
pub(super) struct Clips<'a>(pub &'a Selection<'a>);

impl Clips<'_> {
    /// The job's `images` are all videos. One of several that fails is handed to `take`, and does not stop the others.
    pub fn run_on_files(
        &self,
        of_model: Footprint,
        mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>,
    ) -> Result<()> {
        let job @ Detect { images: videos, .. } = self.0.job;
        let is_alone = !videos.iter().any(|path| images::is_image(path) || path.is_dir()) && job.to.is_none();
        require!(is_alone, Setting, "videos go with neither photos nor a benchmark's file of results");
        let stems = distinct_stems(videos.iter().map(PathBuf::as_path));
        let drawings = self.drawings(&stems, of_model.reading(videos).writing(job.table()))?;
        let mut records = self.records(&Vec::from_iter(videos.iter().map(|path| path.to_string_lossy().into())))?;
        let mut failed = 0;
        let outcome = videos.iter().enumerate().try_for_each(|(k, video)| {
            match self.run_on_file(video, &stems[k], drawings.get(k), &mut records, &mut |found| take(Ok(found))) {
                Err(error @ Error::Io(io::Error::Io { .. } | io::Error::Content { .. })) if videos.len() > 1 => {
                    failed += 1;
                    Ok(ignore_closed_pipe(take(Err(error)), job.writes_files())?)
                }
                outcome => outcome,
            }
        });
        if outcome.is_ok() || videos.iter().any(|path| video::is_live(path)) {
            records.table.map(BoxTable::finish).transpose()?;
        }
        outcome?;
        if failed > 0 { Err(Error::VideosFailed { failed, total: videos.len() }) } else { Ok(()) }
    }

    fn records(&self, names: &[String]) -> Result<Records> {
        let places = [Column::Frame, Column::Time, Column::Track];
        let table = self.0.table(names, &places[..places.len() - usize::from(!self.0.job.tracks())])?;
        Ok(Records { table, crops: self.0.crops(&[])? })
    }

    /// A video to write for each one that is read, or none at all. They join the task's `footprint`.
    fn drawings(&self, stems: &[String], footprint: Footprint) -> Result<Vec<PathBuf>> {
        let videos = &self.0.job.images;
        match &self.0.job.draw {
            None => footprint.check().map(|()| Vec::new()),
            Some(file) if video::is_video(file) => {
                require!(videos.len() == 1, Setting, "several videos are drawn into a folder, and not into one file");
                footprint.writing([file]).check()?;
                Ok(vec![file.clone()])
            }
            Some(folder) => {
                std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
                let path =
                    |(video, stem): (&PathBuf, _)| folder.join(format!("{stem}.{}", video::ending_for_copy(video)));
                places_for_drawings(videos.iter().zip(stems).map(path).collect(), footprint, self.0.monitor)
            }
        }
    }

    fn writer(&self, path: &Path, size: [usize; 2], rate: FrameRate, is_live: bool) -> io::Result<Writer> {
        Writer::create(path, size, rate.of_every(self.0.job.step()), is_live)
    }

    /// Ends the drawn video after reading came to this `outcome`.
    fn end(&self, writer: Option<Writer>, outcome: Result<()>) -> Result<()> {
        let monitor = self.0.monitor;
        // Ctrl-C reaches the decoder or the camera too, whose failure is then no news.
        let outcome = monitor.check().map_err(Error::from).and(outcome);
        match writer {
            Some(writer) if outcome.is_ok() => writer.finish(monitor)?,
            Some(writer) => writer.abandon(monitor)?,
            None => {}
        }
        outcome
    }

    fn run_on_file(
        &self,
        path: &Path,
        stem: &str,
        drawing: Option<&PathBuf>,
        records: &mut Records,
        take: Take<'_>,
    ) -> Result<()> {
        let selection @ Selection { job, monitor, classes, .. } = self.0;
        let opened = Clip::open(path, *monitor);
        monitor.check()?;
        let mut clip = opened?;
        let (size, rate, is_live) = (clip.frames.size(), clip.frames.rate(), video::is_live(path));
        let mut writer = drawing.map(|drawing| self.writer(drawing, size, rate, is_live)).transpose()?;
        let mut answering = Answering::new(selection, path.to_string_lossy().into(), stem, size, records);
        // A live frame must not wait for the next.
        let batch_size = if is_live { 1 } else { FRAMES_PER_THREAD * rayon::current_num_threads() };
        let outcome = std::thread::scope(|scope| -> Result<()> {
            // Whichever end of a channel stops first thereby stops the other.
            let (to_search, decoded) = sync_channel(batch_size);
            let (to_draw, answered) = sync_channel(batch_size);
            let frames = clip.frames.every(job.step());
            scope.spawn(move || frames.map(|frame| to_search.send(frame)).take_while(|sent| sent.is_ok()).count());
            let drawer = scope.spawn(|| {
                answered.into_iter().try_for_each(|Answered { time, image, seen, .. }| match &mut writer {
                    Some(writer) => writer.write(&seen.drawn_on(&image, classes), time),
                    None => Ok(()),
                })
            });

            let mut is_drawing = true;
            while is_drawing && let Ok(first) = decoded.recv() {
                let batch = Vec::from_iter([first].into_iter().chain(decoded.iter().take(batch_size - 1)));
                let results: Vec<_> =
                    batch.into_par_iter().with_max_len(1).map(|frame| Searched::new(frame?, selection)).collect();
                for result in results {
                    is_drawing = to_draw.send(answering.answer(result?, take)?).is_ok();
                }
            }
            drop(to_draw);
            Ok(drawer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        });
        self.end(writer, outcome.and_then(|()| Ok(clip.finish()?)))?;
        answering.finish();
        Ok(())
    }

    /// Checks what a live source's job writes. Drawings are a video, or a folder of frames.
    fn check_live(&self, footprint: Footprint) -> Result<()> {
        let job @ Detect { dataset, to, draw, .. } = self.0.job;
        require!(
            dataset.is_none() && to.is_none(),
            Setting,
            "a stream or a camera goes with no data set, and no benchmark's file of results"
        );
        footprint.writing(draw.iter().filter(|path| video::is_video(path))).writing(job.table()).check()?;
        let folder = draw.as_ref().filter(|path| !video::is_video(path));
        folder.map(|folder| drawing_paths(folder, &[], Footprint::default(), self.0.monitor)).transpose().map(drop)
    }

    pub fn run_on_stream(&self, of_model: Footprint, stream: impl BufRead, name: &Path, take: Take<'_>) -> Result<()> {
        require!(self.0.job.images.is_empty(), Setting, "a stream goes with no other images");
        self.check_live(of_model.reading([name, Path::new("-")]))?;
        let opened = Frames::new(stream, name);
        self.0.monitor.check()?;
        let mut frames = opened?;
        let (size, rate) = (frames.size(), frames.rate());
        self.run_live(Live { name: "-".into(), size, rate, frames: &mut frames.every(self.0.job.step()) }, take)
    }

    pub fn run_on_camera(&self, of_model: Footprint, address: Address, take: Take<'_>) -> Result<()> {
        let Selection { job, finder, monitor, .. } = self.0;
        require!(job.images.len() == 1, Setting, "a camera never ends, and so goes with no other input");
        self.check_live(of_model)?;
        finder.detector().map(|detector| detector.prepare(*monitor)).transpose()?;
        let name = address.name.to_string_lossy().into();
        let mut camera = Camera::open(address, *monitor)?;
        let (size, rate) = (camera.size(), camera.rate());
        self.run_live(Live { name, size, rate, frames: &mut camera.every(job.step()) }, take)
    }

    /// Answers each frame before taking the next. What was written is kept, whatever ends it.
    fn run_live(&self, Live { name, size, rate, frames }: Live<'_>, take: Take<'_>) -> Result<()> {
        let selection @ Selection { job, monitor, classes, .. } = self.0;
        let drawn_video = job.draw.as_ref().filter(|path| video::is_video(path));
        let mut writer = drawn_video.map(|path| self.writer(path, size, rate, true)).transpose()?;
        let mut records = self.records(std::slice::from_ref(&name))?;
        let mut answering = Answering::new(selection, name, LIVE_STEM, size, &mut records);
        let mut answer_all = || -> Result<()> {
            for next in &mut *frames {
                let Answered { number, time, image, seen } =
                    answering.answer(Searched::new(next?, selection)?, take)?;
                if let Some(writer) = &mut writer {
                    writer.write(&seen.drawn_on(&image, classes), time)?;
                } else if let Some(folder) = &job.draw {
                    let path = images::place_for_drawing(&folder.join(format!("frame-{number:06}.png")), *monitor);
                    images::write_drawing(&seen.drawn_on(&image, classes), &path)?;
                }
            }
            Ok(())
        };
        let outcome = answer_all();
        answering.finish();
        let written = records.table.map(BoxTable::finish).transpose();
        self.end(writer, outcome).and(written.map(drop).map_err(Error::from))
    }
}
