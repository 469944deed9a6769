//! Which of a data set's classes are which of a detector's. Different names are different classes, unless the user says
//! otherwise.

use super::error::Result;
use super::note::Note;
use crate::Monitor;
use polycone_io::annotations::Dataset;
use polycone_learn::refuse;
use polycone_vision::boxes::{UNLABELLED, classes};
use std::collections::BTreeMap;

/// Renames the classes of `truth` to the detector's `labels`, by the user's `map`, whose pairs may be in either order.
/// Where each side has one class and one of those has no name, they are the same.
pub(super) fn match_classes(
    truth: &mut Dataset,
    labels: &[String],
    map: &BTreeMap<String, String>,
    monitor: Monitor<'_>,
) -> Result<()> {
    truth.merge_poses(
        &[labels, &Vec::from_iter(map.iter().flat_map(|(a, b)| [a.clone(), b.clone()]))].concat(),
        monitor,
    );
    let own = classes(truth.photos());
    let mut renamed = BTreeMap::new();
    for (a, b) in map {
        let fits = |&(class, label): &(&String, &String)| own.contains(class) && labels.contains(label);
        let Some((class, label)) = [(a, b), (b, a)].into_iter().find(fits) else {
            refuse!(
                Setting,
                "{a:?} and {b:?} cannot be mapped: the data's classes are {own:?}, and the detector's {labels:?}"
            );
        };
        renamed.insert(class.as_str(), label);
    }
    if let ([class], [label]) = (&own[..], labels)
        && map.is_empty()
        && (class == UNLABELLED) != (label == UNLABELLED)
    {
        monitor.notify(Note::ClassesEquated { label: label.clone(), class: class.clone() });
        renamed.insert(class, label);
    }
    for object in truth.photos_mut().iter_mut().flat_map(|photo| &mut photo.objects) {
        if let Some(&label) = renamed.get(object.class()) {
            object.label = Some(label.clone());
        }
    }
    Ok(())
}
