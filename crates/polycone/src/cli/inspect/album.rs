//! Describing photos that are labelled as wholes.

use crate::cli::console::{say, table};
use crate::io::{Album, AlbumLabels};
use serde_json::{Value, json};

/// Each class, and the number of photos that have it.
pub fn classes(album: Album) -> Vec<(String, usize)> {
    match album.labels {
        AlbumLabels::Single(labels) => labels.classes().iter().cloned().zip(labels.counts()).collect(),
        AlbumLabels::Several(classes, truth) => {
            let counts = truth.iter().map(|column| column.iter().filter(|has| **has == Some(true)).count());
            classes.into_iter().zip(counts).collect()
        }
    }
}

pub fn inspect(classes: Vec<(String, usize)>, as_json: bool) -> std::io::Result<()> {
    if as_json {
        return say!("{}", json!({ "kind": "photos", "classes": classes.into_iter().collect::<Value>() }));
    }
    say!("photos of {} classes, without boxes", classes.len())?;
    table(&["class", "photos"], classes.into_iter().map(|(class, count)| vec![class, count.to_string()]))
}
