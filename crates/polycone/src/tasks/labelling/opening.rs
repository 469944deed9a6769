//! Starting to label a folder.

use super::book::Book;
use super::learner::Learner;
use super::photos::Photos;
use super::{Labelling, with_notes};
use crate::tasks::error::Result;
use crate::vision::DetectorParams;
use crate::{Monitor, io};
use polycone_io::{At, images};
use serde::Deserialize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The page shows no more notes than this.
const MOST_NOTES: usize = 50;

/// What to label, and what the model learns on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Label {
    /// The photos, in and below it, with any labels that they already have.
    pub folder: PathBuf,
    /// The name of hand-made features or of a network, or a file of weights. Without the usual network's weights,
    /// templates are used.
    pub features: Option<String>,
}

impl Label {
    /// For this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), features: None }
    }

    /// Lists the photos and reads their labels. The model learns on as many threads as the caller's pool has.
    pub fn open(&self, monitor: Monitor<'_>) -> Result<Labelling> {
        let at = At::file(&self.folder);
        let mut params = DetectorParams::default();
        if let Some(name) = &self.features {
            io::set_features(&mut params, name)?;
        }
        let folder = self.folder.canonicalize().map_err(|cause| at.io(cause))?;
        if !folder.is_dir() {
            return Err(at.error("it is not a folder; give the one that has the photos").into());
        }
        let files = images::files_under(&folder)?;
        let photos = Photos::new(folder, &files);
        let (book, mut notes) = with_notes(monitor, |monitor| {
            let unread: Vec<PathBuf> = files.iter().filter(|file| images::is_unread_picture(file)).cloned().collect();
            images::account_for(&unread, &photos.folder, monitor);
            Book::open(&photos, files, monitor)
        });
        let book = book?;
        notes.truncate(MOST_NOTES);

        let new_pool = || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
            pool.map_err(|cause| at.error(format!("no thread could be started: {cause}")))
        };
        let learner = Arc::new(Learner::new(photos));
        learner.teach(&book.labels);
        let training_pool = new_pool()?;
        let learning = Arc::clone(&learner);
        let worker = std::thread::Builder::new().spawn(move || training_pool.install(|| learning.run(params)));
        let worker = Some(worker.map_err(|cause| at.io(cause))?);
        Ok(Labelling { book: Mutex::new(book), learner, worker, pool: new_pool()?, notes })
    }
}
