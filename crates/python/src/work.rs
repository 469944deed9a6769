//! Running long work without the GIL, stoppably, and turning its errors into Python's.

use polycone::{Event, Monitor};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// A Python exception that the libraries' errors convert to.
pub struct Failure(PyErr);

pub type Outcome<T> = Result<T, Failure>;

/// Each note, and whether it says that a solver stopped short.
pub type Notes = Vec<(String, bool)>;
pub type Fitted = Outcome<(crate::Model, Notes)>;

impl Failure {
    pub fn value(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<polycone::io::Error> for Failure {
    fn from(error: polycone::io::Error) -> Self {
        match error {
            // With its number, Python picks the subclass, such as FileNotFoundError.
            polycone::io::Error::Io { path, cause, .. } => {
                Self(PyOSError::new_err((cause.raw_os_error(), cause.to_string(), path.into_os_string())))
            }
            polycone::io::Error::Learn(inner) => inner.into(),
            other => Self::value(other),
        }
    }
}

impl From<polycone::Error> for Failure {
    fn from(error: polycone::Error) -> Self {
        match error {
            polycone::Error::External(inner) => match inner.downcast::<PyErr>() {
                Ok(error) => Self(*error),
                Err(inner) => inner.downcast::<polycone::io::Error>().map_or_else(Self::value, |error| (*error).into()),
            },
            other => Self::value(other),
        }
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
    let (stop, notes) = (AtomicBool::new(false), Mutex::new(Vec::new()));
    let callback = |event: Event<'_>| {
        if let Event::Note(text) | Event::StoppedShort(text) = event {
            notes
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((text.to_string(), matches!(event, Event::StoppedShort(_))));
        }
        if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Failure::value)?;
    let result = py.detach(|| {
        pool.in_place_scope(|scope| {
            let ((sender, receiver), monitor) = (channel(), Monitor::new(&callback));
            scope.spawn(move |_| _ = sender.send(work(monitor)));
            loop {
                match receiver.recv_timeout(Duration::from_millis(50)) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(Failure::value("the work ended without a result"));
                    }
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals())
                            .inspect_err(|_| stop.store(true, Ordering::Relaxed))
                            .map_err(Failure)?;
                    }
                }
            }
        })
    })?;
    Ok((result, notes.into_inner().unwrap_or_else(PoisonError::into_inner)))
}
