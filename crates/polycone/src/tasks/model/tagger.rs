//! A tagger: a chain that gives each row of a sequence a tag.

use super::Model;
use super::kind::{Kind, check_columns};
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::Monitor;
use crate::io::Schema;
use crate::structured::{Tagger, TaggerParams};
use crate::tasks::error::{InFile, Result};
use crate::tasks::evaluate::Evaluate;
use crate::tasks::measures::{Figures, Measures, TagMeasures};
use crate::tasks::predict::{Answer, Answers, Predict};
use crate::tasks::reading::labels_of;
use crate::tasks::summary::Summary;
use crate::tasks::train::Train;
use polycone_io::stored::newest::Model as Stored;
use std::path::Path;

pub(super) const RECIPE: RecipeKind = RecipeKind::new::<TaggerParams>("tagger", "A chain that tags sequences");

impl Recipe for TaggerParams {
    fn check(&self) -> Result<()> {
        Ok(TaggerParams::check(self)?)
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.refuse_classes()?;
        job.check_for_rows()?;
        let mut options = job.reading.grouped_options(None)?;
        options.has_sequences = true;
        let table = options.read(&job.data, monitor)?;
        let lengths = table.sequences().in_file(&job.data)?;
        let tagger = self.fit(&table.rows, labels_of(&table)?, &lengths, monitor).in_file(&job.data)?;
        Ok(Model::tagger(table.schema, tagger).into())
    }
}

pub(super) struct TableTagger<'a> {
    pub tagger: &'a Tagger,
    pub schema: &'a Schema,
}

impl Kind for TableTagger<'_> {
    fn name(&self) -> &'static str {
        "tagger"
    }

    fn validate(&self) -> crate::Result<()> {
        check_columns(self.schema, self.tagger.width())
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Tagger { tagger: self.tagger.clone().into(), schema: self.schema.clone().into() })
    }

    fn summarise(&self, summary: &mut Summary) {
        let params = self.tagger.params();
        summary.set("settings", params);
        summary.set("tags", self.tagger.tags());
        summary.set("held_out_accuracy", self.tagger.held_out_accuracy());
        summary.add_ending(self.tagger.report());
        summary.add_columns(self.schema);
    }

    fn predict(&self, job: &Predict, _: &Path, monitor: Monitor<'_>, answers: &mut dyn Answers) -> Result<()> {
        job.refuse_classifier_options()?;
        let path = job.only_table()?;
        let mut options = job.reading.grouped_options(Some(self.schema))?;
        options.unlabelled = true;
        options.keep = job.columns_to_keep();
        let table = options.read(path, monitor)?;
        let lengths = table.sequences().in_file(path)?;
        answers.keep(table.kept);
        for tag in self.tagger.predict(&table.rows, &lengths, monitor)? {
            answers.take(Answer::Tag { label: self.tagger.tags()[tag].clone() })?;
        }
        Ok(())
    }

    fn evaluate(&self, job: &Evaluate, _: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        job.refuse_report()?;
        let table = job.reading.grouped_options(Some(self.schema))?.read(&job.data, monitor)?;
        let lengths = table.sequences().in_file(&job.data)?;
        let truth = polycone_learn::columns::value::respelled(labels_of(&table)?, self.tagger.tags());
        let tags = self.tagger.predict(&table.rows, &lengths, monitor).in_file(&job.data)?;
        let mut right_rows = 0;
        let mut right_sequences = 0;
        let mut start = 0;
        for &length in &lengths {
            let right = (start..start + length).filter(|&row| self.tagger.tags()[tags[row]] == truth.get(row)).count();
            right_rows += right;
            right_sequences += usize::from(right == length);
            start += length;
        }
        Ok(Figures::Tags(TagMeasures {
            rows: tags.len(),
            sequences: lengths.len(),
            accuracy: right_rows as f64 / tags.len() as f64,
            sequence_accuracy: right_sequences as f64 / lengths.len() as f64,
        })
        .into())
    }
}
