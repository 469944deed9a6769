//! YOLO: a text file an image, of `class cx cy w h` in fractions of the image, or of polygons.

use super::entry::{Context, Entry, Units};
use super::finder::{tidy, upwards};
use crate::atomic::folder_of;
use crate::error::{At, ensure, quoted};
use crate::{Result, images, text};
use polycone_vision::{Object, Photo, Rect};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use yaml_rust2::parser::{Event, Parser};

/// The range that values may have: a little beyond the image, for rounding.
const RANGE: std::ops::RangeInclusive<f64> = -0.01..=1.01;

/// The top-level keys of a YAML file, each with the scalars under it as text, and whether they alternate as keys and values.
///
/// Working on events keeps a class called `no` or `007` as it is written, and never expands an alias.
fn yaml(content: &str, path: &Path) -> Result<HashMap<String, (Vec<String>, bool)>> {
    let (mut parser, mut fields) = (Parser::new_from_str(content), HashMap::<String, (Vec<String>, bool)>::new());
    let (mut depth, mut key) = (0, None::<String>);
    loop {
        let (event, mark) = parser.next_token().map_err(|error| {
            At::line(path, error.marker().line()).error(format!("it is not valid YAML: {}", error.info()))
        })?;
        let field = key.clone().map(|key| fields.entry(key).or_default());
        match (event, field) {
            (Event::StreamEnd, _) => return Ok(fields),
            (Event::Scalar(text, ..), None) => {
                key = Some(text.to_lowercase());
                continue;
            }
            (Event::Scalar(text, ..), Some(field)) => field.0.push(text),
            (Event::MappingStart(..), Some(field)) => (field.1, depth) = (true, depth + 1),
            (Event::MappingStart(..) | Event::SequenceStart(..), _) => depth += 1,
            (Event::MappingEnd | Event::SequenceEnd, _) => depth -= 1,
            (Event::Alias(_), _) => {
                return Err(At::line(path, mark.line()).error("YAML aliases are not read; write the value out"));
            }
            _ => {}
        }
        ensure!(depth <= 100, At::line(path, mark.line()), "it is nested more than 100 deep");
        key = key.filter(|_| depth > 1);
    }
}

type Names = BTreeMap<usize, String>;

/// The names and each image with its splits, from a `data.yaml`.
fn from_yaml(path: &Path, context: &Context<'_>) -> Result<(Names, Vec<(PathBuf, String)>)> {
    let (fields, at, home) = (yaml(&text::read(path, context.monitor)?, path)?, At::file(path), folder_of(path));
    let values = |key: &str| {
        fields
            .get(key)
            .into_iter()
            .flat_map(|field| &field.0)
            .filter(|value| !["", "~", "null"].contains(&value.as_str()))
    };
    let names = match fields.get("names") {
        Some((pairs, true)) => {
            let pair = |[class, name]: &[String; 2]| {
                Ok((
                    class.parse().map_err(|_| at.error(format!("{} is not a class's number", quoted(class))))?,
                    name.clone(),
                ))
            };
            pairs.as_chunks().0.iter().map(pair).collect::<Result<_>>()?
        }
        Some((names, false)) => names.iter().cloned().enumerate().collect(),
        None => return Err(at.error("it has no names")),
    };
    let bases: Vec<PathBuf> =
        values("path").map(|base| home.join(base.replace('\\', "/"))).chain([home.into()]).collect();
    let (mut images, mut places) = (Vec::<(PathBuf, String)>::new(), HashMap::new());
    for (split, place) in ["train", "val", "valid", "test"]
        .into_iter()
        .flat_map(|split| values(split).map(move |place| (split, place.replace('\\', "/"))))
    {
        // Roboflow writes `../train/images` for a folder that is beside the file.
        let mut candidates = [&place[..], place.trim_start_matches("../")]
            .into_iter()
            .flat_map(|place| bases.iter().map(move |base| base.join(place)));
        let Some(found) = candidates.find(|candidate| candidate.exists()) else {
            ensure!(
                context.options.split.as_deref() != Some(split),
                at,
                "its {split} split, {}, was not found",
                quoted(&place)
            );
            at.note(context.monitor, format!("its {split} split, {}, was not found", quoted(&place)));
            continue;
        };
        let listed = |(line, name): (usize, &str)| {
            let missing = || At::line(&found, line).error(format!("the image {} was not found", quoted(name)));
            context
                .finder
                .named(&found, name)
                .or_else(|| bases.iter().find_map(|base| context.finder.at(&base.join(name))))
                .ok_or_else(missing)
        };
        for image in if found.is_dir() {
            images::list(&found)?
        } else {
            text::lines(&text::read(&found, context.monitor)?).map(listed).collect::<Result<_>>()?
        } {
            match *places.entry(tidy(&image)).or_insert(images.len()) {
                new if new == images.len() => images.push((tidy(&image), split.into())),
                known => images[known].1 += &format!(" {split}"),
            }
        }
    }
    Ok((names, images))
}

pub fn read(files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let is_yaml = |file: &&PathBuf| images::extension(file).starts_with('y');
    let above = upwards(context.root()).into_iter().map(|folder| folder.join("data.yaml")).find(|file| file.is_file());
    let (names, images) = match (
        files.iter().filter(is_yaml).min_by_key(|file| (file.components().count(), !file.ends_with("data.yaml"))),
        files.first(),
        above,
    ) {
        (Some(file), ..) => from_yaml(file, context)?,
        (None, list, above) => {
            let names = match (list, above) {
                (Some(list), _) => text::lines(&text::read(list, context.monitor)?)
                    .map(|(_, name)| name.to_string())
                    .enumerate()
                    .collect(),
                (None, Some(file)) => {
                    from_yaml(&file, &Context::new(context.input, context.options, context.monitor.muted()))?.0
                }
                (None, None) => {
                    return Err(At::file(context.input)
                        .error("its classes have no names; add data.yaml, classes.txt or obj.names"));
                }
            };
            (names, images::list(context.root())?.into_iter().map(|image| (tidy(&image), String::new())).collect())
        }
    };
    let entries: Vec<_> = images.into_par_iter().map(|(image, split)| entry(image, split, &names, context)).collect();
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

fn entry(image: PathBuf, split: String, names: &Names, context: &Context<'_>) -> Result<Entry> {
    context.monitor.check()?;
    let file = label_file(&image);
    let content = file.as_ref().map(|file| text::read(file, context.monitor)).transpose()?.unwrap_or_default();
    let path = file.unwrap_or_else(|| image.clone());
    let mut entry = Entry::new(At::file(&path), "", Some(image));
    (entry.units, entry.split) = (Units::Fractions, Some(split).filter(|split| !split.is_empty()));
    for (number, line) in text::lines(&content).filter(|(_, line)| !line.starts_with('#')) {
        let at = At::line(&path, number);
        let values = line
            .split_whitespace()
            .map(|word| text::number(&word.replace(',', "."), "a value", at))
            .collect::<Result<Vec<_>>>()?;
        let name = names.get(&(values[0] as usize)).filter(|_| values[0] >= 0.0 && values[0].fract() == 0.0);
        let name = name.ok_or_else(|| at.error(format!("class {} has no name", values[0])))?;
        if let Some(value) = values[1..].iter().find(|value| !RANGE.contains(value)) {
            return Err(
                at.error(format!("{value} is not between 0 and 1; values must be fractions of the image, not pixels"))
            );
        }
        let rect = match (&values[1..], values[1..].as_chunks()) {
            (&[x, y, w, h], _) => Some(Rect::around([x, y], w, h)),
            (_, (points, [])) if points.len() >= 3 => Rect::bounding(points.iter().copied()),
            _ => None,
        };
        let rect = rect.ok_or_else(|| {
            at.error(format!("the row has {} values; it needs a class and four, or a polygon's pairs", values.len()))
        })?;
        entry.add(Object::new(Some(name.clone()), rect), at.1, "the box");
    }
    Ok(entry)
}

/// A photo's label file, and how many of its boxes had to be cut to the image to stay in range.
pub fn to_text(photo: &Photo, classes: &[String]) -> (String, usize) {
    let ([width, height], mut cut) = (photo.size.map(|side| side as f64), 0);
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
