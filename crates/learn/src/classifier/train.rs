//! From labelled rows to a [`Classifier`]: settle the settings, fit each class, set the threshold.

use super::calibrate::HeldOut;
use super::data::{Data, Selection};
use super::params::{ClassWeights, ClassifierParams, Method, Scale};
use super::search::{self, Search};
use super::{Class, Classifier, scaling};
use crate::labels::sort_classes;
use crate::rows::{Subset, gather};
use crate::{Labels, Monitor, Result, Rows, require};

impl ClassifierParams {
    /// Trains one scorer a class, each against the rest. `weights`, if given, weigh the rows.
    pub fn fit(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        self.fit_new(rows, labels, weights, None, monitor)
    }

    /// Trains the classes that `existing` lacks, under its scaling.
    fn fit_new(
        &self,
        rows: &dyn Rows,
        labels: &Labels,
        weights: Option<&[f32]>,
        existing: Option<&Classifier>,
        monitor: Monitor<'_>,
    ) -> Result<Classifier> {
        self.check()?;
        labels.lookalikes().iter().for_each(|text| monitor.note(text));
        let uses_folds =
            search::is_open(self) || self.scale == Scale::Auto || self.accept.is_some() || self.probabilities;
        let selection =
            Selection::new(rows, labels, weights, &self.class_weights, uses_folds || self.method == Method::Cone)?;
        let (plain, ids) = (Subset::new(rows, &selection.picks), gather(labels.ids(), &selection.picks));
        let mut sizes = vec![0.0; labels.classes().len()];
        ids.iter().zip(&selection.counts).for_each(|(&id, &count)| sizes[id] += f64::from(count));
        let is_new = |name: &String| existing.is_none_or(|model| model.classes.iter().all(|class| class.name != *name));
        let classes: Vec<usize> =
            (0..sizes.len()).filter(|&id| sizes[id] > 0.0 && is_new(&labels.classes()[id])).collect();
        require!(!classes.is_empty(), Data, "the model already has every class in the data");
        let data = Data { rows: &plain, ids: &ids, weights: &selection.weights, classes: &classes };
        require!(
            data.has_negatives() || self.method.works_without_negatives(),
            Data,
            "the data has only one class, and {} needs two; cone, oc-epcc and svdd learn from one class",
            self.method
        );

        let mut factors = match existing {
            Some(model) => model.factors.clone(),
            None if self.scale == Scale::None => Vec::new(),
            None => scaling::standard_factors(&plain, &selection.counts),
        };
        let scaled = (!factors.is_empty()).then(|| scaling::scale_rows(&plain, &factors)).transpose()?;
        let mut views: Vec<(Scale, &dyn Rows)> =
            scaled.iter().map(|rows| (Scale::Standard, rows as &dyn Rows)).collect();
        if self.scale != Scale::Standard {
            let place = if self.scale == Scale::None || scaling::share_a_unit(&plain) { 0 } else { 1 };
            views.insert(place, (Scale::None, &plain));
        }
        let search = Search { views: &views, data, counts: &selection.counts, monitor };
        let choice = uses_folds.then(|| search.run(self)).transpose()?;
        let (params, held_out) =
            choice.map_or_else(|| (self.clone(), HeldOut::default()), |choice| (choice.params, choice.held_out));
        if params.scale == Scale::None {
            factors.clear();
        }

        let rows = views.iter().find(|view| view.0 == params.scale).map_or(data.rows, |view| view.1);
        let task = monitor.task(format!("training {}", params.describe()), classes.len());
        let paths = Data { rows, ..data }.fit(&params, &[params.c.unwrap_or(1.0)], &task, monitor)?;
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
        for class in classes.iter().filter(|class| !class.report.converged) {
            let gap = class
                .report
                .gap
                .map_or(String::new(), |gap| format!(" with a gap of {gap:.3}, above {}", params.tolerance));
            monitor.note(format!(
                "class {:?}: the solver stopped short{gap}; scale the features, lower C or allow more passes",
                class.name
            ));
        }
        let (sharpness, held_out_accuracy) = (held_out.sharpness(), held_out.accuracy().filter(|_| classes.len() > 1));
        Ok(Classifier { params, width: rows.width(), factors, classes, sharpness, held_out_accuracy })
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
        self.check_width(rows)?;
        let mut params = ClassifierParams { class_weights: ClassWeights::Equal, ..self.params.clone() };
        // C means something else to a one-class cone than to one with negatives.
        if params.method == Method::Cone && (labels.classes().len() == 1 || self.classes.len() == 1) {
            params.c = None;
        }
        let added = params.fit_new(rows, labels, weights, Some(self), monitor)?;
        let mut model = Classifier { held_out_accuracy: None, ..self.clone() };
        model.classes.extend(added.classes);
        if self.classes.len() == 1 {
            model.sharpness = None;
        }
        sort_classes(&mut model.classes, |class| &class.name);
        Ok(model)
    }
}
