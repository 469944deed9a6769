//! A pretrained network, known by its name and its hash.

use super::encoder::{Encoder, failure};
use crate::Result;
use polycone_learn::{Monitor, refuse};
use polycone_nn::Network;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

/// Where a backbone's weights come from.
pub trait WeightSource: Send + Sync {
    /// The content of their file, which is fetched if need be and checked against the hash.
    fn read(&self, monitor: Monitor<'_>) -> Result<Vec<u8>>;
    /// The files that it may read.
    fn files(&self) -> Vec<PathBuf>;
}

/// A pretrained network. A one-pass detector holds its weights; other models keep only its name and their SHA-256.
#[derive(Clone, Serialize, Deserialize)]
pub struct Backbone {
    name: String,
    sha256: String,
    #[serde(skip)]
    source: Option<Arc<dyn WeightSource>>,
    /// The network as its file has it, once that has been read.
    #[serde(skip)]
    loaded: Arc<Mutex<Option<Encoder>>>,
}

impl std::fmt::Debug for Backbone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Backbone({:?}, {})", self.name, self.sha256)
    }
}

impl PartialEq for Backbone {
    fn eq(&self, other: &Self) -> bool {
        self.sha256 == other.sha256
    }
}

impl Backbone {
    /// Without a `source` it is only named, as in a model's file, and cannot run.
    pub fn new(name: String, sha256: String, source: Option<Arc<dyn WeightSource>>) -> Self {
        Self { name, sha256, source, loaded: Arc::default() }
    }

    /// That of a published network, such as `dinov2`, or of the weights' file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The SHA-256 of the weights' file, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// The files that its weights may be read from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.source.as_ref().map(|source| source.files()).unwrap_or_default()
    }

    pub(crate) fn read(&self, monitor: Monitor<'_>) -> Result<Arc<[u8]>> {
        match &self.source {
            Some(source) => Ok(source.read(monitor)?.into()),
            None => refuse!(Data, "the model needs the network {:?}, and this build of polycone finds none", self.name),
        }
    }

    /// The network as it is published. The first call fetches its weights if need be.
    pub(crate) fn encoder(&self, monitor: Monitor<'_>) -> Result<Encoder> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(encoder) = &*loaded {
            return Ok(encoder.clone());
        }
        let encoder = Encoder::named(&self.name, self.read(monitor)?);
        encoder.spec()?;
        Ok(loaded.insert(encoder).clone())
    }

    /// The network as a model holds it, which for some architectures is in int8.
    pub(crate) fn encoder_to_keep(&self, monitor: Monitor<'_>) -> Result<Encoder> {
        let file = Network::file_to_keep(self.read(monitor)?).map_err(|cause| failure(&self.name, &cause))?;
        Ok(Encoder::new(file))
    }
}
