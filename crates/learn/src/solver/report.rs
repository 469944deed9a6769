//! How a solver ended.

use crate::{Monitor, Note};

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The objective at the returned weights.
    pub objective: f64,
    /// `(objective − lower bound) / |objective|`, where the solver has a bound.
    pub gap: Option<f64>,
    /// The work done, in passes over all rows.
    pub passes: f64,
    /// False if the limit on work came before the tolerance.
    pub converged: bool,
}

/// How far an `objective` may be above the optimum, as a share of `size`.
pub(crate) fn relative_gap(objective: f64, lower_bound: f64, size: f64) -> f64 {
    /// Stands for a size of zero.
    const MIN_SIZE: f64 = 1e-30;
    ((objective - lower_bound) / size.max(MIN_SIZE)).max(0.0)
}

impl Report {
    /// A report with these fields.
    pub fn new(objective: f64, gap: Option<f64>, passes: f64, converged: bool) -> Self {
        Self { objective, gap, passes, converged }
    }

    /// The report of a solver that stops on its gap.
    pub(crate) fn with_gap(objective: f64, gap: f64, passes: f64, tolerance: f64) -> Self {
        Self { objective, gap: Some(gap), passes, converged: gap <= tolerance }
    }

    /// Tells `monitor` if the solver stopped short.
    pub fn warn(&self, monitor: Monitor<'_>) {
        self.warn_of(None, monitor);
    }

    /// The same, for the solver of one `class`.
    pub(crate) fn warn_of(&self, class: Option<&str>, monitor: Monitor<'_>) {
        if !self.converged {
            monitor.notify(Note::SolverStoppedShort { class: class.map(String::from), gap: self.gap });
        }
    }

    /// The report of independent programs taken as one.
    pub fn sum(reports: impl IntoIterator<Item = Report>) -> Option<Report> {
        reports.into_iter().reduce(|a, b| {
            let size = (a.objective.abs() + b.objective.abs()).max(f64::MIN_POSITIVE);
            let mean_gap = |(gap_a, gap_b): (f64, f64)| (gap_a * a.objective.abs() + gap_b * b.objective.abs()) / size;
            Report {
                objective: a.objective + b.objective,
                gap: a.gap.zip(b.gap).map(mean_gap),
                passes: a.passes + b.passes,
                converged: a.converged && b.converged,
            }
        })
    }
}
