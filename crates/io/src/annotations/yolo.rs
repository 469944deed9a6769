//! YOLO: a text file an image, of `class cx cy w h` in fractions of the image, or of polygons.

use super::entry::{Context, Entry, Units};
use super::finder::{tidy, upwards};
use super::yaml;
use crate::atomic::folder_of;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::numerals::{LoneComma, Mark};
use crate::{Result, images, text};
use polycone_learn::Monitor;
use polycone_vision::{Object, Photo, Rect};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// The range that values may have: a little beyond the image, for rounding.
const RANGE: std::ops::RangeInclusive<f64> = -0.01..=1.01;

type Names = BTreeMap<usize, String>;

/// An image, with the splits that list it.
struct Listed {
    image: PathBuf,
    splits: Vec<&'static str>,
}

/// A `data.yaml`.
struct Description<'a> {
    path: &'a Path,
    fields: yaml::Fields,
}

impl<'a> Description<'a> {
    fn read(path: &'a Path, monitor: Monitor<'_>) -> Result<Self> {
        Ok(Self { path, fields: yaml::top_level(&text::read(path, monitor)?, path)? })
    }

    fn paths(&self, key: &str) -> impl Iterator<Item = String> {
        let values = self.fields.get(key).into_iter().flat_map(|field| &field.scalars);
        values.filter(|value| !["", "~", "null"].contains(&value.as_str())).map(|value| value.replace('\\', "/"))
    }

    fn names(&self) -> Result<Names> {
        let at = At::file(self.path);
        let field = self.fields.get("names").ok_or_else(|| at.error("it has no names"))?;
        if !field.is_mapping {
            return Ok(field.scalars.iter().cloned().enumerate().collect());
        }
        let numbered = |[class, name]: &[String; 2]| {
            let number = class.parse().map_err(|_| at.error(format!("{} is not a class's number", quoted(class))))?;
            Ok((number, name.clone()))
        };
        let (pairs, _) = field.scalars.as_chunks();
        pairs.iter().map(numbered).collect()
    }

    /// The folders that its paths may be relative to.
    fn bases(&self) -> Vec<PathBuf> {
        let home = folder_of(self.path);
        self.paths("path").map(|base| home.join(base)).chain([home.into()]).collect()
    }

    fn images(&self, context: &Context<'_>) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        let mut positions = HashMap::new();
        for split in ["train", "val", "valid", "test"] {
            for place in self.paths(split) {
                for image in self.images_at(&place, split, context)?.iter().map(|image| tidy(image)) {
                    let position = *positions.entry(image.clone()).or_insert_with(|| {
                        listed.push(Listed { image, splits: Vec::new() });
                        listed.len() - 1
                    });
                    listed[position].splits.push(split);
                }
            }
        }
        Ok(listed)
    }

    /// Those in the folder or the list at `place`.
    fn images_at(&self, place: &str, split: &str, context: &Context<'_>) -> Result<Vec<PathBuf>> {
        let bases = self.bases();
        // Roboflow writes `../train/images` for a folder that is beside the file.
        let spellings = [place, place.trim_start_matches("../")];
        let mut candidates = spellings.iter().flat_map(|place| bases.iter().map(move |base| base.join(place)));
        let Some(found) = candidates.find(|candidate| candidate.exists()) else {
            let missing = Finding::SplitMissing { split: split.into(), place: quoted(place) };
            ensure!(context.options.split.as_deref() != Some(split), At::file(self.path), "{missing}");
            At::file(self.path).note(context.monitor, missing);
            return Ok(Vec::new());
        };
        if found.is_dir() {
            return images::list(&found);
        }
        let image = |(line, name): (usize, &str)| {
            let under_a_base = || bases.iter().find_map(|base| context.finder.at(&base.join(name)));
            let missing = || At::line(&found, line).error(format!("the image {} was not found", quoted(name)));
            context.finder.named(&found, name).or_else(under_a_base).ok_or_else(missing)
        };
        text::lines(&text::read(&found, context.monitor)?).map(image).collect()
    }
}

/// From a list of names or, without one, from a `data.yaml` above the folder.
fn names_without_description(list: Option<&PathBuf>, context: &Context<'_>) -> Result<Names> {
    if let Some(list) = list {
        let content = text::read(list, context.monitor)?;
        return Ok(text::lines(&content).map(|(_, name)| name.to_string()).enumerate().collect());
    }
    let above = upwards(context.root()).into_iter().map(|folder| folder.join("data.yaml")).find(|file| file.is_file());
    let nameless =
        || At::file(context.input).error("its classes have no names; add data.yaml, classes.txt or obj.names");
    Description::read(&above.ok_or_else(nameless)?, context.monitor.muted())?.names()
}

pub fn read(files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let descriptions = files.iter().filter(|file| images::extension(file).starts_with('y'));
    let outermost = descriptions.min_by_key(|file| (file.components().count(), !file.ends_with("data.yaml")));
    let description = outermost.map(|file| Description::read(file, context.monitor)).transpose()?;
    let names = match &description {
        Some(description) => description.names()?,
        None => names_without_description(files.first(), context)?,
    };
    let in_no_split = |image: &PathBuf| Listed { image: tidy(image), splits: Vec::new() };
    let listed = match &description {
        Some(description) => description.images(context)?,
        None => images::list(context.root())?.iter().map(in_no_split).collect(),
    };
    let entries: Vec<_> = listed.into_par_iter().map(|listed| entry(listed, &names, context)).collect();
    entries.into_iter().collect()
}

/// The label file: the last `images` folder swapped for `labels`, or else beside the image.
fn label_file(image: &Path) -> Option<PathBuf> {
    let swapped = |image: &Path| {
        let mut parts: Vec<&std::ffi::OsStr> = image.iter().collect();
        *parts.iter_mut().rev().skip(1).find(|part| part.eq_ignore_ascii_case("images"))? = "labels".as_ref();
        Some(parts.iter().collect::<PathBuf>())
    };
    let places = [swapped(image).or_else(|| swapped(&std::path::absolute(image).ok()?)), Some(image.into())];
    places
        .into_iter()
        .flatten()
        .flat_map(|place| ["txt", "TXT", "txt.gz"].map(|ending| place.with_extension(ending)))
        .find(|file| file.is_file())
}

fn entry(Listed { image, splits }: Listed, names: &Names, context: &Context<'_>) -> Result<Entry> {
    context.monitor.check()?;
    let file = label_file(&image);
    let content = file.as_ref().map(|file| text::read(file, context.monitor)).transpose()?.unwrap_or_default();
    let path = file.as_ref().unwrap_or(&image).clone();
    let mut entry = Entry::new(At::file(&path), "", Some(image));
    entry.is_labelled = file.is_some();
    entry.units = Units::Fractions;
    entry.split = (!splits.is_empty()).then(|| splits.join(" "));

    let lines = || text::lines(&content).filter(|(_, line)| !line.starts_with('#'));
    let words = lines().flat_map(|(number, line)| line.split_whitespace().map(move |word| (number, word)));
    let mark = Mark::of(words, LoneComma::IsDecimal, &path)?;
    for (number, line) in lines() {
        let at = At::line(&path, number);
        let values: Vec<f64> =
            line.split_whitespace().map(|word| mark.number(word, "a value", at)).collect::<Result<_>>()?;
        entry.add(object(values[0], &values[1..], names, at)?, at.line, "the box");
    }
    Ok(entry)
}

fn object(class: f64, values: &[f64], names: &Names, at: At<'_>) -> Result<Object> {
    let name = names.get(&(class as usize)).filter(|_| class >= 0.0 && class.fract() == 0.0);
    let name = name.ok_or_else(|| at.error(format!("class {class} has no name")))?;
    for value in values {
        ensure!(
            RANGE.contains(value),
            at,
            "{value} is not between 0 and 1; values must be fractions of the image, not pixels"
        );
    }
    let rect = match values.as_chunks() {
        (&[centre, [w, h]], []) => Some(Rect::around(centre, w, h)),
        (polygon, []) if polygon.len() >= 3 => Rect::bounding(polygon.iter().copied()),
        _ => None,
    };
    let count = 1 + values.len();
    let miscounted =
        || at.error(format!("the row has {count} values; it needs a class and four, or a polygon's pairs"));
    Ok(Object::new(Some(name.clone()), rect.ok_or_else(miscounted)?))
}

/// A photo's label file, and how many of its boxes had to be cut to the image to stay in range.
pub fn to_text(photo: &Photo, classes: &[String]) -> (String, usize) {
    let [width, height] = photo.size.map(|side| side as f64);
    let mut cut = 0;
    let fractions = |rect: Rect| [rect.centre()[0] / width, rect.centre()[1] / height, rect.w / width, rect.h / height];
    let row = |object: &Object| {
        let fits = fractions(object.rect).iter().all(|value| RANGE.contains(value));
        cut += usize::from(!fits);
        let [x, y, w, h] = fractions(if fits { object.rect } else { object.rect.clipped(photo.size) })
            .map(|value| (value * 1e12).round() / 1e12);
        format!("{} {x} {y} {w} {h}\n", classes.iter().position(|class| class == object.class()).unwrap_or(0))
    };
    (photo.objects.iter().map(row).collect(), cut)
}
