//! What a folder's page keeps from one run of its server to the next, so that an open tab finds the new one.

use crate::cache_places::{sha256, user_folder};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The most ports that are remembered for the servers of one folder.
const MAX_PORTS: usize = 8;
const TOKEN_DIGITS: usize = 32;

/// A folder's secret key, and the ports that its page has had. It is kept in the user's cache, for the user alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// The secret that each run's token is derived from.
    pub key: String,
    /// The latest first.
    pub ports: Vec<u16>,
    /// Stands for the folder, and is no secret.
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    file: Option<PathBuf>,
}

impl Session {
    fn new(key: String) -> Self {
        Self { id: sha256(key.as_bytes()), key, ..Self::default() }
    }

    /// The session of `folder` or, if it has none yet, a new one with this random `key`. Without a folder it is not kept.
    pub fn of(folder: Option<&Path>, key: String) -> Self {
        let Some(folder) = folder.and_then(|folder| folder.canonicalize().ok()) else { return Self::new(key) };
        let id = sha256(folder.as_os_str().as_encoded_bytes());
        let file = Some(user_folder().join("polycone/pages").join(&id)).filter(|file| file.is_absolute());
        let kept = file.as_ref().and_then(|file| serde_json::from_slice::<Self>(&std::fs::read(file).ok()?).ok());
        Self { id, file, ..kept.filter(|kept| kept.key.len() == key.len()).unwrap_or_else(|| Self::new(key)) }
    }

    /// The token of the run that has this `port` and this random, public `nonce`. It does not give the key away, so a
    /// program that takes the port while no server runs learns nothing from the tabs that call it.
    pub fn token(&self, port: u16, nonce: &str) -> String {
        sha256(format!("{port} {nonce} {}", self.key).as_bytes())[..TOKEN_DIGITS].into()
    }

    /// Keeps it, with this port as the latest. If that fails, only the next run's address is lost.
    pub fn keep(&mut self, port: u16) {
        self.ports.retain(|&other| other != port);
        self.ports.insert(0, port);
        self.ports.truncate(MAX_PORTS);
        let _ = self.file.as_ref().map(|file| self.write(file));
    }

    fn write(&self, file: &Path) -> std::io::Result<()> {
        let folder = crate::atomic::folder_of(file);
        std::fs::create_dir_all(folder)?;
        // A temporary file can be read by its owner alone.
        let temporary = tempfile::NamedTempFile::new_in(folder)?;
        serde_json::to_writer(&temporary, self)?;
        temporary.persist(file)?;
        Ok(())
    }
}
