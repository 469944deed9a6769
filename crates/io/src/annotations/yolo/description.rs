//! A `data.yaml`: where the splits are, and what the rows of the label files mean.

use super::rows::{Keypoints, MAX_CLASSES, Names, numbered};
use crate::annotations::entry::Context;
use crate::annotations::finder::{as_path, normalize};
use crate::annotations::yaml;
use crate::atomic::folder_of;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::split_names::canonical;
use crate::{Result, images, text};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const SPLIT_KEYS: [&str; 6] = ["train", "val", "valid", "validation", "minival", "test"];

/// An image, with the splits that list it.
pub struct Listed {
    pub image: PathBuf,
    pub splits: Vec<&'static str>,
}

pub struct Description {
    pub path: PathBuf,
    fields: yaml::Fields,
}

impl Description {
    pub fn read(path: &PathBuf, context: &Context<'_>) -> Result<Self> {
        context.file_usage.mark_used([path]);
        Ok(Self { path: path.clone(), fields: yaml::top_level(&text::read(path, context.monitor)?, path)? })
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        let values = self.fields.get(key).into_iter().flat_map(|field| &field.scalars);
        values.map(String::as_str).filter(|value| !["", "~", "null"].contains(value))
    }

    /// A whole number up to [`MAX_CLASSES`], which messages call `what`.
    fn count(&self, value: &str, what: &str) -> Result<usize> {
        let count = value.parse().ok().filter(|&count| count <= MAX_CLASSES);
        count.ok_or_else(|| At::file(&self.path).error(format!("{} is not {what}", quoted(value))))
    }

    /// The number of classes, if it states one.
    pub fn class_count(&self) -> Result<Option<usize>> {
        self.values("nc").next().map(|value| self.count(value, "a number of classes")).transpose()
    }

    pub fn names(&self) -> Result<Option<Names>> {
        let Some(field) = self.fields.get("names").filter(|_| self.values("names").next().is_some()) else {
            return Ok(None);
        };
        if !field.is_mapping {
            return Ok(Some(field.scalars.iter().cloned().map(Some).collect()));
        }
        let mut names = Names::new();
        for [class, name] in field.scalars.as_chunks().0 {
            let number = self.count(class, "a class's number")?;
            names.resize(names.len().max(number + 1), None);
            names[number] = Some(if name.is_empty() { numbered(number) } else { name.clone() });
        }
        Ok(Some(names))
    }

    pub fn keypoints(&self) -> Result<Option<Keypoints>> {
        match self.values("kpt_shape").collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [count, width @ ("2" | "3")] => {
                Ok(Some(Keypoints { count: self.count(count, "a number of keypoints")?, have_flags: width == "3" }))
            }
            _ => Err(At::file(&self.path).error("kpt_shape must be the number of keypoints, and then 2 or 3")),
        }
    }

    /// The folders that its paths may be relative to.
    fn bases(&self) -> Vec<PathBuf> {
        let home = folder_of(&self.path);
        self.values("path").map(|base| home.join(as_path(base))).chain([home.into()]).collect()
    }

    pub fn images(&self, context: &Context<'_>) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        let mut positions = HashMap::new();
        for split in SPLIT_KEYS {
            for place in self.values(split) {
                for image in self.images_at(place, split, context)?.iter().map(|image| normalize(image)) {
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

    /// Where `place` is on this machine. It may have been written on another, and Roboflow writes `../train/images`
    /// for a folder that is beside the file, so the longest end of it that is there counts.
    fn locate(&self, place: &str) -> Option<PathBuf> {
        let place = as_path(place);
        let parts: Vec<_> = place.iter().collect();
        let names_split = |path: &Path| !crate::split_names::mentioned_in(&path.to_string_lossy()).is_empty();
        let split_part = parts.iter().rposition(|part| names_split(Path::new(part)));
        // An end that has lost the split's name would be all the photos.
        let ends = (0..=split_part.unwrap_or(parts.len().saturating_sub(1))).map(|k| PathBuf::from_iter(&parts[k..]));
        let bases = self.bases();
        ends.flat_map(|end| bases.iter().map(move |base| base.join(&end))).find(|candidate| candidate.exists())
    }

    /// The images in the folder or the list at `place`.
    fn images_at(&self, place: &str, split: &str, context: &Context<'_>) -> Result<Vec<PathBuf>> {
        let Some(found) = self.locate(place) else {
            let missing = Finding::SplitMissing { split: split.into(), place: quoted(place) };
            let is_wanted = context.options.split.as_deref().map(canonical) == Some(canonical(split));
            ensure!(!is_wanted, At::file(&self.path), "{missing}");
            At::file(&self.path).note(context.monitor, missing);
            return Ok(Vec::new());
        };
        if found.is_dir() {
            return Ok(context.file_usage.walk(&found)?.into_iter().filter(|file| images::is_image(file)).collect());
        }
        context.file_usage.mark_used([&found]);
        let bases = self.bases();
        let image = |(line, name): (usize, &str)| {
            let path = as_path(name);
            let parts: Vec<_> = path.iter().collect();
            let mut ends = (0..parts.len()).map(|k| PathBuf::from_iter(&parts[k..]));
            let under_a_base = |end: PathBuf| bases.iter().find_map(|base| context.finder.at(&base.join(&end)));
            let missing = || At::line(&found, line).error(format!("the image {} was not found", quoted(name)));
            let image = context.finder.under_whole_name(&found, &path).or_else(|| ends.find_map(under_a_base));
            image.or_else(|| context.finder.named(&found, name)).ok_or_else(missing)
        };
        text::lines(&text::read(&found, context.monitor)?).map(image).collect()
    }
}
