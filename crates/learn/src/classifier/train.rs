//! From labelled rows to a [`Classifier`]: settle the settings, fit each class, set the threshold.

use super::calibrate::HeldOut;
use super::conformal::ConformalSet;
use super::fit::fit_classes;
use super::discrimination::{self, Discrimination, Learned, Offer};
use super::importance::importances;
use super::offsets::{MIN_INVERSE_TEMPERATURE, Offsets};
use super::search::{self, Choice, Search, View};
use super::selection::Selection;
use super::views::{self, RowScaling};
use super::{Class, Classifier, outliers, wild_cells};
use super::neighbours::Neighbourhood;
use super::trials::with_rows;
use crate::costs::Costs;
use crate::group_means::MIN_GROUP_ROWS;
use crate::labels::sort_classes;
use crate::methods::{ClassWeights, ClassifierParams, Data, Fitted, Method, NARROW};
use crate::solver::Loss;
use rayon::prelude::*;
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

/// Cones that only reject learn from at most this many rows of a class.
const MAX_CLASS_ROWS_TO_REJECT: usize = 6000;
/// For sparse words at unit length, where a search would take many times as long as the fit, and gain little.
const C_FOR_TEXT: f64 = 4.0;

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

/// The rows, and which classes are to be learned from them.
struct Task<'a> {
    rows: &'a dyn Rows,
    labels: &'a Labels,
    classes: &'a [usize],
    costs: Option<&'a [f32]>,
    /// How many rows each label has.
    sizes: &'a [f64],
    wanted: Wanted<'a>,
    monitor: Monitor<'a>,
}

/// The rows of a selection, with their classes and weights.
struct Chosen<'a> {
    rows: Subset<'a>,
    ids: Vec<usize>,
    weights: Vec<f32>,
}

impl<'a> Task<'a> {
    fn chosen(&self, selection: &'a Selection, class_weights: &ClassWeights) -> Result<Chosen<'a>> {
        let ids = gather(self.labels.ids(), &selection.picks);
        Ok(Chosen { rows: Subset::new(self.rows, &selection.picks), ids, weights: selection.weights(self.labels, class_weights)? })
    }

    fn data(&self, Chosen { rows, ids, weights }: &'a Chosen<'a>) -> Data<'a> {
        Data { rows, ids, weights, classes: self.classes, costs: self.costs }
    }

    /// Each class's name and size.
    fn described(&self) -> Vec<(String, f64)> {
        self.classes.iter().map(|&id| (self.labels.classes()[id].clone(), self.sizes[id])).collect()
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
        labels.check_for_measurement(monitor)?;
        labels.warn_of_lookalikes(monitor);
        let mut selection = Selection::new(rows, labels, sample_weights)?;
        if self.needs_folds() || self.method().definition().clusters_rows() {
            selection = selection.merged(rows, labels);
        }
        let sizes = selection.class_sizes(labels);
        let classes = self.classes_to_fit(labels, &sizes, wanted)?;
        let costs = self.cost_matrix(labels, &classes)?;
        let task = Task { rows, labels, classes: &classes, costs: costs.as_deref(), sizes: &sizes, wanted, monitor };
        let all = task.chosen(&selection, &self.class_weights)?;
        let data = task.data(&all);
        self.check_negatives(&data)?;

        let may_discriminate = matches!(wanted, Wanted::All) && discrimination::is_allowed(self, &data)?;
        let mut params = self.for_rows(&data, wanted);
        params.discriminant = may_discriminate.then_some(true).or(self.discriminant.map(|_| false));
        let only_rejects = may_discriminate || (!data.has_negatives() && params.method() == Method::Cone);
        let thinned = (only_rejects && rows.width() <= NARROW).then(|| selection.thinned(labels, MAX_CLASS_ROWS_TO_REJECT));
        let (mut model, held_out) = params.fit_borders(&task, thinned.as_ref().unwrap_or(&selection))?;
        if !may_discriminate {
            return Ok(model);
        }

        let is_asked = self.discriminant == Some(true);
        let loss_of_cones = model.inverse_temperature.map(|inverse_temperature| held_out.log_loss(inverse_temperature));
        let mut learned = None;
        if is_asked || discrimination::is_worth_trying(&model.params, &held_out, rows.width()) {
            let groups = &select::near_copies(data.rows, data.ids);
            let offer = Offer { data, selection: &selection, groups, seed: self.seed };
            learned = offer.learn(loss_of_cones.filter(|_| !is_asked).unwrap_or(f64::INFINITY), monitor)?;
        }
        model.params.discriminant = Some(learned.is_some());
        if let Some(Learned { discriminant, importances, held_out_accuracy }) = learned {
            let inverse_temperature = model.inverse_temperature.unwrap_or(1.0).max(MIN_INVERSE_TEMPERATURE);
            let classes = classes.iter().map(|&id| labels.classes()[id].clone()).collect();
            let temperature = inverse_temperature.recip() as f32;
            let discrimination = Some(Discrimination { classes, discriminant, temperature });
            let inverse_temperature = Some(inverse_temperature);
            model = Classifier { discrimination, importances, held_out_accuracy, inverse_temperature, ..model };
        }
        Ok(model)
    }

    /// Sparse words have few rows in common, so cones along a class's own axes fit them badly, and slowly. Unless the
    /// method or its settings are given, those get a compact ellipsoid.
    fn for_rows(&self, data: &Data<'_>, wanted: Wanted<'_>) -> Self {
        let is_open = self.method.is_none() && self.leaves_cones_open() && self.nu.is_none() && !self.uses_neighbours();
        let suits = views::are_like_text(data.rows) && data.has_negatives() && matches!(wanted, Wanted::All);
        if !is_open || !suits || self.discriminant == Some(true) {
            return self.clone();
        }
        let scale = views::scale_for_text(self.scale, data.rows);
        let c = (scale == Scale::Unit).then(|| C_FOR_TEXT / data.mean_row_weight());
        let loss = self.loss.or(Some(Loss::SquaredHinge));
        Self { method: Some(Method::Ellipsoid), compact: true, scale, c, loss, neighbours: None, ..self.clone() }
    }

    /// A model without a discriminant, and its held-out scores.
    fn fit_borders(&self, task: &Task<'_>, selection: &Selection) -> Result<(Classifier, HeldOut)> {
        let Task { monitor, wanted, .. } = *task;
        let chosen = task.chosen(selection, &self.class_weights)?;
        let data = task.data(&chosen);
        let is_default = self.scale == Scale::Auto && self.method() == Method::Cone;
        let tamed = is_default.then(|| wild_cells::tame(&data)).flatten();
        let data = Data { rows: tamed.as_ref().map_or(data.rows, |tamed| tamed), ..data };
        let counts = &selection.counts;

        let scalings_for = |counts: &[f32]| match wanted {
            Wanted::NewTo(model) => vec![model.scaling()],
            _ => RowScaling::allowed(self.scale, &data, counts),
        };
        let mut scalings = scalings_for(counts);
        let mut outliers = vec![false; counts.len()];
        if !data.has_negatives() && self.method() == Method::Cone && self.cones.is_none() {
            outliers = outliers::outliers(scalings[0].apply(data.rows)?.as_deref().unwrap_or(data.rows), counts);
            let of_others = counts.iter().zip(&outliers).map(|(&count, &is_outlier)| if is_outlier { 0.0 } else { count });
            scalings = scalings_for(&Vec::from_iter(of_others));
        }
        let scaled: Vec<_> = scalings.iter().map(|scaling| scaling.apply(data.rows)).collect::<Result<_>>()?;
        let neighbour_weights = views::neighbour_weights(self, &data, selection)?;
        let means = !neighbour_weights.is_empty() && (self.means || self.neighbours.is_none());
        let params = Self { means, ..self.clone() };
        let mut views = Vec::new();
        for (scaling, scaled) in scalings.iter().zip(&scaled) {
            let data = Data { rows: scaled.as_deref().unwrap_or(data.rows), ..data };
            views.push(views::view(scaling.scale, data, &params, monitor)?);
        }
        let groups = &select::near_copies(data.rows, data.ids);
        let search = Search { views: &views, neighbour_weights: &neighbour_weights, data, counts, groups, outliers: &outliers, monitor };
        let Choice { params, mut held_out } = params.settle(search)?;
        let view = views.iter().position(|view| view.scale == params.scale).unwrap_or(0);

        if scaling::are_too_small(views[view].rows) {
            monitor.notify(Note::ValuesTooSmall);
        }
        let inliers = Vec::from_iter((0..outliers.len()).filter(|&i| !outliers[i]));
        let View { rows, neighbourhood, .. } = views[view];
        let fit = |data: Data<'_>| fit_settled(params, &mut held_out, neighbourhood, data, task.described(), monitor);
        let data = Data { rows, ..data };
        let model = if inliers.len() < outliers.len() { with_rows(data, &inliers, fit) } else { fit(data) }?;
        let RowScaling { factors, length_limit, .. } = scalings[view].clone();
        let rejects_blanks = blanks_are_outliers(&chosen.rows, counts);
        Ok((Classifier { factors, length_limit, rejects_blanks, ..model }, held_out))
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
    let shown = Vec::from_iter(classes.iter().zip(data.class_rows()).filter(is_shown).map(|(class, _)| class.name.clone()));
    if !shown.is_empty() && params.means {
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
