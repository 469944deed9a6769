//! What labelling takes and gives.

use super::labelled_box::LabelledBox;
use crate::vision::Rect;
use polycone_vision::active_learning::{Accuracy, Advice, ClassEstimate, DisputeKind};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What the user has said of an object that is to be outlined. It needs a box, or a point inside.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Prompt {
    /// Its class. What has been labelled of that decides among the outlines.
    pub label: String,
    /// A rough box round it.
    #[serde(rename = "box")]
    pub rect: Option<[f64; 4]>,
    /// Points on it.
    pub inside: Vec<[f64; 2]>,
    /// Points that are not on it.
    pub outside: Vec<[f64; 2]>,
    /// The part of the photo that the user has zoomed in on, which tells how small the object may be.
    pub view: Option<[f64; 4]>,
}

/// A photo's labels, as they are or as they should become.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Stands for the labels that were read. An edit is refused if they have changed since. A class that has been
    /// renamed since gets its new name.
    pub revision: String,
    /// All of its boxes.
    pub boxes: Vec<LabelledBox>,
    /// The suggestions that have been dealt with, and that are not to come again.
    #[serde(default)]
    pub dropped: Vec<[f64; 4]>,
    /// Whether every object in it has its box. Only such photos are trained on.
    pub finished: bool,
}

/// One photo.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sheet {
    /// Its path in the folder.
    pub name: String,
    /// Its upright width and height.
    pub size: [usize; 2],
    /// Why it cannot be opened.
    pub problem: Option<String>,
    /// `train`, `val` or `test`, in a folder that has splits.
    pub split: Option<&'static str>,
    /// As in [`Status::renames`], up to the names that its boxes have.
    pub renames: Vec<[String; 2]>,
    /// Its labels, to change and hand back.
    #[serde(flatten)]
    pub labels: Edit,
}

/// How far a photo has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PhotoState {
    /// It has neither boxes nor suggestions.
    Unlabelled,
    /// The model has suggestions for it.
    Suggested,
    /// It has boxes, and is not finished.
    Started,
    /// It is finished.
    Done,
    /// It is finished, with nothing in it.
    Empty,
    /// It cannot be opened.
    Broken,
    /// It has left the folder since that was opened.
    Missing,
}

/// A photo in the list of all.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PhotoEntry {
    /// Its path in the folder.
    pub name: String,
    /// How far it has come.
    pub state: PhotoState,
    /// Those of its boxes or, without any, of its suggestions.
    pub classes: Vec<String>,
    /// `train`, `val` or `test`, in a folder that has splits.
    pub split: Option<&'static str>,
    /// Rises whenever its file changes.
    pub version: u64,
}

/// A class.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ClassCount {
    /// Its name.
    pub name: String,
    /// The number of its boxes.
    pub boxes: usize,
}

/// What the model is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Activity {
    /// Too few photos are finished.
    Waiting,
    /// It is fetching or loading its network.
    #[default]
    Preparing,
    /// It is learning the latest labels.
    Training,
    /// It has learned them.
    Ready,
    /// It could not.
    Failed,
}

/// Where the model stands.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Learning {
    /// What it is doing.
    pub activity: Activity,
    /// How a download is going, or why training failed.
    pub detail: Option<String>,
    /// How many times it has been trained.
    pub round: u64,
    /// Whether it can suggest.
    pub has_model: bool,
    /// The finished photos that it last learned from.
    pub photos: usize,
    /// How many more must be finished, with boxes, before it starts.
    pub photos_needed: usize,
    /// Why it has no network, and suggests from templates.
    pub no_network: Option<String>,
    /// How good it is.
    #[serde(flatten)]
    pub measures: Measures,
}

/// How good a model is.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Measures {
    /// Its accuracy on a typical photo after each round. The last is the present model's.
    pub accuracy: Vec<Accuracy>,
    /// The same for each class that the present model could be measured on.
    pub classes: Vec<ClassEstimate>,
    /// What to do next.
    pub advice: Advice,
    /// Whether the latest photos have added next to nothing.
    pub has_levelled_off: bool,
}

/// Where outlining stands.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Outlines {
    /// Whether new objects keep their outlines, or only their tight boxes.
    pub is_on: bool,
    /// Whether SAM is there.
    pub is_ready: bool,
    /// How its download is going.
    pub progress: Option<String>,
    /// Why it cannot be had.
    pub problem: Option<String>,
}

/// Where the whole work stands. It serialises with all that the page shows, such as the learning curve.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Changes whenever the list of photos or their order does.
    pub version: u64,
    /// The folder's name.
    pub folder: String,
    /// The number of photos that are in it.
    pub photos: usize,
    /// The number that are finished.
    pub finished: usize,
    /// The classes, in the order in which they were added.
    pub(super) classes: Vec<ClassCount>,
    /// Each class's red, green and blue, as drawings have them.
    pub colours: std::collections::BTreeMap<String, [u8; 3]>,
    /// Each renaming or merging of a class so far, as its old name and its new one.
    pub renames: Vec<[String; 2]>,
    /// Where the model stands.
    pub(super) learner: Learning,
    /// Where outlining stands.
    pub(super) outlines: Outlines,
    /// What was skipped or assumed when the folder was last read.
    pub notes: Vec<String>,
}

impl Status {
    /// Each class with its number of boxes, in the order in which they were added.
    pub fn classes(&self) -> impl Iterator<Item = (&str, usize)> {
        self.classes.iter().map(|class| (class.name.as_str(), class.boxes))
    }

    /// Whether there is a model to suggest boxes.
    pub fn has_model(&self) -> bool {
        self.learner.has_model
    }

    /// Whether new objects keep their outlines, or only their tight boxes.
    pub fn keeps_outlines(&self) -> bool {
        self.outlines.is_on
    }

    /// What to do next, in one line.
    pub fn advice(&self) -> String {
        self.learner.measures.advice.to_string()
    }

    /// The latest model's mean AP on a typical photo, as estimated from held-out ones, once there are enough to tell.
    pub fn held_out_ap(&self) -> Option<f64> {
        self.learner.measures.accuracy.last().map(|accuracy| accuracy.estimate.ap)
    }
}

/// A place where the model and the labels disagree.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dispute {
    /// The photo's position.
    pub photo: usize,
    /// Its path in the folder.
    pub name: String,
    /// Its width and height.
    pub size: [usize; 2],
    /// How they disagree.
    pub kind: DisputeKind,
    /// The label.
    pub labelled: Option<LabelledBox>,
    /// What the model sees.
    pub found: Option<LabelledBox>,
    /// What takes the label's place, or is added, if the model is right.
    pub mended: Option<LabelledBox>,
}

impl Dispute {
    /// Where it is.
    pub(super) fn rect(&self) -> Option<Rect> {
        self.labelled.as_ref().or(self.found.as_ref()).map(|own| own.rect.into())
    }
}

/// What an export wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The new folder.
    pub path: PathBuf,
    /// The number of photos.
    pub photos: usize,
    /// The number of boxes.
    pub boxes: usize,
    /// What the format could not hold.
    pub notes: Vec<String>,
}
