//! From labelled rows to a [`Classifier`]: settle the settings, fit each class, set the threshold.

use super::calibrate::HeldOut;
use super::data::{Data, Selection};
use super::params::{ClassWeights, ClassifierParams, Method, Scale};
use super::search::{self, Search};
use super::{Class, Classifier, scaling};
use crate::Stage;
use crate::labels::sort_classes;
use crate::rows::{Subset, gather};
use crate::{Labels, Monitor, Result, Rows, require};

/// Which classes to train.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    All,
    Only(&'a String),
    /// Those that this model lacks, under its scaling.
    New(&'a Classifier),
}

impl ClassifierParams {
    /// Trains one scorer a class, each against the rest. `weights`, if given, weigh the rows.
    pub fn fit(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        let costs = self.costs.clone().or_else(|| (rows.copies() > 1).then(Default::default));
        Self { costs, ..self.clone() }.fit_new(rows, labels, weights, Wanted::All, monitor)
    }

    /// Trains a classifier for rows that may each have any number of classes. `truth` has, for each of `classes`, whether each
    /// row has it; a row is left out for a class where that is `None`. Each class gets its own settings and threshold.
    pub fn fit_multilabel(
        &self,
        rows: &dyn Rows,
        classes: &[String],
        truth: &[Vec<Option<bool>>],
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        require!(
            self.costs.is_none() && rows.copies() == 1,
            Setting,
            "with several labels a row, classes cannot be trained jointly"
        );
        require!(
            classes.len() == truth.len() && truth.iter().all(|column| column.len() == rows.len()),
            Data,
            "each class needs an entry for every row"
        );
        let scaling::Scaling { scale, factors, rows } = scaling::Scaling::by_rule(rows, self.scale)?;
        let (rows, unscaled) = (&*rows, Self { scale: Scale::None, ..self.clone() });
        let mut fitted = Vec::new();
        for (name, column) in classes.iter().zip(truth) {
            require!(column.contains(&Some(true)), Data, "no row has the class {name:?}");
            let rest = format!("not {name}");
            let labels: Labels = column.iter().map(|has| if *has == Some(true) { name } else { &rest }).collect();
            let weights: Vec<f32> = column.iter().map(|has| f32::from(has.is_some())).collect();
            fitted.extend(unscaled.fit_new(rows, &labels, Some(&weights), Wanted::Only(name), monitor)?.classes);
        }
        let model = Classifier::new(Self { scale, ..self.clone() }, rows.width(), factors, fitted)?;
        Ok(Classifier { multilabel: true, ..model })
    }

    fn fit_new(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        wanted: Wanted<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        self.check()?;
        labels.lookalikes().iter().for_each(|text| monitor.note(text));
        let uses_folds =
            search::is_open(self) || self.scale == Scale::Auto || self.accept.is_some() || self.probabilities;
        let selection =
            Selection::new(rows, labels, weights, &self.class_weights, uses_folds || self.method() == Method::Cone)?;
        let (plain, ids) = (Subset::new(rows, &selection.picks), gather(labels.ids(), &selection.picks));
        let mut sizes = vec![0.0; labels.classes().len()];
        ids.iter().zip(&selection.counts).for_each(|(&id, &count)| sizes[id] += f64::from(count));
        let is_new = |name: &String| match wanted {
            Wanted::All => true,
            Wanted::Only(only) => name == only,
            Wanted::New(model) => model.classes.iter().all(|class| class.name != *name),
        };
        let missing =
            self.background.iter().find(|name| matches!(wanted, Wanted::All) && !labels.classes().contains(name));
        require!(missing.is_none(), Setting, "no row has the background label {:?}", missing.map_or("", |name| name));
        let is_wanted = |name: &String| is_new(name) && !self.background.contains(name);
        let classes: Vec<usize> =
            (0..sizes.len()).filter(|&id| sizes[id] > 0.0 && is_wanted(&labels.classes()[id])).collect();
        require!(!classes.is_empty(), Data, "the model already has every class in the data, but for any background");
        let stranger = self.costs.as_ref().and_then(|costs| costs.stranger(labels.classes()));
        require!(
            stranger.is_none(),
            Data,
            "a cost is given for class {:?}, which the data does not have",
            stranger.map_or("", |name| name)
        );
        require!(self.costs.is_none() || classes.len() > 1, Data, "joint training needs two classes");
        let costs = self
            .costs
            .as_ref()
            .map(|costs| costs.matrix(&classes.iter().map(|&id| &labels.classes()[id][..]).collect::<Vec<_>>()));
        let data =
            Data { rows: &plain, ids: &ids, weights: &selection.weights, classes: &classes, costs: costs.as_deref() };
        require!(
            data.has_negatives() || self.method().works_without_negatives(),
            Data,
            "the data has only one class, and {} needs two; cone, oc-epcc and svdd learn from one class",
            self.method()
        );

        let mut factors = match wanted {
            Wanted::New(model) => model.factors.clone(),
            _ if self.scale == Scale::None => Vec::new(),
            _ => scaling::standard_factors(&plain, &selection.counts),
        };
        let scaled = (!factors.is_empty()).then(|| scaling::scale_rows(&plain, &factors)).transpose()?;
        let mut views: Vec<(Scale, &dyn Rows)> = scaled.iter().map(|rows| (Scale::Standard, &**rows)).collect();
        if self.scale != Scale::Standard {
            let place = if self.scale == Scale::None || scaling::share_a_unit(&plain) { 0 } else { 1 };
            views.insert(place, (Scale::None, &plain));
        }
        // Where only distances matter, a few very wide rows are searched far faster in their own span.
        let few = uses_folds
            && plain.len() <= (plain.width() / 8).min(4000)
            && !plain.is_sparse()
            && plain.copies() == 1
            && self.sees_only_distances();
        let spans = views
            .iter()
            .map(|view| if few { crate::span::in_own_span(view.1, monitor) } else { Ok(None) })
            .collect::<Result<Vec<_>>>()?;
        let narrow: Vec<(Scale, &dyn Rows)> =
            views.iter().zip(&spans).map(|(view, span)| (view.0, span.as_ref().map_or(view.1, |span| span))).collect();
        let search = Search { views: &narrow, data, counts: &selection.counts, monitor };
        let choice = uses_folds.then(|| search.run(self)).transpose()?;
        let (params, held_out) = choice.map_or_else(
            || (Self { method: Some(self.method()), ..self.clone() }, HeldOut::default()),
            |choice| (choice.params, choice.held_out),
        );
        if params.scale == Scale::None {
            factors.clear();
        }

        let rows = views.iter().find(|view| view.0 == params.scale).map_or(data.rows, |view| view.1);
        let task = monitor.begin(Stage::training(params.describe()), classes.len());
        let (paths, constraints) =
            Data { rows, ..data }.fit(&params, &[params.c.unwrap_or(1.0)], &task, monitor, Ok)?;
        let threshold = params.accept.map_or(0.0, |accept| threshold(&held_out, accept, monitor));
        let fitted = classes.iter().zip(paths.into_iter().flatten());
        let class = |(&id, (scorer, report)): (&usize, _)| Class {
            name: labels.classes()[id].clone(),
            rows: sizes[id],
            threshold,
            report,
            scorer,
        };
        let classes: Vec<Class> = fitted.map(class).collect();
        match constraints {
            Some(_) => classes[0].report.warn(monitor),
            None => classes.iter().for_each(|class| class.report.warn_of(Some(&class.name), monitor)),
        }
        let (sharpness, held_out_accuracy) = (held_out.sharpness(), held_out.accuracy().filter(|_| classes.len() > 1));
        Ok(Classifier {
            sharpness,
            held_out_accuracy,
            constraints,
            ..Classifier::new(params, rows.width(), factors, classes)?
        })
    }
}

fn threshold(held_out: &HeldOut, accept: f64, monitor: Monitor<'_>) -> f32 {
    let found = held_out.threshold(accept);
    if found.is_none_or(|(_, enough)| !enough) {
        let (have, need) = (held_out.truth.iter().flatten().count(), (accept / (1.0 - accept) - 1e-9).ceil());
        monitor.note(format!(
            "too few rows to set a threshold that accepts {accept} of known rows: {have} could be held out and it takes {need}; \
             the threshold is a rough guess"
        ));
    }
    found.map_or(0.0, |(threshold, _)| threshold)
}

impl Classifier {
    /// A copy that also knows the classes in `labels` that this model lacks. The existing classes' scores do not change.
    ///
    /// Rows of existing classes serve as negatives. Without any, a new class is learned from its own rows alone.
    pub fn with_classes(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        crate::Error::check_width(self.width, rows.width())?;
        require!(
            self.constraints.is_none() && !self.multilabel && rows.copies() == 1,
            Setting,
            "a class cannot be added with joint training or several labels a row; train afresh"
        );
        let mut params = ClassifierParams { class_weights: ClassWeights::Equal, ..self.params.clone() };
        // C means something else to a one-class cone than to one with negatives.
        if params.method() == Method::Cone && (labels.classes().len() == 1 || self.classes.len() == 1) {
            params.c = None;
        }
        let added = params.fit_new(rows, labels, weights, Wanted::New(self), monitor)?;
        if labels.classes().len() == 1 {
            monitor.note("the new class saw no other, and may take over one that is like it; include some rows of the old classes");
        }
        let mut model = Classifier { held_out_accuracy: None, ..self.clone() };
        model.classes.extend(added.classes);
        if self.classes.len() == 1 {
            model.sharpness = None;
        }
        sort_classes(&mut model.classes, |class| &class.name);
        Ok(model)
    }
}
