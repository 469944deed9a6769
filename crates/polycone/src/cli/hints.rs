//! The flags that answer the library's errors and notes.

use crate::Remedy;
use std::fmt::Display;

fn hint(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::NoHeader => "--header no makes it data",
        Remedy::NameLabelColumn => "name the label's column with --label",
        Remedy::IgnoreColumn => "--ignore leaves the column out",
        Remedy::GiveLabelFile => "give a file of them with --labels",
        Remedy::ZeroBasedIndices => "if this file counts from 0, give --index-base 0",
        Remedy::NameFormat => "--format chooses the format",
        Remedy::ChooseSplit => "choose a split with --split",
        Remedy::ChooseClasses => "--classes keeps them apart",
        Remedy::SkipBadBoxes => "mend it, or give --skip-bad",
        Remedy::GiveDataset => "give it with --dataset",
        Remedy::GiveBackboneFile => "or give its path with --backbone",
        Remedy::LargerCache => "a larger --cache would use them",
        Remedy::NetworkFeatures => "try --features resnet18",
        Remedy::GiveModelFirst => "the model comes first, before the data",
        Remedy::CalibrateProbabilities => "train it with --probabilities",
        Remedy::LowerThreshold => "a lower --threshold or --min-size may find more",
        Remedy::TrainDetector => "`train detector` does",
        Remedy::UseDetect => "use `polycone detect`",
        Remedy::UsePredict => "use `polycone predict`",
        Remedy::MoreEffort => "--effort best uses more",
        Remedy::LabelledOnly => "if they are not labelled yet, --labelled-only leaves them out",
        Remedy::GiveColumnKind => "mend it, or use --missing WORD, --column NAME=KIND or --ignore NAME",
        Remedy::GiveDateOrder => "give --column NAME=date-dmy or NAME=date-mdy",
        Remedy::ChooseSheet => "--sheet chooses another",
        Remedy::NameLabelOrOneClass => "name it with --label, or give --one-class if there is none",
        Remedy::GiveMinScore => "`convert --min-score 0` leaves them out",
        Remedy::MapClasses => "if two names are one class, say so with --map NAME=OTHER",
        _ => return None,
    })
}

/// The message, followed by the flag that answers it.
pub fn with_hint(message: impl Display, remedy: Option<Remedy>) -> String {
    match remedy.and_then(hint) {
        Some(hint) => format!("{message}; {hint}"),
        None => message.to_string(),
    }
}
