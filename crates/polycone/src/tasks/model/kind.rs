//! What every kind of model answers for.

use crate::io::{self, Schema, Table};
use crate::tasks::error::{Error, Result};
use crate::tasks::evaluate::{Evaluate, Shown};
use crate::tasks::export::Export;
#[cfg(feature = "images")]
use crate::tasks::found::BoxFinder;
use crate::tasks::learned::{Importance, ModelWeights};
use crate::tasks::measures::Measures;
use crate::tasks::predict::{Answers, Predict};
use crate::tasks::reading::Reading;
use crate::tasks::summary::Summary;
use crate::{Monitor, Predictions, Remedy};
use polycone_io::stored::newest::Model as Stored;
use polycone_learn::{refuse, require};
use std::path::Path;

const MAX_REPORTED_COLUMNS: usize = 20;

/// One kind of model. By default it refuses each job. `name` is what errors call the model: usually its file.
pub(super) trait Kind: Sync {
    /// The `kind` in its summary.
    fn name(&self) -> &'static str;

    /// Refuses a model that came from a file and could not have come from training.
    fn validate(&self) -> crate::Result<()> {
        Ok(())
    }

    fn to_stored(&self) -> crate::Result<Stored>;

    /// The content of its file.
    fn to_bytes(&self) -> io::Result<Vec<u8>> {
        polycone_io::stored::write(&self.to_stored()?)
    }

    fn to_onnx(&self) -> io::Result<Vec<u8>> {
        refuse!(Data, "a {} cannot be exported", self.name())
    }

    /// The same, for images of this size alone.
    fn to_onnx_at(&self, _size: [usize; 2]) -> io::Result<Vec<u8>> {
        self.to_onnx()?;
        refuse!(Setting, "only a model of photos is exported at a size, and this is a {}", self.name())
    }

    /// The same, as a `job` asks.
    fn export(&self, job: &Export) -> io::Result<Vec<u8>> {
        let is_plain = job.threshold.is_none() && job.max_boxes.is_none();
        require!(
            is_plain,
            Setting,
            "only a detector is exported with a threshold or a number of boxes, and this is a {}",
            self.name()
        );
        job.size.map_or_else(|| self.to_onnx(), |size| self.to_onnx_at(size))
    }

    fn summarise(&self, summary: &mut Summary);

    /// The `most` important columns, if it knows them.
    fn importances(&self, _most: usize) -> Option<Vec<Importance>> {
        None
    }

    /// What its report shows of a table.
    fn shown(&self) -> Shown<'static> {
        Shown { files: &[], importances: self.importances(MAX_REPORTED_COLUMNS).unwrap_or_default() }
    }

    fn readable_weights(&self) -> Option<ModelWeights> {
        None
    }

    #[cfg(feature = "images")]
    fn box_finder(&self) -> Option<&dyn BoxFinder> {
        None
    }

    /// Reads a table as the model needs it, and scores each row for each class.
    fn classify(&self, _: &TableToClassify<'_>, name: &Path, _: Monitor<'_>) -> Result<(Table, Predictions)> {
        Err(self.not_for_rows(name))
    }

    fn predict(&self, _: &Predict, name: &Path, _: Monitor<'_>, _: &mut dyn Answers) -> Result<()> {
        Err(self.not_for_rows(name))
    }

    #[cfg_attr(not(feature = "images"), allow(unused_variables))]
    fn evaluate(&self, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        #[cfg(feature = "images")]
        if let Some(finder) = self.box_finder() {
            return job.boxes(finder, None, name, monitor);
        }
        Err(self.not_for_rows(name))
    }

    fn not_for_rows(&self, name: &Path) -> Error {
        #[cfg(feature = "images")]
        if self.box_finder().is_some() {
            return self.wrong_kind(name, "a classifier", Some(Remedy::UseDetect));
        }
        self.wrong_kind(name, "a classifier of tables", None)
    }

    fn wrong_kind(&self, name: &Path, wanted: &'static str, remedy: Option<Remedy>) -> Error {
        Error::WrongKind { path: name.into(), kind: self.name(), wanted, remedy }
    }
}

pub(super) struct TableToClassify<'a> {
    pub path: &'a Path,
    pub reading: &'a Reading,
    pub needs_labels: bool,
    pub keep: Option<Vec<String>>,
}

pub(super) fn check_columns(schema: &Schema, width: usize) -> crate::Result<()> {
    require!(schema.fits(width), Model, "its columns do not match its weights");
    Ok(())
}
