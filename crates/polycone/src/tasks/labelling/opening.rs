//! Starting to label a folder.

use super::Labelling;
use super::label_store::LabelStore;
use super::learner::Learner;
use super::photos::Photos;
use crate::Monitor;
use crate::tasks::error::Result;
use crate::tasks::model::detector::set_features;
use crate::vision::DetectorParams;
use polycone_io::At;
use polycone_io::annotations::own::LabelFolder;
use serde::Deserialize;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

/// What to label, and what the model learns on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Label {
    /// The photos, in and below it, with any labels that they already have.
    pub folder: PathBuf,
    /// The name of hand-made features or of a network, or a file of weights. Without the default network's weights,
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
            set_features(&mut params, name)?;
        }
        let folder = LabelFolder::open(&self.folder, monitor)?;

        let new_pool = || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
            pool.map_err(|cause| at.error(format!("no thread could be started: {cause}")))
        };
        let learner = Arc::new(Learner::new(Photos::new(folder.path().into())));
        learner.update(&folder.state());
        let was_unlabelled = folder.state().finished().all(|(_, record)| record.objects.is_empty());
        let store = Mutex::new(LabelStore::new(folder));
        let mut labelling = Labelling {
            store,
            version: AtomicU64::new(0),
            was_unlabelled,
            learner,
            workers: Vec::new(),
            pool: new_pool()?,
        };
        let training_pool = new_pool()?;
        let learning = Arc::clone(&labelling.learner);
        let worker = std::thread::Builder::new().spawn(move || training_pool.install(|| learning.run(params)));
        labelling.workers.push(worker.map_err(|cause| at.io(cause))?);
        let loading = Arc::clone(&labelling.learner);
        let worker = std::thread::Builder::new().spawn(move || loading.load_outliner());
        labelling.workers.push(worker.map_err(|cause| at.io(cause))?);
        Ok(labelling)
    }
}
