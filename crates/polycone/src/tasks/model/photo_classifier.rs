//! A classifier of photos: an embedder, and a classifier of its rows.

use super::kind::Kind;
use super::{classifier, embedder};
use crate::io;
use crate::tasks::error::Result;
use crate::tasks::evaluate::{Evaluate, Shown};
use crate::tasks::measures::Measures;
use crate::tasks::paths::image_files;
use crate::tasks::predict::{Answer, Answers, Predict, Scored};
use crate::tasks::summary::Summary;
use crate::vision::Embedder;
use crate::{Classifier, Matrix, Monitor};
use polycone_io::class_folders::PhotoLabels;
use polycone_io::images::note_further_pages;
use polycone_io::stored::newest::Model as Stored;
use std::path::{Path, PathBuf};

/// Photos are answered in batches, so that a large folder's features are never all in memory.
const PHOTOS_AT_ONCE: usize = 256;

pub(super) struct PhotoClassifier<'a> {
    pub classifier: &'a Classifier,
    pub embedder: &'a Embedder,
}

impl Kind for PhotoClassifier<'_> {
    fn name(&self) -> &'static str {
        "photo-classifier"
    }

    fn validate(&self) -> crate::Result<()> {
        self.embedder.validate()
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        let classifier = self.classifier.clone().into();
        Ok(Stored::PhotoClassifier { classifier, embedder: self.embedder.clone().into() })
    }

    fn to_onnx(&self) -> io::Result<Vec<u8>> {
        polycone_io::onnx::classifier(self.classifier, None)
    }

    fn to_onnx_at(&self, size: [usize; 2]) -> io::Result<Vec<u8>> {
        polycone_io::onnx::photo_classifier(self.classifier, self.embedder, size)
    }

    fn summarise(&self, summary: &mut Summary) {
        classifier::summarise(self.classifier, summary);
        embedder::add_facts(self.embedder, summary);
    }

    fn predict(&self, job: &Predict, name: &Path, monitor: Monitor<'_>, answers: &mut dyn Answers) -> Result<()> {
        let files = image_files(&job.data, monitor)?;
        note_further_pages(&files, monitor);
        for files in files.chunks(PHOTOS_AT_ONCE) {
            let rows = job.reading.embed_options().embed_each(self.embedder, files, monitor)?;
            let outcomes: Vec<_> = files.iter().zip(rows).collect();
            for run in outcomes.chunk_by(|(_, a), (_, b)| a.is_ok() && b.is_ok()) {
                if let [(file, Err(error))] = run {
                    answers.take(Answer::Failed { file: file.to_string_lossy().into(), error: error.to_string() })?;
                    continue;
                }
                let files: Vec<PathBuf> = run.iter().map(|&(file, _)| file.clone()).collect();
                let values: Vec<f32> = run.iter().flat_map(|(_, row)| row.iter().flatten().copied()).collect();
                let width = values.len() / files.len();
                let rows = Matrix::dense(values, width)?;
                let classifier = Some(self.classifier);
                let predictions = self.classifier.predict(&rows, monitor)?;
                let scored = Scored { rows: &rows, predictions, files: &files, classifier, schema: None };
                job.answer_classes(scored, name, monitor, answers)?;
            }
        }
        Ok(())
    }

    fn evaluate(&self, job: &Evaluate, name: &Path, monitor: Monitor<'_>) -> Result<Measures> {
        let folders = job.reading.class_folders(&job.data, &["test", "val"], &job.footprint(), monitor)?;
        note_further_pages(&folders.files, monitor);
        let rows = job.reading.embedded(self.embedder, &folders.files, None, monitor)?;
        let predictions = self.classifier.predict(&rows, monitor)?;
        match &folders.labels {
            PhotoLabels::Single(labels) => {
                job.classes(predictions, labels, Shown { files: &folders.files, ..Shown::default() }, name, monitor)
            }
            PhotoLabels::Several(classes, truth) => job.labels(&predictions, classes, truth),
        }
    }
}
