//! Counting objects by class: in a whole image, inside zones and across lines. An object is where its box's centre is.

mod marking;
mod tally;

pub use marking::Marking;
pub use tally::{ByClass, LineTally, Tally, ZoneTally, listed};

use crate::tracking::{MIN_SIGHTINGS, Track};
use crate::{Detection, Rect};
use marking::{holds, names, turn};
use std::collections::HashMap;

/// An object is on a side of a line once it is this share of its shorter side beyond it. One that trembles there does not
/// cross again and again.
const CLEARANCE: f64 = 0.1;
/// The two ways across a line that is mostly flat, and across one that is steep.
const DIRECTIONS: [[&str; 2]; 2] = [["up", "down"], ["left", "right"]];

fn is_steep(ends: &[[f64; 2]]) -> bool {
    (ends[1][1] - ends[0][1]).abs() > (ends[1][0] - ends[0][0]).abs()
}

/// Which of a line's [`DIRECTIONS`] leads to the side that a box is on, if it is clear of it.
fn side_of(ends: &[[f64; 2]], rect: Rect) -> Option<usize> {
    let [across, down] = [0, 1].map(|axis| ends[1][axis] - ends[0][axis]);
    let orientation = if is_steep(ends) { -down.signum() } else { across.signum() };
    let distance = orientation * turn(ends[0], ends[1], rect.centre()) / across.hypot(down);
    (distance.abs() >= CLEARANCE * rect.shorter()).then_some((distance > 0.0).into())
}

/// What one object has done about one line.
#[derive(Clone, Default)]
struct Passage {
    /// The last side that it was clearly on, and where.
    last: Option<(usize, [f64; 2])>,
    /// In each direction.
    crossings: [usize; 2],
}

impl Passage {
    fn follow(&mut self, ends: &[[f64; 2]], rect: Rect) {
        let Some(side) = side_of(ends, rect) else { return };
        let to = rect.centre();
        if let Some((last_side, from)) = self.last.replace((side, to)) {
            let passes_between_ends = turn(from, to, ends[0]) * turn(from, to, ends[1]) <= 0.0;
            self.crossings[side] += usize::from(side != last_side && passes_between_ends);
        }
    }
}

/// What one object has done.
struct History {
    /// The frames in which it had each class.
    sightings: ByClass,
    /// Whether it has been in each zone.
    visits: Vec<bool>,
    passages: Vec<Passage>,
}

impl History {
    /// Adds it to the totals, as the class that it had most often.
    fn add_to(&self, tally: &mut Tally) {
        let Some((class, _)) = self.sightings.iter().max_by_key(|&(_, frames)| frames) else { return };
        let add = |totals: Option<&mut ByClass>, count: usize| {
            totals.and_then(|totals| totals.get_mut(class)).into_iter().for_each(|total| *total += count);
        };
        if self.sightings.values().sum::<usize>() >= MIN_SIGHTINGS {
            add(tally.totals.as_mut(), (self.visits.is_empty() || self.visits.contains(&true)).into());
            tally
                .zones
                .iter_mut()
                .zip(&self.visits)
                .for_each(|(zone, &was_in)| add(zone.totals.as_mut(), was_in.into()));
        }
        for (line, passage) in tally.lines.iter_mut().zip(&self.passages) {
            for (direction, count) in DIRECTIONS[usize::from(is_steep(&line.points))].into_iter().zip(passage.crossings)
            {
                add(line.totals.get_mut(direction), count);
            }
        }
    }
}

/// Counts the objects of one photo, or of one video's frames.
pub struct Counter {
    /// With no boxes, and with the totals of the tracks that have ended.
    ended: Tally,
    /// By the numbers of the others.
    histories: HashMap<usize, History>,
}

impl Counter {
    /// For these `classes` and no others, on images of this `size`. The zones and lines must have been [checked](Marking::check).
    pub fn new(classes: &[String], zones: &[Marking], lines: &[Marking], size: [usize; 2], has_tracks: bool) -> Self {
        let none = || ByClass::from_iter(classes.iter().map(|class| (class.clone(), 0)));
        let zone = |(name, zone): (String, &Marking)| ZoneTally {
            name,
            points: zone.corners(size),
            counts: none(),
            totals: has_tracks.then(none),
        };
        let line = |(name, line): (String, &Marking)| {
            let points = line.points(size);
            let totals = DIRECTIONS[usize::from(is_steep(&points))].map(|direction| (direction.into(), none())).into();
            LineTally { name, points, totals }
        };
        let ended = Tally {
            counts: none(),
            totals: has_tracks.then(none),
            zones: names(zones).into_iter().zip(zones).map(zone).collect(),
            lines: names(lines).into_iter().zip(lines).map(line).collect(),
        };
        Self { ended, histories: HashMap::new() }
    }

    /// Takes in the next frame's `boxes`, of any class and anywhere, and the `tracks` that have not ended.
    pub fn follow(&mut self, boxes: &[Detection], tracks: &[Track]) {
        let mut earlier = std::mem::take(&mut self.histories);
        let Tally { zones, lines, .. } = &self.ended;
        for Track { number, rect, .. } in tracks {
            let mut history = earlier.remove(number).unwrap_or_else(|| History {
                sightings: ByClass::new(),
                visits: vec![false; zones.len()],
                passages: vec![Passage::default(); lines.len()],
            });
            history
                .visits
                .iter_mut()
                .zip(zones)
                .for_each(|(was_in, zone)| *was_in |= holds(&zone.points, rect.centre()));
            history.passages.iter_mut().zip(lines).for_each(|(passage, line)| passage.follow(&line.points, *rect));
            self.histories.insert(*number, history);
        }
        earlier.values().for_each(|history| history.add_to(&mut self.ended));
        for Detection { label, track, .. } in boxes {
            if let Some(history) = track.and_then(|number| self.histories.get_mut(&number)) {
                *history.sightings.entry(label.clone()).or_default() += 1;
            }
        }
    }

    /// Leaves only the `boxes` of its classes that lie in a zone, if there are any, and gives each the names of its zones.
    pub fn count(&self, boxes: &mut Vec<Detection>) -> Tally {
        let mut tally = self.ended.clone();
        self.histories.values().for_each(|history| history.add_to(&mut tally));
        boxes.retain_mut(|Detection { label, rect, zones, .. }| {
            let Some(count) = tally.counts.get_mut(label) else { return false };
            for zone in tally.zones.iter_mut().filter(|zone| holds(&zone.points, rect.centre())) {
                *zone.counts.entry(label.clone()).or_default() += 1;
                zones.push(zone.name.clone());
            }
            let is_kept = tally.zones.is_empty() || !zones.is_empty();
            *count += usize::from(is_kept);
            is_kept
        });
        tally
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Image;
    use crate::tracking::{Observation, Tracker};

    /// The totals of an object that has these classes and places in turn, once its track has ended.
    fn totals(path: impl Iterator<Item = (&'static str, [f64; 2])>, line: &str) -> Vec<String> {
        let image = Image::new(400, 400, 1, &[0; 400 * 400]).unwrap();
        let [zones, lines] = ["0,0,150,400", line].map(|text| [text.parse().unwrap()]);
        let mut counter = Counter::new(&["car", "van"].map(String::from), &zones, &lines, image.size(), true);
        let mut tracker = Tracker::default();
        let frames = path.map(|(label, centre)| vec![Detection::new(label, Rect::around(centre, 40.0, 40.0), 1.0)]);
        for (frame, mut boxes) in frames.chain(vec![Vec::new(); 30]).enumerate() {
            let observation = Observation::new(&image, &boxes, &[], None);
            tracker.follow(&mut boxes, observation, frame as f64 / 10.0);
            counter.follow(&boxes, tracker.tracks());
        }
        assert!(counter.histories.is_empty());
        counter
            .count(&mut Vec::new())
            .so_far()
            .into_iter()
            .map(|(place, own)| format!("{}: {}", place.unwrap(), listed(own)))
            .collect()
    }

    #[test]
    fn an_object_is_counted_once_as_its_usual_class_and_by_its_direction() {
        let flickering =
            || (0..30).map(|k| (if (8..13).contains(&k) { "van" } else { "car" }, [100.0 + 10.0 * f64::from(k), 99.0]));
        for line in ["200,0,210,400", "210,400,200,0"] {
            assert_eq!(totals(flickering(), line), ["zone 1: 1 car", "line 1 left: none", "line 1 right: 1 car"]);
        }
        assert_eq!(totals(flickering(), "200,150,200,400")[2], "line 1 right: none");

        let rising = || (0..30).map(|k| ("van", [300.0, 350.0 - 10.0 * f64::from(k)]));
        for line in ["gate=0,.5,1,.5", "gate=1,.5,0,.5"] {
            assert_eq!(totals(rising(), line), ["zone 1: none", "line gate down: none", "line gate up: 1 van"]);
        }
        let trembling = (0..30).map(|k| ("car", [197.0 + f64::from(k % 2 * 6), 99.0]));
        assert_eq!(totals(trembling, "200,0,200,400")[1..], ["line 1 left: none", "line 1 right: none"]);
    }
}
