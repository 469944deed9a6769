//! The two ends of training on rows that stay on other machines.

use crate::classifier::Table;
use crate::failure::{Failure, Outcome};
use crate::work::run;
use crate::{Model, settings};
use numpy::{PyArray1, PyReadonlyArray1};
use polycone::io::Model as Inner;
use polycone::sharded::{ClassOutcome, Sharded};
use pyo3::prelude::*;

/// The settings, each class's mean row one after another, and the width.
#[derive(FromPyObject)]
pub struct Program<'py>(String, PyReadonlyArray1<'py, f32>, usize);

impl Program<'_> {
    fn build(&self) -> Outcome<Sharded> {
        let Program(params, means, width) = self;
        Ok(Sharded::new(&settings(params)?, means.as_slice().map_err(Failure::value)?, *width)?)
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
    let program = program.build()?;
    let rows = rows.borrowed()?;
    let ids = ids.as_slice().map_err(Failure::value)?;
    let (sums, _) = run(py, 1, |_| Ok(program.sums(&rows.matrix()?, ids, &weights, rounding)?))?;
    Ok(PyArray1::from_vec(py, sums))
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
        .map(|(name, rows, objective, lower_bound)| ClassOutcome::new(name, rows, objective, lower_bound))
        .collect();
    Ok(Inner::from(program.build()?.classifier(&weights, classes, passes)?).into())
}
