//! The two ends of training on rows that stay on other machines.

use crate::classifier::Table;
use crate::work::{Failure, Outcome, run};
use crate::{Model, settings};
use numpy::{PyArray1, PyReadonlyArray1};
use polycone::io::Model as Inner;
use polycone_learn::classifier::sharded::{ClassOutcome, Sharded};
use pyo3::prelude::*;

/// The settings, each class's mean row one after another, and the width.
#[derive(FromPyObject)]
pub struct Program<'py>(String, PyReadonlyArray1<'py, f32>, usize);

impl Program<'_> {
    fn build(&self) -> Outcome<Sharded> {
        Ok(Sharded::new(&settings(&self.0)?, self.1.as_slice().map_err(Failure::value)?, self.2)?)
    }
}

#[pyfunction]
pub fn shard_dim(program: Program<'_>) -> Outcome<usize> {
    Ok(program.build()?.dim())
}

#[pyfunction]
pub fn shard_sums<'py>(
    py: Python<'py>,
    program: Program<'_>,
    rows: Table<'_>,
    ids: PyReadonlyArray1<'_, usize>,
    weights: Vec<f32>,
    rounding: f64,
) -> Outcome<Bound<'py, PyArray1<f64>>> {
    let (program, rows, ids) = (program.build()?, rows.borrowed()?, ids.as_slice().map_err(Failure::value)?);
    Ok(PyArray1::from_vec(py, run(py, 1, |_| Ok(program.sums(&rows.matrix()?, ids, &weights, rounding)?))?.0))
}

#[pyfunction]
pub fn shard_model(
    program: Program<'_>,
    weights: Vec<f32>,
    classes: Vec<(String, f64, f64, f64)>,
    passes: f64,
) -> Outcome<Model> {
    let classes = classes
        .into_iter()
        .map(|(name, rows, objective, lower_bound)| ClassOutcome { name, rows, objective, lower_bound })
        .collect();
    Ok(Model(Inner::from(program.build()?.classifier(&weights, classes, passes)?)))
}
