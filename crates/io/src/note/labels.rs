//! What reading or writing annotations has to tell the user.

use polycone_learn::Remedy;
use std::path::PathBuf;

/// A finding about annotation files, or the labels made on the page.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum LabelFinding {
    #[error("an annotation file was passed over: {cause}")]
    FileSkipped { cause: String },
    #[error(
        "{count} label file(s) each fit several photos with one stem, and were used for all, such as {}; a file \
         called as in a.png.txt is for one",
        first.display()
    )]
    LabelFileShared { count: usize, first: PathBuf },
    #[error("{count} annotation(s) each fit several photos with one stem; the one taken is such as {}", first.display())]
    NamesakeGuessed { count: usize, first: PathBuf },
    #[error("{count} photo(s) that are not finished were left out, such as {first}")]
    Unfinished { count: usize, first: String },
    #[error("{count} photo(s) have a box that cannot be used, and count as unfinished, such as {first}")]
    UnfinishedForBadBoxes { count: usize, first: String },
    #[error("{count} labelled photo(s) have been moved or renamed, and keep their labels, such as {first}")]
    PhotosMoved { count: usize, first: String },
    #[error("{count} labelled photo(s) are missing, such as {first}; their labels are kept for when they come back")]
    PhotosMissing { count: usize, first: String },
    #[error("{count} finished photo(s) cannot be read, and are left out, such as {first}")]
    PhotosBroken { count: usize, first: String },
    #[error("{count} photo(s) have changed since they were finished, and must be finished again, such as {first}")]
    PhotosChanged { count: usize, first: String },
    #[error("{count} photo(s) keep the labels from the page, although their annotations have changed, such as {first}")]
    AnnotationsOverruled { count: usize, first: String },
    #[error("the labels that were made on the page were not read; for those, give {}", folder.display())]
    OwnLabelsUnread { folder: PathBuf },
    #[error("{cause}; that is left out, and the box is kept ({count} outline(s) in all)")]
    OutlinesUnusable { cause: String, count: usize },
    #[error("{cause}; where it overlaps itself is taken to be outside, so redraw it ({count} polygon(s) in all)")]
    PolygonsCross { cause: String, count: usize },
    #[error("{format} has no outlines, so only their boxes were written: {boxes} box(es)")]
    OutlinesLost { format: String, boxes: usize },
    #[error("a set of segments can have no plain boxes, so those were written as their four corners: {boxes} box(es)")]
    BoxesAsPolygons { boxes: usize },
    #[error("there is no val split, which Ultralytics needs, so {count} of the {photos} training photos became one")]
    ValidationHeldOut { count: usize, photos: usize },
    #[error("there are no photos for the {split} split, which Ultralytics needs to train, so it is empty")]
    SplitEmpty { split: &'static str },
}

impl LabelFinding {
    pub(super) fn remedy(&self) -> Option<Remedy> {
        None
    }
}
