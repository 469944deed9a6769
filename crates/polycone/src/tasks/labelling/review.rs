//! The labels to look at again.

use super::facts::Dispute;
use super::label_store::Freshness;
use super::side_files::Choices;
use super::{LabelledBox, Labelling};
use crate::tasks::error::Result;
use polycone_vision::active_learning::disputes;

/// No more are given at a time. Others follow as those are mended or dismissed.
const MAX_DISPUTES: usize = 40;

impl Labelling {
    /// The labels that the model disputes, the most confident first.
    ///
    /// A photo is judged by fits that had not seen it, against its labels as they now are. One that was finished since
    /// the last round of training comes after the next.
    pub fn disputes(&self) -> Result<Vec<Dispute>> {
        let state = self.state(Freshness::Recent)?;
        let Some(model) = self.learner.state().model.clone() else { return Ok(Vec::new()) };
        let mut positions = Vec::new();
        let mut photos = Vec::new();
        let mut found = Vec::new();
        for (k, photo) in model.held_out.photos.iter().enumerate().filter(|(_, own)| state.is_finished(&own.name)) {
            let mut photo = photo.clone();
            photo.objects.clone_from(&state.labels.records[&photo.name].objects);
            positions.push(model.finished[model.held_out.positions[k]].0);
            photos.push(photo);
            found.push(model.held_out.found[k].clone());
        }
        let described = |dispute: &disputes::Dispute| Dispute {
            photo: positions[dispute.photo],
            name: photos[dispute.photo].name.clone(),
            size: photos[dispute.photo].size,
            kind: dispute.kind,
            labelled: dispute.labelled.as_ref().map(LabelledBox::of_object),
            found: dispute.found.as_ref().map(LabelledBox::of_detection),
            mended: dispute.mended().as_ref().map(LabelledBox::of_object),
        };
        let choices = Choices::of(self.folder());
        let all = disputes::find(&photos, &found, &model.held_out.classes);
        Ok(all.iter().map(described).filter(|own| !choices.has_dismissed(own)).take(MAX_DISPUTES).collect())
    }

    /// Says that the labels are right, so that this dispute does not come again.
    pub fn dismiss(&self, dispute: &Dispute) -> Result<()> {
        Ok(Choices::change(self.folder(), |choices| choices.dismiss(dispute))?)
    }
}
