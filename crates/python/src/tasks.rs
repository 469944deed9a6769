//! Whole jobs on files. Paths arrive as themselves, since JSON cannot hold every one; the rest of a job is JSON, and so
//! is its result.

use crate::failure::{Failure, Outcome, with_hint};
use crate::work::{Notes, run};
use crate::{Model, settings, to_json};
use polycone::Event;
use polycone::tasks::{self, Convert, Detect, Embed, Evaluate, Inspect, Predict, RecipeKind, Score, Train};
use pyo3::prelude::*;
use std::fs::File;
use std::path::PathBuf;

type Done<T> = Outcome<(T, Notes)>;

/// The kind of model, its settings, and a model to build on.
#[derive(FromPyObject)]
pub struct Recipe(String, String, Option<Py<Model>>);

impl Recipe {
    pub fn build(&self) -> Outcome<Box<dyn tasks::Recipe>> {
        let Recipe(kind, json, base) = self;
        let mut recipe = RecipeKind::named(kind)?.recipe(settings(json)?)?;
        if let Some(Model(base)) = base.as_ref().map(Py::get) {
            recipe.build_on(base.clone())?;
        }
        Ok(recipe)
    }
}

/// Gives the model, if one was trained, and the summary.
#[pyfunction]
pub fn train(
    py: Python<'_>,
    recipe: Recipe,
    data: Vec<PathBuf>,
    output: Option<PathBuf>,
    negatives: Vec<PathBuf>,
    job: &str,
    threads: usize,
) -> Done<(Option<Model>, String)> {
    let recipe = recipe.build()?;
    let mut job: Train = settings(job)?;
    let (first, more) = data.split_first().ok_or_else(|| Failure::value("there is no data to train on"))?;
    job.data = first.clone();
    job.more_data = more.to_vec();
    job.output = output;
    job.negatives = negatives;
    run(py, threads, |monitor| {
        let trained = job.run(&*recipe, monitor)?;
        let summary = to_json(&trained.summary())?;
        Ok((trained.model.map(Model::from), summary))
    })
}

#[pyfunction]
pub fn predict(
    py: Python<'_>,
    model: &Model,
    data: Vec<PathBuf>,
    output: Option<PathBuf>,
    job: &str,
    threads: usize,
) -> Done<Vec<String>> {
    let Model(model) = model;
    let mut job: Predict = settings(job)?;
    job.data = data;
    job.output = output;
    run(py, threads, |monitor| {
        let mut answers = Vec::new();
        match model.predict(&job, monitor, |answer| push_json(&mut answers, &answer)) {
            Ok(()) | Err(tasks::Error::PhotosFailed { .. }) => Ok(answers),
            Err(error) => Err(error.into()),
        }
    })
}

fn push_json(results: &mut Vec<String>, result: &impl serde::Serialize) -> std::io::Result<()> {
    results.push(serde_json::to_string(result)?);
    Ok(())
}

/// The data set, the folder to draw to, the path to write results to, and the folder for crops.
#[derive(FromPyObject)]
pub struct DetectPaths(Option<PathBuf>, Option<PathBuf>, Option<PathBuf>, Option<PathBuf>);

impl DetectPaths {
    pub fn apply(self, job: &mut Detect) {
        Self(job.dataset, job.draw, job.output, job.crops) = self;
    }
}

/// Gives what was found in each photo that could be done, and why each of the others could not.
#[pyfunction]
pub fn detect_files(
    py: Python<'_>,
    model: &Model,
    images: Vec<PathBuf>,
    paths: DetectPaths,
    job: &str,
    threads: usize,
) -> Done<(Vec<String>, Vec<String>)> {
    let Model(model) = model;
    let mut job: Detect = settings(job)?;
    job.images = images;
    paths.apply(&mut job);
    run(py, threads, |monitor| {
        let mut found = Vec::new();
        let mut failures = Vec::new();
        let outcome = model.detect(&job, monitor, |result| match result {
            Ok(photo) => push_json(&mut found, photo),
            Err(error) => {
                failures.push(with_hint(&error, error.remedy()));
                Ok(())
            }
        });
        match outcome {
            Ok(()) | Err(tasks::Error::PhotosFailed { .. } | tasks::Error::VideosFailed { .. }) => {
                Ok((found, failures))
            }
            Err(error) => Err(error.into()),
        }
    })
}

#[pyfunction]
pub fn detect_stream(
    py: Python<'_>,
    model: &Model,
    path: PathBuf,
    paths: DetectPaths,
    job: &str,
    threads: usize,
) -> Done<Vec<String>> {
    let Model(model) = model;
    let mut job: Detect = settings(job)?;
    paths.apply(&mut job);
    run(py, threads, |monitor| {
        let file = File::open(&path).map_err(|cause| Failure::of_file(&path, &cause))?;
        let mut found = Vec::new();
        model.detect_in_stream(&job, file, &path, monitor, |frame| push_json(&mut found, frame))?;
        Ok(found)
    })
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    model: &Model,
    data: PathBuf,
    report: Option<PathBuf>,
    against: Option<PathBuf>,
    job: &str,
    threads: usize,
) -> Done<String> {
    let Model(model) = model;
    let mut job: Evaluate = settings(job)?;
    job.data = data;
    job.report = report;
    job.against = against;
    run(py, threads, |monitor| to_json(&model.evaluate(&job, monitor)?))
}

#[pyfunction]
pub fn score(py: Python<'_>, truth: PathBuf, results: PathBuf, job: &str, threads: usize) -> Done<String> {
    let mut job: Score = settings(job)?;
    job.truth = truth;
    job.results = results;
    run(py, threads, |monitor| to_json(&job.run(monitor)?))
}

/// What looks wrong among boxes has no place in their JSON, and becomes notes.
#[pyfunction]
pub fn inspect(
    py: Python<'_>,
    path: PathBuf,
    draw: Option<PathBuf>,
    weights: bool,
    reading: &str,
    threads: usize,
) -> Done<String> {
    let mut job = Inspect::new(path);
    job.weights = weights;
    job.reading = settings(reading)?;
    job.draw = draw;
    run(py, threads, |monitor| {
        let inspection = job.run(monitor)?;
        if inspection.as_boxes().is_some() {
            inspection.suspects().try_for_each(|suspect| monitor.send(Event::Notice(suspect)))?;
        }
        to_json(&inspection)
    })
}

#[pyfunction]
pub fn convert(
    py: Python<'_>,
    data: PathBuf,
    to: &str,
    output: PathBuf,
    masks: bool,
    reading: &str,
    threads: usize,
) -> Done<String> {
    let mut job = Convert::new(data, to.parse()?, output);
    job.masks = masks;
    job.reading = settings(reading)?;
    run(py, threads, |monitor| to_json(&job.run(monitor)?))
}

#[pyfunction]
pub fn embed_files(py: Python<'_>, images: Vec<PathBuf>, output: PathBuf, job: &str, threads: usize) -> Done<String> {
    let mut job: Embed = settings(job)?;
    job.images = images;
    job.output = output;
    run(py, threads, |monitor| to_json(&job.run(monitor)?))
}

#[pyfunction]
pub fn export(
    py: Python<'_>,
    model: &Model,
    output: PathBuf,
    threshold: Option<f64>,
    size: Option<[usize; 2]>,
    max_boxes: Option<usize>,
) -> Done<()> {
    let Model(model) = model;
    let mut job = tasks::Export::new(output);
    job.threshold = threshold;
    job.size = size;
    job.max_boxes = max_boxes;
    run(py, 1, |monitor| Ok(model.export(job, monitor)?))
}

#[pyfunction]
pub fn write_samples(py: Python<'_>, folder: PathBuf) -> Outcome<()> {
    Ok(py.detach(|| tasks::write_samples(folder))?)
}
