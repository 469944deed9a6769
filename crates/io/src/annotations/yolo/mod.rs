//! YOLO: a text file an image, of `class cx cy w h` in fractions of the image, or of polygons.

mod description;
mod names;
mod pairing;
mod rows;

pub use pairing::photo_stem;
pub use rows::{starts_with_row, to_text};

use super::entry::{Context, Entry, Units};
use super::finder::{nearest_ancestors, normalize};
use crate::error::At;
use crate::note::Finding;
use crate::{Result, images, text};
use description::{Description, Listed};
use names::Naming;
use rayon::prelude::*;
use rows::{Keypoints, Rows};
use std::path::PathBuf;

/// `files` are the descriptions and the lists of names that were recognised.
pub fn read(files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let descriptions = files.iter().filter(|file| images::extension(file).starts_with('y'));
    let outermost = descriptions.min_by_key(|file| (file.components().count(), !file.ends_with("data.yaml")));
    let description = outermost.map(|file| Description::read(file, context)).transpose()?;
    let mut listed = description.as_ref().map(|own| own.images(context)).transpose()?.unwrap_or_default();
    if listed.is_empty() && (description.is_none() || context.input.is_dir()) {
        listed = every_image(context)?;
    }
    // A folder of one split has its description above it, which says only what its rows mean.
    let above =
        || nearest_ancestors(context.root()).into_iter().map(|own| own.join("data.yaml")).find(|file| file.is_file());
    let description = match (description, above()) {
        (None, Some(file)) if files.is_empty() => Some(Description::read(&file, context)?),
        (description, _) => description,
    };
    let keypoints = description.as_ref().map(Description::keypoints).transpose()?.flatten();

    let photos: Vec<PathBuf> = listed.iter().map(|listed| listed.image.clone()).collect();
    context.file_usage.mark_used(&photos);
    let label_files = pairing::label_files(&photos, context)?;
    let naming = Naming::new(description.as_ref(), files, context)?;
    let read_one = |(listed, file)| entry(listed, file, &naming, keypoints, context);
    let read: Vec<Result<(Entry, Rows)>> = listed.into_par_iter().zip(label_files).map(read_one).collect();
    let (mut entries, rows): (Vec<Entry>, Vec<Rows>) = read.into_iter().collect::<Result<_>>()?;

    if let Some((entry, line)) = entries.iter().zip(&rows).find_map(|(entry, rows)| Some((entry, rows.sixth_value?))) {
        At::line(&entry.file, line).note(context.monitor, Finding::SixthValue);
    }
    let class_count = rows.iter().map(|rows| rows.class_count).max().unwrap_or(0);
    let categories = naming.categories(class_count, context);
    entries.iter_mut().for_each(|entry| entry.categories = Some(categories.clone()));
    Ok(entries)
}

fn every_image(context: &Context<'_>) -> Result<Vec<Listed>> {
    let files = context.file_usage.walk(context.root())?;
    let in_no_split = |image: &PathBuf| Listed { image: normalize(image), splits: Vec::new() };
    Ok(files.iter().filter(|file| images::is_image(file)).map(in_no_split).collect())
}

fn entry(
    Listed { image, splits }: Listed,
    file: Option<PathBuf>,
    naming: &Naming,
    keypoints: Option<Keypoints>,
    context: &Context<'_>,
) -> Result<(Entry, Rows)> {
    context.monitor.check()?;
    let path = file.as_ref().unwrap_or(&image).clone();
    let mut entry = Entry::new(At::file(&path), "", Some(image));
    entry.units = Units::Fractions;
    entry.split = (!splits.is_empty()).then(|| splits.join(" "));
    let read =
        |file: PathBuf| rows::read(&text::read(&file, context.monitor)?, naming.of(&path), keypoints, &mut entry);
    let rows = context.tolerate(file.map(read).transpose())?.flatten();
    entry.is_labelled = rows.is_some();
    Ok((entry, rows.unwrap_or_default()))
}
