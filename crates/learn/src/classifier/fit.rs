//! Fitting every class with settled settings: each against the rest, or all together where mistakes have costs.

use crate::methods::{Binary, ClassifierParams, Data, Fitted, Path};
use crate::progress::Progress;
use crate::structured::multiclass;
use crate::{Monitor, Result};
use rayon::prelude::*;

pub struct Fits<T> {
    pub by_class: Vec<T>,
    /// The number of constraints that carry weight, if the classes were trained together.
    pub constraints: Option<usize>,
}

/// Fits each class's path over `cs`, in parallel, and keeps what `then` makes of it; so a search never holds the
/// scorers of all classes at once. Each class is a step of `progress`.
pub fn fit_classes<T: Send>(
    data: Data<'_>,
    params: &ClassifierParams,
    cs: &[f64],
    progress: &Progress<'_>,
    monitor: Monitor<'_>,
    then: impl Fn(Path) -> Result<T> + Sync,
) -> Result<Fits<T>> {
    let finish = |path: Path| {
        progress.step()?;
        then(path)
    };
    if let Some(costs) = data.costs {
        let (paths, constraints) = multiclass::fit(data, costs, params, cs, monitor)?;
        let by_class = paths.into_iter().map(finish).collect::<Result<_>>()?;
        return Ok(Fits { by_class, constraints: Some(constraints) });
    }

    let method = params.method().definition();
    let mapped = method.map_rows(data.rows)?;
    let rows = mapped.as_ref().map_or(data.rows, |mapped| &mapped.rows);
    let features = data.rows.width();
    let spread = if method.uses_spread(params) { data.spread() } else { 1.0 };
    let fit = |class: usize| {
        let positive = data.positives(class);
        method.fit(&Binary { rows, features, positive: &positive, weights: data.weights, params, spread, monitor }, cs)
    };

    let has_two_sides = data.classes.len() == 2 && data.ids.iter().all(|id| data.classes.contains(id));
    let by_class = if has_two_sides && method.is_antisymmetric() && params.c_positive == params.c_negative {
        let first = fit(data.classes[0])?;
        let negated = |fitted: &Fitted| Fitted { scorer: fitted.scorer.clone().negated(), report: fitted.report };
        let second = first.iter().map(negated).collect();
        vec![finish(first)?, finish(second)?]
    } else {
        data.classes.par_iter().with_max_len(1).map(|&class| finish(fit(class)?)).collect::<Result<_>>()?
    };
    Ok(Fits { by_class, constraints: None })
}
