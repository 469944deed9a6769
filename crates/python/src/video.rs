//! A video's frames, one at a time. The work runs on threads of its own, and waits after each frame until the next is asked for.

use crate::failure::{Failure, Outcome};
use crate::tasks::DetectPaths;
use crate::work::{Notes, note_of, receive};
use crate::{Model, settings};
use numpy::PyArray1;
use polycone::tasks::{Detect, Found};
use polycone::vision::Image;
use polycone::{Event, Monitor};
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

/// A frame's pixels, which become an array only if they are wanted.
#[pyclass(frozen, module = "polycone._native")]
pub struct Pixels(Arc<Image>);

#[pymethods]
impl Pixels {
    fn rgb<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u8>> {
        PyArray1::from_vec(py, self.0.to_rgb())
    }
}

/// Any frame, as JSON and as pixels, and any notes. `None` stands for the end.
type Step = Option<(Option<(String, Pixels)>, Notes)>;

/// Dropping it stops the work, and waits until that has finished what it records.
struct Worker {
    steps: Receiver<Outcome<Step>>,
    requests: Option<Sender<()>>,
    /// Whether it waits for a request.
    is_paused: bool,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    fn next(&mut self) -> Outcome<Step> {
        if let Some(requests) = self.requests.as_ref().filter(|_| self.is_paused) {
            let _ = requests.send(());
        }
        let step = receive(&self.steps, &self.stop)?;
        self.is_paused = matches!(step, Some((Some(_), _)));
        Ok(step)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.requests = None;
        self.thread.take().map(JoinHandle::join);
    }
}

#[pyclass(frozen, module = "polycone._native")]
pub struct Video(Mutex<Option<Worker>>);

#[pymethods]
impl Video {
    #[new]
    fn new(model: &Model, source: PathBuf, paths: DetectPaths, job: &str, threads: usize) -> Outcome<Self> {
        let model = model.0.clone();
        let mut job: Detect = settings(job)?;
        paths.apply(&mut job);
        job.images = vec![source];
        job.with_images = true;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Failure::value)?;
        let ((sender, steps), (requests, requested)) = (channel(), channel());
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stop);
        let work = move || {
            let callback = |event: Event<'_>| {
                note_of(event).map(|note| sender.send(Ok(Some((None, vec![note])))));
                if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let hand_over = |found: polycone::tasks::Result<&Found>| {
                let found = found.map_err(std::io::Error::other)?;
                let image = found
                    .image
                    .clone()
                    .ok_or_else(|| std::io::Error::other(format!("{}: it is no video", found.file)))?;
                let _ = sender.send(Ok(Some((Some((serde_json::to_string(found)?, Pixels(image))), Vec::new()))));
                requested.recv().map_err(std::io::Error::other)
            };
            let outcome = model.detect(&job, Monitor::new(&callback), hand_over);
            let _ = sender.send(outcome.map(|()| None).map_err(Failure::from));
        };
        let thread = Some(std::thread::spawn(move || pool.install(work)));
        Ok(Self(Mutex::new(Some(Worker { steps, requests: Some(requests), is_paused: false, stop, thread }))))
    }

    fn next(&self, py: Python<'_>) -> Outcome<Step> {
        py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map_or(Ok(None), Worker::next))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.0.lock().unwrap_or_else(PoisonError::into_inner).take()));
    }
}
