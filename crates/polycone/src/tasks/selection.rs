//! Which of a model's boxes a job reports, counts and writes down.

use super::detect::Detect;
use super::error::Result;
use super::found::{BoxFinder, Seen};
use super::note::Note;
use crate::Monitor;
use polycone_io::results::{BoxTable, Column, Crops};
use polycone_learn::{refuse, require};
use polycone_vision::boxes::UNKNOWN;
use polycone_vision::counting::Counter;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

/// The one of a model's `classes` that a user means by `name`, which may be in another letter case.
pub(super) fn class_called<'a>(name: &str, classes: &'a [String]) -> Result<&'a String> {
    let alike = Vec::from_iter(classes.iter().filter(|class| class.to_lowercase() == name.trim().to_lowercase()));
    match (classes.iter().find(|class| *class == name), &alike[..]) {
        (Some(class), _) | (None, &[class]) => Ok(class),
        _ => refuse!(Setting, "the model has no class {name:?}; it has {classes:?}"),
    }
}

/// A job, with the model that does it.
pub(super) struct Selection<'a> {
    pub job: &'a Detect,
    pub finder: &'a dyn BoxFinder,
    pub monitor: Monitor<'a>,
    /// All the model's.
    pub classes: Vec<String>,
    /// The labels of the boxes that are reported.
    wanted: Vec<String>,
    has_noted_a_miss: AtomicBool,
}

impl<'a> Selection<'a> {
    pub fn new(job: &'a Detect, finder: &'a dyn BoxFinder, monitor: Monitor<'a>) -> Result<Self> {
        job.check()?;
        let may_have_zones = !finder.judges_photos() || job.zones.is_empty();
        require!(may_have_zones, Setting, "a defect model takes no zones; train it with a region");
        let classes = finder.box_classes();
        let mut wanted =
            job.classes.iter().map(|name| class_called(name, &classes).cloned()).collect::<Result<Vec<_>>>()?;
        if wanted.is_empty() {
            wanted.clone_from(&classes);
        }
        wanted.extend(job.search.unknown.then(|| UNKNOWN.into()));
        Ok(Self { job, finder, monitor, classes, wanted, has_noted_a_miss: false.into() })
    }

    /// For the `file`, whose images have this size.
    pub fn counter(&self, file: &str, size: [usize; 2], has_tracks: bool) -> Counter {
        let Detect { zones, lines, .. } = self.job;
        let misses = zones.iter().chain(lines).any(|marking| marking.misses(size));
        if misses && !self.has_noted_a_miss.swap(true, Ordering::Relaxed) {
            self.monitor.notify(Note::MarkingOutside { file: file.into(), size });
        }
        Counter::new(&self.wanted, zones, lines, size, has_tracks)
    }

    /// Leaves only the boxes that are wanted, and counts them if that is.
    pub fn apply(&self, counter: &Counter, seen: &mut Seen) {
        let tally = counter.count(&mut seen.boxes);
        seen.tally = self.job.counts().then_some(tally);
    }

    /// Any folder for the crops of these `inputs`.
    pub fn crops(&self, inputs: &[PathBuf]) -> Result<Option<Crops>> {
        Ok(self.job.crops.as_ref().map(|folder| Crops::create(folder, &self.wanted, inputs)).transpose()?)
    }

    /// Any table for the boxes of the files with these `names`, which are told apart by the `places`.
    pub fn table(&self, names: &[String], places: &[Column]) -> Result<Option<BoxTable>> {
        let Some(path) = self.job.table() else { return Ok(None) };
        let Detect { zones, search, .. } = self.job;
        let further = [
            (Column::Area, self.finder.has_masks()),
            (Column::Nearest, search.unknown),
            (Column::Zones, !zones.is_empty()),
        ];
        let columns =
            places.iter().copied().chain(further.into_iter().filter_map(|(column, has)| has.then_some(column)));
        let mut texts = names.iter().chain(&self.classes).chain(zones.iter().flat_map(|zone| &zone.name));
        Ok(Some(BoxTable::create(path, columns.collect(), texts.all(|text| text.is_ascii()))?))
    }
}
