//! The start of training: the first examples, what they say about mirroring and components, and the boxes left out.

use super::params::{Grouping, Mirror};
use super::plan::flaw;
use super::sides;
use super::train::{BATCH, Trainer};
use crate::Result;
use polycone_learn::Stage;
use polycone_learn::require;
use std::collections::HashSet;

/// About how many negatives each template starts with.
const RANDOM_NEGATIVES: usize = 1500;

impl Trainer<'_> {
    /// Reads the photos for the first positives and some negatives at random, then settles mirroring and components.
    pub fn gather(&mut self, hurry: impl Fn() -> bool) -> Result<()> {
        let wanted = self.intake.iter().copied().max().unwrap_or(0);
        let (task, seed) = (self.monitor.begin(Stage::ReadingPhotos, wanted), self.params.seed);
        let quota = RANDOM_NEGATIVES.div_ceil(wanted);
        for batch in (0..wanted).collect::<Vec<_>>().chunks(BATCH) {
            let finds = self.visit(batch, quota, |miner| task.step().map(|()| miner.first(seed)))?;
            for (pupil, finds) in self.pupils.iter_mut().zip(finds) {
                pupil.positives.extend(finds.positives);
                pupil.add_negatives(finds.negatives);
            }
            self.seen += batch.len();
            if hurry()
                && self
                    .pupils
                    .iter()
                    .all(|pupil| pupil.component > 0 || !pupil.positives.is_empty() && !pupil.negatives.is_empty())
            {
                break;
            }
        }
        drop(task);
        self.report_unused();

        let handed = sides::handed_classes(&self.pupils, &self.mirror);
        for pupil in self.pupils.iter_mut().filter(|pupil| !pupil.positives.is_empty()) {
            if pupil.mirror == Mirror::Auto {
                pupil.mirror = if handed.contains(&pupil.class) {
                    Mirror::None
                } else if sides::is_lopsided(pupil, &self.mirror) {
                    Mirror::Pair
                } else {
                    Mirror::Symmetric
                };
            }
            if pupil.mirror == Mirror::Pair {
                sides::align(pupil, &self.mirror);
            }
        }
        if self.params.grouping == Grouping::Appearance {
            for class in
                self.pupils.chunk_by_mut(|a, b| a.class == b.class).filter(|class| !class[0].positives.is_empty())
            {
                sides::spread_by_appearance(class, self.params.seed, self.monitor)?;
            }
        }
        self.pupils.retain(|pupil| !pupil.positives.is_empty());
        require!(!self.pupils.is_empty(), Data, "no box could be matched by a window; choose another window, or none");
        for pupil in &mut self.pupils {
            let positives = std::mem::take(&mut pupil.positives);
            pupil.positives = sides::with_reflections(pupil, positives, &self.mirror);
            if pupil.negatives.is_empty() {
                let name = &self.plan.classes[pupil.class].name;
                self.monitor
                    .note(format!("class {name:?}: the photos have no background; add some without the object"));
                pupil.add_negatives(pupil.scrambled_positives(self.mirror.len(), self.params.seed));
            }
        }
        Ok(())
    }

    /// Names each box that gave no positive although there was room for it.
    fn report_unused(&self) {
        let used: HashSet<(usize, usize)> = self
            .pupils
            .iter()
            .flat_map(|pupil| &pupil.positives)
            .map(|example| (example.place.shot, example.object))
            .collect();
        let mut notes = Vec::new();
        for (index, shot) in self.set.shots.iter().enumerate().filter(|(_, shot)| shot.is_original()) {
            for (_, object) in shot
                .photo
                .objects
                .iter()
                .enumerate()
                .filter(|(k, object)| !object.ignore && !used.contains(&(index, *k)))
            {
                let class = self.plan.classes.iter().position(|class| class.name == object.class());
                let tried = class
                    .filter(|&class| index < self.seen.min(self.intake[class]))
                    .map(|class| &self.plan.classes[class]);
                let unmatched = tried.map(|class| match object.rect.shorter() < class.smallest_in(shot.photo.size) {
                    true => "it is much smaller than the others",
                    false => "its shape is far from every window's",
                });
                if let Some(reason) = flaw(object, shot.photo.size).or(unmatched) {
                    let [x, y, w, h] = <[f64; 4]>::from(object.rect).map(|value| (value * 10.0).round() / 10.0);
                    notes.push((
                        shot.source,
                        format!(
                            "{}: the {:?} box [{x}, {y}, {w}, {h}] is not used: {reason}",
                            shot.photo.name,
                            object.class()
                        ),
                    ));
                }
            }
        }
        notes.sort();
        notes.iter().for_each(|note| self.monitor.note(&note.1));
        for (class, _) in
            self.plan.classes.iter().zip(&self.intake).filter(|(_, intake)| **intake < self.set.shots.len())
        {
            self.monitor.note(format!(
                "class {:?}: the cache holds only some of its {} boxes; a larger one would use more",
                class.name, class.boxes
            ));
        }
    }
}
