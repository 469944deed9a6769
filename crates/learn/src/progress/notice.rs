//! Notes as values: what happened, and which setting would change it.

use std::any::Any;
use std::fmt::{Debug, Display};

/// Something that the user should know. `Display` words it, without naming any front end's flags or arguments.
pub trait Notice: Any + Debug + Display + Send + Sync {
    /// The setting that would change what the note reports, if there is one.
    fn remedy(&self) -> Option<Remedy> {
        None
    }

    /// Whether it says that a solver ran out of work before it met its tolerance.
    fn solver_stopped_short(&self) -> bool {
        false
    }

    /// Whether it only says what is going on, and warns of nothing.
    fn is_routine(&self) -> bool {
        false
    }
}

/// A note that is only words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Text(pub String);

impl Notice for Text {}

impl dyn Notice {
    /// The note itself, if it has this type.
    pub fn downcast_ref<N: Notice>(&self) -> Option<&N> {
        (self as &dyn Any).downcast_ref()
    }
}

/// A setting that answers an error or a note. Each front end names it in its own way: a flag, an argument or a button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Say that a table has no header row.
    NoHeader,
    /// Name a table's label column.
    NameLabelColumn,
    /// Leave a table's column out.
    IgnoreColumn,
    /// Give the labels in a file of their own.
    GiveLabelFile,
    /// Say that a LIBSVM file counts its features from 0.
    ZeroBasedIndices,
    /// Name the annotations' format.
    NameFormat,
    /// Choose one split of a data set.
    ChooseSplit,
    /// Choose classes by name.
    ChooseClasses,
    /// Skip the boxes that cannot be used.
    SkipBadBoxes,
    /// Give the data set whose ids the results refer to.
    GiveDataset,
    /// Give the file of the network that a model was trained with.
    GiveBackboneFile,
    /// Allow the feature cache more memory.
    LargerCache,
    /// Train on a network's features.
    NetworkFeatures,
    /// Give the model before the data.
    GiveModelFirst,
    /// Train with calibrated probabilities.
    CalibrateProbabilities,
    /// Report boxes with lower scores, or smaller ones.
    LowerThreshold,
    /// Train a detector in place of a classifier.
    TrainDetector,
    /// Run the model on photos to find boxes.
    UseDetect,
    /// Run the model to answer for each row or photo.
    UsePredict,
    /// Let training take longer.
    MoreEffort,
    /// Leave out the photos that have no label file.
    LabelledOnly,
    /// Say what the column holds, or that the word stands for a missing value.
    GiveColumnKind,
    /// Say whether a column's dates start with the day or the month.
    GiveDateOrder,
    /// Name the workbook's sheet.
    ChooseSheet,
    /// Name the label's column, or say that all rows are of one class.
    NameLabelOrOneClass,
    /// Take only the detections with some score.
    GiveMinScore,
    /// Say which of the data's classes is which of the model's.
    MapClasses,
}
