//! Where caches lie, and the hashes that name what is in them.

use sha2::{Digest, Sha256};
use std::path::PathBuf;

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The path that an environment variable holds. It may start with `~` and name other variables, as no shell may have
/// seen it.
pub fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    let expanded = |text| shellexpand::full_with_context_no_errors(text, home, |name| std::env::var(name).ok());
    Some(value.to_str().map_or_else(|| value.clone().into(), |text| expanded(text).as_ref().into()))
}

/// Where the user's programs keep their caches.
pub fn user_folder() -> PathBuf {
    variable("XDG_CACHE_HOME").unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
}

/// Where polycone keeps its own cache.
pub fn own_folder() -> PathBuf {
    variable("POLYCONE_CACHE").unwrap_or_else(|| user_folder().join("polycone"))
}
