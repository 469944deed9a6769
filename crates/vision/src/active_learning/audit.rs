//! Likely errors in a whole set's labels. A detector agrees with the errors that it was trained on, so its kind is fitted
//! again, quickly, with each photo held out in turn.

use super::disputes::{self, Dispute};
use super::suggester::Suggester;
use crate::boxes::suppression::SAME_PLACE;
use crate::detect::quick::QuickTrainer;
use crate::detect::{Detector, Search};
use crate::{Detection, Error, ImageSource, Photo, Result};
use polycone_learn::rows::gather;
use polycone_learn::{Monitor, Stage};

/// Fits on fewer photos with boxes know too little to dispute any.
const MIN_PHOTOS: usize = 8;
/// A round has room for only so many photos. The rest get further rounds, each filled up to this many photos.
const ROUND_PHOTOS: usize = 60;
const MAX_ROUNDS: usize = 4;

/// What was made of a set's labels.
pub struct Audit {
    /// The most confident of each source first.
    pub disputes: Vec<Dispute>,
    /// The number of photos that were held out. The others were judged by the detector alone.
    pub held_out: usize,
}

impl Audit {
    /// Of `photos`, in which a `detector` has `found` these boxes. Its own disputes count too, since it may never have
    /// seen them.
    pub fn new(
        detector: &Detector,
        photos: &[Photo],
        images: &dyn ImageSource,
        found: &[Vec<Detection>],
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let classes = Vec::from_iter(detector.classes().iter().map(|class| class.name().to_string()));
        let mut audit = Self { disputes: disputes::find(photos, found, &classes), held_out: 0 };
        let trainer = QuickTrainer::like(detector);
        let rounds = if detector.search() == Search::OnePass { MAX_ROUNDS } else { 1 };
        let with_boxes = Vec::from_iter((0..photos.len()).filter(|&k| photos[k].objects.iter().any(|own| !own.ignore)));
        let mut waiting = Vec::from_iter((0..photos.len()).filter(|_| with_boxes.len() >= MIN_PHOTOS));
        for _ in 0..rounds {
            if waiting.is_empty() {
                break;
            }
            let progress = monitor.begin(Stage::TrainingOnFolds, 1);
            let fillers = with_boxes.iter().filter(|k| waiting.binary_search(k).is_err()).take(ROUND_PHOTOS);
            let picks = Vec::from_iter(waiting.iter().chain(fillers).copied());
            let resize = |index: usize, size| Ok(images.image(picks[index])?.resized(size));
            let held_out = match Suggester::train(&trainer, gather(photos, &picks), &resize, monitor.muted()) {
                Ok(suggester) => suggester.held_out(),
                // These labels cannot be trained on, which is no reason to have no report.
                Err(Error::Data(_)) => break,
                Err(cause) => return Err(cause),
            };
            for dispute in disputes::find(&held_out.photos, &held_out.found, &held_out.classes) {
                audit.add(Dispute { photo: picks[held_out.positions[dispute.photo]], ..dispute });
            }
            let done = Vec::from_iter(held_out.positions.iter().map(|&index| picks[index]));
            waiting.retain(|photo| !done.contains(photo));
            audit.held_out = photos.len() - waiting.len();
            progress.step()?;
        }
        Ok(audit)
    }

    fn add(&mut self, dispute: Dispute) {
        let is_same = |other: &Dispute| {
            let places = other.subject().zip(dispute.subject());
            other.photo == dispute.photo && places.is_some_and(|((_, a), (_, b))| a.iou(b) > SAME_PLACE)
        };
        if !self.disputes.iter().any(is_same) {
            self.disputes.push(dispute);
        }
    }
}
