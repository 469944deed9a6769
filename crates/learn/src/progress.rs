//! The one callback through which long work reports progress and learns that it should stop.

use crate::{Error, Result};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Something that long work has to tell.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// `done` of the `total` steps of a task are finished. A task starts with `done` 0.
    #[non_exhaustive]
    Progress {
        /// What is being done, in a few words.
        task: &'a str,
        /// Steps finished.
        done: usize,
        /// Steps in all.
        total: usize,
    },
    /// Something that the user should know, such as a row that was skipped.
    Note(&'a str),
    /// A note that a solver ran out of work before it met its tolerance.
    StoppedShort(&'a str),
    /// Nothing new; only a chance to cancel.
    Working,
}

type Callback<'a> = dyn Fn(Event<'_>) -> ControlFlow<()> + Sync + 'a;

/// A handle on the callback, which is called from any thread and cancels by returning `Break`.
///
/// Once it has returned `Break` it should keep doing so. The default is silent and never cancels.
#[derive(Clone, Copy, Default)]
pub struct Monitor<'a> {
    callback: Option<&'a Callback<'a>>,
    muted: bool,
}

impl<'a> Monitor<'a> {
    /// Sends every event to `callback`.
    pub fn new(callback: &'a Callback<'a>) -> Self {
        Self { callback: Some(callback), muted: false }
    }

    /// For work nested inside a task: it can still be cancelled, but reports nothing of its own.
    #[doc(hidden)]
    pub fn muted(self) -> Self {
        Self { muted: true, ..self }
    }

    /// Fails with [`Error::Cancelled`] if the callback wants to stop.
    pub fn check(self) -> Result<()> {
        self.send(Event::Working)
    }

    /// Tells the user something. A wish to cancel is noticed at the next check.
    pub fn note(self, text: impl AsRef<str>) {
        let _ = self.send(Event::Note(text.as_ref()));
    }

    /// Tells the user that a solver did not meet its tolerance.
    #[doc(hidden)]
    pub fn stopped_short(self, text: impl AsRef<str>) {
        let _ = self.send(Event::StoppedShort(text.as_ref()));
    }

    /// Starts a task of `total` steps.
    #[doc(hidden)]
    pub fn task(self, name: impl Into<String>, total: usize) -> Task<'a> {
        let name = name.into();
        let _ = self.send(Event::Progress { task: &name, done: 0, total });
        Task { monitor: self, name, total, done: AtomicUsize::new(0) }
    }

    /// Passes an event on, for a callback that wraps this monitor.
    #[doc(hidden)]
    pub fn send(self, event: Event<'_>) -> Result<()> {
        let event = if self.muted { Event::Working } else { event };
        match self.callback.map(|callback| callback(event)) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

/// A count of finished steps that threads can share. Dropping it reports the task as over.
pub struct Task<'a> {
    monitor: Monitor<'a>,
    name: String,
    total: usize,
    done: AtomicUsize,
}

impl Task<'_> {
    /// Counts one step, and fails if the callback wants to stop.
    pub fn step(&self) -> Result<()> {
        let done = (self.done.fetch_add(1, Ordering::Relaxed) + 1).min(self.total);
        self.monitor.send(Event::Progress { task: &self.name, done, total: self.total })
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        if *self.done.get_mut() < self.total {
            let _ = self.monitor.send(Event::Progress { task: &self.name, done: self.total, total: self.total });
        }
    }
}
