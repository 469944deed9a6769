//! Keeping other programs from saving a folder's labels at the same time.

use crate::Result;
use crate::error::At;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The labels are replaced whenever they are saved, so the lock is on a file that stays.
const LOCK_FILE: &str = ".polycone-labels.lock";
/// On a disk without locks, whoever makes this folder may save. Making a folder is atomic on network disks too.
const MARKER: &str = ".polycone-labels.busy";
/// A marker that stays for this long was left by a program that was killed.
const MAX_WAIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The right to save in a folder. Other programs wait until it is dropped.
pub struct Lock {
    _file: File,
    marker: Option<PathBuf>,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.marker.as_ref().map(std::fs::remove_dir);
    }
}

impl Lock {
    /// Waits for the lock of this folder.
    pub fn on(folder: &Path) -> Result<Self> {
        let attempt = Self::with(folder, File::lock, MAX_WAIT);
        attempt.map_err(|cause| At::file(&folder.join(LOCK_FILE)).io(cause))
    }

    fn with(folder: &Path, lock: fn(&File) -> std::io::Result<()>, max_wait: Duration) -> std::io::Result<Self> {
        // Windows locks only a file that is open for reading or writing. Appending does not count.
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(LOCK_FILE))?;
        loop {
            match lock(&file) {
                Ok(()) => return Ok(Self { _file: file, marker: None }),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                // Systems have many errors for a disk that cannot lock.
                Err(_) => return Ok(Self { _file: file, marker: Some(make_marker(folder, max_wait)?) }),
            }
        }
    }
}

fn make_marker(folder: &Path, max_wait: Duration) -> std::io::Result<PathBuf> {
    let marker = folder.join(MARKER);
    let made = || marker.metadata().and_then(|facts| facts.modified()).ok();
    // The disk's clock may not be this machine's, so a marker is timed from when it was first seen here.
    let mut seen = (made(), Instant::now());
    loop {
        match std::fs::create_dir(&marker) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => std::thread::sleep(POLL_INTERVAL),
            outcome => return outcome.map(|()| marker.clone()),
        }
        if made() != seen.0 {
            seen = (made(), Instant::now());
        } else if seen.1.elapsed() > max_wait
            && let Err(cause) = std::fs::remove_dir(&marker)
            && cause.kind() != ErrorKind::NotFound
        {
            return Err(cause);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{Read, Write};
    use std::sync::atomic::{AtomicBool, Ordering};

    fn unsupported(_: &File) -> std::io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    #[test]
    fn one_holds_it_at_a_time_with_or_without_the_systems_locks() {
        for lock in [File::lock, unsupported] {
            let folder = tempfile::tempdir().unwrap();
            let is_held = AtomicBool::new(false);
            let hold = || {
                for _ in 0..5 {
                    let _lock = Lock::with(folder.path(), lock, MAX_WAIT).unwrap();
                    assert!(!is_held.swap(true, Ordering::SeqCst));
                    std::thread::sleep(Duration::from_millis(1));
                    is_held.store(false, Ordering::SeqCst);
                }
            };
            std::thread::scope(|scope| drop([(); 3].map(|()| scope.spawn(hold))));
            assert!(!folder.path().join(MARKER).exists());
        }
    }

    #[test]
    fn the_marker_of_a_killed_program_is_taken_over() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join(MARKER)).unwrap();
        drop(Lock::with(folder.path(), unsupported, Duration::ZERO).unwrap());
        assert!(!folder.path().join(MARKER).exists());
    }

    #[test]
    fn the_file_is_open_as_windows_needs_it() {
        let folder = tempfile::tempdir().unwrap();
        let as_windows = |mut file: &File| file.read(&mut [0]).and_then(|_| file.write_all(b" "));
        assert!(Lock::with(folder.path(), as_windows, MAX_WAIT).unwrap().marker.is_none());
    }
}
