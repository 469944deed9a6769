//! Following objects from frame to frame.
//!
//! Tracks and boxes are paired at the least total cost, of their motion, their appearance and their class. Tracks that
//! are left over then get the boxes under the threshold, as in ByteTrack (Zhang and others, 2022). All tracks move with
//! the camera, as in BoT-SORT (Aharon and others, 2022).

mod appearance;
mod camera;
mod motion;

use crate::boxes::suppression::SAME_PLACE;
use crate::features::CellGrid;
use crate::{Detection, Image, Rect};
use appearance::Appearance;
use camera::Thumbnails;
use motion::Motion;
use pathfinding::prelude::{Matrix, kuhn_munkres};
use polycone_learn::stats;

/// Boxes that score up to this far under the threshold can continue a track, but not start one.
pub const WEAK_MARGIN: f64 = 3.0;
/// A track counts as an object once it has been seen so many times. False alarms seldom last.
pub const MIN_SIGHTINGS: usize = 3;
/// It is kept through this many seconds without a box, and through at least so many frames that are looked at.
const PATIENCE_SECONDS: f64 = 2.0;
const MIN_PATIENCE: usize = 2;

/// Costs are about negative log-likelihoods. A box may continue a track for less than the first, and a weak one for less
/// than the second.
const MAX_COST: f64 = 13.0;
const MAX_WEAK_COST: f64 = 5.0;
const OTHER_CLASS_COST: f64 = 1.5;
/// Of a track that was seen once; it falls with each sighting. So an odd box does not take over from an object's old track.
const YOUTH_COST: f64 = 4.0;
/// Of two things that look nothing alike.
const UNLIKE_COST: f64 = 7.0;
/// Pairs are weighed in whole numbers, of which a cost of 1 has so many.
const COST_STEPS: f64 = 1e4;

/// The usual time between frames moves this share of the way to each new one.
const INTERVAL_GAIN: f64 = 0.1;
/// A frame counts as no fewer usual ones than the first, and no more than the second.
const FRAMES_AT_ONCE: [f64; 2] = [0.2, 10.0];

/// A box, with what it looks like.
struct Candidate {
    label: String,
    rect: Rect,
    appearance: Appearance,
}

/// All that tracking takes from one frame. It does not depend on the frames before.
pub struct Observation {
    thumbnails: Thumbnails,
    found: Vec<Candidate>,
    weak: Vec<Candidate>,
}

impl Observation {
    /// For the boxes that were `found` in an image, and the `weak` ones under the threshold. Any `cells` of a network cover
    /// the whole image.
    pub fn new(image: &Image, found: &[Detection], weak: &[Detection], cells: Option<&CellGrid>) -> Self {
        let candidate = |&Detection { ref label, rect, .. }: &Detection| Candidate {
            label: label.clone(),
            rect,
            appearance: Appearance::of(image, cells, rect),
        };
        let is_apart = |own: &&Detection| found.iter().all(|other| other.rect.iou(own.rect) <= SAME_PLACE);
        Self {
            thumbnails: Thumbnails::new(image, &Vec::from_iter(found.iter().map(|own| own.rect))),
            found: found.iter().map(candidate).collect(),
            weak: weak.iter().filter(is_apart).map(candidate).collect(),
        }
    }
}

/// One object, as far as it has been followed.
pub struct Track {
    /// Its number, from 1.
    pub number: usize,
    /// Its latest box, which may be a weak one.
    pub rect: Rect,
    /// The class of its latest box that was not.
    pub label: String,
    motion: Motion,
    appearance: Appearance,
    sightings: usize,
    /// The frames since it had any box, and the time of that one.
    missed: usize,
    last_time: f64,
}

impl Track {
    fn is_tentative(&self) -> bool {
        self.sightings < MIN_SIGHTINGS
    }

    /// By all but its appearance, which a weak box has often lost to blur or to something in front of it.
    fn weak_cost(&self, candidate: &Candidate) -> Option<f64> {
        let for_motion = self.motion.cost(candidate.rect)?;
        let for_class = OTHER_CLASS_COST * f64::from(candidate.label != self.label);
        Some(for_motion + for_class + YOUTH_COST / self.sightings as f64)
    }

    fn cost(&self, candidate: &Candidate) -> Option<f64> {
        Some(self.weak_cost(candidate)? + UNLIKE_COST * self.appearance.distance(&candidate.appearance))
    }

    /// What one more box is of all that it has had.
    fn next_share(&self) -> f64 {
        1.0 / (self.sightings + 1) as f64
    }

    fn move_to(&mut self, rect: Rect, time: f64) {
        self.motion.correct(rect, self.next_share());
        self.rect = rect;
        self.missed = 0;
        self.last_time = time;
    }

    fn has_ended(&self, time: f64) -> bool {
        self.missed > MIN_PATIENCE && time - self.last_time > PATIENCE_SECONDS
    }
}

type Cost = fn(&Track, &Candidate) -> Option<f64>;

/// Which candidate continues which track.
#[derive(Default)]
struct Assignment {
    /// The positions of each track and its candidate.
    pairs: Vec<(usize, usize)>,
    /// What they cost less than the most that is allowed, in all.
    gain: i64,
}

/// By the Hungarian method (Kuhn, 1955).
fn assign(tracks: &[&mut Track], candidates: &[Candidate], cost: Cost, max_cost: f64) -> Assignment {
    if tracks.is_empty() || candidates.is_empty() {
        return Assignment::default();
    }
    let gain = |(track, candidate): (usize, usize)| {
        let cost = candidates.get(candidate).and_then(|own| cost(tracks[track], own));
        cost.map_or(0, |cost| (COST_STEPS * (max_cost - cost).max(0.0)) as i64)
    };
    let gains = Matrix::from_fn(tracks.len(), candidates.len().max(tracks.len()), gain);
    let (gain, chosen) = kuhn_munkres(&gains);
    Assignment { pairs: chosen.into_iter().enumerate().filter(|&pair| gains[pair] > 0).collect(), gain }
}

/// Moves the tracks by the scene's `shift` first, unless the boxes fit better without it. It is measured wrongly where
/// little ground shows, or where a large thing moves that has no box.
fn assign_after_shift(tracks: &mut [&mut Track], found: &[Candidate], shift: [f64; 2]) -> Assignment {
    let unmoved = assign(tracks, found, Track::cost, MAX_COST);
    if shift == [0.0; 2] {
        return unmoved;
    }
    tracks.iter_mut().for_each(|track| track.motion.shift(shift));
    let moved = assign(tracks, found, Track::cost, MAX_COST);
    if moved.gain >= unmoved.gain {
        return moved;
    }
    tracks.iter_mut().for_each(|track| track.motion.shift(shift.map(|own| -own)));
    unmoved
}

/// Gives boxes their identities.
#[derive(Default)]
pub struct Tracker {
    tracks: Vec<Track>,
    started: usize,
    /// The time of the last frame, and what it showed.
    last: Option<(f64, Thumbnails)>,
    /// The usual seconds between frames.
    interval: Option<f64>,
}

impl Tracker {
    /// Sets the `track` of each of the boxes that an `observation` was made with, in the frame at this `time`.
    pub fn follow(&mut self, boxes: &mut [Detection], observation: Observation, time: f64) {
        let Observation { thumbnails, found, weak } = observation;
        let shift = self.advance(thumbnails, time);
        self.tracks.retain(|track| !track.has_ended(time));
        self.tracks.iter_mut().for_each(|track| track.missed += 1);

        let mut waiting = Vec::from_iter(&mut self.tracks);
        for (track, position) in assign_after_shift(&mut waiting, &found, shift).pairs {
            let (track, Candidate { label, rect, appearance }) = (&mut waiting[track], &found[position]);
            track.move_to(*rect, time);
            track.appearance.follow(appearance, track.next_share());
            track.label.clone_from(label);
            track.sightings += 1;
            boxes[position].track = Some(track.number);
        }
        waiting.retain(|track| track.missed > 0);
        for (track, position) in assign(&waiting, &weak, Track::weak_cost, MAX_WEAK_COST).pairs {
            waiting[track].move_to(weak[position].rect, time);
        }
        let speeds = self.tracks.iter().filter(|track| !track.is_tentative()).map(|track| track.motion.speed());
        let usual_speed = stats::average(speeds);
        for (own, candidate) in boxes.iter_mut().zip(found).filter(|(own, _)| own.track.is_none()) {
            own.track = Some(self.start(candidate, usual_speed, time));
        }
    }

    /// The tracks that have not ended.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// Moves every track on to this `time` at its own speed, and gives the shift of the scene.
    fn advance(&mut self, thumbnails: Thumbnails, time: f64) -> [f64; 2] {
        let mut shift = [0.0; 2];
        if let Some((last_time, last)) = &self.last {
            let elapsed = (time - last_time).max(f64::EPSILON);
            let interval = self.interval.get_or_insert(elapsed);
            let frames = (elapsed / *interval).clamp(FRAMES_AT_ONCE[0], FRAMES_AT_ONCE[1]);
            *interval *= 1.0 + INTERVAL_GAIN * (frames - 1.0);
            self.tracks.iter_mut().for_each(|track| track.motion.predict(frames));
            if !self.tracks.is_empty() {
                shift = thumbnails.shift_from(last);
            }
        }
        self.last = Some((time, thumbnails));
        shift
    }

    fn start(
        &mut self,
        Candidate { label, rect, appearance }: Candidate,
        usual_speed: Option<f64>,
        time: f64,
    ) -> usize {
        self.started += 1;
        let (number, motion) = (self.started, Motion::at(rect, usual_speed));
        self.tracks.push(Track { number, rect, label, motion, appearance, sightings: 1, missed: 0, last_time: time });
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: [usize; 2] = [520, 440];
    const FRAME_TIME: f64 = 0.04;

    /// A mottled ground, seen from so far to the right, with a patch of colour in each box.
    fn scene(pan: usize, patches: &[(Rect, [u8; 3])]) -> Image {
        let pixel = |[x, y]: [usize; 2]| {
            let square = Rect::from([x as f64, y as f64, 1.0, 1.0]);
            let ground = fastrand::Rng::with_seed(((x + pan) / 31 * 1000 + y / 23) as u64).u8(60..180);
            patches.iter().find(|(rect, _)| rect.shared(square) > 0.0).map_or([ground; 3], |&(_, colour)| colour)
        };
        Image::new(SIZE[0], SIZE[1], 3, Vec::from_iter(polycone_nn::places(SIZE).map(pixel)).as_flattened()).unwrap()
    }

    fn car(x: f64, y: f64) -> Detection {
        Detection::new("car", [x, y, 40.0, 30.0], 1.0)
    }

    fn numbers(
        tracker: &mut Tracker,
        frame: u32,
        image: &Image,
        boxes: &[Detection],
        weak: &[Detection],
    ) -> Vec<usize> {
        let mut boxes = boxes.to_vec();
        let observation = Observation::new(image, &boxes, weak, None);
        tracker.follow(&mut boxes, observation, FRAME_TIME * f64::from(frame));
        boxes.iter().map(|found| found.track.unwrap()).collect()
    }

    #[test]
    fn objects_keep_their_identities_through_crossing_hiding_and_a_flicker_of_class() {
        let image = scene(0, &[]);
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut tracker = Tracker::default();
            for frame in 0..40 {
                let mut at = |x: f64, y: f64| car(x + 2.0 * rng.f64(), y + 2.0 * rng.f64());
                let way = 12.0 * f64::from(frame);
                let mut boxes = vec![at(way, 100.0), at(480.0 - way, 110.0)];
                boxes[0].label = if (8..13).contains(&frame) { "van" } else { "car" }.into();
                boxes.truncate(if (19..23).contains(&frame) { 1 } else { 2 });
                let real = boxes.len();
                boxes.extend((frame % 7 == 3).then(|| at(way, 400.0)));
                let ids = numbers(&mut tracker, frame, &image, &boxes, &[]);
                assert!(ids[..real] == [1, 2][..real] && ids[real..].iter().all(|&id| id > 2), "{frame}: {ids:?}");
            }
        }
    }

    #[test]
    fn weak_boxes_carry_a_track_round_a_bend_and_start_none() {
        let image = scene(0, &[]);
        for (has_weak_boxes, last) in [(true, 1), (false, 2)] {
            let mut tracker = Tracker::default();
            for frame in 0..60 {
                let way = 8.0 * f64::from(frame);
                let own = [car(way.min(200.0), (way - 200.0).max(0.0))];
                if (20..50).contains(&frame) {
                    numbers(
                        &mut tracker,
                        frame,
                        &image,
                        &[],
                        &[&own[..has_weak_boxes.into()], &[car(450.0, 9.0)]].concat(),
                    );
                } else {
                    assert_eq!(numbers(&mut tracker, frame, &image, &own, &[]), [if frame < 20 { 1 } else { last }]);
                }
            }
        }
    }

    #[test]
    fn numbers_pass_to_no_neighbour_when_the_camera_jerks_or_only_the_ground_slides() {
        for is_on_the_ground in [true, false] {
            let mut tracker = Tracker::default();
            for (frame, pan) in (0..).zip([0, 0, 0, 0, 60, 120, 120, 60]) {
                let moved = if is_on_the_ground { pan as f64 } else { 0.0 };
                let row = [130.0, 190.0, 250.0, 310.0].map(|x| car(x - moved, 200.0));
                let image = scene(pan, &row.each_ref().map(|own| (own.rect, [200, 0, 0])));
                assert_eq!(numbers(&mut tracker, frame, &image, &row, &[]), [1, 2, 3, 4], "{is_on_the_ground} {frame}");
            }
        }
    }

    #[test]
    fn a_second_box_that_was_found_once_does_not_take_the_object_over() {
        let image = scene(0, &[([150.0, 150.0, 150.0, 150.0].into(), [200, 0, 0])]);
        let mut tracker = Tracker::default();
        let both = [car(200.0, 200.0), car(208.0, 200.0)];
        for (frame, shown) in (0..).zip([0..1, 0..1, 0..1, 0..1, 0..1, 0..2, 1..2, 0..1, 1..2]) {
            assert_eq!(numbers(&mut tracker, frame, &image, &both[shown], &[])[0], 1, "{frame}");
        }
    }

    #[test]
    fn appearance_tells_two_apart_that_meet_and_turn_back() {
        let mut tracker = Tracker::default();
        for frame in 0..30 {
            let gap = 5.0 * (f64::from(frame) - 15.0).abs();
            let pair = [car(200.0 - gap, 200.0), car(200.0 + gap, 215.0)];
            let image = scene(0, &[(pair[0].rect, [220, 0, 0]), (pair[1].rect, [0, 0, 220])]);
            let shown = if (12..19).contains(&frame) { 0 } else { 2 };
            assert_eq!(numbers(&mut tracker, frame, &image, &pair[..shown], &[]), [1, 2][..shown], "{frame}");
        }
    }

    #[test]
    fn a_track_ends_after_its_patience() {
        let image = scene(0, &[]);
        for (hidden, last) in [(45, 1), (55, 2)] {
            let mut tracker = Tracker::default();
            for frame in 0..5 + hidden {
                numbers(&mut tracker, frame, &image, &[car(99.0, 99.0)][..usize::from(frame < 5)], &[]);
            }
            assert_eq!(numbers(&mut tracker, 5 + hidden, &image, &[car(99.0, 99.0)], &[]), [last]);
        }
    }
}
