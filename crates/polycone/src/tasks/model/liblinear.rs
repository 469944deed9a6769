//! A model in LIBLINEAR's own text format.

use super::classifier::evaluate_table;
use super::kind::{Kind, TableToClassify};
use crate::io::{self, Schema, Table};
use crate::liblinear::Model as LiblinearModel;
use crate::tasks::error::Result;
use crate::tasks::evaluate::Evaluate;
use crate::tasks::measures::Measures;
use crate::tasks::predict::{Answers, Predict, Scored};
use crate::tasks::summary::Summary;
use crate::{Monitor, Predictions};
use polycone_io::stored::newest::Model as Stored;
use polycone_learn::refuse;
use std::path::Path;

impl Kind for &LiblinearModel {
    fn name(&self) -> &'static str {
        "liblinear"
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        refuse!(Data, "a LIBLINEAR model has only its own text format")
    }

    fn to_bytes(&self) -> io::Result<Vec<u8>> {
        Ok(polycone_io::liblinear::to_text(self).into_bytes())
    }

    fn summarise(&self, summary: &mut Summary) {
        summary.set("solver", self.solver());
        summary.set("features", self.width());
        summary.set("labels", self.labels());
    }

    fn classify(&self, table: &TableToClassify<'_>, _: &Path, monitor: Monitor<'_>) -> Result<(Table, Predictions)> {
        let mut options = table.reading.table_options(Some(&Schema::positional(self.width())))?;
        options.unlabelled = !table.needs_labels;
        options.keep = table.keep.clone();
        options.zero_based.get_or_insert(false);
        let table = options.read(table.path, monitor)?;
        let predictions = LiblinearModel::predict(self, &table.rows)?;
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
        let scored = Scored { rows: &table.rows, predictions, files: &[], classifier: None, schema: None };
        job.answer_classes(scored, name, monitor, answers)
    }

    fn evaluate(&self, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        evaluate_table(self, job, name, monitor)
    }
}
