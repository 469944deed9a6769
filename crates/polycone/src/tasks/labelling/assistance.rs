//! What is offered for a photo: the model's suggestions, the outlines for a click, and objects like a labelled one.

use super::facts::Prompt;
use super::label_store::Freshness;
use super::outliner::prompted;
use super::side_files::Choices;
use super::{LabelledBox, Labelling, is_open};
use crate::Monitor;
use crate::tasks::error::Result;
use crate::vision::{Object, Rect};
use polycone_io::annotations::own::FolderState;
use polycone_learn::rows::thin;
use polycone_learn::{refuse, require};
use polycone_vision::prompting::{self, Expectation, PromptedPhoto};

/// A click's outlines are compared with so many of its class's labelled objects.
const MAX_COMPARED: usize = 500;
/// No prompt has more points.
const MAX_POINTS: usize = 64;

impl Labelling {
    /// Unless the user has said, a folder that came with nothing but boxes stays that way.
    pub(super) fn keeps_outlines(&self, state: &FolderState) -> bool {
        let has_outlines = || state.labels.records.values().flat_map(|own| &own.objects).any(Object::is_outlined);
        Choices::of(self.folder()).keeps_outlines.unwrap_or_else(|| self.was_unlabelled || has_outlines())
    }

    /// Says whether what is offered from now on has an outline, or only a tight box. No label changes.
    pub fn keep_outlines(&self, is_on: bool) -> Result<()> {
        Ok(Choices::change(self.folder(), |choices| choices.keeps_outlines = Some(is_on))?)
    }

    fn offered(&self, state: &FolderState, mut boxes: Vec<LabelledBox>) -> Vec<LabelledBox> {
        if !self.keeps_outlines(state) {
            boxes.iter_mut().for_each(|own| own.outline = None);
        }
        boxes
    }

    /// Runs work that someone is waiting for. Training pauses meanwhile.
    fn urgently<T: Send>(&self, work: impl FnOnce() -> crate::Result<T> + Send) -> Result<T> {
        let _urgency = self.learner.outliner.urgency();
        Ok(self.pool.install(work)?)
    }

    /// `None` while there is no network to outline with.
    fn prompted_if_ready(&self, photo: usize) -> Result<Option<PromptedPhoto<'_>>> {
        self.photo_files().check(photo)?;
        let Some(prompter) = self.learner.outliner.ready() else { return Ok(None) };
        Ok(Some(prompted(prompter, self.photo_files(), photo, self.photo_files().size(photo)?)))
    }

    /// Waits for that network.
    fn prompted(&self, photo: usize, monitor: Monitor<'_>) -> Result<PromptedPhoto<'_>> {
        self.photo_files().check(photo)?;
        match self.learner.outliner.wait(monitor)? {
            Ok(prompter) => Ok(prompted(prompter, self.photo_files(), photo, self.photo_files().size(photo)?)),
            Err(cause) => refuse!(Data, "outlining needs SAM, which could not be had: {cause}"),
        }
    }

    /// Does the slow part of outlining a photo now, so that the first click on it need not wait.
    pub fn prepare(&self, photo: usize) -> Result<()> {
        let Some(prompted) = self.prompted_if_ready(photo)? else { return Ok(()) };
        self.urgently(|| {
            let (encoded, seen) = rayon::join(|| prompted.prepare(), || self.learner.any_suggestions(photo));
            encoded.and(seen.map(drop))
        })
    }

    /// What the latest model would add to an unfinished photo. None of it is a label until an edit makes it one.
    pub fn suggestions(&self, photo: usize) -> Result<Vec<LabelledBox>> {
        let state = self.state(Freshness::Labels)?;
        self.photo_files().check(photo)?;
        let name = self.photo_files().name(photo);
        let Some(model) = self.learner.state().model.clone().filter(|_| !state.is_finished(&name)) else {
            return Ok(Vec::new());
        };
        let record = state.labels.records.get(&name).cloned().unwrap_or_default();
        let prompted = self.prompted_if_ready(photo)?;
        let boxes = self.urgently(|| {
            let Some(suggestions) = self.learner.suggest(photo, Monitor::default())? else { return Ok(Vec::new()) };
            let found = Vec::from_iter(suggestions.boxes().iter().filter(|own| is_open(own.rect, &record)));
            let Some(prompted) = prompted else {
                return Ok(found.into_iter().map(LabelledBox::of_detection).collect());
            };
            let snapped = model.snapping.apply(&prompted, &found)?;
            Ok(snapped.iter().filter(|own| is_open(own.rect, &record)).map(LabelledBox::of_object).collect())
        })?;
        Ok(self.offered(&state, boxes))
    }

    /// The objects that some clicks or a rough box may mean, the likeliest first. There may be none.
    ///
    /// It waits for SAM's download, and fails if SAM cannot be had.
    pub fn outlines(&self, photo: usize, prompt: &Prompt, monitor: Monitor<'_>) -> Result<Vec<LabelledBox>> {
        let prompted = self.prompted(photo, monitor)?;
        let state = self.known_state();
        let checked = checked(prompt, prompted.size())?;
        let mut sizes = Vec::new();
        for record in state.labels.records.values() {
            let of_class = record.objects.iter().filter(|own| !own.ignore && own.class() == prompt.label);
            sizes.extend(of_class.map(|own| Expectation::relative_size(own.rect, record.size)));
        }
        let shapes = self.urgently(|| {
            let suggestions = self.learner.any_suggestions(photo)?;
            let found = suggestions.iter().flat_map(|own| &own.found).filter(|own| own.label == prompt.label);
            let sizes = thin(&sizes, MAX_COMPARED).copied().collect();
            prompted.outlines(&checked, &Expectation { sizes, found: found.cloned().collect() })
        })?;
        Ok(shapes.into_iter().map(|shape| LabelledBox::of_shape(&prompt.label, shape)).collect())
    }

    /// The objects in a photo that look like those of a class that it already has boxes for. It needs no model, but
    /// SAM, as [`outlines`](Self::outlines) does.
    pub fn look_alikes(&self, photo: usize, label: &str, monitor: Monitor<'_>) -> Result<Vec<LabelledBox>> {
        let prompted = self.prompted(photo, monitor)?;
        let state = self.state(Freshness::Labels)?;
        let name = self.photo_files().name(photo);
        let record = state.labels.records.get(&name).cloned().unwrap_or_default();
        let of_class = record.objects.iter().rev().filter(|own| !own.ignore && own.class() == label);
        let examples = Vec::from_iter(of_class.map(|own| own.rect));
        require!(!examples.is_empty(), Setting, "{name}: label one {label:?} in it first, as an example");
        let taken = Vec::from_iter(record.objects.iter().map(|own| own.rect));
        let shapes = self.urgently(|| prompted.look_alikes(&examples, &taken))?;
        Ok(self.offered(&state, shapes.into_iter().map(|shape| LabelledBox::of_shape(label, shape)).collect()))
    }
}

/// For a photo of `size`.
fn checked(prompt: &Prompt, size: [usize; 2]) -> Result<prompting::Prompt> {
    let Prompt { rect, inside, outside, view, .. } = prompt.clone();
    require!(rect.is_some() || !inside.is_empty(), Setting, "a prompt needs a box, or a point inside the object");
    require!(inside.len() + outside.len() <= MAX_POINTS, Setting, "a prompt may have {MAX_POINTS} points at most");
    let [width, height] = size;
    for &[x, y] in inside.iter().chain(&outside) {
        let is_in_photo = (0.0..=width as f64).contains(&x) && (0.0..=height as f64).contains(&y);
        require!(is_in_photo, Setting, "the point ({x}, {y}) lies outside the photo, which is {width} by {height}");
    }
    let in_photo = |rect: [f64; 4]| -> Result<Rect> {
        let part = Rect::from(rect).clipped(size);
        let is_box = rect.iter().all(|value| value.is_finite()) && part.area() > 0.0;
        require!(is_box, Setting, "{rect:?} is no box in the photo, which is {width} by {height}");
        Ok(part)
    };
    Ok(prompting::Prompt {
        rect: rect.map(in_photo).transpose()?,
        view: view.map(in_photo).transpose()?,
        inside,
        outside,
    })
}
