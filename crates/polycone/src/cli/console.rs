//! Standard error and Ctrl-C: progress bars on a terminal, and plain lines otherwise.

use super::hints::with_hint;
use crate::tasks::one_line;
use crate::{Event, Monitor, Stage};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The exit status after Ctrl-C, as shells report it.
pub const INTERRUPTED: u8 = 130;
static STOP: AtomicBool = AtomicBool::new(false);
/// Work checks for Ctrl-C many times a second. What cannot, such as a wait for standard input, is ended after this.
const TIME_TO_STOP: Duration = Duration::from_millis(700);

/// Without a terminal, a stage gets a line once it has run this long,
const FIRST_LINE: Duration = Duration::from_millis(500);
/// and another each time that it has run this much longer.
const NEXT_LINE: Duration = Duration::from_secs(10);

/// The stage that is under way.
struct Running {
    stage: Stage,
    started: Instant,
    next_line: Duration,
    bar: Option<ProgressBar>,
}

#[derive(Default)]
struct Screen(Mutex<Option<Running>>);

type Callback = Box<dyn Fn(Event<'_>) -> ControlFlow<()> + Send + Sync>;

pub struct Console {
    screen: Arc<Screen>,
    callback: Callback,
}

/// A closed standard error is no reason to stop the work.
fn write_line(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", one_line(text));
}

impl Running {
    fn new(stage: &Stage, total: usize) -> Self {
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
            let style = style.expect("the template is valid");
            ProgressBar::new(total as u64).with_style(style).with_message(one_line(&stage.to_string()))
        });
        Self { stage: stage.clone(), started: Instant::now(), next_line: FIRST_LINE, bar }
    }

    fn advance(&mut self, done: usize, total: usize) {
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

    fn progress(&self, stage: &Stage, done: usize, total: usize) {
        let mut current = self.running();
        if done == 0 {
            // The old bar is cleared before the new one is drawn.
            *current = None;
            *current = Some(Running::new(stage, total));
        }
        let Some(running) = current.as_mut().filter(|running| running.stage == *stage) else { return };
        running.advance(done, total);
        if done == total {
            *current = None;
        }
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Progress { stage, done, total, .. } => self.progress(stage, done, total),
            Event::Notice(notice) => self.line(&format!("note: {}", with_hint(notice, notice.remedy()))),
            Event::Note(text) | Event::StoppedShort(text) => self.line(&format!("note: {text}")),
            _ => {}
        }
    }
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let _ = ctrlc::set_handler(|| {
            STOP.store(true, Ordering::Relaxed);
            std::thread::sleep(TIME_TO_STOP);
            std::process::exit(INTERRUPTED.into());
        });
        let screen = Arc::<Screen>::default();
        let shared = Arc::clone(&screen);
        let callback = move |event: Event<'_>| {
            if !quiet {
                shared.show(event);
            }
            if STOP.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Self { screen, callback: Box::new(callback) }
    }

    pub fn monitor(&self) -> Monitor<'_> {
        Monitor::new(&*self.callback).with_notices()
    }

    /// Reports a failure, quiet or not.
    pub fn error(&self, message: &str) {
        self.screen.line(&format!("error: {message}"));
    }
}
