//! Keeping the notes of some work, to show them later or again.

use polycone_learn::{Event, Monitor};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

/// The result of `work`, and its notes as text. Its other events go on to `monitor`.
pub fn with_notes<T>(monitor: Monitor<'_>, work: impl FnOnce(Monitor<'_>) -> T) -> (T, Vec<String>) {
    let notes = Mutex::new(Vec::new());
    let keep = |event: Event<'_>| {
        let note = match event {
            Event::Notice(notice) => notice.to_string(),
            _ => return monitor.send(event).map_or(ControlFlow::Break(()), ControlFlow::Continue),
        };
        notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
        ControlFlow::Continue(())
    };
    let result = work(monitor.redirected(&keep));
    (result, notes.into_inner().unwrap_or_else(PoisonError::into_inner))
}
