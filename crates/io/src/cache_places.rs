//! Where caches lie, and the hashes that name what is in them.

use sha2::{Digest, Sha256};
use std::path::PathBuf;

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The folder that an environment variable names.
pub fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Where the user's programs keep their caches.
pub fn user_folder() -> PathBuf {
    variable("XDG_CACHE_HOME").unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
}
