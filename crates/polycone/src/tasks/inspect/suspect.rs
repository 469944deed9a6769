//! What looks wrong in a table or among boxes.

use crate::{Notice, Remedy};
use serde::{Serialize, Serializer};

/// A class needs this many rows for one to be held out while two are fitted.
pub(super) const MIN_ROWS: usize = 3;

/// Something in the data that is more likely a slip than meant. It serialises as its message.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Suspect {
    #[error("{count} feature(s) never change, such as {first}")]
    ConstantFeatures { count: usize, first: String },
    #[error("{0}")]
    LookalikeLabels(polycone_learn::Note),
    #[error("{count} class(es) have fewer than {MIN_ROWS} rows, such as {first:?}")]
    RareClasses { count: usize, first: String },
    #[error("not every row has a label")]
    MissingLabels,
    #[cfg(feature = "images")]
    #[error("{count} box(es) {oddity}, as in {}", photos.join(", "))]
    OddBoxes { oddity: BoxOddity, count: usize, photos: Vec<String> },
    #[cfg(feature = "images")]
    #[error("{cause}; this would stop training")]
    UnreadablePhoto { cause: String },
    #[cfg(feature = "images")]
    #[error("{count} image(s) have several frames or pages, and only the first is used, such as {}", first.display())]
    SeveralFrames { count: usize, first: std::path::PathBuf },
    #[cfg(feature = "images")]
    #[error("there is no box to learn from; this would stop training")]
    NoBoxes,
    #[cfg(feature = "images")]
    #[error("every box of {class:?} is too small, or too far outside its photo; this would stop training")]
    NoUsableBoxes { class: String },
}

/// A way in which a box is odd.
#[cfg(feature = "images")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum BoxOddity {
    #[strum(to_string = "have a side under 5 pixels")]
    Tiny,
    #[strum(to_string = "lie mostly outside their image")]
    Outside,
    #[strum(to_string = "are over ten times as long as they are wide")]
    Thin,
    #[strum(to_string = "repeat another box")]
    Repeated,
    #[strum(to_string = "have no label although others do")]
    Unlabelled,
}

impl Notice for Suspect {
    fn remedy(&self) -> Option<Remedy> {
        matches!(self, Suspect::MissingLabels).then_some(Remedy::NameLabelColumn)
    }
}

impl Serialize for Suspect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
