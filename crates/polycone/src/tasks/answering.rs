//! Answering one video's frames in their order: tracking, counting, and writing down.

use super::error::Result;
use super::found::{Found, Seen};
use super::note::Note;
use super::paths::ignore_closed_pipe;
use super::selection::Selection;
use crate::vision::Image;
use polycone_io::results::{BoxTable, Crops};
use polycone_io::video::Frame;
use polycone_vision::counting::{Counter, listed};
use polycone_vision::tracking::{MIN_SIGHTINGS, Observation, Tracker};
use std::sync::Arc;

/// Takes what was found in a frame.
pub(super) type Take<'a> = &'a mut dyn FnMut(&Found) -> std::io::Result<()>;

/// A frame that has been searched.
pub(super) struct Searched {
    pub frame: Frame,
    seen: Seen,
    observation: Option<Observation>,
}

/// One that has been answered.
pub(super) struct Answered {
    pub number: usize,
    pub time: f64,
    pub image: Arc<Image>,
    pub seen: Seen,
}

impl Searched {
    pub fn new(frame: Frame, Selection { job, finder, monitor, .. }: &Selection<'_>) -> Result<Self> {
        monitor.check()?;
        if !job.tracks() {
            return Ok(Self { seen: finder.see(&frame.image, &job.search, *monitor)?, frame, observation: None });
        }
        let (seen, observation) = finder.observe(&frame.image, &job.search, *monitor)?;
        Ok(Self { frame, seen, observation: Some(observation) })
    }
}

/// Where the boxes of all a job's videos are written.
pub(super) struct Records {
    pub table: Option<BoxTable>,
    pub crops: Option<Crops>,
}

pub(super) struct Answering<'a> {
    selection: &'a Selection<'a>,
    name: String,
    /// What its crops are named after.
    stem: &'a str,
    tracker: Tracker,
    counter: Counter,
    records: &'a mut Records,
}

impl<'a> Answering<'a> {
    pub fn new(
        selection: &'a Selection<'a>,
        name: String,
        stem: &'a str,
        size: [usize; 2],
        records: &'a mut Records,
    ) -> Self {
        let counter = selection.counter(&name, size, selection.job.tracks());
        Self { selection, name, stem, tracker: Tracker::default(), counter, records }
    }

    pub fn answer(&mut self, Searched { frame, mut seen, observation }: Searched, take: Take<'_>) -> Result<Answered> {
        let Selection { job, monitor, .. } = self.selection;
        let (number, time, image) = (frame.number, frame.time, Arc::new(frame.image));
        if let Some(observation) = observation {
            self.tracker.follow(&mut seen.boxes, observation, time);
            self.counter.follow(&seen.boxes, self.tracker.tracks());
        }
        self.selection.apply(&self.counter, &mut seen);
        let shared = job.with_images.then(|| Arc::clone(&image));
        let found =
            Found { frame: Some(number), time: Some(time), image: shared, ..seen.found(&self.name, image.size()) };
        if let Some(table) = &mut self.records.table {
            table.add(found.place(), &found.boxes)?;
        }
        if let Some(crops) = &self.records.crops {
            crops.write(self.stem, found.place(), &image, &found.boxes, *monitor)?;
        }
        ignore_closed_pipe(take(&found), job.writes_files())?;
        Ok(Answered { number, time, image, seen })
    }

    /// Says what was counted.
    pub fn finish(self) {
        let tally = self.counter.count(&mut Vec::new());
        let wording = |(place, counts): (Option<String>, _)| {
            place.map_or(listed(counts), |place| format!("{place}: {}", listed(counts)))
        };
        if self.selection.job.tracks() {
            let counts = Vec::from_iter(tally.so_far().into_iter().map(wording)).join("; ");
            self.selection.monitor.notify(Note::ObjectsCounted { video: self.name, counts, min_frames: MIN_SIGHTINGS });
        }
    }
}
