//! From labelled rows to a [`Classifier`]: settle the settings, fit each class, set the threshold.

use super::calibrate::HeldOut;
use super::conformal::ConformalSet;
use super::fit::fit_classes;
use super::offsets::Offsets;
use super::search::{self, Choice, Search, View};
use super::selection::Selection;
use super::views::{self, RowScaling};
use super::{Class, Classifier};
use crate::costs::Costs;
use crate::labels::sort_classes;
use crate::methods::{ClassWeights, ClassifierParams, Data, Fitted, Method};
use crate::rows::{Subset, gather, map_rows};
use crate::scaling::{self, Scale, Scaling};
use crate::{Error, Labels, Matrix, Monitor, Note, Result, Rows, Stage, refuse, require, select, span, stats};

/// Rows are searched in their own span if they are this many times fewer than their features.
const WIDTH_OVER_ROWS_FOR_SPAN: usize = 8;
/// Finding the span takes time cubic in the rows.
const MAX_ROWS_FOR_SPAN: usize = 4000;

/// In fewer columns, or where this share of the training rows has them, zeros throughout are an ordinary row.
const MIN_WIDTH_FOR_BLANKS: usize = 8;
const MAX_BLANKS: f64 = 0.02;

/// Which classes to train.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    All,
    Only(&'a String),
    /// Those that this model lacks, under its scaling.
    NewTo(&'a Classifier),
}

impl Wanted<'_> {
    fn includes(self, name: &String) -> bool {
        match self {
            Wanted::All => true,
            Wanted::Only(only) => name == only,
            Wanted::NewTo(model) => model.classes.iter().all(|class| class.name != *name),
        }
    }
}

impl ClassifierParams {
    /// Trains one scorer per class, each against the rest. `weights`, if given, weigh the rows.
    pub fn fit(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        let mut params = self.clone();
        // Only joint training can make a row's transformed copies share a slack.
        if rows.copies() > 1 {
            params.costs.get_or_insert_with(Costs::default);
        }
        params.fit_wanted(rows, labels, weights, Wanted::All, monitor)
    }

    /// Trains a classifier for rows that may each have any number of classes. `truth` has, for each of `classes`,
    /// whether each row has it; a row is left out for a class where that is `None`. Each class gets its own settings
    /// and threshold.
    pub fn fit_multilabel(
        &self,
        rows: &dyn Rows,
        classes: &[String],
        truth: &[Vec<Option<bool>>],
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        let is_joint = self.costs.is_some() || rows.copies() > 1;
        require!(!is_joint, Setting, "with several labels per row, classes cannot be trained jointly");
        let is_complete = classes.len() == truth.len() && truth.iter().all(|column| column.len() == rows.len());
        require!(is_complete, Data, "each class needs an entry for every row");

        let Scaling { scale, factors, rows } = Scaling::by_rule(rows, self.scale)?;
        let already_scaled = Self { scale: Scale::None, ..self.clone() };
        let mut fitted = Vec::new();
        let mut conformal_sets = Vec::new();
        for (name, column) in classes.iter().zip(truth) {
            require!(column.contains(&Some(true)), Data, "no row has the class {name:?}");
            let rest = format!("not {name}");
            let labels: Labels = column.iter().map(|has| if *has == Some(true) { name } else { &rest }).collect();
            let weights: Vec<f32> = column.iter().map(|has| f32::from(has.is_some())).collect();
            let model = already_scaled.fit_wanted(&*rows, &labels, Some(&weights), Wanted::Only(name), monitor)?;
            fitted.extend(model.classes);
            conformal_sets.extend(model.conformal_sets);
        }
        let model = Classifier::new(Self { scale, ..self.clone() }, rows.width(), factors, fitted)?;
        Ok(Classifier { multilabel: true, conformal_sets, ..model })
    }

    fn fit_wanted(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        sample_weights: Option<&[f32]>,
        wanted: Wanted<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        self.check()?;
        labels.warn_of_lookalikes(monitor);
        let mut selection = Selection::new(rows, labels, sample_weights)?;
        if self.needs_folds() || self.method().definition().clusters_rows() {
            selection = selection.merged(rows, labels);
        }
        let weights = selection.weights(labels, &self.class_weights)?;
        let sizes = selection.class_sizes(labels);
        let class_ids = self.classes_to_fit(labels, &sizes, wanted)?;
        let costs = self.cost_matrix(labels, &class_ids)?;
        let unscaled = Subset::new(rows, &selection.picks);
        let ids = gather(labels.ids(), &selection.picks);
        let data = Data { rows: &unscaled, ids: &ids, weights: &weights, classes: &class_ids, costs: costs.as_deref() };
        self.check_negatives(&data)?;

        let scalings = match wanted {
            Wanted::NewTo(model) => vec![model.scaling()],
            _ => RowScaling::allowed(self.scale, &data, &selection.counts),
        };
        let scaled: Vec<_> = scalings.iter().map(|scaling| scaling.apply(&unscaled)).collect::<Result<_>>()?;
        let neighbour_weights = views::neighbour_weights(self, rows.width(), &selection)?;
        let mut views = Vec::new();
        for (scaling, scaled) in scalings.iter().zip(&scaled) {
            let data = Data { rows: scaled.as_deref().unwrap_or(&unscaled), ..data };
            views.push(views::view(scaling.scale, data, !neighbour_weights.is_empty(), monitor)?);
        }
        let counts = &selection.counts;
        let groups = &select::near_copies(&unscaled, &ids);
        let search = Search { views: &views, neighbour_weights: &neighbour_weights, data, counts, groups, monitor };
        let choice = self.settle(search)?;
        let chosen = views.iter().position(|view| view.scale == choice.params.scale).unwrap_or(0);

        if scaling::are_too_small(views[chosen].rows) {
            monitor.notify(Note::ValuesTooSmall);
        }
        let described = class_ids.iter().map(|&id| (labels.classes()[id].clone(), sizes[id])).collect();
        let model = fit_choice(choice, views[chosen], data, described, monitor)?;
        let RowScaling { factors, length_limit, .. } = scalings[chosen].clone();
        Ok(Classifier { factors, length_limit, rejects_blanks: blanks_are_outliers(&unscaled, counts), ..model })
    }

    fn needs_folds(&self) -> bool {
        search::is_open(self) || self.scale == Scale::Auto || self.accept.is_some() || self.probabilities
    }

    fn classes_to_fit(&self, labels: &Labels, sizes: &[f64], wanted: Wanted<'_>) -> Result<Vec<usize>> {
        let names = labels.classes();
        if matches!(wanted, Wanted::All)
            && let Some(missing) = self.background.iter().find(|name| !names.contains(name))
        {
            refuse!(Setting, "no row has the background label {missing:?}");
        }
        let is_fitted =
            |&id: &usize| sizes[id] > 0.0 && wanted.includes(&names[id]) && !self.background.contains(&names[id]);
        let ids: Vec<usize> = (0..names.len()).filter(is_fitted).collect();
        require!(!ids.is_empty(), Data, "the model already has every class in the data, but for any background");
        Ok(ids)
    }

    fn cost_matrix(&self, labels: &Labels, class_ids: &[usize]) -> Result<Option<Vec<f32>>> {
        let Some(costs) = &self.costs else {
            return Ok(None);
        };
        if let Some(name) = costs.class_not_among(labels.classes()) {
            refuse!(Data, "a cost is given for class {name:?}, which the data does not have");
        }
        require!(class_ids.len() > 1, Data, "joint training needs two classes");
        let names: Vec<&str> = class_ids.iter().map(|&id| labels.classes()[id].as_str()).collect();
        Ok(Some(costs.matrix(&names)))
    }

    fn check_negatives(&self, data: &Data<'_>) -> Result<()> {
        let method = self.method();
        if !data.has_negatives() && !method.definition().learns_from_one_class() {
            let able = Method::list(&Method::all_that(|method| method.definition().learns_from_one_class()));
            refuse!(Data, "the data has only one class, and {method} needs two; these learn from one: {able}");
        }
        Ok(())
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

/// Fits the classes, which `described` gives the name and size of, to all the rows of `view`. The model has no scaling.
fn fit_choice(
    Choice { params, mut held_out }: Choice,
    view: View<'_>,
    data: Data<'_>,
    described: Vec<(String, f64)>,
    monitor: Monitor<'_>,
) -> Result<Classifier> {
    let data = Data { rows: view.rows, ..data };
    let progress = monitor.begin(Stage::training(params.describe()), data.classes.len());
    let fits = fit_classes(data, &params, &[params.settled_c()], &progress, monitor, Ok)?;
    let Offsets { offsets, prior_shifts, inverse_temperature } = Offsets::fit(&mut held_out, &params, &data);
    let set = ConformalSet::new(described.iter().map(|(name, _)| name.clone()).collect(), &held_out);
    let thresholds = params.accept.map(|accept| set.thresholds(accept, monitor));
    let neighbours = view.neighbourhood.zip(params.neighbours);

    let mut classes = Vec::new();
    for ((name, rows), Fitted { scorer, report }) in described.into_iter().zip(fits.by_class.into_iter().flatten()) {
        let k = classes.len();
        classes.push(Class {
            threshold: thresholds.as_ref().map_or(0.0, |thresholds| thresholds[k]),
            neighbours: neighbours.map(|(around, weight)| around.of_class(&data, data.classes[k], weight)),
            offset: offsets[k],
            prior_shift: prior_shifts[k],
            ..Class::new(name, rows, report, scorer)
        });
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

    /// A copy that also knows the classes in `labels` that this model lacks. The existing classes' scores do not
    /// change.
    ///
    /// Rows of existing classes serve as negatives. Without any, a new class is learned from its own rows alone.
    pub fn with_classes(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        Error::check_width(self.width, rows.width())?;
        require!(
            self.constraints.is_none() && !self.multilabel && rows.copies() == 1,
            Setting,
            "a class cannot be added with joint training or several labels per row; train afresh"
        );
        let new_class_is_alone = labels.classes().len() == 1;
        let old_class_was_alone = self.classes.len() == 1;
        let mut params = ClassifierParams { class_weights: ClassWeights::Equal, ..self.params.clone() };
        if params.method().definition().c_depends_on_negatives() && (new_class_is_alone || old_class_was_alone) {
            params.c = None;
        }
        let added = params.fit_wanted(rows, labels, weights, Wanted::NewTo(self), monitor)?;
        if new_class_is_alone {
            monitor.notify(Note::NewClassWithoutNegatives);
        }

        let mut model = Classifier { held_out_accuracy: None, ..self.clone() };
        model.classes.extend(added.classes);
        model.conformal_sets.extend(added.conformal_sets);
        if old_class_was_alone {
            model.inverse_temperature = None;
        }
        sort_classes(&mut model.classes, |class| &class.name);
        Ok(model)
    }
}
