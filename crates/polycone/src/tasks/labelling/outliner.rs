//! SAM for a folder that is being labelled: fetching it, and giving its work the processor before training's.

use super::facts::Outlines;
use super::photos::Photos;
use crate::tasks::model::embedder::segmenter;
use crate::{Monitor, Result};
use polycone_learn::refuse;
use polycone_vision::prompting::{PromptedPhoto, Prompter};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

/// How often work that waits looks whether it may go on.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Outliner {
    /// Or why it cannot be had.
    prompter: OnceLock<Result<Prompter, String>>,
    /// How its download is going.
    progress: Mutex<Option<String>>,
    /// The number of calls that someone is waiting for.
    urgent: AtomicUsize,
}

/// Training pauses for as long as one of these lives.
pub struct Urgency<'a>(&'a AtomicUsize);

impl Drop for Urgency<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Outliner {
    /// Fetches the network if need be.
    pub fn load(&self, monitor: Monitor<'_>) {
        let load = || match segmenter() {
            Some(published) => Prompter::new(&published, monitor),
            None => refuse!(Setting, "this build runs no networks"),
        };
        self.prompter.get_or_init(|| load().map_err(|cause| cause.to_string()));
    }

    pub fn set_progress(&self, progress: String) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
    }

    /// `is_on` says whether the folder keeps outlines.
    pub fn status(&self, is_on: bool) -> Outlines {
        let loaded = self.prompter.get();
        Outlines {
            is_on,
            is_ready: self.ready().is_some(),
            progress: self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone().filter(|_| loaded.is_none()),
            problem: loaded.and_then(|outcome| outcome.as_ref().err().cloned()),
        }
    }

    pub fn ready(&self) -> Option<&Prompter> {
        self.prompter.get()?.as_ref().ok()
    }

    /// Returns once the network is there, or is known not to come.
    pub fn wait(&self, monitor: Monitor<'_>) -> Result<Result<&Prompter, &str>> {
        loop {
            if let Some(outcome) = self.prompter.get() {
                return Ok(outcome.as_ref().map_err(String::as_str));
            }
            monitor.check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn urgency(&self) -> Urgency<'_> {
        self.urgent.fetch_add(1, Ordering::SeqCst);
        Urgency(&self.urgent)
    }

    /// Returns once nobody is waiting for anything.
    pub fn give_way(&self) {
        while self.urgent.load(Ordering::SeqCst) > 0 {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// The photo at a position, which has this `size`.
pub fn prompted<'a>(prompter: &'a Prompter, photos: &'a Photos, photo: usize, size: [usize; 2]) -> PromptedPhoto<'a> {
    let key = (photo as u64) << u32::BITS | photos.slot(photo).version;
    prompter.photo(key, size, Box::new(move || Ok(photos.in_full(photo)?)))
}
