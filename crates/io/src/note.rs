//! What reading or writing a file has to tell the user, short of failing.

mod labels;
mod tables;

pub use labels::LabelFinding;
pub use tables::TableFinding;

use polycone_learn::columns::ColumnFinding;
use polycone_learn::{Notice, Remedy};
use std::fmt;
use std::path::{Path, PathBuf};

/// Something that was skipped or assumed in a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// The file.
    pub path: PathBuf,
    /// The physical line, from 1, where the format has lines.
    pub line: Option<usize>,
    /// What was found there.
    pub finding: Finding,
}

/// What a [`Note`] says. Columns and cells are given as messages show them: quoted, or by their number.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum Finding {
    #[error(transparent)]
    Table(#[from] TableFinding),
    #[error(transparent)]
    Labels(#[from] LabelFinding),
    #[error("it is not UTF-8, so it was read as {encoding}")]
    NotUtf8 { encoding: &'static str },
    #[error("{count} line(s) above the header were skipped")]
    LinesAboveHeader { count: usize },
    #[error("this row was taken for the header although it has numbers")]
    HeaderWithNumbers,
    #[error("{count} empty row(s) were skipped")]
    EmptyRows { count: usize },
    #[error("the header comes again {count} time(s), and was skipped")]
    RepeatedHeaders { count: usize },
    #[error("its first line, {name}, was taken for a header")]
    HeaderSkipped { name: String },
    #[error("{count} row(s) without a label were left out, starting with this one")]
    RowsWithoutLabel { count: usize },
    #[error("no column looks like a label, so all the rows are taken for one class")]
    NoLabelColumn,
    #[error("of its {sheets} sheets, {name} was read")]
    SheetChosen { name: String, sheets: usize },
    #[error("{count} empty column(s) were skipped: {}", first.join(", "))]
    EmptyColumns { count: usize, first: Vec<String> },
    #[error("{count} column(s) that the model does not use were skipped, starting with {first}")]
    UnusedColumns { count: usize, first: String },
    #[error("the unnamed first column was taken for row numbers, and dropped")]
    RowNumbers,
    #[error("column {column} was taken for the label")]
    LabelGuessed { column: String },
    #[error("column {column} only counts upwards, as an id does")]
    ColumnLikeId { column: String },
    #[error("some columns have no name or share one, so later files are matched by position")]
    ColumnsByPosition,
    #[error("{cell} was read as thousands, going by the file's other numbers")]
    Thousands { cell: String },
    #[error("it has index 0, so indices are taken to start there")]
    ZeroBased,
    #[error("features beyond the model's last, index {last}, were dropped")]
    FeaturesDropped { last: usize },
    #[error("it was read as {format}, and also has {other}")]
    SeveralFormats { format: String, other: String },
    #[error("its {split} split, {place}, was not found")]
    SplitMissing { split: String, place: String },
    #[error("its photos that {} also labels were taken from there", earlier.display())]
    LabelledTwice { earlier: PathBuf },
    #[error("{count} image(s) that no annotation names were left out, such as {}", first.display())]
    UnlistedImages { count: usize, first: PathBuf },
    #[error("{cause}; it was skipped")]
    BoxSkipped { cause: String },
    #[error("shape {number} is a {kind}, which has no area, and was skipped")]
    ShapeWithoutArea { number: usize, kind: String },
    #[error("it was labelled without the image's EXIF orientation, so its boxes were turned with the image")]
    BoxesTurned,
    #[error(
        "it gives the size {}×{}, but the image is {}×{}; the boxes were not rescaled",
        stated[0], stated[1], actual[0], actual[1]
    )]
    SizeDiffers { stated: [f64; 2], actual: [f64; 2] },
    #[error("poses were merged, taking {}", merged.join(" and "))]
    PosesMerged { merged: Vec<String> },
    #[error("{format} has no ellipses, so their bounds were written: {boxes} box(es)")]
    EllipsesLost { format: String, boxes: usize },
    #[error("{format} has no landmarks, so they were left out: {boxes} box(es)")]
    LandmarksLost { format: String, boxes: usize },
    #[error("{format} cannot mark a box as ignored, so ordinary ones were written: {boxes} box(es)")]
    IgnoredMarksLost { format: String, boxes: usize },
    #[error("{format} cannot hold a box that lies far beyond its image, so such were cut to it: {boxes} box(es)")]
    BoxesCut { format: String, boxes: usize },
    #[error("it could not be cached: {cause}")]
    NotCached { cause: String },
    #[error("fetching the network {name} ({megabytes} MB) into this folder, which happens only once")]
    Fetching { name: String, megabytes: usize },
    #[error("the server limits its rate, so the download waits {seconds} s")]
    RateLimited { seconds: u64 },
    #[error("{count} of its {photos} photos have no label file, or one without any box, which marks them as empty")]
    NoLabelFiles { count: usize, photos: usize },
    #[error("{count} photo(s) without a label file were left out")]
    UnlabelledLeftOut { count: usize },
    #[error("{count} file(s) in {name} were left out, such as {}; that is not read, so {advice}", first.display())]
    FormatNotRead { count: usize, first: PathBuf, name: &'static str, advice: &'static str },
    #[error("other files were passed over ({kinds}), such as {}", first.display())]
    OtherFiles { kinds: String, first: PathBuf },
    #[error("it holds no photo that can be read, so it is no class")]
    ClassWithoutPhotos,
    #[error("{count} photo(s) in deeper folders count for the class folder above them, such as {}", first.display())]
    NestedPhotos { count: usize, first: PathBuf },
    #[error("it is the only folder, so those inside it were taken for the classes")]
    ClassesOneLevelDown,
    #[error("{count} label file(s) match no photo, such as {}", first.display())]
    LabelsWithoutPhoto { count: usize, first: PathBuf },
    #[error("{count} photo(s) were not where the labels say, and were found by name, such as {}", first.display())]
    FoundElsewhere { count: usize, first: PathBuf },
    #[error("{count} photo(s) are listed more than once, such as {}", first.display())]
    ListedTwice { count: usize, first: PathBuf },
    #[error("several of its classes are called {name}, and were taken for one")]
    SharedClassName { name: String },
    #[error("its classes have no names, so they are called class_0, class_1 and so on; classes.txt would name them")]
    ClassesNumbered,
    #[error("its names differ from those in {}, which were used", used.display())]
    NamesDiffer { used: PathBuf },
    #[error("a sixth value in a row was taken for a confidence or a track's number, and dropped")]
    SixthValue,
    #[error("it holds {content}, not boxes, and was passed over")]
    NotBoxes { content: &'static str },
    #[error("{count} shape(s) that are no boxes were skipped, starting with this {kind}")]
    ShapesSkipped { count: usize, kind: String },
    #[error("{count} task(s) that nobody has finished were left out")]
    TasksUnfinished { count: usize },
    #[error("{count} task(s) were labelled more than once; the ground truth or else the last labelling was taken")]
    TasksLabelledTwice { count: usize },
    #[error("in {count} result(s), image_id and file_name mean different photos; file_name was followed")]
    IdsDisagreeWithNames { count: usize },
    #[error(
        "its image ids were taken for {meaning}, although they also fit {other}; a file_name in each would settle it"
    )]
    AmbiguousIds { meaning: &'static str, other: &'static str },
    #[error("its image ids are not the truth's, and were taken for the names of the photos, which they fit")]
    IdsTakenForNames,
    #[error("{count} photo(s) are not there and have no stated size, so the counts of mistakes by size are rough")]
    SizesUnknown { count: usize },
    #[error("it has no boxes of {classes:?}, so its photos are no background to those")]
    ClassesElsewhere { classes: Vec<String> },
    #[error("it has no splits, so all of it was taken")]
    TakenWhole,
    #[error("{count} box(es) score under 0, the detector's usual threshold, and were taken too")]
    LowScores { count: usize },
    #[error("{cause}; its labels were left out")]
    PhotoLeftOut { cause: String },
    #[error("{count} labelled photo(s) are not files in this folder, and were left out, such as {}", first.display())]
    PhotosOutside { count: usize, first: PathBuf },
    #[error("one file cannot hold splits, so these were merged: {}", splits.join(", "))]
    SplitsMerged { splits: Vec<String> },
    #[error("{count} photo(s) that are in no split were written as train")]
    PhotosWithoutSplit { count: usize },
    #[error("frames may be missing or damaged; ffmpeg says: {complaint}")]
    VideoDamaged { complaint: String },
    #[error("the connection is lost, and is being made again")]
    CameraLost,
    #[error("the connection is back")]
    CameraBack,
    #[error("the photos in {names:?} are taken for bad ones")]
    FoldersTakenForBad { names: Vec<String> },
    #[error("the photos in {names:?} are all taken for good ones; if only one folder holds those, call it good")]
    FoldersTakenForGood { names: Vec<String> },
    #[error("the {count} photo(s) whose masks mark something are taken for bad ones")]
    BadByMask { count: usize },
    #[error("only its first page or frame is used, as in {others} other such file(s)")]
    FirstPageOnly { others: usize },
    #[error("it was not drawn by polycone and is left as it is, so the drawing goes to {}", instead.display())]
    DrawingRenamed { instead: PathBuf },
    #[error("what was recorded until the failure is kept here")]
    RecordingKept,
    #[error("{count} bad photo(s) have no mask, and are left out of the pixels' figure, such as {}", first.display())]
    NoMasks { count: usize, first: PathBuf },
}

impl From<ColumnFinding> for Finding {
    fn from(finding: ColumnFinding) -> Self {
        Self::Table(finding.into())
    }
}

/// A file, with its line if there is one, as every message starts.
pub(crate) fn place(path: &Path, line: Option<usize>) -> String {
    match line {
        Some(line) => format!("{}, line {line}", path.display()),
        None => path.display().to_string(),
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", place(&self.path, self.line), self.finding)
    }
}

impl Notice for Note {
    fn remedy(&self) -> Option<Remedy> {
        match &self.finding {
            Finding::Table(finding) => finding.remedy(),
            Finding::Labels(finding) => finding.remedy(),
            Finding::HeaderWithNumbers => Some(Remedy::NoHeader),
            Finding::LabelGuessed { .. } | Finding::NoLabelColumn => Some(Remedy::NameLabelColumn),
            Finding::SheetChosen { .. } => Some(Remedy::ChooseSheet),
            Finding::ColumnLikeId { .. } => Some(Remedy::IgnoreColumn),
            Finding::SeveralFormats { .. } => Some(Remedy::NameFormat),
            Finding::PosesMerged { .. } => Some(Remedy::ChooseClasses),
            Finding::LowScores { .. } => Some(Remedy::GiveMinScore),
            Finding::SplitsMerged { .. } => Some(Remedy::ChooseSplit),
            Finding::NoLabelFiles { .. } => Some(Remedy::LabelledOnly),
            _ => None,
        }
    }

    fn is_routine(&self) -> bool {
        matches!(
            self.finding,
            Finding::Fetching { .. } | Finding::UnlabelledLeftOut { .. } | Finding::OtherFiles { .. }
        )
    }
}
