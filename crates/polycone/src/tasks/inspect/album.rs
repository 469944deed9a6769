//! Describing photos that are labelled as wholes.

use crate::io::{Album, AlbumLabels};
use crate::tasks::outline::{Outline, as_object, row};
use serde::Serialize;

/// What a folder of photos without boxes holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "photos")]
#[non_exhaustive]
pub struct AlbumSummary {
    /// Each class, and the number of photos that have it.
    #[serde(serialize_with = "as_object")]
    pub classes: Vec<(String, usize)>,
}

impl AlbumSummary {
    pub(super) fn new(album: Album) -> Self {
        let classes = match album.labels {
            AlbumLabels::Single(labels) => labels.classes().iter().cloned().zip(labels.counts()).collect(),
            AlbumLabels::Several(classes, truth) => {
                let counts = truth.iter().map(|column| column.iter().filter(|has| **has == Some(true)).count());
                classes.into_iter().zip(counts).collect()
            }
        };
        Self { classes }
    }

    pub(super) fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        outline.line(format!("photos of {} classes, without boxes", self.classes.len()));
        outline.table(&["class", "photos"], self.classes.iter().map(|(class, count)| row![class, count]));
        outline
    }
}
