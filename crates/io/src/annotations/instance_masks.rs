//! A folder of photos, and a folder with a PNG or a TIFF for each, whose pixels are the numbers of its objects.

use super::entry::{Context, Entry};
use super::shapes::Shape;
use super::spelling;
use crate::error::{At, ensure};
use crate::{Result, images};
use polycone_vision::masks::{Mask, Outline};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The name of a folder of masks has one of these in it.
const FOLDER_WORDS: [&str; 3] = ["mask", "instance", "segmentationobject"];
/// What may follow a photo's name in its mask's, after one of the separators.
const SUFFIXES: [&str; 7] = ["mask", "masks", "instances", "instance", "label", "gt", "seg"];
const SEPARATORS: [char; 3] = ['_', '-', '.'];
const LOSSLESS: [&str; 3] = ["png", "tif", "tiff"];
/// A folder is recognised as such a set if this share of its photos have a mask, and if this share of the first
/// mask's pixels are like the one before.
const MIN_SHARE_WITH_MASK: f64 = 0.9;
const MIN_FLAT_SHARE: f64 = 0.7;
/// PASCAL VOC paints what is unlabelled in this colour.
const VOID: u32 = 0xe0_e0_c0;
/// The levels along a soft edge each lie in many specks, with fewer pixels than this on average.
const SPECK_PIXELS: usize = 3;
const MIN_SPECKS: usize = 4;

fn is_mask(file: &Path, root: &Path) -> bool {
    let is_for_masks = |folder: String| FOLDER_WORDS.iter().any(|word| folder.contains(word));
    let is_lossless = LOSSLESS.contains(&images::extension(file).as_str());
    is_lossless && spelling::folders(file.strip_prefix(root).unwrap_or(file)).any(is_for_masks)
}

/// Each photo among the `files`, with its mask if it has one. Of several with its name, that is the one whose folders
/// are most like its own.
fn pairs<'a>(files: &'a [PathBuf], root: &Path) -> Vec<(&'a PathBuf, Option<&'a PathBuf>)> {
    let (masks, photos): (Vec<_>, Vec<_>) =
        files.iter().filter(|file| images::is_image(file)).partition(|file| is_mask(file, root));
    let mut by_stem = HashMap::<String, Vec<&PathBuf>>::new();
    for mask in masks {
        let stem = spelling::stem(mask);
        let shorter =
            SUFFIXES.iter().find_map(|suffix| stem.strip_suffix(suffix)?.strip_suffix(SEPARATORS)).map(String::from);
        [stem].into_iter().chain(shorter).for_each(|own| by_stem.entry(own).or_default().push(mask));
    }
    let with_mask = |photo: &'a PathBuf| {
        let likeness = |mask: &&&PathBuf| {
            spelling::folders(mask).filter(|own| spelling::folders(photo).any(|other| other == *own)).count()
        };
        (photo, by_stem.get(&spelling::stem(photo)).and_then(|masks| masks.iter().max_by_key(likeness)).copied())
    };
    photos.into_iter().map(with_mask).collect()
}

/// Whether the `files` under `root` are photos with such masks.
pub fn are_among(files: &[PathBuf], root: &Path) -> bool {
    if !files.iter().any(|file| is_mask(file, root)) {
        return false;
    }
    let pairs = pairs(files, root);
    let masks = Vec::from_iter(pairs.iter().filter_map(|&(_, mask)| mask));
    let is_flat = |(_, numbers): ([usize; 2], Vec<u32>)| {
        numbers.windows(2).filter(|pair| pair[0] == pair[1]).count() as f64 >= MIN_FLAT_SHARE * numbers.len() as f64
    };
    masks.len() as f64 >= MIN_SHARE_WITH_MASK * pairs.len() as f64
        && masks.first().is_some_and(|first| images::read_numbers(first).is_ok_and(is_flat))
}

/// The mask of each number in a file, and the file's size.
fn read_masks(path: &Path) -> Result<([usize; 2], Vec<Mask>)> {
    let (size, numbers) = images::read_numbers(path)?;
    let at = At::file(path);
    ensure!(numbers.contains(&0), at, "none of its pixels is 0, or black, which stands for the background");
    let numbered = Mask::of_numbers(size, &numbers).into_iter().filter(|&(number, _)| number != VOID);
    let masks = Vec::from_iter(numbered.map(|(_, mask)| mask));
    let is_specks = |mask: &&Mask| {
        let pieces = mask.components().len();
        pieces >= MIN_SPECKS && mask.area() < SPECK_PIXELS * pieces
    };
    let is_soft = 2 * masks.iter().filter(is_specks).count() > masks.len();
    ensure!(!is_soft, at, "it has soft edges or noise, so its pixels are not the numbers of objects");
    Ok((size, masks))
}

pub fn read(files: &[PathBuf], context: &Context<'_>) -> Result<Vec<Entry>> {
    let pairs = pairs(files, context.input);
    let has_masks = pairs.iter().any(|(_, mask)| mask.is_some());
    ensure!(has_masks, At::file(context.input), "no photo has a PNG or a TIFF of its name in a folder such as masks");
    let of_pair = |&(_, mask): &(_, Option<&PathBuf>)| {
        context.monitor.check()?;
        Ok(mask.map(|path| context.tolerate(read_masks(path))).transpose()?.flatten())
    };
    let all: Vec<Result<_>> = pairs.par_iter().map(of_pair).collect();
    let all = all.into_iter().collect::<Result<Vec<_>>>()?;
    // Where no file has a second number, the files only mark the foreground.
    let are_binary = all.iter().flatten().all(|(_, masks)| masks.len() <= 1);

    let mut entries = Vec::new();
    for ((photo, file), read) in pairs.into_iter().zip(all) {
        let mut entry = Entry::new(At::file(file.unwrap_or(photo)), "", Some(photo.clone()));
        entry.is_labelled = read.is_some();
        if let Some((size, masks)) = read {
            let header = images::header_of_file(photo)?;
            let [[width, height], [own_width, own_height]] = [header.upright(), size];
            if ![header.upright(), header.stored].contains(&size) {
                entry.refuse(None, format!("it is {own_width}×{own_height}, and its photo is {width}×{height}"));
            } else {
                entry.size = Some(size.map(|side| side as f64));
                for mask in if are_binary { masks.iter().flat_map(Mask::components).collect() } else { masks } {
                    entry.add(Shape::from(Outline::Mask(mask)).into_object(None), None, "an object");
                }
            }
        }
        entries.push(entry);
    }
    Ok(entries)
}
