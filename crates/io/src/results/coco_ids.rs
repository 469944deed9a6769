//! Which photos COCO's results are about. Tools put the truth's own id in `image_id`, or the photo's name.

use crate::annotations::{BoxFormat, Dataset, PhotoIndex};
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, json};
use polycone_learn::Monitor;
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;

/// What one result calls its photo.
pub struct Named<'a> {
    pub id: &'a Value,
    pub file_name: Option<&'a str>,
}

/// The position of the photo that each key stands for; `None` if it stands for several.
struct Lookup(HashMap<String, Option<usize>>);

impl Lookup {
    fn new(keys: impl Iterator<Item = String>) -> Self {
        let mut positions = HashMap::new();
        for (position, key) in keys.enumerate() {
            positions.entry(key).and_modify(|known| *known = None).or_insert(Some(position));
        }
        Self(positions)
    }

    fn get(&self, key: &str) -> Option<usize> {
        *self.0.get(key)?
    }
}

/// A stem as an id: `0042` is 42.
fn as_id(stem: &str) -> String {
    stem.parse::<u64>().map_or(stem.into(), |number| number.to_string())
}

/// The position in the truth of each result's photo.
pub fn photos(
    results: &[Named<'_>],
    truth: &Dataset,
    index: &PhotoIndex,
    at: At<'_>,
    monitor: Monitor<'_>,
) -> Result<Vec<usize>> {
    let ids = Lookup::new(truth.ids().map(json::text));
    let by_id: Vec<Option<usize>> = results.iter().map(|result| ids.get(&json::text(result.id))).collect();
    let has_own_ids = truth.format() == BoxFormat::Coco;
    if results.iter().all(|result| result.file_name.is_some()) {
        let photos = by_file_name(results, &by_id, index, at)?;
        let count = photos.iter().zip(&by_id).filter(|&(&photo, id)| id.is_some_and(|other| other != photo)).count();
        if has_own_ids && count > 0 {
            at.note(monitor, Finding::IdsDisagreeWithNames { count });
        }
        return Ok(photos);
    }

    let stem = |name: &str| as_id(&Path::new(name).file_stem().unwrap_or_default().to_string_lossy());
    let stems = Lookup::new(truth.photos().iter().map(|photo| stem(&photo.name)));
    let by_stem: Option<Vec<usize>> = results.iter().map(|result| stems.get(&as_id(&json::text(result.id)))).collect();
    let Some(unknown) = by_id.iter().position(Option::is_none) else {
        let photos: Vec<usize> = by_id.into_iter().flatten().collect();
        if !has_own_ids && by_stem.is_some_and(|others| others != photos) {
            at.note(monitor, Finding::AmbiguousIds { meaning: "positions from 1", other: "the photos' names" });
        }
        return Ok(photos);
    };
    let id = results[unknown].id;
    let collide = ids.0.contains_key(&json::text(id));
    ensure!(!collide, at, "the truth joins several files whose image ids collide; give one file, or choose a split");
    let photos =
        by_stem.ok_or_else(|| at.error(format!("entry {}: image_id {id} is not in the truth", unknown + 1)))?;
    if has_own_ids {
        at.note(monitor, Finding::IdsTakenForNames);
    }
    Ok(photos)
}

/// Where a name fits several photos, the id chooses.
fn by_file_name(results: &[Named<'_>], by_id: &[Option<usize>], index: &PhotoIndex, at: At<'_>) -> Result<Vec<usize>> {
    let photo = |(position, result): (usize, &Named<'_>)| {
        let name = result.file_name.unwrap_or_default();
        if let Some(photo) = by_id[position].filter(|photo| index.candidates(name).contains(photo)) {
            return Ok(photo);
        }
        index.find(name).map(|found| found[0]).map_err(|cause| at.error(format!("entry {}: {cause}", position + 1)))
    };
    results.iter().enumerate().map(photo).collect()
}
