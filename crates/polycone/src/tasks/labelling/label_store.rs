//! The labels, in step with their file. A change is on disk before it is anywhere else.

use super::facts::Edit;
use super::labelled_box::LabelledBox;
use crate::Monitor;
use crate::tasks::error::{Error, Result};
use polycone_io::annotations::own::{FolderState, LabelFolder, Lock, OwnLabels, PhotoFile, Record};
use polycone_learn::{SortByFloat, require};
use polycone_vision::Object;
use polycone_vision::masks::has_area;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Two boxes that overlap by more than this are about one object.
pub const SAME_OBJECT_IOU: f64 = 0.5;
const MAX_NAME_CHARACTERS: usize = 200;
/// No photo has a side of more pixels.
const MAX_COORDINATE: f64 = 1e6;
/// A folder with at most so many photos is listed again for every call, unless that is slow each time.
const MAX_PHOTOS_ALWAYS_LISTED: usize = 500;
const SLOW_LISTING: Duration = Duration::from_millis(50);
const MAX_SLOW_LISTINGS: usize = 5;
/// A large or slow folder is listed again after this many times as long as listing took, and no sooner than
/// [`MIN_LISTING_INTERVAL`].
const INTERVAL_PER_LISTING_TIME: u32 = 20;
const MIN_LISTING_INTERVAL: Duration = Duration::from_secs(1);

/// How far a call must see what has happened to a folder that is costly to list.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// Every change to the file of labels.
    Labels,
    /// That, and changes to other files within some seconds.
    Recent,
    /// Every change to any file.
    Exact,
}

pub struct LabelStore {
    pub folder: LabelFolder,
    next_listing: Instant,
    /// How many listings in a row have been slow, as on a network disk.
    slow_listings: usize,
}

/// A photo's labels, as an edit starts from them.
///
/// The revision is a hash of all but the names of the classes, and then the number of renames so far. So a renaming is
/// no conflict, and an edit's names can be brought up to date.
pub fn as_edit(state: &FolderState, photo: &PhotoFile) -> Edit {
    let record = state.labels.records.get(&photo.name).cloned().unwrap_or_default();
    let finished = state.is_finished(&photo.name);
    let mut hasher = DefaultHasher::new();
    (record.edited, record.source, finished, photo.fingerprint()).hash(&mut hasher);
    for object in &record.objects {
        <[f64; 4]>::from(object.rect).map(|value| (value as f32).to_bits()).hash(&mut hasher);
    }
    Edit {
        revision: format!("{:016x}-{}", hasher.finish(), state.labels.renames.len()),
        boxes: record.objects.iter().map(LabelledBox::of_object).collect(),
        dropped: record.dropped.iter().map(|&rect| rect.into()).collect(),
        finished,
    }
}

/// The hash in a revision, and the number of renames.
fn parts_of(revision: &str) -> (&str, usize) {
    let parts = revision.split_once('-').and_then(|(hash, renames)| Some((hash, renames.parse().ok()?)));
    parts.unwrap_or((revision, usize::MAX))
}

fn check_name(name: &str) -> Result<()> {
    let fits = !name.trim().is_empty() && name.chars().count() <= MAX_NAME_CHARACTERS;
    require!(fits, Setting, "a class's name must have from 1 to {MAX_NAME_CHARACTERS} characters");
    Ok(())
}

fn check_known(labels: &OwnLabels, name: &str) -> Result<()> {
    require!(labels.has_class(name), Setting, "there is no class {name:?}");
    Ok(())
}

fn check_boxes(name: &str, Edit { boxes, dropped, .. }: &Edit) -> Result<()> {
    for rect @ [_, _, width, height] in boxes.iter().map(|own| own.rect).chain(dropped.iter().copied()) {
        let is_box = rect.iter().all(|value| value.abs() <= MAX_COORDINATE) && width >= 0.0 && height >= 0.0;
        require!(is_box, Setting, "{name}: {rect:?} is not a box");
    }
    let is_empty = |own: &LabelledBox| own.rect[2] == 0.0 || own.rect[3] == 0.0;
    require!(!boxes.iter().any(is_empty), Setting, "{name}: a box has no area");
    let are_parts_finite = boxes.iter().flat_map(|own| &own.parts).flat_map(|part| part.1).all(f64::is_finite);
    require!(are_parts_finite, Setting, "{name}: a landmark's place is not finite");
    for polygon in boxes.iter().flat_map(|own| &own.outline).flatten() {
        let is_near = polygon.iter().flatten().all(|value| value.abs() <= MAX_COORDINATE);
        require!(is_near, Setting, "{name}: an outline has a point beyond any photo");
        require!(has_area(polygon), Setting, "{name}: an outline has under three points, or all in a line");
    }
    Ok(())
}

/// For the `new` objects of an edit that say nothing of their outlines. Each outline of the `old` objects goes to the
/// box that lies best on its own, if that is one of those.
fn keep_outlines(old: &[Object], new: &mut [Object], is_unsaid: &[bool]) {
    let mut pairs = Vec::new();
    for (from, object) in old.iter().enumerate().filter(|(_, object)| object.outline.is_some()) {
        let overlaps = new.iter().map(|own| own.rect.iou(object.rect)).enumerate();
        pairs.extend(overlaps.filter(|&(_, iou)| iou > SAME_OBJECT_IOU).map(|(to, iou)| (iou, from, to)));
    }
    pairs.sort_falling(|&(iou, ..)| iou);
    let mut outlines = Vec::from_iter(old.iter().map(|object| object.outline.clone()));
    let mut is_settled = vec![false; new.len()];
    for (_, from, to) in pairs {
        if !is_settled[to]
            && let Some(outline) = outlines[from].take()
        {
            is_settled[to] = true;
            new[to].outline = new[to].outline.take().or(is_unsaid[to].then_some(outline));
        }
    }
}

impl LabelStore {
    pub fn new(folder: LabelFolder) -> Self {
        Self { folder, next_listing: Instant::now() + MIN_LISTING_INTERVAL, slow_listings: 0 }
    }

    /// Takes in what has changed on disk, and gives the folder's state.
    pub fn catch_up(&mut self, freshness: Freshness) -> Result<Arc<FolderState>> {
        let start = Instant::now();
        let is_small = self.folder.state().photos().len() <= MAX_PHOTOS_ALWAYS_LISTED;
        let is_cheap = is_small && self.slow_listings < MAX_SLOW_LISTINGS;
        if is_cheap || freshness == Freshness::Exact || freshness == Freshness::Recent && start >= self.next_listing {
            self.folder.refresh(Monitor::default())?;
            let took = start.elapsed();
            self.next_listing = start + MIN_LISTING_INTERVAL.max(took * INTERVAL_PER_LISTING_TIME);
            self.slow_listings = if took > SLOW_LISTING { self.slow_listings + 1 } else { 0 };
        } else {
            self.folder.catch_up(Monitor::default())?;
        }
        Ok(self.folder.state())
    }

    fn change(&mut self, change: impl FnOnce(&mut FolderState) -> Result<()>) -> Result<()> {
        let _lock = Lock::on(self.folder.path())?;
        let mut state = FolderState::clone(&*self.catch_up(Freshness::Labels)?);
        change(&mut state)?;
        Ok(self.folder.save(state)?)
    }

    pub fn edit(&mut self, name: &str, edit: Edit) -> Result<()> {
        check_boxes(name, &edit)?;
        self.change(|state| {
            let photo = Arc::clone(state.photo(name)?);
            let old = state.labels.records.get(name).cloned().unwrap_or_default();
            let mut record = Record::default();
            record.size = photo.check(&old)?;
            let (hash, known_renames) = parts_of(&edit.revision);
            let is_unsaid = Vec::from_iter(edit.boxes.iter().map(|own| own.outline.is_none()));
            for mut own in edit.boxes {
                own.label = state.labels.current_name(&own.label, known_renames).into();
                if !state.labels.has_class(&own.label) {
                    check_name(&own.label)?;
                }
                record.objects.push(own.into_object());
            }
            keep_outlines(&old.objects, &mut record.objects, &is_unsaid);
            record.dropped = edit.dropped.into_iter().filter(|_| !edit.finished).map(Into::into).collect();
            record.finished = edit.finished;

            let current = as_edit(state, &photo);
            if hash == parts_of(&current.revision).0 {
                state.edit(&photo, record);
                return Ok(());
            }
            // An edit whose answer was lost may come again, and then changes nothing.
            let has_same_outlines =
                record.objects.iter().zip(&old.objects).all(|(new, old)| new.outline == old.outline);
            let is_repeat = record.digest() == old.digest() && has_same_outlines && record.finished == current.finished;
            if is_repeat { Ok(()) } else { Err(Error::EditConflict { name: name.into() }) }
        })
    }

    pub fn add_class(&mut self, name: &str) -> Result<()> {
        check_name(name)?;
        self.change(|state| {
            state.labels.add_class(name, None);
            Ok(())
        })
    }

    pub fn rename_class(&mut self, name: &str, to: &str) -> Result<()> {
        check_name(to)?;
        self.change(|FolderState { labels, .. }| {
            check_known(labels, name)?;
            labels.rename_class(name, to);
            Ok(())
        })
    }

    pub fn remove_class(&mut self, name: &str) -> Result<()> {
        self.change(|FolderState { labels, .. }| {
            check_known(labels, name)?;
            let is_used = labels.records.values().flat_map(|own| &own.objects).any(|object| object.class() == name);
            require!(!is_used, Setting, "the class {name:?} has boxes; merge it into another");
            labels.classes.retain(|class| class.name != name);
            Ok(())
        })
    }
}
