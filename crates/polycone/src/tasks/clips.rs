//! Finding objects in videos: files, whose decoding, detecting and writing overlap, and live streams.

use super::detect::Detect;
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::found::{BoxFinder, Found, Seen};
use super::note::Note;
use super::paths::{drawing_paths, ignore_closed_pipe, places_for_drawings};
use crate::{Monitor, io};
use polycone_io::video::{self, Clip, Frame, Frames, Writer};
use polycone_io::{At, images};
use polycone_learn::require;
use polycone_vision::boxes::tracks::{MIN_SIGHTINGS, Tracker};
use rayon::prelude::*;
use std::collections::VecDeque;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

/// A track is kept through this many seconds without a box, and through at least so many frames that are looked at.
const PATIENCE_SECONDS: f64 = 1.0;
const MIN_PATIENCE: usize = 2;
/// Frames are searched so many at a time for each thread, and as many wait before and after.
const FRAMES_PER_THREAD: usize = 2;

/// Takes what was found in a frame.
type Take<'a> = &'a mut dyn FnMut(&Found) -> std::io::Result<()>;

/// Answers one video's frames, in their order.
struct Answering<'a> {
    job: &'a Detect,
    name: String,
    tracker: Option<Tracker>,
    /// The times of the frames that were looked at in the last [`PATIENCE_SECONDS`].
    recent: VecDeque<f64>,
    take: Take<'a>,
}

impl<'a> Answering<'a> {
    fn new(job: &'a Detect, name: String, take: Take<'a>) -> Self {
        Self { job, name, tracker: job.track.then(|| Tracker::new(MIN_PATIENCE)), recent: VecDeque::new(), take }
    }

    /// Gives the next frame's boxes their tracks, if those are wanted.
    fn identify(&mut self, frame: &Frame, seen: &mut Seen) {
        if let Some(tracker) = &mut self.tracker {
            self.recent.retain(|&time| time > frame.time - PATIENCE_SECONDS);
            self.recent.push_back(frame.time);
            tracker.patience = self.recent.len().max(MIN_PATIENCE);
            tracker.follow(&mut seen.boxes);
        }
    }

    fn answer(&mut self, Frame { number, time, image }: &Frame, seen: &Seen) -> Result<()> {
        let found = Found { frame: Some(*number), time: Some(*time), ..seen.found(&self.name, image.size()) };
        Ok(ignore_closed_pipe((self.take)(&found), self.job.writes_files())?)
    }

    fn finish(self, monitor: Monitor<'_>) {
        if let Some(tracker) = self.tracker {
            let counts = tracker.counts().clone().into_iter().collect();
            monitor.notify(Note::ObjectsCounted { video: self.name, counts, min_frames: MIN_SIGHTINGS });
        }
    }
}

/// A job on videos.
pub(super) struct Clips<'a> {
    pub job: &'a Detect,
    pub finder: &'a dyn BoxFinder,
    pub monitor: Monitor<'a>,
}

impl Clips<'_> {
    /// The job's `images` are all videos. One of several that fails is handed to `take`, and does not stop the others.
    pub fn run_on_files(
        &self,
        of_model: Footprint,
        mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>,
    ) -> Result<()> {
        let Detect { images: videos, .. } = self.job;
        let is_alone = !videos.iter().any(|path| images::is_image(path) || path.is_dir()) && self.job.to.is_none();
        require!(is_alone, Setting, "videos go with neither photos nor a file of results");
        let drawings = self.drawings(of_model.reading(videos))?;
        let mut failed = 0;
        for (k, video) in videos.iter().enumerate() {
            match self.run_on_file(video, drawings.get(k), &mut |found| take(Ok(found))) {
                Err(error @ Error::Io(io::Error::Io { .. } | io::Error::Content { .. })) if videos.len() > 1 => {
                    failed += 1;
                    ignore_closed_pipe(take(Err(error)), self.job.writes_files())?;
                }
                outcome => outcome?,
            }
        }
        if failed > 0 { Err(Error::VideosFailed { failed, total: videos.len() }) } else { Ok(()) }
    }

    /// A video to write for each one that is read, or none at all. They join the task's `footprint`.
    fn drawings(&self, footprint: Footprint) -> Result<Vec<PathBuf>> {
        let videos = &self.job.images;
        match &self.job.draw {
            None => Ok(Vec::new()),
            Some(file) if video::is_video(file) => {
                require!(videos.len() == 1, Setting, "several videos are drawn into a folder, and not into one file");
                footprint.writing([file]).check()?;
                Ok(vec![file.clone()])
            }
            Some(folder) => {
                std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
                let stems = polycone_io::annotations::distinct_stems(videos.iter().map(PathBuf::as_path));
                let path =
                    |(video, stem): (&PathBuf, _)| folder.join(format!("{stem}.{}", video::ending_for_copy(video)));
                places_for_drawings(videos.iter().zip(stems).map(path).collect(), footprint, self.monitor)
            }
        }
    }

    fn writer(&self, path: &Path, frames: &Frames<impl BufRead>, is_live: bool) -> io::Result<Writer> {
        Writer::create(path, frames.size(), frames.rate().of_every(self.job.step()), is_live)
    }

    /// Ends the drawn video after reading came to this `outcome`.
    fn end(&self, writer: Option<Writer>, outcome: Result<()>) -> Result<()> {
        // Ctrl-C reaches the decoder or the camera too, whose failure is then no news.
        let outcome = self.monitor.check().map_err(Error::from).and(outcome);
        match writer {
            Some(writer) if outcome.is_ok() => writer.finish(self.monitor)?,
            Some(writer) => writer.abandon(self.monitor)?,
            None => {}
        }
        outcome
    }

    fn run_on_file(&self, path: &Path, drawing: Option<&PathBuf>, take: Take<'_>) -> Result<()> {
        let opened = Clip::open(path, self.monitor);
        self.monitor.check()?;
        let mut clip = opened?;
        let is_live = video::is_live(path);
        let mut writer = drawing.map(|drawing| self.writer(drawing, &clip.frames, is_live)).transpose()?;
        let mut answering = Answering::new(self.job, path.to_string_lossy().into(), take);
        let classes = self.finder.box_classes();
        // A live frame must not wait for the next.
        let batch_size = if is_live { 1 } else { FRAMES_PER_THREAD * rayon::current_num_threads() };
        let outcome = std::thread::scope(|scope| -> Result<()> {
            // Whichever end of a channel stops first thereby stops the other.
            let (to_search, decoded) = sync_channel(batch_size);
            let (to_draw, searched) = sync_channel::<(Frame, Seen)>(batch_size);
            let frames = clip.frames.every(self.job.step());
            scope.spawn(move || frames.map(|frame| to_search.send(frame)).take_while(|sent| sent.is_ok()).count());
            let drawer = scope.spawn(|| {
                searched.into_iter().try_for_each(|(frame, seen)| match &mut writer {
                    Some(writer) => writer.write(&seen.drawn_on(&frame.image, &classes), frame.time),
                    None => Ok(()),
                })
            });

            let mut is_drawing = true;
            while is_drawing && let Ok(first) = decoded.recv() {
                let batch = Vec::from_iter([first].into_iter().chain(decoded.iter().take(batch_size - 1)));
                let results: Vec<_> = batch.into_par_iter().with_max_len(1).map(|frame| self.search(frame?)).collect();
                for result in results {
                    let (frame, mut seen) = result?;
                    answering.identify(&frame, &mut seen);
                    answering.answer(&frame, &seen)?;
                    is_drawing = to_draw.send((frame, seen)).is_ok();
                }
            }
            drop(to_draw);
            Ok(drawer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        });
        self.end(writer, outcome.and_then(|()| Ok(clip.finish()?)))?;
        answering.finish(self.monitor);
        Ok(())
    }

    fn search(&self, frame: Frame) -> Result<(Frame, Seen)> {
        self.monitor.check()?;
        let seen = self.finder.see(&frame.image, &self.job.search, self.monitor)?;
        Ok((frame, seen))
    }

    /// Answers each frame before reading the next. Drawings are a video, or a folder of frames.
    pub fn run_on_stream(&self, of_model: Footprint, stream: impl BufRead, name: &Path, take: Take<'_>) -> Result<()> {
        let Detect { images, dataset, to, draw, .. } = self.job;
        let is_alone = images.is_empty() && dataset.is_none() && to.is_none();
        require!(is_alone, Setting, "a stream goes with neither other images nor a file of results");
        let drawn_video = draw.as_ref().filter(|path| video::is_video(path));
        let drawn_folder = draw.as_ref().filter(|path| !video::is_video(path));
        of_model.reading([name, Path::new("-")]).writing(drawn_video).check()?;
        drawn_folder.map(|folder| drawing_paths(folder, &[], Footprint::default(), self.monitor)).transpose()?;

        let opened = Frames::new(stream, name);
        self.monitor.check()?;
        let mut frames = opened?;
        let mut writer = drawn_video.map(|path| self.writer(path, &frames, true)).transpose()?;
        let mut answering = Answering::new(self.job, "-".into(), take);
        let classes = self.finder.box_classes();
        let outcome = frames.every(self.job.step()).try_for_each(|next| {
            let (frame, mut seen) = self.search(next?)?;
            answering.identify(&frame, &mut seen);
            if let Some(folder) = drawn_folder {
                let path =
                    images::place_for_drawing(&folder.join(format!("frame-{:06}.png", frame.number)), self.monitor);
                images::write_drawing(&seen.drawn_on(&frame.image, &classes), &path)?;
            }
            if let Some(writer) = &mut writer {
                writer.write(&seen.drawn_on(&frame.image, &classes), frame.time)?;
            }
            answering.answer(&frame, &seen)
        });
        self.end(writer, outcome)?;
        answering.finish(self.monitor);
        Ok(())
    }
}
