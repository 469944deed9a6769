//! What a format's reader says of one image, and the checks that turn it into a photo.

use super::finder::Finder;
use super::{BoxFrame, DatasetOptions, labelme};
use crate::error::At;
use crate::{Result, images, text};
use polycone_learn::Monitor;
use polycone_vision::{Object, Photo, Rect};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What every reader needs.
pub struct Context<'a> {
    /// The file or folder that the user gave.
    pub input: &'a Path,
    pub options: &'a DatasetOptions,
    pub finder: Finder,
    pub monitor: Monitor<'a>,
}

impl<'a> Context<'a> {
    pub fn new(input: &'a Path, options: &'a DatasetOptions, monitor: Monitor<'a>) -> Self {
        Self { input, options, finder: Finder::default(), monitor }
    }

    /// The folder that the user gave, or the one that the file is in.
    pub fn root(&self) -> &Path {
        if self.input.is_dir() { self.input } else { crate::atomic::folder_of(self.input) }
    }
}

/// Where an image's bytes are.
#[derive(Clone, Debug)]
pub struct Pixels {
    pub path: PathBuf,
    /// The LabelMe file that holds them, if they are not at `path`.
    pub inside: Option<PathBuf>,
}

impl Pixels {
    pub fn file(path: PathBuf) -> Self {
        Self { path, inside: None }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.inside.as_ref().map_or_else(|| text::read_bytes(&self.path), |file| labelme::embedded_image(file))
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
    pub pixels: Pixels,
    /// Whether the image was found; if not, `pixels` has the name that was looked for.
    found: bool,
    /// The line that names the image.
    line: Option<usize>,
    /// The size that the annotation states.
    pub size: Option<[f64; 2]>,
    pub units: Units,
    objects: Vec<Object>,
    /// The lines of inverted or empty boxes, and what is wrong with each.
    bad: Vec<(Option<usize>, String)>,
    /// The split that the format itself puts it in.
    pub split: Option<String>,
    pub id: Option<serde_json::Value>,
    pub categories: Option<Arc<[(i64, String)]>>,
    pub key: Option<String>,
}

impl Entry {
    /// The entry for the image that `at` calls `name`, which is at `image` if it was found.
    pub fn new(at: At<'_>, name: &str, image: Option<PathBuf>) -> Self {
        let (found, pixels) = (image.is_some(), Pixels::file(image.unwrap_or_else(|| name.replace('\\', "/").into())));
        let (objects, bad) = Default::default();
        Self {
            file: at.0.into(),
            pixels,
            found,
            line: at.1,
            size: None,
            units: Units::Pixels,
            objects,
            bad,
            split: None,
            id: None,
            categories: None,
            key: None,
        }
    }

    /// Adds a box, which messages call `what` and find at `line`.
    pub fn add(&mut self, object: Object, line: Option<usize>, what: &str) {
        let Rect { w, h, .. } = object.rect;
        match w.min(h) {
            _ if <[f64; 4]>::from(object.rect).iter().any(|value| value.abs() > 1e9) => {
                self.refuse(line, format!("{what} lies beyond any image"))
            }
            side if side > 0.0 => self.objects.push(object),
            side => self.refuse(
                line,
                format!(
                    "{what} is {}: its width is {w} and its height {h}",
                    if side < 0.0 { "inverted" } else { "empty" }
                ),
            ),
        }
    }

    /// Records a box that cannot be used.
    pub fn refuse(&mut self, line: Option<usize>, cause: String) {
        self.bad.push((line, cause));
    }

    /// Reads the image's header, and brings the boxes to the upright image's pixels.
    pub fn photo(&self, context: &Context<'_>) -> Result<Photo> {
        let (at, monitor) = (At(&self.file, self.line), context.monitor);
        monitor.check()?;
        for (line, cause) in &self.bad {
            crate::error::ensure!(
                context.options.skip_bad,
                At(&self.file, *line),
                "{cause}; mend it, or give --skip-bad"
            );
            At(&self.file, *line).note(monitor, format!("{cause}; it was skipped"));
        }
        crate::error::ensure!(self.found, at, "its image, {:?}, was not found", self.pixels.path);
        let header = images::header(&self.pixels.bytes()?, &self.pixels.path)?;
        let [stored, upright] = [header.stored, header.upright()].map(|size| size.map(|side| side as f64));
        let stated = self.size.filter(|size| size[0] > 0.0 && size[1] > 0.0);
        let as_stored = match context.options.frame.unwrap_or(BoxFrame::Auto) {
            BoxFrame::Auto if stated == Some(stored) && stored != upright => {
                at.note(
                    monitor,
                    "it was labelled without the image's EXIF orientation, so its boxes were turned with the image",
                );
                true
            }
            frame => frame == BoxFrame::Stored,
        };
        let frame = if as_stored { stored } else { upright };
        if let Some([w, h]) = stated.filter(|&size| size != frame) {
            at.note(
                monitor,
                format!(
                    "it gives the size {w}×{h}, but the image is {}×{}; the boxes were not rescaled",
                    frame[0], frame[1]
                ),
            );
        }
        let turn = |[x, y]: [f64; 2]| {
            let (across, down) = (stored[0] - x, stored[1] - y);
            [[x, y], [across, y], [across, down], [x, down], [y, x], [down, x], [down, across], [y, across]]
                [usize::from(header.orientation - 1)]
        };
        let mut objects = self.objects.clone();
        for object in &mut objects {
            let Rect { x, y, w, h } = object.rect;
            if self.units == Units::Fractions {
                // Rounding to a millionth of a pixel only removes the noise of the multiplication.
                object.rect = [x * frame[0], y * frame[1], w * frame[0], h * frame[1]]
                    .map(|value| (value * 1e6).round() / 1e6)
                    .into();
            }
            if as_stored && header.orientation > 1 {
                let Rect { x, y, w, h } = object.rect;
                (object.rect, object.ellipse) =
                    (Rect::bounding([[x, y], [x + w, y + h]].map(turn)).unwrap_or(object.rect), None);
                object.parts.iter_mut().for_each(|part| part.1 = turn(part.1));
            }
        }
        Ok(Photo::new(self.pixels.path.to_string_lossy(), header.upright(), objects))
    }
}
