//! Why detections are wrong at a threshold.

use super::FINDING_IOU;
use super::scenes::{Nearby, Scene, by_class};
use super::voc::{self, Match};
use crate::{Detection, Object, Photo, Rect};
use polycone_learn::SortByFloat;
use serde::Serialize;
use std::collections::HashMap;

/// A box that overlaps an object by less than this is not on it at all.
const TOUCHING_IOU: f64 = 0.1;
/// Medium and large boxes start at these shares of their photo's side. On 640×480 that is about where COCO's do.
const MEDIUM_SHARE: f64 = 1.0 / 16.0;
const LARGE_SHARE: f64 = 1.0 / 6.0;

/// Why a detection is a false alarm, or that an object was missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    /// It frames an object of another class.
    WrongClass,
    /// It is on an object of its class, and does not frame it.
    Loose,
    /// It frames an object that a higher-scoring one has found.
    Duplicate,
    /// None of those.
    Background,
    /// An object that no detection found.
    Missed,
}

/// How large a box is beside its photo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Size {
    /// Under a sixteenth of its side.
    Small,
    /// Under a sixth.
    Medium,
    /// The rest.
    Large,
}

impl Size {
    /// Of a box in this photo.
    pub fn of(rect: Rect, photo: &Photo) -> Self {
        match (rect.area() / (photo.size[0] as f64 * photo.size[1] as f64)).sqrt() {
            ..MEDIUM_SHARE => Self::Small,
            ..LARGE_SHARE => Self::Medium,
            _ => Self::Large,
        }
    }
}

/// A false alarm, or a miss.
#[derive(Clone, Debug)]
pub struct Mistake<'a> {
    /// The position of its photo.
    pub photo: usize,
    /// The class that it counts against.
    pub class: &'a str,
    /// Why it is one.
    pub cause: Cause,
    /// That of the object that it is on, or else its own.
    pub size: Size,
    /// For a miss, the highest-scoring that frames the object, which is under the threshold.
    pub detection: Option<&'a Detection>,
    /// The labelled object that it is on.
    pub object: Option<&'a Object>,
}

/// How many objects there are, and how many mistakes of each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MistakeCounts {
    /// The objects to find.
    pub boxes: usize,
    /// Detections that frame an object of another class.
    pub wrong_class: usize,
    /// Detections on an object of their class that do not frame it.
    pub loose: usize,
    /// Detections of an object that a higher-scoring one has found.
    pub duplicate: usize,
    /// The other false alarms.
    pub background: usize,
    /// Objects that were not found.
    pub missed: usize,
}

/// The detections of some photos, judged against their labels.
pub struct Diagnosis<'a> {
    photos: &'a [Photo],
    threshold: f64,
    /// For each photo, its objects that are not ignored.
    nearby: Vec<Nearby<'a>>,
    /// For each class and each size; `None` stands for all.
    counts: HashMap<(Option<&'a str>, Option<Size>), MistakeCounts>,
    /// False alarms come by falling score within a class, and then its misses, the worst first.
    pub mistakes: Vec<Mistake<'a>>,
}

/// The detection that takes each object, by the positions of its photo and of the object there.
type Takers<'a> = HashMap<(usize, usize), &'a Detection>;

/// Why a detection is a false alarm, and the position of the object that it is on.
fn cause_of(detection: &Detection, photo: &Photo, nearby: &Nearby<'_>) -> (Cause, Option<usize>) {
    let nearest = |least: f64, class: Option<&str>| {
        let is_wanted = |&(k, _): &(usize, f64)| class.is_none_or(|class| photo.objects[k].class() == class);
        let overlapping = nearby.overlapping(detection.rect, least).filter(is_wanted);
        overlapping.max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0))).map(|(position, _)| position)
    };
    let of_own_class = |least| nearest(least, Some(&detection.label));
    let of_any_class = |least| nearest(least, None);
    let causes = [
        (Cause::Duplicate, of_own_class(FINDING_IOU)),
        (Cause::WrongClass, of_any_class(FINDING_IOU)),
        (Cause::Loose, of_own_class(TOUCHING_IOU)),
    ];
    causes.into_iter().find(|(_, object)| object.is_some()).unwrap_or((Cause::Background, None))
}

impl<'a> Diagnosis<'a> {
    /// For what was `found` in each photo, at this `threshold` or any lower one.
    pub fn new(photos: &'a [Photo], found: &'a [Vec<Detection>], threshold: f64) -> Self {
        let scenes = by_class(photos, found, &voc::classes_labelled_or_found(photos, found));
        let matches: Vec<Vec<Match<'a>>> = scenes.iter().map(|scenes| voc::matches(photos, scenes)).collect();
        let taker = |matched: &Match<'a>| Some(((matched.photo, matched.object?), matched.detection));
        let takers: Takers<'a> = matches.iter().flatten().filter_map(taker).collect();
        let nearby = |Photo { objects, .. }: &'a Photo| {
            Nearby::new(objects, (0..objects.len()).filter(|&position| !objects[position].ignore))
        };
        let nearby = photos.iter().map(nearby).collect();
        let mut diagnosis = Self { photos, threshold, nearby, counts: HashMap::new(), mistakes: Vec::new() };
        for (scenes, matches) in scenes.iter().zip(&matches) {
            diagnosis.add_false_alarms(matches);
            diagnosis.add_misses(scenes, &takers);
        }
        diagnosis.count();
        diagnosis
    }

    fn add_false_alarms(&mut self, matches: &[Match<'a>]) {
        let threshold = self.threshold;
        let is_false_alarm = |matched: &&Match<'a>| matched.detection.score >= threshold && matched.object.is_none();
        for &Match { photo, detection, .. } in matches.iter().filter(is_false_alarm) {
            let labelled = &self.photos[photo];
            let (cause, position) = cause_of(detection, labelled, &self.nearby[photo]);
            let object = position.map(|k| &labelled.objects[k]);
            let size = Size::of(object.map_or(detection.rect, |object| object.rect), labelled);
            let class = &detection.label;
            self.mistakes.push(Mistake { photo, class, cause, size, detection: Some(detection), object });
        }
    }

    fn add_misses(&mut self, scenes: &[Scene<'_>], takers: &Takers<'a>) {
        let mut misses = Vec::new();
        for &Scene { photo, ref objects, .. } in scenes {
            let labelled = &self.photos[photo];
            for &position in objects.iter().filter(|&&position| !labelled.objects[position].ignore) {
                let object = &labelled.objects[position];
                let detection = takers.get(&(photo, position)).copied();
                if detection.is_some_and(|own| own.score >= self.threshold) {
                    continue;
                }
                misses.push(Mistake {
                    photo,
                    class: object.class(),
                    cause: Cause::Missed,
                    size: Size::of(object.rect, labelled),
                    detection,
                    object: Some(object),
                });
            }
        }
        let score = |miss: &Mistake<'_>| miss.detection.map_or(f64::MIN, |detection| detection.score);
        misses.sort_rising(|miss| score(miss));
        self.mistakes.extend(misses);
    }

    fn count(&mut self) {
        let mut add = |class: &'a str, size: Size, field: fn(&mut MistakeCounts) -> &mut usize| {
            for key in [(None, None), (Some(class), None), (None, Some(size)), (Some(class), Some(size))] {
                *field(self.counts.entry(key).or_default()) += 1;
            }
        };
        for photo in self.photos {
            for object in photo.objects.iter().filter(|object| !object.ignore) {
                add(object.class(), Size::of(object.rect, photo), |counts| &mut counts.boxes);
            }
        }
        for &Mistake { class, size, cause, .. } in &self.mistakes {
            match cause {
                Cause::WrongClass => add(class, size, |counts| &mut counts.wrong_class),
                Cause::Loose => add(class, size, |counts| &mut counts.loose),
                Cause::Duplicate => add(class, size, |counts| &mut counts.duplicate),
                Cause::Background => add(class, size, |counts| &mut counts.background),
                Cause::Missed => add(class, size, |counts| &mut counts.missed),
            }
        }
    }

    /// The counts for one class or all, and for one size or all.
    pub fn counts(&self, class: Option<&str>, size: Option<Size>) -> MistakeCounts {
        self.counts.get(&(class, size)).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(x: f64) -> Rect {
        [x, 0.0, 40.0, 40.0].into()
    }

    #[test]
    fn each_mistake_gets_its_cause() {
        let labels = [("cat", 0.0), ("cat", 100.0), ("dog", 200.0), ("cat", 0.5)];
        let objects = labels.map(|(class, x)| Object::new(Some(class.into()), square(x)));
        let photos = [Photo::new("", [640, 480], objects.into())];
        let cats = [(0.0, 2.0), (-5.0, 1.0), (125.0, 3.0), (200.0, 4.0), (300.0, 5.0), (400.0, 0.5), (100.0, -1.0)];
        let found = [cats.map(|(x, score)| Detection::new("cat", square(x), score)).into()];

        let diagnosis = Diagnosis::new(&photos, &found, 0.0);
        let summary = |mistake: &Mistake<'_>| (mistake.cause, mistake.detection.map(|own| own.score));
        let expected = [
            (Cause::Background, Some(5.0)),
            (Cause::WrongClass, Some(4.0)),
            (Cause::Loose, Some(3.0)),
            (Cause::Duplicate, Some(1.0)),
            (Cause::Background, Some(0.5)),
            (Cause::Missed, None),
            (Cause::Missed, Some(-1.0)),
            (Cause::Missed, None),
        ];
        assert_eq!(Vec::from_iter(diagnosis.mistakes.iter().map(summary)), expected);
        assert_eq!(diagnosis.counts(None, Some(Size::Medium)), diagnosis.counts(None, None));
        assert_eq!(diagnosis.counts(Some("dog"), None), MistakeCounts { boxes: 1, missed: 1, ..Default::default() });
    }

    #[test]
    fn the_causes_add_up_to_the_false_alarms_and_misses() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut draw = || (["a", "b"][rng.usize(..2)], square(200.0 * rng.f64()), rng.f64() - 0.3);
        let mut photos = Vec::new();
        let mut found = Vec::new();
        for _ in 0..30 {
            let objects = [(); 4].map(|()| draw()).map(|(class, rect, _)| Object::new(Some(class.into()), rect));
            photos.push(Photo::new("", [300, 50], objects.into()));
            found.push([(); 6].map(|()| draw()).map(|(class, rect, score)| Detection::new(class, rect, score)).into());
        }
        let diagnosis = Diagnosis::new(&photos, &found, 0.2);
        for score in voc::score(&photos, &found, 0.2) {
            let counts = diagnosis.counts(Some(&score.label), None);
            let false_alarms = counts.wrong_class + counts.loose + counts.duplicate + counts.background;
            assert_eq!(false_alarms, score.at_threshold.false_alarms);
            assert_eq!([counts.boxes, counts.missed], [score.boxes, score.at_threshold.misses]);
        }
    }
}
