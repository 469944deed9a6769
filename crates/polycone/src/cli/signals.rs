//! Ctrl-C, SIGTERM and a closed terminal. Each asks the work to stop, so that it removes what it has half written.

use signal_hook::consts::{SIGINT, SIGTERM};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// Shells report a process that a signal ended as this plus the signal's number.
const SIGNALLED: usize = 128;
/// Work checks for a signal many times a second. What cannot, such as a wait for standard input, is ended after this.
const TIME_TO_STOP: Duration = Duration::from_millis(700);
/// An encoder may hold dozens of large frames when its recording is ended.
const TIME_TO_FINISH_RECORDING: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Signals {
    /// The number of the signal that has come, or 0.
    number: Arc<AtomicUsize>,
    is_recording: Arc<AtomicBool>,
}

/// The signal of a terminal that is closed. Without a terminal it stays as it is, since `nohup` has it ignored.
fn hang_up() -> Option<c_int> {
    #[cfg(unix)]
    {
        use std::io::IsTerminal;
        (std::io::stdout().is_terminal() || std::io::stderr().is_terminal()).then_some(signal_hook::consts::SIGHUP)
    }
    #[cfg(not(unix))]
    None
}

impl Signals {
    pub fn watch() -> Self {
        let signals = Self::default();
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            // Where a handler cannot be set, the signal ends the process at once.
            let _ = signal_hook::flag::register_usize(signal, Arc::clone(&signals.number), signal as usize);
        }
        let watched = signals.clone();
        let _ = std::thread::Builder::new().spawn(move || watched.end_process_after_one());
        signals
    }

    /// Gives the work the time to finish a recording of a live stream.
    pub fn wait_for_recording(&self) {
        self.is_recording.store(true, Ordering::Relaxed);
    }

    /// `None` until a signal has come.
    pub fn exit_status(&self) -> Option<u8> {
        let signal = self.number.load(Ordering::Relaxed);
        (signal != 0).then_some((SIGNALLED + signal) as u8)
    }

    fn end_process_after_one(&self) {
        loop {
            if let Some(status) = self.exit_status() {
                let is_recording = self.is_recording.load(Ordering::Relaxed);
                std::thread::sleep(if is_recording { TIME_TO_FINISH_RECORDING } else { TIME_TO_STOP });
                std::process::exit(status.into());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
