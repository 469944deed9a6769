//! From labelled rows to a [`Classifier`]: its borders, and then any discriminant.

use super::discrimination::{self, Discrimination, Learned, Offer};
use super::offsets::MIN_INVERSE_TEMPERATURE;
use super::selection::Selection;
use super::task::{Task, Wanted};
use super::{Classifier, text};
use crate::costs::Costs;
use crate::labels::sort_classes;
use crate::methods::{ClassWeights, ClassifierParams, Data, Method, NARROW};
use crate::scaling::{Scale, Scaling};
use crate::{Error, Labels, Monitor, Note, Result, Rows, refuse, require};

/// Cones that only reject learn from at most this many rows of a class.
const MAX_CLASS_ROWS_TO_REJECT: usize = 6000;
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

        let is_whole = matches!(wanted, Wanted::All);
        let offer = Offer::new(data, &selection, self.seed);
        let may_discriminate = is_whole && offer.suits(self)?;
        let mut params = is_whole.then(|| text::settings(self, &data)).flatten().unwrap_or_else(|| self.clone());
        params.discriminant = may_discriminate.then_some(true).or(self.discriminant.map(|_| false));
        let only_rejects = may_discriminate || (!data.has_negatives() && params.method() == Method::Cone);
        let thinned =
            (only_rejects && rows.width() <= NARROW).then(|| selection.thinned(labels, MAX_CLASS_ROWS_TO_REJECT));
        let (mut model, held_out) = params.fit_borders(&task, thinned.as_ref().unwrap_or(&selection))?;
        if !may_discriminate {
            return Ok(model);
        }

        let is_asked = self.discriminant == Some(true);
        let loss_of_cones = model.inverse_temperature.map(|inverse_temperature| held_out.log_loss(inverse_temperature));
        let mut learned = None;
        if is_asked || discrimination::is_worth_trying(&model.params, &held_out, rows.width()) {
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
            model.even_out_borders(held_out);
            model.validate()?;
        }
        Ok(model)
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
}

impl Classifier {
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
        // A model without importances is from when the search chose to keep rows, and nobody need have asked for them.
        params.means |= self.importances.is_empty();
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
