//! Finding objects in videos: files, whose decoding, detecting and writing overlap, and live streams.

use super::detect::Detect;
use super::error::Result;
use super::footprint::Footprint;
use super::found::{BoxFinder, Found, Seen};
use super::note::Note;
use super::paths::{drawing_paths, handed_on};
use crate::vision::Image;
use crate::{Monitor, io};
use polycone_io::At;
use polycone_io::video::{self, Clip, FrameRate, Frames, Writer};
use polycone_learn::require;
use polycone_vision::boxes::tracks::{LEAST_SIGHTINGS, Tracker};
use rayon::prelude::*;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

/// A track is kept through this many seconds without a box, and through at least so many frames that are looked at.
const PATIENCE_SECONDS: f64 = 1.0;
const LEAST_PATIENCE: usize = 2;
/// Frames are searched so many at a time for each thread, and as many wait before and after.
const FRAMES_A_THREAD: usize = 2;

/// Takes what was found in a frame.
type Take<'a> = &'a mut dyn FnMut(&Found) -> std::io::Result<()>;

/// Answers one video's frames, in their order.
struct Answering<'a> {
    job: &'a Detect,
    name: String,
    rate: FrameRate,
    tracker: Option<Tracker>,
    take: Take<'a>,
}

impl<'a> Answering<'a> {
    fn new(job: &'a Detect, name: String, rate: FrameRate, take: Take<'a>) -> Self {
        let patience = (PATIENCE_SECONDS / rate.time_of(job.step())).round() as usize;
        Self { job, name, rate, tracker: job.track.then(|| Tracker::new(patience.max(LEAST_PATIENCE))), take }
    }

    /// Gives the next frame's boxes their tracks, if those are wanted.
    fn identify(&mut self, seen: &mut Seen) {
        if let Some(tracker) = &mut self.tracker {
            tracker.follow(&mut seen.boxes);
        }
    }

    fn answer(&mut self, frame: usize, size: [usize; 2], seen: &Seen) -> Result<()> {
        let found = Found { frame: Some(frame), time: Some(self.rate.time_of(frame)), ..seen.found(&self.name, size) };
        Ok(handed_on((self.take)(&found), self.job.writes_files())?)
    }

    fn finish(self, monitor: Monitor<'_>) {
        if let Some(tracker) = self.tracker {
            let counts = tracker.counts().clone().into_iter().collect();
            monitor.notify(Note::ObjectsCounted { video: self.name, counts, least_frames: LEAST_SIGHTINGS });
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
    /// The job's `images` are all videos.
    pub fn run_on_files(&self, of_model: Footprint, take: Take<'_>) -> Result<()> {
        let Detect { images: videos, .. } = self.job;
        let is_alone = videos.iter().all(|path| video::is_video(path)) && self.job.to.is_none();
        require!(is_alone, Setting, "videos go with neither photos nor a file of results");
        let drawings = self.drawings()?;
        of_model.reading(videos).writing(&drawings).check()?;
        for (k, video) in videos.iter().enumerate() {
            self.run_on_file(video, drawings.get(k), take)?;
        }
        Ok(())
    }

    /// A video to write for each one that is read, or none at all.
    fn drawings(&self) -> Result<Vec<PathBuf>> {
        let videos = &self.job.images;
        match &self.job.draw {
            None => Ok(Vec::new()),
            Some(file) if video::is_video(file) => {
                require!(videos.len() == 1, Setting, "several videos are drawn into a folder, and not into one file");
                Ok(vec![file.clone()])
            }
            Some(folder) => {
                std::fs::create_dir_all(folder).map_err(|cause| At::file(folder).io(cause))?;
                let stems = polycone_io::annotations::distinct_stems(videos.iter().map(PathBuf::as_path));
                let path =
                    |(video, stem): (&PathBuf, _)| folder.join(format!("{stem}.{}", video::ending_for_copy(video)));
                Ok(videos.iter().zip(stems).map(path).collect())
            }
        }
    }

    fn writer(&self, path: &Path, frames: &Frames<impl BufRead>) -> io::Result<Writer> {
        Writer::create(path, frames.size(), frames.rate().of_every(self.job.step()))
    }

    fn run_on_file(&self, path: &Path, drawing: Option<&PathBuf>, take: Take<'_>) -> Result<()> {
        let mut clip = Clip::open(path)?;
        let mut writer = drawing.map(|drawing| self.writer(drawing, &clip.frames)).transpose()?;
        let mut answering = Answering::new(self.job, path.to_string_lossy().into(), clip.frames.rate(), take);
        let classes = self.finder.box_classes();
        let batch_size = FRAMES_A_THREAD * rayon::current_num_threads();
        let outcome = std::thread::scope(|scope| -> Result<()> {
            // Whichever end of a channel stops first thereby stops the other.
            let (to_search, decoded) = sync_channel(batch_size);
            let (to_draw, searched) = sync_channel::<(Image, Seen)>(batch_size);
            let frames = clip.frames.every(self.job.step());
            scope.spawn(move || frames.map(|frame| to_search.send(frame)).take_while(|sent| sent.is_ok()).count());
            let drawer = scope.spawn(|| {
                searched.into_iter().try_for_each(|(image, seen)| match &mut writer {
                    Some(writer) => writer.write(&seen.drawn_on(&image, &classes)),
                    None => Ok(()),
                })
            });

            let mut is_drawing = true;
            while is_drawing && let Ok(first) = decoded.recv() {
                let batch = Vec::from_iter([first].into_iter().chain(decoded.iter().take(batch_size - 1)));
                let results: Vec<_> = batch.into_par_iter().with_max_len(1).map(|frame| self.search(frame?)).collect();
                for result in results {
                    let (frame, image, mut seen) = result?;
                    answering.identify(&mut seen);
                    answering.answer(frame, image.size(), &seen)?;
                    is_drawing = to_draw.send((image, seen)).is_ok();
                }
            }
            drop(to_draw);
            Ok(drawer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        });
        // Ctrl-C reaches ffmpeg too, whose failure is then no news.
        self.monitor.check()?;
        outcome?;
        clip.finish(self.monitor)?;
        writer.map(Writer::finish).transpose()?;
        answering.finish(self.monitor);
        Ok(())
    }

    fn search(&self, (frame, image): (usize, Image)) -> Result<(usize, Image, Seen)> {
        self.monitor.check()?;
        let seen = self.finder.see(&image, &self.job.search, self.monitor)?;
        Ok((frame, image, seen))
    }

    /// Answers each frame before reading the next. Drawings are a video, or a folder of frames.
    pub fn run_on_stream(&self, of_model: Footprint, stream: impl BufRead, name: &Path, take: Take<'_>) -> Result<()> {
        let Detect { images, dataset, to, draw, .. } = self.job;
        let is_alone = images.is_empty() && dataset.is_none() && to.is_none();
        require!(is_alone, Setting, "a stream goes with neither other images nor a file of results");
        let drawn_video = draw.as_ref().filter(|path| video::is_video(path));
        let drawn_folder = draw.as_ref().filter(|path| !video::is_video(path));
        of_model.reading([name, Path::new("-")]).writing(drawn_video).check()?;
        drawn_folder.map(|folder| drawing_paths(folder, &[], Footprint::default())).transpose()?;

        let mut frames = Frames::new(stream, name)?;
        let mut writer = drawn_video.map(|path| self.writer(path, &frames)).transpose()?;
        let mut answering = Answering::new(self.job, "-".into(), frames.rate(), take);
        let classes = self.finder.box_classes();
        for next in frames.every(self.job.step()) {
            let (frame, image, mut seen) = self.search(next?)?;
            answering.identify(&mut seen);
            if let Some(folder) = drawn_folder {
                io::write_image(&seen.drawn_on(&image, &classes), folder.join(format!("frame-{frame:06}.png")))?;
            }
            if let Some(writer) = &mut writer {
                writer.write(&seen.drawn_on(&image, &classes))?;
            }
            answering.answer(frame, image.size(), &seen)?;
        }
        writer.map(Writer::finish).transpose()?;
        answering.finish(self.monitor);
        Ok(())
    }
}
