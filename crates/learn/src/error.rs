//! What can go wrong while learning or predicting.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why training or prediction was refused or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range or does not fit the others.
    #[error("{0}")]
    Setting(String),
    /// The data cannot be used as it is.
    #[error("{0}")]
    Data(String),
    /// The rows have another width than the model was trained on.
    #[error("the model expects {expected} features but the data has {found}; extract them as for training")]
    FeatureCount {
        /// The model's width.
        expected: usize,
        /// The data's width.
        found: usize,
    },
    /// The program has no minimum under these settings.
    #[error("the objective is unbounded: {0}")]
    Unbounded(String),
    /// The parts of a stored model do not fit together.
    #[error("the model is inconsistent: {0}")]
    Model(String),
    /// Code supplied by the caller, such as an image source, failed.
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),
    /// The [`Monitor`](crate::Monitor) asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Refuses rows of another width than a model's.
    pub(crate) fn check_width(expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Error::FeatureCount { expected, found }) }
    }
}

/// Returns the given [`Error`] variant with a formatted message.
#[macro_export]
macro_rules! refuse {
    ($variant:ident, $($message:tt)+) => {
        return Err($crate::Error::$variant(format!($($message)+)).into())
    };
}

/// Returns the given [`Error`] variant with a formatted message unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::refuse!($variant, $($message)+);
        }
    };
}

/// Refuses a setting that is not a positive, finite number.
pub fn positive(name: &str, value: impl Into<Option<f64>>) -> Result<()> {
    if let Some(value) = value.into() {
        require!(value > 0.0 && value.is_finite(), Setting, "{name} must be a positive number, not {value}");
    }
    Ok(())
}
