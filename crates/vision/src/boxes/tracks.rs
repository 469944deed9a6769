//! Following objects from frame to frame.
//!
//! Each track moves on at its own speed, and takes the nearest box of its class. The nearest pairs choose first.

use super::Detection;
use crate::Rect;
use polycone_learn::SortByFloat;
use std::collections::BTreeMap;

/// A box may continue a track if it lies within this many of their mean sides, counting its change of size too.
const REACH: f64 = 1.0;
/// A track's speed moves this share of the way to each new step.
const SPEED_GAIN: f64 = 0.5;
/// A track counts as an object once it has been seen so many times. False alarms seldom last.
pub const MIN_SIGHTINGS: usize = 3;

struct Track {
    id: usize,
    label: String,
    rect: Rect,
    /// Pixels a frame.
    speed: [f64; 2],
    last_frame: usize,
    sightings: usize,
}

impl Track {
    /// How far a box in this frame is from where the track should be, in sides.
    fn distance(&self, rect: Rect, frame: usize) -> f64 {
        let frames = (frame - self.last_frame) as f64;
        let sides = [self.rect.w + rect.w, self.rect.h + rect.h].map(|sum| sum / 2.0);
        let [across, down] = [0, 1]
            .map(|axis| (rect.centre()[axis] - self.rect.centre()[axis] - frames * self.speed[axis]) / sides[axis]);
        across.hypot(down) + (rect.area() / self.rect.area()).sqrt().ln().abs()
    }

    fn follow(&mut self, rect: Rect, frame: usize) {
        let frames = (frame - self.last_frame) as f64;
        let gain = if self.sightings == 1 { 1.0 } else { SPEED_GAIN };
        for (axis, speed) in self.speed.iter_mut().enumerate() {
            *speed += gain * ((rect.centre()[axis] - self.rect.centre()[axis]) / frames - *speed);
        }
        self.rect = rect;
        self.last_frame = frame;
        self.sightings += 1;
    }
}

/// Gives boxes their identities.
pub struct Tracker {
    /// A track ends once it has been missed in more than this many frames in a row.
    pub patience: usize,
    frame: usize,
    started: usize,
    tracks: Vec<Track>,
    counts: BTreeMap<String, usize>,
}

impl Tracker {
    /// One that has seen no frame yet.
    pub fn new(patience: usize) -> Self {
        Self { patience, frame: 0, started: 0, tracks: Vec::new(), counts: BTreeMap::new() }
    }

    /// Sets the `track` of each box of the next frame.
    pub fn follow(&mut self, boxes: &mut [Detection]) {
        self.frame += 1;
        let frame = self.frame;
        // One that was never confirmed has no speed to trust, and so gets little patience.
        let patience = |track: &Track| if track.sightings < MIN_SIGHTINGS { 1 } else { self.patience };
        self.tracks.retain(|track| frame - track.last_frame <= patience(track) + 1);

        for (track, found) in self.pairs_nearest_first(boxes) {
            let (track, found) = (&mut self.tracks[track], &mut boxes[found]);
            if track.last_frame < frame && found.track.is_none() {
                track.follow(found.rect, frame);
                found.track = Some(track.id);
                if track.sightings == MIN_SIGHTINGS {
                    *self.counts.entry(track.label.clone()).or_default() += 1;
                }
            }
        }
        for found in boxes.iter_mut().filter(|found| found.track.is_none()) {
            self.started += 1;
            found.track = Some(self.started);
            let label = found.label.clone();
            self.tracks.push(Track {
                id: self.started,
                label,
                rect: found.rect,
                speed: [0.0; 2],
                last_frame: frame,
                sightings: 1,
            });
        }
    }

    /// The positions of each track and each box that could continue it.
    fn pairs_nearest_first(&self, boxes: &[Detection]) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        for (t, track) in self.tracks.iter().enumerate() {
            let own_class = boxes.iter().enumerate().filter(|(_, found)| found.label == track.label);
            pairs.extend(own_class.map(|(b, found)| (track.distance(found.rect, self.frame), t, b)));
        }
        pairs.retain(|&(distance, ..)| distance <= REACH);
        pairs.sort_rising(|pair| pair.0);
        pairs.into_iter().map(|(_, track, found)| (track, found)).collect()
    }

    /// For each class, the tracks so far that were seen in at least [`MIN_SIGHTINGS`] frames.
    pub fn counts(&self) -> &BTreeMap<String, usize> {
        &self.counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_keep_their_identities_through_crossing_and_hiding() {
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut tracker = Tracker::new(5);
            for frame in 0..40 {
                let mut at =
                    |x: f64, y: f64| Detection::new("car", [x + 2.0 * rng.f64(), y + 2.0 * rng.f64(), 40.0, 30.0], 1.0);
                let way = 12.0 * f64::from(frame);
                let mut boxes = vec![at(way, 100.0), at(480.0 - way, 110.0)];
                boxes.truncate(if (19..23).contains(&frame) { 1 } else { 2 });
                let real = boxes.len();
                boxes.extend((frame % 7 == 3).then(|| at(way, 400.0)));
                tracker.follow(&mut boxes);
                let ids = Vec::from_iter(boxes.iter().map(|found| found.track.unwrap()));
                assert!(ids[..real] == [1, 2][..real] && ids[real..].iter().all(|&id| id > 2), "{frame}: {ids:?}");
            }
            assert_eq!(tracker.counts()["car"], 2);
        }
    }
}
