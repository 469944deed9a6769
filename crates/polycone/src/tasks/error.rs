//! Why a task failed.

use crate::{Remedy, io};
use std::path::{Path, PathBuf};

/// A result whose error is a task's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a task failed. No message names a flag or an argument; [`Error::remedy`] lets a front end add its own.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or the work on it failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Work on this file's content failed.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    In {
        /// The file.
        path: PathBuf,
        /// What failed.
        cause: Box<Error>,
    },
    /// An output is one of the task's own inputs.
    #[error("{}: it is an input, and would be overwritten", path.display())]
    #[non_exhaustive]
    OverwritesInput {
        /// The file.
        path: PathBuf,
    },
    /// What was given as the model is some other kind of file.
    #[error(transparent)]
    NotAModel(io::Error),
    /// The model is of a kind that cannot do this.
    #[error("{}: it is a {kind}, not {wanted}", path.display())]
    #[non_exhaustive]
    WrongKind {
        /// The model's file.
        path: PathBuf,
        /// What it is.
        kind: &'static str,
        /// What it would have to be.
        wanted: &'static str,
        /// The task that it is for.
        remedy: Option<Remedy>,
    },
    /// The other photos were done, and each of these was reported as it came.
    #[error("{failed} of {total} images could not be done")]
    #[non_exhaustive]
    PhotosFailed {
        /// How many failed.
        failed: usize,
        /// How many there were.
        total: usize,
    },
    /// The other videos were done, and each of these was reported as it came.
    #[error("{failed} of {total} videos could not be done")]
    #[non_exhaustive]
    VideosFailed {
        /// How many failed.
        failed: usize,
        /// How many there were.
        total: usize,
    },
    /// An edit started from labels that have since been changed from elsewhere.
    #[error("{name}: its labels were changed elsewhere; read them again")]
    #[non_exhaustive]
    EditConflict {
        /// The photo.
        name: String,
    },
    /// The function that takes the results failed.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Error::Io(error.into())
    }
}

impl Error {
    /// The setting or the other task that would avoid the error, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Error::Io(error) => error.remedy(),
            Error::In { cause, .. } => cause.remedy(),
            Error::NotAModel(_) => Some(Remedy::GiveModelFirst),
            Error::WrongKind { remedy, .. } => *remedy,
            _ => None,
        }
    }

    /// Whether the task's settings are at fault, and not its data.
    pub fn is_misuse(&self) -> bool {
        matches!(self.learning_error(), Some(crate::Error::Setting(_)))
    }

    /// Whether the monitor stopped the task.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.learning_error(), Some(crate::Error::Cancelled))
    }

    fn learning_error(&self) -> Option<&crate::Error> {
        match self {
            Error::Io(io::Error::Learn(error)) => Some(error),
            Error::In { cause, .. } => cause.learning_error(),
            _ => None,
        }
    }
}

/// Naming the file that an error is about.
pub(super) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::In { path: path.into(), cause: Box::new(cause.into()) })
    }
}
