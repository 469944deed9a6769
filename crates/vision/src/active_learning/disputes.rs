//! Likely errors in the labels, from a detector's mistakes on them.

use crate::metrics::mistakes::{Cause, Diagnosis, LabelError, Mistake};
use crate::{Detection, Object, Photo};
use polycone_learn::SortByFloat;
use serde::Serialize;

/// A labelled object that the model gives no score at all is disputed as much as one with this.
const NO_SCORE: f64 = -4.0;
/// The model misses far more objects than it makes up, so a miss says less.
const WEIGHT_OF_MISS: f64 = 0.5;
const MAX_DISPUTES: usize = 40;

/// How the model and the labels disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DisputeKind {
    /// It sees an object that has no box.
    Unlabelled,
    /// It gives an object another class.
    Mislabelled,
    /// It frames an object differently.
    Misplaced,
    /// A box is a copy of another.
    Repeated,
    /// It sees nothing in a box.
    Unseen,
}

/// A place where the model and the labels disagree.
pub struct Dispute {
    /// The photo's position among those that the model was trained on.
    pub photo: usize,
    /// How they disagree.
    pub kind: DisputeKind,
    /// The label.
    pub labelled: Option<Object>,
    /// What the model sees.
    pub found: Option<Detection>,
}

/// The disputes between the labels of `photos` and what was `found` in each, the most confident first.
pub fn find(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<Dispute> {
    let diagnosis = Diagnosis::new(photos, found);
    let mut judged: Vec<_> = diagnosis.mistakes.iter().filter_map(|own| Some((own, judge(own)?))).collect();
    judged.sort_falling(|&(_, (_, value))| value);
    // An object that is both missed and taken for something else is one dispute.
    let is_explained = |miss: &Mistake<'_>| {
        judged
            .iter()
            .any(|(other, _)| other.cause != Cause::Missed && other.photo == miss.photo && other.object == miss.object)
    };
    let dispute = |&(mistake, (kind, _)): &(&Mistake<'_>, (DisputeKind, f64))| Dispute {
        photo: mistake.photo,
        kind,
        labelled: mistake.object.cloned(),
        found: mistake.detection.filter(|_| mistake.cause != Cause::Missed).cloned(),
    };
    let unique = judged.iter().filter(|(mistake, _)| mistake.cause != Cause::Missed || !is_explained(mistake));
    unique.take(MAX_DISPUTES).map(dispute).collect()
}

/// The dispute that a mistake of the model's raises, and its confidence.
fn judge(mistake: &Mistake<'_>) -> Option<(DisputeKind, f64)> {
    let score = mistake.detection.map_or(NO_SCORE, |detection| detection.score.max(NO_SCORE));
    match mistake.cause {
        _ if mistake.label_error == Some(LabelError::Repeated) => Some((DisputeKind::Repeated, f64::INFINITY)),
        _ if mistake.label_error == Some(LabelError::Misplaced) => Some((DisputeKind::Misplaced, score)),
        Cause::Background => Some((DisputeKind::Unlabelled, score)),
        // Few are wrong by chance, so it is at least as telling as the worst miss.
        Cause::WrongClass => Some((DisputeKind::Mislabelled, score - WEIGHT_OF_MISS * NO_SCORE)),
        Cause::Missed => Some((DisputeKind::Unseen, -WEIGHT_OF_MISS * score)),
        Cause::Loose | Cause::Duplicate => None,
    }
}
