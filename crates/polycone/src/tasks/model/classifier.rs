//! A classifier of tables.

use super::kind::{Kind, TableToClassify, check_columns};
use crate::io::{self, Schema, Table};
use crate::tasks::error::Result;
use crate::tasks::evaluate::Evaluate;
use crate::tasks::learned::{self, Importance, ModelWeights};
use crate::tasks::measures::Measures;
use crate::tasks::predict::{Answers, Predict, Scored};
use crate::tasks::reading::labels_of;
use crate::tasks::summary::{Summary, with_ending};
use crate::{Class, Classifier, Monitor, Predictions, Scale};
use polycone_io::stored::newest::Model as Stored;
use polycone_learn::columns::value::respelled;
use serde_json::{Value, json};
use std::path::Path;

const MAX_SUMMARISED_COLUMNS: usize = 1000;

pub(super) struct TableClassifier<'a> {
    pub classifier: &'a Classifier,
    pub schema: &'a Schema,
}

impl Kind for TableClassifier<'_> {
    fn name(&self) -> &'static str {
        "classifier"
    }

    fn validate(&self) -> crate::Result<()> {
        check_columns(self.schema, self.classifier.width())
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Classifier { classifier: self.classifier.clone().into(), schema: self.schema.clone().into() })
    }

    fn to_onnx(&self) -> io::Result<Vec<u8>> {
        polycone_io::onnx::classifier(self.classifier, Some(self.schema))
    }

    fn summarise(&self, summary: &mut Summary) {
        summarise(self.classifier, summary);
        summary.add_columns(self.schema);
        if let Some(importances) = self.importances(MAX_SUMMARISED_COLUMNS) {
            summary.set("importances", importances);
        }
    }

    fn importances(&self, most: usize) -> Option<Vec<Importance>> {
        Some(learned::importances(self.schema, self.classifier.importances()?, most))
    }

    fn readable_weights(&self) -> Option<ModelWeights> {
        let labels = self.classifier.classes().iter().map(|class| Some(class.name()));
        let weights = ModelWeights::new(self.schema, labels.zip(self.classifier.weights()?));
        Some(ModelWeights { unit_rows: self.classifier.params().scale == Scale::Unit, ..weights })
    }

    fn classify(&self, table: &TableToClassify<'_>, _: &Path, monitor: Monitor<'_>) -> Result<(Table, Predictions)> {
        let mut options =
            table.reading.table_options(Some(&self.schema.filled_with(|| self.classifier.usual_row())))?;
        options.unlabelled = !table.needs_labels;
        options.keep = table.keep.clone();
        let table = options.read(table.path, monitor)?;
        let predictions = self.classifier.predict(&table.rows, monitor)?.rejecting(&table.empty_rows);
        Ok((table, predictions))
    }

    fn predict(&self, job: &Predict, name: &Path, monitor: Monitor<'_>, answers: &mut dyn Answers) -> Result<()> {
        let table = TableToClassify {
            path: job.only_table()?,
            reading: &job.reading,
            needs_labels: false,
            keep: job.columns_to_keep(),
        };
        let (table, predictions) = self.classify(&table, name, monitor)?;
        answers.keep(table.kept);
        let classifier = Some(self.classifier);
        let scored = Scored { rows: &table.rows, predictions, files: &[], classifier, schema: Some(self.schema) };
        job.answer_classes(scored, name, monitor, answers)
    }

    fn evaluate(&self, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        evaluate_table(self, job, name, monitor)
    }
}

/// For any kind of model that can classify a table.
pub(super) fn evaluate_table(model: &dyn Kind, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
    let table = TableToClassify { path: &job.data, reading: &job.reading, needs_labels: true, keep: None };
    let (table, predictions) = model.classify(&table, name, monitor)?;
    let labels = respelled(labels_of(&table)?, predictions.classes());
    job.classes(predictions, &labels, model.shown(), name, monitor)
}

/// The facts of any classifier, of tables or of photos.
pub(super) fn summarise(classifier: &Classifier, summary: &mut Summary) {
    let class_facts = |class: &Class| {
        let facts = json!({
            "label": class.name(),
            "rows": class.rows(),
            "cones": class.cones(),
            "kept_rows": class.kept_rows(),
            "kept_means": class.kept_means(),
            "bounded": class.is_bounded(),
        });
        with_ending(facts, class.report())
    };
    summary.set("settings", classifier.params());
    summary.set("features", classifier.width());
    summary.set("held_out_accuracy", classifier.held_out_accuracy());
    summary.set("has_probabilities", classifier.has_probabilities());
    summary.set("constraints", classifier.constraints());
    summary.set("classes", classifier.classes().iter().map(class_facts).collect::<Value>());
}
