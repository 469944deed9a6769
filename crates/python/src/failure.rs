//! The library's errors as Python's exceptions, with the arguments that answer them.

use polycone::{Remedy, io, tasks};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use std::fmt::Display;
use std::path::Path;

/// A Python exception that the library's errors convert to.
pub struct Failure(pub PyErr);

pub type Outcome<T> = Result<T, Failure>;

fn hint(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::NoHeader => "header=False makes it data",
        Remedy::NameLabelColumn => "name the label's column with `label`",
        Remedy::IgnoreColumn => "`ignore` leaves a file's column out",
        Remedy::GiveLabelFile => "give a file of them as `labels`",
        Remedy::ZeroBasedIndices => "if this file counts from 0, give zero_based=True",
        Remedy::NameFormat => "`format` chooses the format",
        Remedy::ChooseSplit => "choose a split with `split`",
        Remedy::ChooseClasses => "`classes` keeps them apart",
        Remedy::SkipBadBoxes => "mend it, or give skip_bad=True",
        Remedy::GiveDataset => "give it as `dataset`",
        Remedy::GiveBackboneFile => "or give its path as `backbone`",
        Remedy::LargerCache => "a larger `cache_mb` would use them",
        Remedy::MoreEffort => "effort=\"best\" uses more",
        Remedy::LabelledOnly => "if they are not labelled yet, labelled_only=True leaves them out",
        Remedy::NetworkFeatures => "try features=\"resnet18\"",
        Remedy::CalibrateProbabilities => "train it with `probability=True`",
        Remedy::LowerThreshold => "a lower `threshold` or `min_size` may find more",
        Remedy::TrainDetector => "a detector does",
        Remedy::UseDetect => "use `detect`",
        Remedy::UsePredict => "use `predict`",
        Remedy::GiveColumnKind => "mend it, or name the word in `missing` or the column in `kinds`",
        Remedy::GiveDateOrder => "give its kind in `kinds`, as \"date-dmy\" or \"date-mdy\"",
        Remedy::ChooseSheet => "`sheet` chooses another",
        Remedy::NameLabelOrOneClass => "name it with `label`, or give one_class=True if there is none",
        Remedy::GiveMinScore => "min_score=0 leaves them out",
        Remedy::MapClasses => "if two names are one class, say so with class_map={NAME: OTHER}",
        _ => return None,
    })
}

/// The message, followed by the argument that answers it.
pub fn with_hint(message: impl Display, remedy: Option<Remedy>) -> String {
    match remedy.and_then(hint) {
        Some(hint) => format!("{message}; {hint}"),
        None => message.to_string(),
    }
}

impl Failure {
    /// With the error's number, Python picks the subclass, such as `FileNotFoundError`.
    pub fn of_file(path: &Path, cause: &std::io::Error) -> Self {
        Self(PyOSError::new_err((cause.raw_os_error(), cause.to_string(), path.as_os_str().to_owned())))
    }

    pub fn value(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(exception): Failure) -> Self {
        exception
    }
}

impl From<tasks::Error> for Failure {
    fn from(error: tasks::Error) -> Self {
        let message = with_hint(&error, error.remedy());
        own_exception(error).map_or_else(|| Self::value(message), Self)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        tasks::Error::from(error).into()
    }
}

impl From<polycone::Error> for Failure {
    fn from(error: polycone::Error) -> Self {
        tasks::Error::from(error).into()
    }
}

/// The exception for an error that is not a `ValueError`: the system's, or one that the user's own code raised.
fn own_exception(error: tasks::Error) -> Option<PyErr> {
    match error {
        tasks::Error::In { cause, .. } => own_exception(*cause),
        tasks::Error::Io(io::Error::Io { path, cause, .. }) => Some(Failure::of_file(&path, &cause).into()),
        tasks::Error::Io(io::Error::Learn(polycone::Error::External(inner))) => match inner.downcast::<PyErr>() {
            Ok(exception) => Some(*exception),
            Err(inner) => own_exception((*inner.downcast::<io::Error>().ok()?).into()),
        },
        _ => None,
    }
}
