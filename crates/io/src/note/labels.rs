//! What reading or writing annotations has to tell the user.

use polycone_learn::Remedy;

/// A finding about annotation files, or the labels made on the page.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LabelFinding {}

impl LabelFinding {
    pub(super) fn remedy(&self) -> Option<Remedy> {
        None
    }
}
