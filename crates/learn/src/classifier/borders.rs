//! Drawing the border round each class: settle the settings, fit each class, set the thresholds.

use super::calibrate::HeldOut;
use super::conformal::ConformalSet;
use super::fit::fit_classes;
use super::importance::importances;
use super::neighbours::Neighbourhood;
use super::offsets::Offsets;
use super::search::{self, Choice, Search, View};
use super::selection::Selection;
use super::task::{Task, Wanted};
use super::trials::with_rows;
use super::views::{self, RowScaling};
use super::{Class, Classifier, outliers, wild_cells};
use crate::group_means::MIN_GROUP_ROWS;
use crate::methods::{ClassifierParams, Data, Fitted, Method};
use crate::rows::map_rows;
use crate::scaling::{self, Scale};
use crate::{Matrix, Monitor, Note, Result, Rows, Stage, select, span, stats};
use rayon::prelude::*;

/// Rows are searched in their own span if they are this many times fewer than their features.
const WIDTH_OVER_ROWS_FOR_SPAN: usize = 8;
/// Finding the span takes time cubic in the rows.
const MAX_ROWS_FOR_SPAN: usize = 4000;

/// In fewer columns, or where this share of the training rows has them, zeros throughout are an ordinary row.
const MIN_WIDTH_FOR_BLANKS: usize = 8;
const MAX_BLANKS: f64 = 0.02;

impl ClassifierParams {
    /// A model without a discriminant, and its held-out scores.
    pub(super) fn fit_borders(&self, task: &Task<'_>, selection: &Selection) -> Result<(Classifier, HeldOut)> {
        let Task { monitor, wanted, .. } = *task;
        let chosen = task.chosen(selection, &self.class_weights)?;
        let data = task.data(&chosen);
        let counts = &selection.counts;
        let scalings_without = |outliers: &[bool]| match wanted {
            Wanted::NewTo(model) => vec![model.scaling()],
            _ => {
                let counts = Vec::from_iter(
                    counts.iter().zip(outliers).filter(|(_, is_out)| !**is_out).map(|(count, _)| *count),
                );
                without(data, outliers, |data| RowScaling::allowed(self.scale, &data, &counts))
            }
        };
        let is_cone = self.method() == Method::Cone;
        let mut outliers =
            if is_cone && self.scale == Scale::Auto { wild_cells::wild_rows(&data) } else { vec![false; counts.len()] };
        let mut scalings = scalings_without(&outliers);
        if is_cone && self.cones.is_none() && !data.has_negatives() {
            let isolated = outliers::outliers(scalings[0].apply(data.rows)?.as_deref().unwrap_or(data.rows), counts);
            outliers.iter_mut().zip(isolated).for_each(|(is_out, is_isolated)| *is_out |= is_isolated);
            scalings = scalings_without(&outliers);
        }
        let scaled: Vec<_> = scalings.iter().map(|scaling| scaling.apply(data.rows)).collect::<Result<_>>()?;
        let neighbour_weights = views::neighbour_weights(self, &data, selection)?;
        let means = !neighbour_weights.is_empty() && (self.means || self.neighbours.is_none());
        let params = Self { means, ..self.clone() };
        let mut views = Vec::new();
        for (scaling, scaled) in scalings.iter().zip(&scaled) {
            let rows = scaled.as_deref().unwrap_or(data.rows);
            let measure = |data: Data<'_>| Neighbourhood::measure(&data, means, monitor);
            let neighbourhood =
                if neighbour_weights.is_empty() { None } else { without(Data { rows, ..data }, &outliers, measure)? };
            views.push(View { scale: scaling.scale, rows, neighbourhood });
        }
        let groups = &select::near_copies(data.rows, data.ids);
        let search = Search {
            views: &views,
            neighbour_weights: &neighbour_weights,
            data,
            counts,
            groups,
            outliers: &outliers,
            monitor,
        };
        let Choice { params, mut held_out } = params.settle(search)?;
        let view = views.iter().position(|view| view.scale == params.scale).unwrap_or(0);

        if scaling::are_too_small(views[view].rows) {
            monitor.notify(Note::ValuesTooSmall);
        }
        let View { rows, neighbourhood, .. } = views[view];
        let fit = |data: Data<'_>| fit_settled(params, &mut held_out, neighbourhood, data, task.described(), monitor);
        let model = without(Data { rows, ..data }, &outliers, fit)?;
        let RowScaling { factors, length_limit, .. } = scalings[view].clone();
        let rejects_blanks = blanks_are_outliers(&chosen.rows, counts);
        Ok((Classifier { factors, length_limit, rejects_blanks, ..model }, held_out))
    }

    pub(super) fn needs_folds(&self) -> bool {
        search::is_open(self) || self.scale == Scale::Auto || self.accept.is_some() || self.probabilities
    }

    fn settle(&self, search: Search<'_>) -> Result<Choice> {
        if !self.needs_folds() {
            let params = Self { method: Some(self.method()), ..self.clone() };
            return Ok(Choice { params, held_out: HeldOut::default() });
        }
        let narrow = |view: &View<'_>| self.narrowed(view.rows, search.monitor);
        let spans: Vec<_> = search.views.iter().map(narrow).collect::<Result<_>>()?;
        let mut views = search.views.to_vec();
        for (view, span) in views.iter_mut().zip(&spans) {
            if let Some(span) = span {
                view.rows = span;
            }
        }
        Search { views: &views, ..search }.run(self)
    }

    /// Where only distances matter, a few very wide rows are searched far faster in their own span.
    fn narrowed(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Option<Matrix<'static>>> {
        let are_few = rows.len() <= (rows.width() / WIDTH_OVER_ROWS_FOR_SPAN).min(MAX_ROWS_FOR_SPAN);
        let are_plain = !rows.is_sparse() && rows.copies() == 1;
        if are_few && are_plain && self.method().definition().sees_only_distances(self) {
            span::in_own_span(rows, monitor)
        } else {
            Ok(None)
        }
    }
}

/// Does `work` on the rows of `data` that are no `outliers`.
fn without<T>(data: Data<'_>, outliers: &[bool], work: impl FnOnce(Data<'_>) -> T) -> T {
    if !outliers.contains(&true) {
        return work(data);
    }
    with_rows(data, &Vec::from_iter((0..outliers.len()).filter(|&i| !outliers[i])), work)
}

/// Fits the classes, which `described` gives the name and size of, to all the scaled rows. The model has no scaling.
fn fit_settled(
    params: ClassifierParams,
    held_out: &mut HeldOut,
    neighbourhood: Option<Neighbourhood>,
    data: Data<'_>,
    described: Vec<(String, f64)>,
    monitor: Monitor<'_>,
) -> Result<Classifier> {
    let progress = monitor.begin(Stage::training(params.describe()), data.classes.len());
    let fits = fit_classes(data, &params, &[params.settled_c()], &progress, monitor, Ok)?;
    let Offsets { offsets, inverse_temperature } = Offsets::fit(held_out, &params, data.classes.len());
    let set = ConformalSet::new(described.iter().map(|(name, _)| name.clone()).collect(), held_out);
    let thresholds = params.accept.map(|accept| set.thresholds(accept, monitor));
    let of_class = |&class: &usize| Some(neighbourhood?.of_class(&data, class, params.neighbours?));
    let mut neighbours: Vec<_> = data.classes.par_iter().map(of_class).collect();

    let mut classes = Vec::new();
    for ((name, rows), Fitted { scorer, report }) in described.into_iter().zip(fits.by_class.into_iter().flatten()) {
        let k = classes.len();
        classes.push(Class {
            threshold: thresholds.as_ref().map_or(0.0, |thresholds| thresholds[k]),
            neighbours: neighbours[k].take(),
            offset: offsets[k],
            ..Class::new(name, rows, report, scorer)
        });
    }
    let is_shown = |(class, rows): &(&Class, usize)| *rows < MIN_GROUP_ROWS && class.cones() > 0;
    let shown =
        Vec::from_iter(classes.iter().zip(data.class_rows()).filter(is_shown).map(|(class, _)| class.name.clone()));
    let has_asked_for_rows = params.uses_neighbours() && !params.means;
    if !shown.is_empty() && !has_asked_for_rows {
        monitor.notify(Note::RowsShown { classes: shown });
    }
    if fits.constraints.is_some() {
        classes[0].report.warn(monitor);
    } else {
        classes.iter().for_each(|class| class.report.warn_of(Some(&class.name), monitor));
    }
    Ok(Classifier {
        inverse_temperature,
        held_out_accuracy: held_out.accuracy().filter(|_| classes.len() > 1),
        constraints: fits.constraints,
        importances: importances(&classes, &data),
        conformal_sets: Vec::from_iter((held_out.known_rows() > 0).then_some(set)),
        ..Classifier::new(params, data.rows.width(), Vec::new(), classes)?
    })
}

/// Whether a row of zeros would be a blank and no point like any other. It can lie nearer to the middle of a class of
/// wide rows than any of them does.
fn blanks_are_outliers(rows: &dyn Rows, counts: &[f32]) -> bool {
    let blanks = map_rows(rows, |i, x| if x.is_blank() { counts[i] } else { 0.0 });
    rows.width() >= MIN_WIDTH_FOR_BLANKS && stats::total(&blanks) < MAX_BLANKS * stats::total(counts)
}

impl Classifier {
    fn scaling(&self) -> RowScaling {
        RowScaling { scale: self.params.scale, factors: self.factors.clone(), length_limit: self.length_limit }
    }

    /// Sets the offsets and thresholds again, as if all classes were of one size. Once a discriminant names the class, the
    /// cones need not favour a large one, whose threshold would have to let in the rows that it took from the small.
    pub(super) fn even_out_borders(&mut self, mut held_out: HeldOut) {
        let Some(set) = self.conformal_sets.pop() else { return };
        held_out.weigh_classes_alike();
        let offsets = Offsets::fit(&mut held_out, &self.params, set.classes.len()).offsets;
        let set = ConformalSet::new(set.classes, &held_out);
        let thresholds = self.params.accept.map(|accept| set.thresholds(accept, Monitor::default()));
        for (k, class) in self.positions_of(&set.classes).into_iter().enumerate() {
            self.classes[class].offset += offsets[k];
            self.classes[class].threshold = thresholds.as_ref().map_or(0.0, |thresholds| thresholds[k]);
        }
        self.conformal_sets.push(set);
    }
}
