//! Classifiers over NumPy's and SciPy's own memory.

use crate::failure::{Failure, Outcome};
use crate::frames::Columns;
use crate::work::{Fitted, Notes, run};
use crate::{Model, settings};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use polycone::io::{Model as Inner, Schema};
use polycone::tasks::Evaluate;
use polycone::{Classifier, ClassifierParams, Labels, Matrix, Orbits, Rows};
use pyo3::prelude::*;
use std::path::PathBuf;

#[derive(FromPyObject)]
pub enum Table<'py> {
    Dense(PyReadonlyArray2<'py, f32>),
    /// Row starts, columns, values and the width.
    Sparse(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f32>, usize),
}

/// A table's memory, which unlike the arrays can go to another thread.
pub enum Borrowed<'a> {
    Dense(&'a [f32], usize),
    Sparse(&'a [usize], &'a [u32], &'a [f32], usize),
}

fn slice<'a, T: numpy::Element>(array: &'a PyReadonlyArray1<'_, T>) -> Outcome<&'a [T]> {
    array.as_slice().map_err(Failure::value)
}

impl Table<'_> {
    pub fn borrowed(&self) -> Outcome<Borrowed<'_>> {
        match self {
            Table::Dense(array) if array.is_c_contiguous() => {
                Ok(Borrowed::Dense(array.as_slice().map_err(Failure::value)?, array.shape()[1]))
            }
            Table::Dense(_) => Err(Failure::value("the rows must be C-ordered")),
            Table::Sparse(starts, columns, values, width) => {
                Ok(Borrowed::Sparse(slice(starts)?, slice(columns)?, slice(values)?, *width))
            }
        }
    }
}

impl<'a> Borrowed<'a> {
    pub fn matrix(self) -> polycone::Result<Matrix<'a>> {
        match self {
            Borrowed::Dense(values, width) => Matrix::dense(values, width),
            Borrowed::Sparse(starts, columns, values, width) => Matrix::sparse(starts.to_vec(), columns, values, width),
        }
    }

    /// With what a model remembers of them. Their `columns` may have no names.
    pub fn for_training(self, columns: TrainingColumns) -> Outcome<(Schema, Matrix<'a>)> {
        let rows = self.matrix()?;
        let columns = match columns {
            TrainingColumns::Learned(schema) => return Ok((*schema, rows)),
            TrainingColumns::Names(names) => names,
        };
        let width = rows.width();
        let mut schema = if columns.len() == width { Schema::named(columns) } else { Schema::positional(width) };
        let rows = schema.drop_empty_columns(rows)?;
        Ok((schema, rows))
    }
}

/// The class names, each row's position among them, and the sample weights.
#[derive(FromPyObject)]
pub struct Targets<'py>(Vec<String>, PyReadonlyArray1<'py, usize>, Option<PyReadonlyArray1<'py, f32>>);

impl Targets<'_> {
    pub fn borrowed(&self) -> Outcome<(Labels, Option<&[f32]>)> {
        let Targets(classes, ids, weights) = self;
        let labels = slice(ids)?.iter().map(|&id| classes.get(id)).collect::<Option<_>>();
        let labels = labels.ok_or_else(|| Failure::value("a row's class has no name"))?;
        Ok((labels, weights.as_ref().map(slice).transpose()?))
    }
}

/// The columns' names, or what was learned of a frame's.
#[derive(FromPyObject)]
pub enum GivenSchema<'py> {
    Learned(PyRef<'py, Columns>),
    Names(Vec<String>),
}

impl GivenSchema<'_> {
    /// In a form that can go to another thread.
    pub fn owned(self) -> TrainingColumns {
        match self {
            GivenSchema::Learned(columns) => TrainingColumns::Learned(Box::new(columns.0.clone())),
            GivenSchema::Names(names) => TrainingColumns::Names(names),
        }
    }
}

pub enum TrainingColumns {
    Learned(Box<Schema>),
    Names(Vec<String>),
}

fn parts(model: &Model) -> Outcome<(&Classifier, &Schema)> {
    match model.inner() {
        Inner::Classifier { classifier, schema, .. } => Ok((classifier, schema)),
        _ => Err(Failure::value("the model is not a polycone classifier")),
    }
}

/// Each run of `copies` rows is one sample under several transformations.
#[pyfunction]
pub fn fit_classifier(
    py: Python<'_>,
    rows: Table<'_>,
    targets: Targets<'_>,
    copies: usize,
    columns: GivenSchema<'_>,
    params: &str,
    threads: usize,
) -> Fitted {
    let columns = columns.owned();
    let params = settings::<ClassifierParams>(params)?;
    let rows = rows.borrowed()?;
    let (labels, weights) = targets.borrowed()?;
    run(py, threads, |monitor| {
        let (schema, rows) = rows.for_training(columns)?;
        schema.note_leaks_in_memory(&rows, &labels, monitor);
        let rows = Orbits::new(rows, copies)?;
        Ok(Model::from(Inner::classifier(schema, params.fit(&rows, &labels, weights, monitor)?)))
    })
}

#[pyfunction]
pub fn add_classes(py: Python<'_>, model: &Model, rows: Table<'_>, targets: Targets<'_>, threads: usize) -> Fitted {
    let (classifier, schema) = parts(model)?;
    let rows = rows.borrowed()?;
    let (labels, weights) = targets.borrowed()?;
    run(py, threads, |monitor| {
        let grown = classifier.with_classes(&schema.narrow(rows.matrix()?)?, &labels, weights, monitor)?;
        Ok(Model::from(Inner::classifier(schema.clone(), grown)))
    })
}

/// Every row's scores or probabilities, one row after another. The `empty_rows` had no values.
#[pyfunction]
pub fn scores<'py>(
    py: Python<'py>,
    model: &Model,
    rows: Table<'_>,
    empty_rows: Vec<usize>,
    probabilities: bool,
    threads: usize,
) -> Outcome<Bound<'py, PyArray1<f64>>> {
    let (classifier, schema) = parts(model)?;
    let rows = rows.borrowed()?;
    let (values, _) = run(py, threads, |monitor| {
        let predictions = classifier.predict(&schema.narrow(rows.matrix()?)?, monitor)?.rejecting(&empty_rows);
        if !probabilities {
            return Ok((0..predictions.len()).flat_map(|i| predictions.scores(i)).map(|&score| score.into()).collect());
        }
        let chances = (0..predictions.len()).map(|i| predictions.probabilities(i)).collect::<Option<Vec<_>>>();
        chances.map(|rows| rows.concat()).ok_or_else(|| {
            Failure::value("the model has no calibrated probabilities; train it with `probability=True`")
        })
    })?;
    Ok(PyArray1::from_vec(py, values))
}

/// The figures of `polycone eval` as JSON, and the notes. `encoded` is the rows, and those that had no values.
#[pyfunction]
pub fn evaluate_encoded(
    py: Python<'_>,
    model: &Model,
    encoded: (Table<'_>, Vec<usize>),
    targets: Targets<'_>,
    report: Option<PathBuf>,
    job: &str,
    threads: usize,
) -> Outcome<(String, Notes)> {
    let (_, schema) = parts(model)?;
    let Model(model) = model;
    let (rows, empty_rows) = encoded;
    let rows = rows.borrowed()?;
    let (labels, _) = targets.borrowed()?;
    let mut job: Evaluate = settings(job)?;
    job.report = report;
    run(py, threads, |monitor| {
        let rows = schema.narrow(rows.matrix()?)?;
        crate::to_json(&model.evaluate_rows(&job, &rows, &empty_rows, &labels, monitor)?)
    })
}

/// Each row's nearest class, and its costliest features with their values, usual values and costs.
#[pyfunction]
pub fn explain(py: Python<'_>, model: &Model, rows: Table<'_>, count: usize) -> Outcome<String> {
    let (classifier, schema) = parts(model)?;
    let rows = rows.borrowed()?;
    let (all, _) = run(py, 1, |monitor| {
        let rows = schema.narrow(rows.matrix()?)?;
        let explain_row = |i: usize| {
            monitor.check()?;
            let (class, reasons) = classifier.explain(&rows, i, usize::MAX)?;
            Ok((class, schema.explain(reasons, count)))
        };
        Ok((0..rows.len()).map(explain_row).collect::<polycone::Result<Vec<_>>>()?)
    })?;
    crate::to_json(&all)
}
