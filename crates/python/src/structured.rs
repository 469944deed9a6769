//! Rankers, taggers, and structured problems written in Python.

use crate::classifier::{GivenSchema, Table, Targets};
use crate::failure::{Failure, Outcome};
use crate::work::{Fitted, run};
use crate::{Model, settings};
use numpy::{PyArray1, PyReadonlyArray1};
use polycone::Error;
use polycone::io::Model as Inner;
use polycone::ranking::{Preferences, RankerParams};
use polycone::structured::{Psi, Structure, StructuredParams, TaggerParams};
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Order {
    Graded(Vec<f64>, Vec<u64>),
    Pairs(Vec<[usize; 2]>),
}

impl Order {
    fn preferences(&self) -> polycone::Result<Preferences> {
        match self {
            Order::Graded(grades, queries) => Preferences::graded(grades, queries),
            Order::Pairs(pairs) => Preferences::pairs(pairs),
        }
    }
}

/// `order` is a tuple of grades and query ids, or a list of pairs.
#[pyfunction]
pub fn fit_ranker(
    py: Python<'_>,
    rows: Table<'_>,
    order: Order,
    columns: GivenSchema<'_>,
    params: &str,
    threads: usize,
) -> Fitted {
    let columns = columns.owned();
    let params = settings::<RankerParams>(params)?;
    let rows = rows.borrowed()?;
    run(py, threads, |monitor| {
        let (schema, rows) = rows.for_training(columns)?;
        let ranker = params.fit(&rows, &order.preferences()?, monitor)?;
        Ok(Model::from(Inner::ranker(schema, ranker)))
    })
}

#[pyfunction]
pub fn rank(py: Python<'_>, model: &Model, rows: Table<'_>, threads: usize) -> Outcome<Vec<f32>> {
    let rows = rows.borrowed()?;
    let Inner::Ranker { ranker, schema, .. } = model.inner() else {
        return Err(Failure::value("the model is not a ranker"));
    };
    let (scores, _) = run(py, threads, |monitor| Ok(ranker.predict(&schema.narrow(rows.matrix()?)?, monitor)?))?;
    Ok(scores)
}

/// The figures of these scores, as JSON.
#[pyfunction]
pub fn ranking_scores(order: Order, scores: Vec<f32>) -> Outcome<String> {
    crate::to_json(&order.preferences()?.evaluate(&scores)?)
}

#[pyfunction]
pub fn sequence_lengths(ids: Vec<u64>) -> Outcome<Vec<usize>> {
    Ok(polycone::structured::sequence_lengths(&ids)?)
}

#[pyfunction]
pub fn fit_tagger(
    py: Python<'_>,
    rows: Table<'_>,
    targets: Targets<'_>,
    lengths: Vec<usize>,
    columns: GivenSchema<'_>,
    params: &str,
    threads: usize,
) -> Fitted {
    let columns = columns.owned();
    let params = settings::<TaggerParams>(params)?;
    let rows = rows.borrowed()?;
    let (labels, _) = targets.borrowed()?;
    run(py, threads, |monitor| {
        let (schema, rows) = rows.for_training(columns)?;
        let tagger = params.fit(&rows, &labels, &lengths, monitor)?;
        Ok(Model::from(Inner::tagger(schema, tagger)))
    })
}

#[pyfunction]
pub fn tag(py: Python<'_>, model: &Model, rows: Table<'_>, lengths: Vec<usize>, threads: usize) -> Outcome<Vec<usize>> {
    let rows = rows.borrowed()?;
    let Inner::Tagger { tagger, schema, .. } = model.inner() else {
        return Err(Failure::value("the model is not a tagger"));
    };
    let (tags, _) =
        run(py, threads, |monitor| Ok(tagger.predict(&schema.narrow(rows.matrix()?)?, &lengths, monitor)?))?;
    Ok(tags)
}

/// The package's adapter round the user's problem, with what it says of itself.
#[derive(FromPyObject)]
pub struct Problem {
    adapter: Py<PyAny>,
    dim: usize,
    lower_bounds: Option<Vec<f32>>,
    exact: bool,
}

type Object = Py<PyAny>;

impl Problem {
    /// A Python exception travels through the solver, and is raised again as it was.
    fn call<T>(&self, work: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<T>) -> polycone::Result<T> {
        Python::attach(|py| work(self.adapter.bind(py))).map_err(|error| Error::External(error.into()))
    }

    fn search(&self, method: &str, x: &Object, truth: &Object, w: &[f32]) -> polycone::Result<Object> {
        self.call(|adapter| {
            Ok(adapter.call_method1(method, (x, truth, PyArray1::from_slice(adapter.py(), w)))?.unbind())
        })
    }
}

impl Structure for Problem {
    type Input = Object;
    type Output = Object;

    fn dim(&self) -> usize {
        self.dim
    }

    fn features(&self, x: &Object, y: &Object, psi: &mut Psi) -> polycone::Result<()> {
        self.call(|adapter| {
            let (places, values): (Option<Vec<usize>>, PyReadonlyArray1<'_, f32>) =
                adapter.call_method1("features", (x, y))?.extract()?;
            let values = values.as_slice()?;
            match places {
                None => psi.add_slice(0, values),
                Some(places) => places.into_iter().zip(values).for_each(|(place, &value)| psi.add(place, value)),
            }
            Ok(())
        })
    }

    fn loss(&self, truth: &Object, y: &Object) -> polycone::Result<f64> {
        self.call(|adapter| adapter.call_method1("loss", (truth, y))?.extract())
    }

    fn best(&self, x: &Object, w: &[f32]) -> polycone::Result<Object> {
        self.call(|adapter| Ok(adapter.call_method1("best", (x, PyArray1::from_slice(adapter.py(), w)))?.unbind()))
    }

    fn most_violated(&self, x: &Object, truth: &Object, w: &[f32]) -> polycone::Result<Object> {
        self.search("most_violated", x, truth, w)
    }

    fn most_violated_slack(&self, x: &Object, truth: &Object, w: &[f32]) -> polycone::Result<Object> {
        self.search("most_violated_slack", x, truth, w)
    }

    fn lower_bounds(&self) -> Option<Vec<f32>> {
        self.lower_bounds.clone()
    }

    fn is_exact(&self) -> bool {
        self.exact
    }
}

#[pyfunction]
pub fn fit_structure(
    py: Python<'_>,
    problem: Problem,
    orbits: Vec<Vec<(Object, Object)>>,
    params: &str,
    threads: usize,
) -> Fitted {
    let params = settings::<StructuredParams>(params)?;
    run(py, threads, |monitor| Ok(Model::from(Inner::Structured(params.fit_equivariant(&problem, &orbits, monitor)?))))
}

#[pyfunction]
pub fn predict_structure(model: &Model, problem: Problem, inputs: Vec<Object>) -> Outcome<Vec<Object>> {
    let Inner::Structured(model) = model.inner() else {
        return Err(Failure::value("the model is not a structured SVM"));
    };
    inputs.iter().map(|x| Ok(model.predict(&problem, x)?)).collect()
}

#[pyfunction]
pub fn weights(model: &Model) -> Outcome<Vec<f32>> {
    if let Inner::Structured(model) = model.inner() {
        Ok(model.weights().to_vec())
    } else {
        Err(Failure::value("the model is not a structured SVM"))
    }
}
