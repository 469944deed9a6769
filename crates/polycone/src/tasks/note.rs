//! What a task has to tell the user, short of failing.

use crate::{Notice, Remedy};
use std::path::PathBuf;

/// A note from a task itself, rather than from reading a file or from training.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[cfg_attr(not(feature = "images"), allow(dead_code, reason = "most are about photos"))]
pub enum Note {
    #[error("every split is in use ({})", splits.join(", "))]
    EverySplit { splits: Vec<String> },
    #[error("{}: its folders are splits ({}), and {split} was taken", folder.display(), splits.join(", "))]
    SplitTaken { folder: PathBuf, split: String, splits: Vec<String> },
    #[error("{}: it has {format} boxes, which a classifier does not use", folder.display())]
    BoxesUnused { folder: PathBuf, format: String },
    #[error("using hand-made features, since this build runs no network; one is usually far better")]
    HandMadeFeatures,
    #[error("the visual words were learned from these photos; to describe others alike, give {} as the features", words.display())]
    WordsSaved { words: PathBuf },
    #[error("one scale was set for these deep images; to describe others alike, give {} as the features", features.display())]
    ToneRangeSaved { features: PathBuf },
    #[error(
        "its input is the photos' features, as embedding them with this model writes them; with a size, it is the photo"
    )]
    ExportTakesFeatures,
    #[error("the model rejects no rows, so there is nothing to explain")]
    NothingToExplain,
    #[error("{}: it has no labels, so its photos are taken for empty scenes, and every box is a false alarm", folder.display())]
    TakenForEmptyScenes { folder: PathBuf },
    #[error("nothing was found")]
    NothingFound,
    #[error("detections of {label:?} are scored against the only class, {class:?}")]
    ClassesEquated { label: String, class: String },
    #[error("classes that the model does not have are left out: {classes:?}")]
    ClassesNotInModel { classes: Vec<String> },
    #[error("results of classes without any true box are false alarms, and have no AP: {classes:?}")]
    ClassesNotInTruth { classes: Vec<String> },
    #[error("classes without any result score 0, and count in the mean: {classes:?}")]
    ClassesNotInResults { classes: Vec<String> },
    #[error(
        "COCO's rules count only the {limit} highest-scoring boxes of a class in a photo, so {boxes} box(es) in {photos} \
         photo(s) were left out; VOC's rules have no limit"
    )]
    BoxesOverLimit { limit: usize, boxes: usize, photos: usize },
    #[error("{count} labelled object(s) have no outline, and so no part in the masks' AP")]
    NoOutlines { count: usize },
    #[error("{video}: objects that were followed through {min_frames} frames or more: {counts}")]
    ObjectsCounted { video: String, counts: String, min_frames: usize },
    #[error("{file}: a zone or a line lies wholly outside its {}×{} pixels", size[0], size[1])]
    MarkingOutside { file: String, size: [usize; 2] },
    #[error("the models are compared on the classes that both have, without {classes:?}")]
    ClassesNotCompared { classes: Vec<String> },
}

impl Notice for Note {
    fn remedy(&self) -> Option<Remedy> {
        match self {
            Note::EverySplit { .. } | Note::SplitTaken { .. } => Some(Remedy::ChooseSplit),
            Note::BoxesUnused { .. } => Some(Remedy::TrainDetector),
            Note::ClassesNotInModel { .. } | Note::ClassesNotInTruth { .. } => Some(Remedy::MapClasses),
            Note::NothingFound => Some(Remedy::LowerThreshold),
            _ => None,
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Note::ObjectsCounted { .. })
    }
}
