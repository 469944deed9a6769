//! Keeping the learning curve from one run to the next. It is only for show, so no failure here is an error.

use polycone_io::atomic;
use polycone_vision::active_learning::LearningCurve;
use std::path::Path;

const FILE: &str = ".polycone-accuracy.json";

pub fn load(folder: &Path) -> LearningCurve {
    std::fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn save(curve: &LearningCurve, folder: &Path) {
    if let Ok(bytes) = serde_json::to_vec(curve) {
        let _ = atomic::write(&folder.join(FILE), &bytes);
    }
}
