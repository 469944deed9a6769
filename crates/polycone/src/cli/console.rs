//! Standard error: progress bars on a terminal, and plain lines otherwise.

use super::hints::with_hint;
use super::pace::Pace;
use super::signals::Signals;
use crate::tasks::one_line;
use crate::{Event, Monitor, Stage};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Without a terminal, a stage gets a line once it has run this long.
const FIRST_LINE: Duration = Duration::from_millis(500);
/// Without a terminal, the time between a stage's lines.
const NEXT_LINE: Duration = Duration::from_secs(10);

/// The steps of a bar that shows a whole run.
const RUN_STEPS: f64 = 1000.0;

/// What is under way: one stage or, if the work can tell how far it has come, a whole run of them.
struct Running {
    stage: Stage,
    pace: Option<Pace>,
    started: Instant,
    next_line: Duration,
    bar: Option<ProgressBar>,
}

/// How far a stage has come.
#[derive(Clone, Copy)]
struct Steps {
    done: usize,
    total: usize,
    /// The share of the whole run, if that is known.
    whole: Option<f64>,
}

#[derive(Default)]
struct Screen(Mutex<Option<Running>>);

type Callback = Box<dyn Fn(Event<'_>) -> ControlFlow<()> + Send + Sync>;

pub struct Console {
    screen: Arc<Screen>,
    callback: Callback,
    pub signals: Signals,
}

/// A closed standard error is no reason to stop the work.
fn write_line(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", one_line(text));
}

fn new_bar(template: &str, length: u64) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    std::io::stderr().is_terminal().then(|| ProgressBar::new(length).with_style(style))
}

impl Running {
    fn new(stage: &Stage, steps: Steps) -> Self {
        let bar = match steps.whole {
            Some(_) => new_bar("{msg:44!} {wide_bar} {percent:>3}%{prefix:20}", RUN_STEPS as u64),
            None => new_bar("{msg} {wide_bar} {pos}/{len}, {eta} left", steps.total as u64),
        };
        let bar = bar.map(|bar| bar.with_message(one_line(&stage.to_string())));
        let pace = steps.whole.map(|_| Pace::default());
        Self { stage: stage.clone(), pace, started: Instant::now(), next_line: FIRST_LINE, bar }
    }

    fn advance(&mut self, Steps { done, total, .. }: Steps) {
        let elapsed = self.started.elapsed();
        if let Some(bar) = &self.bar {
            bar.set_position(bar.position().max(done as u64));
        } else if done < total && elapsed >= self.next_line {
            let left = elapsed.as_secs_f64() * (total - done) as f64 / done.max(1) as f64;
            write_line(&format!("{}: {done}/{total}, about {left:.0} s left", self.stage));
            self.next_line = elapsed + NEXT_LINE;
        } else if done == total && matches!(self.stage, Stage::Training { .. } | Stage::TrainingOnFolds) {
            write_line(&format!("{}: done", self.stage));
        }
    }

    fn advance_run(&mut self, stage: &Stage, Steps { done, total, .. }: Steps, whole: f64) {
        let pace = self.pace.get_or_insert_default();
        if done == 0 {
            pace.skip_to(whole);
        } else {
            pace.work_to(whole);
        }
        let elapsed = self.started.elapsed();
        let left = pace.time_left(elapsed).map(|left| format!(", about {} s left", left.as_secs()));
        let doing = format!("{stage}: {done}/{total}");
        if let Some(bar) = &self.bar {
            bar.set_message(one_line(&doing));
            bar.set_prefix(left.unwrap_or_default());
            bar.set_position((pace.finished * RUN_STEPS) as u64);
        } else if let Some(left) = left.filter(|_| done < total && elapsed >= self.next_line) {
            write_line(&format!("{doing}; {:.0}% of the whole run{left}", 100.0 * pace.finished));
            self.next_line = elapsed + NEXT_LINE;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

impl Screen {
    fn running(&self) -> MutexGuard<'_, Option<Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn line(&self, text: &str) {
        match self.running().as_ref().and_then(|running| running.bar.as_ref()) {
            Some(bar) => bar.suspend(|| write_line(text)),
            None => write_line(text),
        }
    }

    fn progress(&self, stage: &Stage, steps: Steps) {
        let mut current = self.running();
        let continues_run = steps.whole.is_some() && current.as_ref().is_some_and(|running| running.pace.is_some());
        if steps.done == 0 && !continues_run {
            // The old bar is cleared before the new one is drawn.
            *current = None;
            *current = Some(Running::new(stage, steps));
        }
        let Some(running) = current.as_mut() else { return };
        let has_ended = match steps.whole {
            Some(whole) if running.pace.is_some() => {
                running.advance_run(stage, steps, whole);
                whole >= 1.0
            }
            None if running.stage == *stage => {
                running.advance(steps);
                steps.done == steps.total
            }
            _ => false,
        };
        if has_ended {
            *current = None;
        }
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Progress { stage, done, total, whole, .. } => self.progress(stage, Steps { done, total, whole }),
            Event::Notice(notice) => self.line(&format!("note: {}", with_hint(notice, notice.remedy()))),
            _ => {}
        }
    }
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let signals = Signals::watch();
        let watched = signals.clone();
        let screen = Arc::<Screen>::default();
        let shared = Arc::clone(&screen);
        let callback = move |event: Event<'_>| {
            if !quiet {
                shared.show(event);
            }
            if watched.exit_status().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Self { screen, callback: Box::new(callback), signals }
    }

    pub fn monitor(&self) -> Monitor<'_> {
        Monitor::new(&*self.callback)
    }

    /// Reports a failure, quiet or not.
    pub fn error(&self, message: &str) {
        self.screen.line(&format!("error: {message}"));
    }
}
