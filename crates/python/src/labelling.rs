//! Labelling a folder. What goes in and comes out is JSON, as for the page.

use crate::failure::{Failure, Outcome};
use crate::work::{Notes, run};
use crate::{settings, to_json};
use polycone::serve::Server;
use polycone::tasks::{self, Label};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "polycone._native")]
pub struct Labelling(Arc<tasks::Labelling>);

#[pyfunction]
pub fn open_labelling(
    py: Python<'_>,
    folder: PathBuf,
    features: Option<String>,
    threads: usize,
) -> Outcome<(Labelling, Notes)> {
    let mut job = Label::new(folder);
    job.features = features;
    run(py, threads, |monitor| Ok(Labelling(Arc::new(job.open(monitor)?))))
}

impl Labelling {
    fn ask<T: serde::Serialize + Send>(
        &self,
        py: Python<'_>,
        ask: impl FnOnce(&tasks::Labelling) -> tasks::Result<T> + Send,
    ) -> Outcome<String> {
        to_json(&py.detach(|| ask(&self.0))?)
    }
}

#[pymethods]
impl Labelling {
    fn status(&self, py: Python<'_>) -> Outcome<String> {
        self.ask(py, tasks::Labelling::status)
    }

    fn photos(&self, py: Python<'_>) -> Outcome<String> {
        self.ask(py, tasks::Labelling::photos)
    }

    fn queue(&self, py: Python<'_>) -> Outcome<String> {
        self.ask(py, tasks::Labelling::queue)
    }

    fn disputes(&self, py: Python<'_>) -> Outcome<String> {
        self.ask(py, tasks::Labelling::disputes)
    }

    fn sheet(&self, py: Python<'_>, photo: usize) -> Outcome<String> {
        self.ask(py, |own| own.sheet(photo))
    }

    fn suggestions(&self, py: Python<'_>, photo: usize) -> Outcome<String> {
        self.ask(py, |own| own.suggestions(photo))
    }

    fn edit(&self, py: Python<'_>, photo: usize, edit: &str) -> Outcome<String> {
        let edit = settings(edit)?;
        self.ask(py, |own| own.edit(photo, edit))
    }

    fn prepare(&self, py: Python<'_>, photo: usize) -> Outcome<()> {
        Ok(py.detach(|| self.0.prepare(photo))?)
    }

    fn outlines(&self, py: Python<'_>, photo: usize, prompt: &str) -> Outcome<String> {
        let prompt = settings(prompt)?;
        Ok(run(py, 1, |monitor| to_json(&self.0.outlines(photo, &prompt, monitor)?))?.0)
    }

    fn look_alikes(&self, py: Python<'_>, photo: usize, label: &str) -> Outcome<String> {
        Ok(run(py, 1, |monitor| to_json(&self.0.look_alikes(photo, label, monitor)?))?.0)
    }

    fn keep_outlines(&self, py: Python<'_>, is_on: bool) -> Outcome<()> {
        Ok(py.detach(|| self.0.keep_outlines(is_on))?)
    }

    fn dismiss(&self, py: Python<'_>, dispute: &str) -> Outcome<()> {
        let dispute = settings(dispute)?;
        Ok(py.detach(|| self.0.dismiss(&dispute))?)
    }

    fn add_class(&self, py: Python<'_>, name: &str) -> Outcome<()> {
        Ok(py.detach(|| self.0.add_class(name))?)
    }

    fn rename_class(&self, py: Python<'_>, name: &str, to: &str) -> Outcome<()> {
        Ok(py.detach(|| self.0.rename_class(name, to))?)
    }

    fn remove_class(&self, py: Python<'_>, name: &str) -> Outcome<()> {
        Ok(py.detach(|| self.0.remove_class(name))?)
    }

    fn wait(&self, py: Python<'_>) -> Outcome<()> {
        run(py, 1, |monitor| Ok(self.0.wait(monitor)?)).map(drop)
    }

    fn save_model(&self, py: Python<'_>) -> Outcome<PathBuf> {
        Ok(run(py, 1, |monitor| Ok(self.0.save_model(monitor)?))?.0)
    }

    fn export(&self, py: Python<'_>, to: &str) -> Outcome<(String, Notes)> {
        let format = to.parse()?;
        run(py, 1, |monitor| to_json(&self.0.export(format, monitor)?))
    }

    /// Calls `announce` with the page's address, and then serves it until Ctrl-C.
    fn serve(&self, py: Python<'_>, port: u16, announce: Bound<'_, PyAny>) -> Outcome<()> {
        let server = Server::bind(self.0.folder(), port).map_err(|cause| Failure(cause.into()))?;
        announce.call1((server.address(),)).map_err(Failure)?;
        let serve = |monitor: polycone::Monitor<'_>| {
            server.run(Arc::clone(&self.0), monitor).map_err(|cause| Failure(cause.into()))
        };
        run(py, 1, serve).map(drop)
    }
}
