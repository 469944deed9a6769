//! What to do next, in one line.

use super::estimate::{ClassEstimate, Estimate, MIN_PHOTOS};
use super::learning_curve::LearningCurve;
use polycone_learn::stats::argmin;
use serde::{Serialize, Serializer};

/// The accuracy of a class with fewer boxes says little.
const MIN_BOXES: usize = 10;
/// A model whose every class is likely to have this AP has little left to learn.
const GOOD_AP: f64 = 0.85;
/// An interval wider than this is no ground for stopping.
const MAX_WIDTH: f64 = 0.25;
/// A class that is this far under the mean is the one to work on.
const LAG: f64 = 0.1;

/// It serialises as its message.
#[derive(Clone, Debug, Default, PartialEq, thiserror::Error)]
pub enum Advice {
    /// Nothing can be told yet.
    #[default]
    #[error("Keep going: the accuracy shows once about {MIN_PHOTOS} photos with boxes are finished.")]
    Start,
    /// No photo is left.
    #[error("Every photo is finished. Review the labels, and then train in full.")]
    AllDone,
    /// This class has so few boxes, or all in one photo.
    #[error("Label more photos with “{0}”: there are too few to tell how well it is found.")]
    Rare(String),
    /// The interval is wide.
    #[error("Keep going: there are too few photos to be sure of this figure.")]
    Unsure,
    /// Every class is found well.
    #[error("You can stop: it finds nearly everything in photos like these.")]
    Good,
    /// The curve is flat.
    #[error("It has levelled off, so more photos like these add little. Review the labels, and then train in full.")]
    LevelledOff,
    /// This class is far behind.
    #[error("Keep going, above all with “{0}”, which it finds least well.")]
    Weak(String),
    /// None of those.
    #[error("Keep going: more photos should still help.")]
    Gaining,
}

impl Serialize for Advice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Advice {
    /// For a model with these `classes`, in a folder that has so many `unlabelled` photos left.
    pub fn new(estimate: Option<&Estimate>, curve: &LearningCurve, classes: &[&str], unlabelled: usize) -> Self {
        let Some(Estimate { mean, classes: measured }) = estimate.filter(|_| unlabelled > 0) else {
            return if unlabelled == 0 && !classes.is_empty() { Self::AllDone } else { Self::Start };
        };
        let boxes = |name: &str| measured.iter().find(|own| own.name == name).map_or(0, |own| own.boxes);
        let rarest = classes.iter().min_by_key(|name| boxes(name)).filter(|name| boxes(name) < MIN_BOXES);
        let weakest = argmin(measured.iter().map(|own| own.accuracy.ap as f32)).map(|class| &measured[class]);
        let lags = |class: &&ClassEstimate| class.accuracy.ap < mean.ap - LAG;
        match (rarest, weakest.filter(lags)) {
            (Some(&name), _) if classes.len() > 1 => Self::Rare(name.into()),
            _ if rarest.is_some() || mean.high - mean.low > MAX_WIDTH => Self::Unsure,
            _ if measured.iter().all(|own| own.accuracy.low >= GOOD_AP) => Self::Good,
            _ if curve.has_levelled_off() => Self::LevelledOff,
            (_, Some(class)) => Self::Weak(class.name.clone()),
            _ => Self::Gaining,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::active_learning::Interval;

    /// For a cat with 50 boxes and a dog, with these APs and intervals that reach so far down.
    fn advice(aps: [f64; 2], reach: f64, dogs: usize) -> Advice {
        let interval = |ap: f64| Interval { ap, low: ap - reach, high: ap };
        let class = |name: &str, boxes, ap| ClassEstimate { name: name.into(), boxes, accuracy: interval(ap) };
        let classes = vec![class("cat", 50, aps[0]), class("dog", dogs, aps[1])];
        let estimate = Estimate { mean: interval((aps[0] + aps[1]) / 2.0), classes };
        Advice::new(Some(&estimate), &LearningCurve::default(), &["cat", "dog"], 100)
    }

    #[test]
    fn it_says_stop_only_when_every_class_is_surely_good() {
        assert_eq!(advice([0.95, 0.95], 0.05, 50), Advice::Good);
        assert_eq!(advice([0.95, 0.95], 0.05, 3), Advice::Rare("dog".into()));
        assert_eq!(advice([0.95, 0.95], 0.3, 50), Advice::Unsure);
        assert_eq!(advice([0.99, 0.7], 0.05, 50), Advice::Weak("dog".into()));
        assert_eq!(advice([0.8, 0.8], 0.05, 50), Advice::Gaining);
        let without = |classes: &[&str], left| Advice::new(None, &LearningCurve::default(), classes, left);
        assert_eq!([without(&[], 9), without(&["cat"], 0)], [Advice::Start, Advice::AllDone]);
    }
}
