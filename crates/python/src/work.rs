//! Running long work without the GIL, so that Ctrl-C stops it.

use crate::failure::{Failure, Outcome, with_hint};
use polycone::{Event, Monitor};
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Often enough that Ctrl-C feels immediate.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Each note, and whether it says that a solver stopped short.
pub type Notes = Vec<(String, bool)>;
pub type Fitted = Outcome<(crate::Model, Notes)>;

pub fn note_of(event: Event<'_>) -> Option<(String, bool)> {
    match event {
        Event::Notice(notice) if notice.is_routine() => None,
        Event::Notice(notice) => Some((with_hint(notice, notice.remedy()), notice.solver_stopped_short())),
        _ => None,
    }
}

/// Runs `work` on `threads` threads of its own while this one watches for Ctrl-C. Returns its result and its notes.
///
/// The threads do not outlive the call, so forking afterwards is safe.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(Monitor<'_>) -> Outcome<T> + Send,
) -> Outcome<(T, Notes)> {
    let stop = AtomicBool::new(false);
    let notes = Mutex::new(Vec::new());
    let callback = |event: Event<'_>| {
        if let Some(note) = note_of(event) {
            notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
        }
        if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Failure::value)?;
    let result = py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = channel();
            let monitor = Monitor::new(&callback);
            scope.spawn(move |_| _ = sender.send(work(monitor)));
            receive(&receiver, &stop)
        })
    })?;
    Ok((result, notes.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

/// Waits for the next message, and on Ctrl-C sets `stop`.
pub fn receive<T>(receiver: &Receiver<Outcome<T>>, stop: &AtomicBool) -> Outcome<T> {
    loop {
        match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => return Err(Failure::value("the work ended without a result")),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
            stop.store(true, Ordering::Relaxed);
            return Err(Failure(interrupt));
        }
    }
}
