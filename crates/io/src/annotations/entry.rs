//! What a format's reader says of one image, and the checks that turn it into a photo.

use super::file_usage::FileUsage;
use super::finder::{Finder, as_path, normalize};
use super::ignored::{BACKGROUND_LABELS, IGNORE_LABEL};
use super::outlines::{self, Flaw, MAX_COORDINATE};
use super::shapes;
use super::{BoxFrame, DatasetOptions};
use crate::atomic::folder_of;
use crate::error::At;
use crate::images::Header;
use crate::note::{Finding, LabelFinding};
use crate::{Error, Result, images, text};
use polycone_learn::{Monitor, Remedy};
use polycone_vision::masks::Outline;
use polycone_vision::{Object, Photo, Rect};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Classes, each with its id.
pub type Categories = Arc<[(i64, String)]>;

/// What every reader needs.
pub struct Context<'a> {
    /// The file or folder that the user gave.
    pub input: &'a Path,
    pub options: &'a DatasetOptions,
    pub finder: Finder,
    pub file_usage: FileUsage,
    pub monitor: Monitor<'a>,
    /// Whether an annotation file that cannot be read is passed over with a note, and not refused.
    pub skips_bad_files: bool,
}

impl<'a> Context<'a> {
    /// The files in the input, if that is a folder, have been `seen`.
    pub fn new(input: &'a Path, seen: Vec<PathBuf>, options: &'a DatasetOptions, monitor: Monitor<'a>) -> Self {
        Self {
            input,
            options,
            finder: Finder::default(),
            file_usage: FileUsage::new(seen),
            monitor,
            skips_bad_files: false,
        }
    }

    /// What was read from one annotation file, or `None` if it is bad and may be passed over.
    pub fn tolerate<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error @ (Error::Io { .. } | Error::Content { .. })) if self.skips_bad_files => {
                self.note(LabelFinding::FileSkipped { cause: error.to_string() });
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Refuses a box that cannot be used or, if such are to be skipped, says that it was.
    pub fn skip_box(&self, at: At<'_>, cause: String) -> Result<()> {
        if !self.options.skip_bad {
            return Err(at.error_with_remedy(cause, Remedy::SkipBadBoxes));
        }
        at.note(self.monitor, Finding::BoxSkipped { cause });
        Ok(())
    }

    /// Says something of the data set as a whole.
    pub fn note(&self, finding: impl Into<Finding>) {
        At::file(self.input).note(self.monitor, finding);
    }

    /// The folder that the user gave, or the one that the file is in.
    pub fn root(&self) -> &Path {
        if self.input.is_dir() { self.input } else { folder_of(self.input) }
    }
}

/// Where an image's bytes are.
#[derive(Clone, Debug)]
pub struct Pixels {
    pub path: PathBuf,
    /// What holds them, if they are not at `path`.
    pub inside: Option<EmbeddedImage>,
}

/// An annotation file with an image inside it.
#[derive(Clone, Debug)]
pub struct EmbeddedImage {
    pub file: PathBuf,
    pub extract: fn(&Path) -> Result<Vec<u8>>,
}

impl Pixels {
    pub fn file(path: PathBuf) -> Self {
        Self { path, inside: None }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.inside.as_ref().map_or_else(|| text::read_bytes(&self.path), |holder| (holder.extract)(&holder.file))
    }

    pub fn header(&self) -> Result<Header> {
        match self.inside {
            Some(_) => images::header(&self.bytes()?, &self.path),
            None => images::header_of_file(&self.path),
        }
    }
}

/// What the numbers of an entry's boxes are measured in.
#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    Pixels,
    /// Shares of the image's width and height.
    Fractions,
}

/// One image's annotation. Faults that concern only this image are kept until it is known to be in the chosen split.
pub struct Entry {
    /// The annotation file.
    pub file: PathBuf,
    /// What it calls the image.
    pub name: String,
    pub pixels: Pixels,
    /// Whether the image was found; if not, `pixels` has the place where it should be.
    pub found: bool,
    /// The image's header, if that has been read already.
    pub known_header: Option<Header>,
    /// Whether anything says what is in the image. In YOLO's format, one without a label file is background.
    pub is_labelled: bool,
    /// Whether its file is a mere list of images, with no place for boxes.
    pub is_only_listed: bool,
    /// The line that names the image.
    line: Option<usize>,
    /// The size that the annotation states.
    pub size: Option<[f64; 2]>,
    pub units: Units,
    pub objects: Vec<Object>,
    /// The lines of the boxes that cannot be used, and what is wrong with each.
    bad: Vec<(Option<usize>, String)>,
    pub outline_flaws: Vec<Flaw>,
    /// The split that the format itself puts it in.
    pub split: Option<String>,
    /// The split that it keeps when the data set is converted.
    pub written_split: Option<&'static str>,
    pub id: Option<serde_json::Value>,
    /// The classes that its file declares.
    pub categories: Option<Categories>,
    pub key: Option<String>,
}

impl Entry {
    /// The entry for the image that `at` calls `name`, which is at `image` if it was found.
    pub fn new(at: At<'_>, name: &str, image: Option<PathBuf>) -> Self {
        let found = image.is_some();
        let pixels = Pixels::file(image.unwrap_or_else(|| normalize(&folder_of(at.path).join(as_path(name)))));
        Self {
            file: at.path.into(),
            name: name.into(),
            pixels,
            found,
            known_header: None,
            is_labelled: true,
            is_only_listed: false,
            line: at.line,
            size: None,
            units: Units::Pixels,
            objects: Vec::new(),
            bad: Vec::new(),
            outline_flaws: Vec::new(),
            split: None,
            written_split: None,
            id: None,
            categories: None,
            key: None,
        }
    }

    /// For a format whose files are named after their images, so that the name inside one may be stale.
    pub fn named_after_file(mut self) -> Self {
        if !self.found {
            self.pixels.path = normalize(&self.file.with_extension("jpg"));
        }
        self
    }

    /// Takes over the boxes of another entry for the same image, except those that it has already.
    pub fn absorb(&mut self, other: Entry) {
        let new: Vec<Object> = other.objects.into_iter().filter(|object| !self.objects.contains(object)).collect();
        self.objects.extend(new);
        self.bad.extend(other.bad);
        self.outline_flaws.extend(other.outline_flaws);
    }

    /// Adds a box, which messages call `what` and find at `line`.
    pub fn add(&mut self, mut object: Object, line: Option<usize>, what: &str) {
        if BACKGROUND_LABELS.contains(&object.class()) {
            return;
        }
        if object.class() == IGNORE_LABEL {
            object.label = None;
            object.ignore = true;
        }
        let Rect { w, h, .. } = object.rect;
        if <[f64; 4]>::from(object.rect).iter().any(|value| value.abs() > MAX_COORDINATE) {
            self.refuse(line, format!("{what} lies beyond any image"));
        } else if w.min(h) > 0.0 {
            self.check_outline(&mut object, line, what);
            self.objects.push(object);
        } else if object.outline.is_some() && w.min(h) == 0.0 {
            self.refuse(line, format!("{what} is empty: its polygon or mask has no area"));
        } else {
            let flaw = if w.min(h) < 0.0 { "inverted" } else { "empty" };
            self.refuse(line, format!("{what} is {flaw}: its width is {w} and its height {h}"));
        }
    }

    fn check_outline(&mut self, object: &mut Object, line: Option<usize>, what: &str) {
        let Some((outline, flaw)) = object.outline.take().map(outlines::usable) else { return };
        object.outline = outline;
        if let Some(cause) = flaw {
            self.drop_outline(line, what, cause);
        } else if let Some([x, y]) = object.outline.as_deref().and_then(outlines::crossing) {
            let digits = if self.units == Units::Pixels { 0 } else { 3 };
            let cause = format!("{what} has a polygon that crosses itself at ({x:.digits$}, {y:.digits$})");
            self.outline_flaws.push(Flaw { line, cause, is_kept: true });
        }
    }

    /// Records that the outline of `what` is left out.
    pub fn drop_outline(&mut self, line: Option<usize>, what: &str, cause: &str) {
        self.outline_flaws.push(Flaw { line, cause: format!("{what} {cause}"), is_kept: false });
    }

    /// Records a box that cannot be used.
    pub fn refuse(&mut self, line: Option<usize>, cause: String) {
        self.bad.push((line, cause));
    }

    /// What was read of one box. If that failed, the box is recorded as one that cannot be used.
    pub fn attempt<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Content { line, cause, .. }) => {
                self.refuse(line, cause);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Whether some of its boxes cannot be used.
    pub fn has_bad_boxes(&self) -> bool {
        !self.bad.is_empty()
    }

    /// Whether its file gives the image any box, even a bad one.
    pub fn has_boxes(&self) -> bool {
        !self.objects.is_empty() || self.has_bad_boxes()
    }

    fn at(&self, line: Option<usize>) -> At<'_> {
        At { path: &self.file, line }
    }

    /// Reads the image's header, and brings the boxes to the upright image's pixels.
    pub fn photo(&self, context: &Context<'_>) -> Result<Photo> {
        let at = self.at(self.line);
        context.monitor.check()?;
        for (line, cause) in &self.bad {
            context.skip_box(self.at(*line), cause.clone())?;
        }
        let stated = self.size.filter(|size| size[0] > 0.0 && size[1] > 0.0);
        let header = self.header(stated, context)?;
        let [stored, upright] = [header.stored, header.upright()].map(|size| size.map(|side| side as f64));
        let labelled_as_stored = match context.options.frame.unwrap_or(BoxFrame::Auto) {
            BoxFrame::Auto if stated == Some(stored) && stored != upright => {
                at.note(context.monitor, Finding::BoxesTurned);
                true
            }
            frame => frame == BoxFrame::Stored,
        };
        let actual = if labelled_as_stored { stored } else { upright };
        if let Some(stated) = stated.filter(|&size| size != actual) {
            at.note(context.monitor, Finding::SizeDiffers { stated, actual });
        }
        let mut objects = self.objects.clone();
        for object in &mut objects {
            if self.units == Units::Fractions {
                bring_to_pixels(object, actual);
            }
            if labelled_as_stored && !header.is_upright() {
                turn_upright(object, header);
            }
            if let Some(Outline::Mask(mask)) = object.outline.as_deref()
                && mask.size() != header.upright()
            {
                object.outline = Some(Outline::Mask(mask.in_photo_of(header.upright())).into());
            }
        }
        let mut photo = Photo::new(self.pixels.path.to_string_lossy(), header.upright(), objects);
        photo.is_presumed_empty = !self.is_labelled;
        Ok(photo)
    }

    /// Where pixels are not needed, what the annotation says can stand in for the image's.
    fn header(&self, stated: Option<[f64; 2]>, context: &Context<'_>) -> Result<Header> {
        let missing = || self.at(self.line).error(format!("its image, {:?}, was not found", as_path(&self.name)));
        let read = || if self.found { self.pixels.header() } else { Err(missing()) };
        let header = self.known_header.map_or_else(read, Ok);
        let extent = || {
            let ends = self.objects.iter().map(|Object { rect, .. }| [rect.x + rect.w, rect.y + rect.h]);
            (self.units == Units::Pixels).then(|| ends.fold([1.0; 2], |a, b| [b[0].max(a[0]), b[1].max(a[1])]))
        };
        match stated.or_else(extent) {
            Some(size) if header.is_err() && context.options.without_pixels => {
                Ok(Header { stored: size.map(|side| side.min(MAX_COORDINATE).ceil() as usize), orientation: 1 })
            }
            _ => header,
        }
    }
}

fn bring_to_pixels(object: &mut Object, [width, height]: [f64; 2]) {
    let scaled = |Rect { x, y, w, h }| shapes::rounded([x * width, y * height, w * width, h * height].into());
    object.rect = scaled(object.rect);
    for (_, point) in &mut object.parts {
        *point = scaled(Rect::around(*point, 0.0, 0.0)).centre();
    }
    let scaled = |outline: &Arc<Outline>| {
        // A mask has pixels of its own.
        let [across, down] = match &**outline {
            Outline::Mask(mask) => [width / mask.size()[0] as f64, height / mask.size()[1] as f64],
            Outline::Polygons(_) => [width, height],
        };
        outline
            .moved([width as usize, height as usize], |[x, y]| [x * across, y * down].map(shapes::without_noise))
            .into()
    };
    object.outline = object.outline.as_ref().map(scaled);
}

fn turn_upright(object: &mut Object, header: Header) {
    let Rect { x, y, w, h } = object.rect;
    let corners = [[x, y], [x + w, y + h]].map(|corner| header.upright_point(corner));
    object.rect = Rect::bounding(corners).unwrap_or(object.rect);
    object.ellipse = None;
    let upright = |outline: &Arc<Outline>| outline.moved(header.upright(), |point| header.upright_point(point)).into();
    object.outline = object.outline.as_ref().map(upright);
    for (_, point) in &mut object.parts {
        *point = header.upright_point(*point);
    }
}
