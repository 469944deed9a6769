//! Data frames, column by column.

use crate::failure::{Failure, Outcome};
use crate::work::{Notes, run};
use crate::{Model, settings};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use polycone::io::{Cells, Column, ColumnKind, Schema};
use polycone::{Matrix, Rows};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

#[derive(FromPyObject)]
pub enum GivenCells<'py> {
    Numbers(PyReadonlyArray1<'py, f32>),
    Doubles(PyReadonlyArray1<'py, f64>),
    Words(Vec<PyBackedStr>),
}

/// A column's name, its cells, and its kind as JSON.
#[derive(FromPyObject)]
pub struct GivenColumn<'py>(String, GivenCells<'py>, String);

fn columns(given: Vec<GivenColumn<'_>>) -> Outcome<Vec<Column>> {
    let column = |(position, GivenColumn(name, cells, kind))| {
        let cells = match cells {
            GivenCells::Numbers(values) => Cells::Numbers(values.as_array().to_vec()),
            GivenCells::Doubles(values) => Cells::Doubles(values.as_array().to_vec()),
            GivenCells::Words(words) => Cells::Words(words.iter().collect()),
        };
        Ok(Column::new(name, position, cells, settings::<Option<ColumnKind>>(&kind)?))
    };
    given.into_iter().enumerate().map(column).collect()
}

#[derive(IntoPyObject)]
pub enum Features<'py> {
    Dense(Bound<'py, PyArray2<f32>>),
    /// Values, columns, row starts and the width.
    Sparse(Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i32>>, Vec<usize>, usize),
}

fn as_array<'py>(py: Python<'py>, rows: &Matrix<'_>) -> Outcome<Features<'py>> {
    let each_row = || (0..rows.len()).map(|i| rows.get(i));
    let values = PyArray1::from_iter(py, each_row().flat_map(|x| x.values().iter().copied()));
    if !rows.is_sparse() {
        return Ok(Features::Dense(values.reshape([rows.len(), rows.width()]).map_err(Failure)?));
    }
    let columns = PyArray1::from_iter(py, each_row().flat_map(|x| x.entries().map(|(column, _)| column as i32)));
    let mut starts = vec![0];
    each_row().for_each(|x| starts.push(starts[starts.len() - 1] + x.values().len()));
    Ok(Features::Sparse(values, columns, starts, rows.width()))
}

/// What was made of a frame's columns, on its way into a model.
#[pyclass(frozen, module = "polycone._native")]
pub struct Columns(pub Schema);

/// Works out what to make of each column, and gives the rows as features.
#[pyfunction]
pub fn learn_columns<'py>(
    py: Python<'py>,
    given: Vec<GivenColumn<'_>>,
    missing: Vec<String>,
    has_sequences: bool,
    threads: usize,
) -> Outcome<(Columns, Features<'py>)> {
    let columns = Vec::from_iter(columns(given)?.into_iter().map(|column| column.in_sequences(has_sequences)));
    let ((schema, rows), _) = run(py, threads, |_| Ok(Schema::learn(&columns, &missing)?))?;
    Ok((Columns(schema), as_array(py, &rows)?))
}

/// The rows as the model's features, those that it is to reject for having no value, and the notes.
#[pyfunction]
pub fn encode<'py>(
    py: Python<'py>,
    model: &Model,
    given: Vec<GivenColumn<'_>>,
    threads: usize,
) -> Outcome<(Features<'py>, Vec<usize>, Notes)> {
    let model = model.inner();
    let schema = model.schema().ok_or_else(|| Failure::value("the model was not trained on rows"))?;
    let columns = columns(given)?;
    let (encoded, notes) = run(py, threads, |monitor| {
        Ok(schema.filled_with(|| model.as_classifier()?.usual_row()).encode_with_notes(&columns, monitor)?)
    })?;
    Ok((as_array(py, &encoded.rows)?, encoded.empty_rows, notes))
}

/// Whether single precision would blur some column, given each one's least and greatest value.
#[pyfunction]
pub fn needs_origins(ranges: Vec<[f64; 2]>) -> bool {
    ranges.into_iter().any(Schema::needs_origin)
}
