//! Errors that name the file, the place and the cause.

use crate::note::{Finding, Note, place};
use polycone_learn::columns::ColumnError;
use polycone_learn::{Monitor, Remedy};
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use polycone_learn::columns::quoted;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The file's content cannot be used.
    #[error("{}: {cause}", place(path, *line))]
    #[non_exhaustive]
    Content {
        /// The file.
        path: PathBuf,
        /// The physical line, from 1, where the format has lines.
        line: Option<usize>,
        /// What is wrong.
        cause: String,
        /// The setting that would let the file be read, if there is one.
        remedy: Option<Remedy>,
    },
    /// Work on what was read failed or was cancelled.
    #[error(transparent)]
    Learn(#[from] polycone_learn::Error),
}

impl Error {
    /// The setting that would avoid the error, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Error::Content { remedy, .. } => *remedy,
            Error::Learn(polycone_learn::Error::External(inner)) => match inner.downcast_ref::<ColumnError>() {
                Some(error) => error.remedy,
                None => inner.downcast_ref::<Error>()?.remedy(),
            },
            _ => None,
        }
    }
}

impl From<Error> for polycone_learn::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Learn(inner) => inner,
            other => Self::External(other.into()),
        }
    }
}

/// A file, and perhaps a line of it, that an error or a note can point at.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub(crate) path: &'a Path,
    pub(crate) line: Option<usize>,
}

impl<'a> At<'a> {
    /// The file as a whole.
    pub fn file(path: &'a Path) -> Self {
        At { path, line: None }
    }

    /// A line, counted from 1.
    pub fn line(path: &'a Path, line: usize) -> Self {
        At { path, line: Some(line) }
    }

    /// An error in the content here.
    pub fn error(self, cause: impl Display) -> Error {
        self.error_with_remedy(cause, None)
    }

    /// An error that a setting would avoid.
    pub fn error_with_remedy(self, cause: impl Display, remedy: impl Into<Option<Remedy>>) -> Error {
        Error::Content { path: self.path.into(), line: self.line, cause: cause.to_string(), remedy: remedy.into() }
    }

    /// A refusal by the operating system.
    pub fn io(self, cause: std::io::Error) -> Error {
        Error::Io { path: self.path.into(), cause }
    }

    pub(crate) fn note(self, monitor: Monitor<'_>, finding: impl Into<Finding>) {
        monitor.notify(Note { path: self.path.into(), line: self.line, finding: finding.into() });
    }
}

/// Returns an error at the given place, with a formatted cause, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $at:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($at.error(format!($($cause)+)));
        }
    };
}
pub(crate) use ensure;
