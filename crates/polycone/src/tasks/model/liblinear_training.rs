//! Training on a LIBSVM file as LIBLINEAR does.

use super::Model;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::io::{Table, TableFormat, TableOptions};
use crate::liblinear::{Params, Solve};
use crate::tasks::error::{InFile, Result};
use crate::tasks::reading::labels_of;
use crate::tasks::train::{CrossValidation, Train};
use crate::{Evaluation, Monitor};
use serde::Deserialize;
use std::path::Path;

pub(super) const RECIPE: RecipeKind =
    RecipeKind::new::<LiblinearRecipe>("liblinear", "A linear classifier as LIBLINEAR trains and saves it");

/// Training on a LIBSVM file as LIBLINEAR does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct LiblinearRecipe {
    /// Its settings.
    pub params: Params,
}

impl Recipe for LiblinearRecipe {
    fn check(&self) -> Result<()> {
        Ok(self.params.check()?)
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.refuse_classes()?;
        job.check_for_rows()?;
        let table = self.read(&job.data, monitor)?;
        let labels = labels_of(&table).in_file(&job.data)?;
        let mut params = self.params.clone();
        if params.search {
            let search = params.search_for_c(&table.rows, labels, monitor, |_, _| Ok::<_, crate::Error>(()));
            let (best, _) = search.in_file(&job.data)?;
            params.c = Some(best);
        }
        let mut trained = Trained::default();
        if let Some(folds) = params.cv {
            let folds = params.cross_validate(&table.rows, labels, folds, monitor).in_file(&job.data)?;
            let figures: Vec<Evaluation> = folds.into_iter().map(|fold| fold.figures).collect();
            trained.cross_validation = Some(CrossValidation::new(&figures));
        }
        if params.cv.is_none() || job.output.is_some() {
            let (model, _) = Self { params }.fit(&table, monitor).in_file(&job.data)?;
            trained.model = Some(model);
        }
        Ok(trained)
    }
}

impl LiblinearRecipe {
    /// Reads a file as LIBLINEAR would.
    pub fn read(&self, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
        let mut options = TableOptions::default();
        options.format = Some(TableFormat::Libsvm);
        if self.params.method.is_none() {
            // LIBLINEAR's model file can record neither left-out columns nor indices from 0.
            options.keep_empty_columns = true;
            options.zero_based = Some(false);
        }
        Ok(options.read(path, monitor)?)
    }

    /// The model, and how each of its binary problems was solved.
    pub fn fit(&self, table: &Table, monitor: Monitor<'_>) -> Result<(Model, Vec<Solve>)> {
        let labels = labels_of(table)?;
        if self.params.method.is_some() {
            let (classifier, solves) = self.params.fit_method(&table.rows, labels, monitor)?;
            return Ok((Model::classifier(table.schema.clone(), classifier), solves));
        }
        let (model, solves) = self.params.fit_linear(&table.rows, labels, monitor)?;
        Ok((Model::Liblinear(model), solves))
    }
}
