//! Standard error and Ctrl-C: progress bars on a terminal, plain lines otherwise. Also the helpers for results.

use super::hints::with_hint;
use crate::{Event, Monitor, Stage};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The exit status after Ctrl-C, as shells report it.
pub const INTERRUPTED: u8 = 130;
static STOP: AtomicBool = AtomicBool::new(false);

/// Without a terminal, a task gets a line once it has run this long, and another each time it has run this much longer.
const FIRST_LINE: Duration = Duration::from_millis(500);
const NEXT_LINE: Duration = Duration::from_secs(10);

struct Running {
    task: String,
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

impl Screen {
    fn line(&self, text: &str) {
        let write = || _ = writeln!(std::io::stderr(), "{}", plain(text));
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref().and_then(|running| running.bar.as_ref()) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn progress(&self, stage: &Stage, task: &str, done: usize, total: usize) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if done == 0 {
            current.take().and_then(|running| running.bar).inspect(|bar| bar.finish_and_clear());
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")
                .ok()
                .filter(|_| std::io::stderr().is_terminal());
            let bar = style.map(|style| ProgressBar::new(total as u64).with_style(style).with_message(plain(task)));
            *current = Some(Running { task: task.into(), started: Instant::now(), next_line: FIRST_LINE, bar });
        }
        let Some(running) = current.as_mut().filter(|running| running.task == task) else { return };
        let elapsed = running.started.elapsed();
        match &running.bar {
            Some(bar) if done == total => bar.finish_and_clear(),
            Some(bar) => bar.set_position(bar.position().max(done as u64)),
            None if elapsed >= running.next_line && done < total => {
                let left = elapsed.as_secs_f64() * (total - done) as f64 / done.max(1) as f64;
                let _ = writeln!(std::io::stderr(), "{}: {done}/{total}, about {left:.0} s left", plain(task));
                running.next_line = elapsed + NEXT_LINE;
            }
            None if done == total && matches!(stage, Stage::Training { .. } | Stage::TrainingOnFolds) => {
                _ = writeln!(std::io::stderr(), "{}: done", plain(task))
            }
            None => {}
        }
        if done == total {
            *current = None;
        }
    }
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        // Work checks the flag many times a second. What cannot, such as a wait for standard input, is ended a moment later.
        let _ = ctrlc::set_handler(|| {
            STOP.store(true, Ordering::Relaxed);
            std::thread::sleep(Duration::from_millis(700));
            std::process::exit(INTERRUPTED.into());
        });
        let screen = Arc::<Screen>::default();
        let shown = Arc::clone(&screen);
        let callback = move |event: Event<'_>| {
            match event {
                Event::Progress { stage, task, done, total, .. } if !quiet => shown.progress(stage, task, done, total),
                Event::Notice(notice) if !quiet => shown.line(&format!("note: {}", with_hint(notice, notice.remedy()))),
                Event::Note(text) | Event::StoppedShort(text) if !quiet => shown.line(&format!("note: {text}")),
                _ => {}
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

/// Text with its control characters escaped, so that a label or a file's name can neither break a line nor drive a terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|letter| if letter.is_control() { letter.escape_default().collect() } else { vec![letter] })
        .collect()
}

/// `println!` that returns an error, so that a closed pipe ends the command quietly.
macro_rules! say {
    ($($text:tt)*) => { std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*))) };
}
pub(super) use say;

/// Prints rows in columns: the first to the left, the others to the right.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> std::io::Result<()> {
    let header = header.iter().map(|cell| cell.as_ref().to_string()).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(rows).map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let widths: Vec<usize> =
        (0..rows[0].len()).map(|k| rows.iter().map(|row| row[k].chars().count()).max().unwrap_or(0).min(80)).collect();
    let cell = |(k, (cell, &width)): (usize, (&String, &usize))| {
        if k == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
    };
    rows.iter().try_for_each(|row| say!("{}", row.iter().zip(&widths).enumerate().map(cell).collect::<String>()))
}

/// A share as a percentage; a dash for none.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".into(), |share| format!("{:.2}%", 100.0 * share))
}
