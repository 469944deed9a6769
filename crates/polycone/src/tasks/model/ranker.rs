//! A ranker: a score that orders rows.

use super::Model;
use super::kind::{Kind, check_columns};
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::io::Schema;
use crate::ranking::{Ranker, RankerParams};
use crate::tasks::error::{InFile, Result};
use crate::tasks::evaluate::Evaluate;
use crate::tasks::learned::ModelWeights;
use crate::tasks::measures::{Figures, Measures, RankMeasures};
use crate::tasks::predict::{Answer, Answers, Predict};
use crate::tasks::summary::Summary;
use crate::tasks::train::Train;
use crate::{Monitor, Rows};
use polycone_io::stored::newest::Model as Stored;
use polycone_io::tables::read_pairs;
use serde::Deserialize;
use std::path::{Path, PathBuf};

pub(super) const RECIPE: RecipeKind = RecipeKind::new::<RankerRecipe>("ranker", "A score that orders rows");

/// Training a ranker, from grades within queries or from pairs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RankerRecipe {
    /// Its settings.
    #[serde(flatten)]
    pub params: RankerParams,
    /// In place of grades, a file with the better row's number and the worse one's on each line, from 1.
    pub pairs: Option<PathBuf>,
}

impl Recipe for RankerRecipe {
    fn check(&self) -> Result<()> {
        Ok(self.params.check()?)
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.pairs.iter().cloned().collect()
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.refuse_classes()?;
        job.check_for_rows()?;
        let table = match self.pairs {
            Some(_) => job.reading.unlabelled_table(&job.data, None, monitor)?,
            None => job.reading.grouped_options(None)?.read(&job.data, monitor)?,
        };
        let preferences = match &self.pairs {
            Some(file) => read_pairs(file, table.rows.len(), monitor)?,
            None => table.preferences().in_file(&job.data)?,
        };
        let ranker = self.params.fit(&table.rows, &preferences, monitor).in_file(&job.data)?;
        Ok(Model::ranker(table.schema, ranker).into())
    }
}

pub(super) struct TableRanker<'a> {
    pub ranker: &'a Ranker,
    pub schema: &'a Schema,
}

impl Kind for TableRanker<'_> {
    fn name(&self) -> &'static str {
        "ranker"
    }

    fn validate(&self) -> crate::Result<()> {
        check_columns(self.schema, self.ranker.width())
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Ranker { ranker: self.ranker.clone().into(), schema: self.schema.clone().into() })
    }

    fn summarise(&self, summary: &mut Summary) {
        let params = self.ranker.params();
        summary.set("settings", params);
        summary.set("held_out_swapped", self.ranker.held_out_swapped());
        summary.add_ending(self.ranker.report());
        summary.add_columns(self.schema);
    }

    fn readable_weights(&self) -> Option<ModelWeights> {
        Some(ModelWeights::new(self.schema, [(None, self.ranker.weights()?)]))
    }

    fn predict(&self, job: &Predict, _: &Path, monitor: Monitor<'_>, answers: &mut dyn Answers) -> Result<()> {
        job.refuse_classifier_options()?;
        let mut options = job.reading.table_options(Some(self.schema))?;
        options.unlabelled = true;
        options.keep = job.columns_to_keep();
        let table = options.read(job.only_table()?, monitor)?;
        answers.keep(table.kept);
        for score in self.ranker.predict(&table.rows, monitor)? {
            answers.take(Answer::Rank { score })?;
        }
        Ok(())
    }

    fn evaluate(&self, job: &Evaluate, _: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        job.refuse_report()?;
        let table = job.reading.grouped_options(Some(self.schema))?.read(&job.data, monitor)?;
        let scores = self.ranker.predict(&table.rows, monitor).in_file(&job.data)?;
        let preferences = table.preferences().in_file(&job.data)?;
        let figures = preferences.evaluate(&scores).in_file(&job.data)?;
        let [ndcg_at_1, ndcg_at_5, ndcg_at_10] = figures.ndcg.map_or([None; 3], |ndcg| ndcg.map(Some));
        Ok(Figures::Ranking(RankMeasures {
            queries: figures.queries,
            pairs: figures.pairs,
            swapped_pairs: figures.swapped_pairs,
            swapped_share: figures.swapped_share,
            ndcg_at_1,
            ndcg_at_5,
            ndcg_at_10,
            map: figures.map,
        })
        .into())
    }
}
