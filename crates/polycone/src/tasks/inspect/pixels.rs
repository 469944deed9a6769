//! Decoding every photo, since one that cannot be decoded stops training.

use super::suspect::Suspect;
use crate::tasks::batches::in_order;
use crate::tasks::error::Result;
use crate::{Monitor, Stage, io};
use polycone_io::images;
use std::path::Path;

/// What is wrong with the pixels of the photos called `names`, whose files' content `bytes` gives.
pub(super) fn suspects(
    names: &[&Path],
    bytes: impl Fn(usize) -> io::Result<Vec<u8>> + Sync,
    monitor: Monitor<'_>,
) -> Result<Vec<Suspect>> {
    let has_more_frames = |photo: usize| -> io::Result<bool> {
        let bytes = bytes(photo)?;
        images::decode(&bytes, names[photo])?;
        Ok(images::has_more_frames(&bytes))
    };
    let mut suspects = Vec::new();
    let mut with_more_frames = Vec::new();
    let work = |photo: usize| (names[photo], has_more_frames(photo));
    in_order(names.len(), Stage::ReadingPhotos, monitor, work, |(name, outcome)| {
        match outcome {
            Ok(true) => with_more_frames.push(name),
            Ok(false) => {}
            Err(error) => suspects.push(Suspect::UnreadablePhoto { cause: error.to_string() }),
        }
        Ok(())
    })?;
    let count = with_more_frames.len();
    suspects.extend(with_more_frames.first().map(|&first| Suspect::SeveralFrames { count, first: first.into() }));
    Ok(suspects)
}
