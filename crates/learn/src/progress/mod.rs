//! The one callback through which long work reports progress and learns that it should stop.

mod notice;
mod stage;

pub use notice::{Notice, Remedy};
pub use stage::Stage;

use crate::{Error, Result};
use notice::Text;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Something that long work has to tell.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// `done` of the `total` steps of a stage are finished. A stage starts with `done` 0.
    #[non_exhaustive]
    Progress {
        /// What is being done.
        stage: &'a Stage,
        /// Steps finished.
        done: usize,
        /// Steps in all.
        total: usize,
        /// The share of the whole run that is finished, from 0 to 1, if the work can tell. It is an estimate.
        whole: Option<f64>,
    },
    /// Something that the user should know, such as a row that was skipped.
    Notice(&'a dyn Notice),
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
    /// Where in the whole run the work that has this monitor starts and ends, if that is known.
    part: Option<[f64; 2]>,
}

impl<'a> Monitor<'a> {
    /// Sends every event to `callback`.
    pub fn new(callback: &'a Callback<'a>) -> Self {
        Self { callback: Some(callback), ..Self::default() }
    }

    /// The monitor for work nested inside a stage, which can still be cancelled, but reports nothing of its own.
    pub fn muted(self) -> Self {
        Self { muted: true, ..self }
    }

    /// The monitor for work that divides itself into [parts](Monitor::part). Inside a larger run it stays a part of that.
    pub fn whole_run(self) -> Self {
        Self { part: self.part.or(Some([0.0, 1.0])), ..self }
    }

    /// The monitor for the piece of the work that lies between these shares of it.
    pub fn part(self, shares: Range<f64>) -> Self {
        Self { part: self.whole(shares.start).zip(self.whole(shares.end)).map(Into::into), ..self }
    }

    /// Says that nothing is left of the run, whichever of its parts were needed.
    pub fn end_run(self) -> Result<()> {
        self.part(1.0..1.0).begin(Stage::Finishing, 1).step()
    }

    fn whole(self, share: f64) -> Option<f64> {
        self.part.map(|[start, end]| start + share * (end - start))
    }

    /// A monitor for the same piece of the work, with a callback that sees each event first and passes it on with
    /// [`Monitor::send`].
    pub fn redirected<'b>(self, callback: &'b Callback<'b>) -> Monitor<'b> {
        Monitor { part: self.part, ..Monitor::new(callback) }
    }

    /// Fails with [`Error::Cancelled`] if the callback wants to stop.
    pub fn check(self) -> Result<()> {
        self.send(Event::Working)
    }

    /// Tells the user something in plain text. A wish to cancel is noticed at the next check.
    pub fn note(self, text: impl AsRef<str>) {
        self.notify(Text(text.as_ref().into()));
    }

    /// Tells the user something that has a type of its own. A wish to cancel is noticed at the next check.
    pub fn notify(self, notice: impl Notice) {
        let _ = self.send(Event::Notice(&notice));
    }

    /// Starts a stage of `total` steps.
    pub fn begin(self, stage: Stage, total: usize) -> Progress<'a> {
        let progress = Progress { monitor: self, stage, total, done: AtomicUsize::new(0) };
        let _ = progress.report(0);
        progress
    }

    /// Passes an event on, for a callback that wraps this monitor.
    pub fn send(self, event: Event<'_>) -> Result<()> {
        let Some(callback) = self.callback else {
            return Ok(());
        };
        let answer = callback(if self.muted { Event::Working } else { event });
        if answer.is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// A count of a stage's finished steps that threads can share. Dropping it reports the stage as over.
pub struct Progress<'a> {
    monitor: Monitor<'a>,
    stage: Stage,
    total: usize,
    done: AtomicUsize,
}

impl Progress<'_> {
    /// Counts one step, and fails if the callback wants to stop.
    pub fn step(&self) -> Result<()> {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.report(done.min(self.total))
    }

    fn report(&self, done: usize) -> Result<()> {
        let whole = self.monitor.whole(done as f64 / self.total.max(1) as f64);
        self.monitor.send(Event::Progress { stage: &self.stage, done, total: self.total, whole })
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if *self.done.get_mut() < self.total {
            let _ = self.report(self.total);
        }
    }
}
