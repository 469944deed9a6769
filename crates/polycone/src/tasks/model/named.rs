//! The jobs that a trained model does.

use super::Model;
use super::file::open_model;
use super::kind::TableToClassify;
use crate::io::Table;
use crate::tasks::answers_file::AnswersFile;
use crate::tasks::error::{Error, InFile, Result};
use crate::tasks::evaluate::Evaluate;
use crate::tasks::export::Export;
use crate::tasks::footprint::Footprint;
use crate::tasks::measures::Measures;
use crate::tasks::paths::write_file;
use crate::tasks::predict::{Answer, Predict};
use crate::tasks::reading::Reading;
use crate::{Labels, Monitor, Predictions, Remedy, Rows};
use polycone_learn::require;
use std::path::{Path, PathBuf};
use std::sync::Arc;
#[cfg(feature = "images")]
use {
    crate::tasks::clips::Clips,
    crate::tasks::detect::Detect,
    crate::tasks::found::Found,
    crate::tasks::note::Note,
    crate::tasks::photos::Photos,
    crate::tasks::selection::Selection,
    crate::tasks::thresholds::Thresholds,
    crate::vision::Image,
    polycone_io::video::{self, Address},
    std::io::Read,
};

/// A model, and what messages and reports call it: its file, if it has one. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct NamedModel {
    model: Arc<Model>,
    name: PathBuf,
}

impl From<Model> for NamedModel {
    fn from(model: Model) -> Self {
        Self { model: model.into(), name: "the model".into() }
    }
}

impl NamedModel {
    /// Opens a model file, or `builtin:face`. `backbone` is the file of its network's weights, if they have moved.
    pub fn open(path: impl AsRef<Path>, backbone: Option<&Path>) -> Result<Self> {
        let path = path.as_ref();
        let model = match open_model(path) {
            Err(error) if path.is_file() && !polycone_io::stored::looks_like_model(path) => {
                return Err(Error::NotAModel(error));
            }
            opened => opened?,
        };
        let model = match backbone {
            #[cfg(feature = "networks")]
            Some(file) => model.with_backbone(file),
            _ => model,
        };
        Ok(Self { model: model.into(), name: path.into() })
    }

    /// The model itself.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Its own file, and those of its network.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut files = self.model.weight_files();
        files.push(self.name.clone());
        files
    }

    fn footprint(&self) -> Footprint {
        Footprint::default().reading(self.files())
    }

    pub(super) fn wrong_kind(&self, wanted: &'static str, remedy: Option<Remedy>) -> Error {
        self.model.as_kind().wrong_kind(&self.name, wanted, remedy)
    }

    /// A copy of a classifier that accepts the `share` of each known class's rows: see
    /// [`Classifier::accepting`](crate::Classifier::accepting). For a detector, it is the share of each class's objects,
    /// and for a defect model that of good photos.
    pub fn accepting(&self, share: f64, monitor: Monitor<'_>) -> Result<Self> {
        #[cfg(feature = "images")]
        match self.model() {
            Model::Defects(model) => return Ok(self.with(Model::Defects(model.accepting(share, monitor)?))),
            Model::Detector(detector) => return Ok(self.with(detector.accepting(share).in_file(&self.name)?.into())),
            _ => {}
        }
        let mut model = Model::clone(&self.model);
        let classifier = model.as_classifier_mut().ok_or_else(|| self.wrong_kind("a polycone classifier", None))?;
        *classifier = classifier.accepting(share, monitor).in_file(&self.name)?;
        Ok(self.with(model))
    }

    /// Another model under its name.
    fn with(&self, model: Model) -> Self {
        Self { model: model.into(), name: self.name.clone() }
    }

    /// Saves the model, but never over the file that it came from.
    pub fn save_as(&self, output: impl AsRef<Path>) -> Result<()> {
        self.footprint().writing([&output]).check()?;
        Ok(self.model.save(output)?)
    }

    /// Hands `take` the answer for each row or photo, in order. A photo that cannot be read does not stop the others,
    /// and the task then ends with [`Error::PhotosFailed`].
    pub fn predict(
        &self,
        job: &Predict,
        monitor: Monitor<'_>,
        take: impl FnMut(Answer) -> std::io::Result<()>,
    ) -> Result<()> {
        require!(job.keep.is_empty() || job.output.is_some(), Setting, "columns are kept only in an output file");
        self.footprint().reading(&job.data).reading(job.reading.files()).writing(&job.output).check()?;
        if let Some(output) = &job.output {
            let is_csv = output
                .extension()
                .is_none_or(|ending| ["csv", "txt"].iter().any(|known| ending.eq_ignore_ascii_case(known)));
            require!(is_csv, Setting, "{}: answers are written as CSV, so name it .csv", output.display());
            self.check_unknown_word(job)?;
        }
        let mut answers = AnswersFile::new(job, take);
        self.model.as_kind().predict(job, &self.name, monitor, &mut answers)?;
        let outcome = answers.outcome();
        if let Some(output) = &job.output {
            write_file(output, answers.content().as_bytes())?;
        }
        outcome
    }

    /// In text, a rejected row must not look like one of a class.
    fn check_unknown_word(&self, job: &Predict) -> Result<()> {
        let word = job.unknown_word();
        let may_reject =
            self.model.as_classifier().filter(|classifier| classifier.params().accept.is_some() && !job.closed_set);
        let is_a_class =
            may_reject.is_some_and(|classifier| classifier.classes().iter().any(|class| class.name() == word));
        require!(!is_a_class, Setting, "a class is called {word:?}; choose another word for rejected rows");
        Ok(())
    }

    /// Reads a labelled table as this classifier needs it, and scores each row for each class.
    pub fn classify(&self, table: &Path, reading: &Reading, monitor: Monitor<'_>) -> Result<(Table, Predictions)> {
        let table = TableToClassify { path: table, reading, needs_labels: true, keep: None };
        self.model.as_kind().classify(&table, &self.name, monitor)
    }

    /// Measures the model on labelled data, and writes the report if one is asked for.
    pub fn evaluate(&self, job: &Evaluate, monitor: Monitor<'_>) -> Result<Measures> {
        job.footprint().reading(self.files()).check()?;
        let kind = self.model.as_kind();
        #[cfg(feature = "images")]
        {
            let finds_objects = kind.box_finder().is_some_and(|finder| !finder.judges_photos());
            require!(job.negatives.is_empty() || finds_objects, Setting, "negatives are for models that find objects");
            require!(job.against.is_none() || finds_objects, Setting, "only models that find objects are compared");
            let takes_threshold = job.search.threshold == 0.0 || kind.box_finder().is_some();
            require!(
                takes_threshold,
                Setting,
                "a threshold is for detectors and defect models; others take a share to accept"
            );
            if let Some((path, finder)) = job.against.as_ref().zip(kind.box_finder()) {
                let other = Self::open(path, None)?;
                job.footprint().reading(other.files()).check()?;
                let other_kind = other.model.as_kind();
                let rival = other_kind.box_finder().filter(|finder| !finder.judges_photos());
                return job.boxes(
                    finder,
                    Some(rival.ok_or_else(|| other.wrong_kind("a detector", None))?),
                    &self.name,
                    monitor,
                );
            }
        }
        kind.evaluate(job, &self.name, monitor)
    }

    /// Measures a classifier on rows in memory. The job's `data` only names them in the report. The `empty_rows` had no
    /// values before they were encoded, and are rejected.
    pub fn evaluate_rows(
        &self,
        job: &Evaluate,
        rows: &dyn Rows,
        empty_rows: &[usize],
        labels: &Labels,
        monitor: Monitor<'_>,
    ) -> Result<Measures> {
        job.footprint().reading(self.files()).check()?;
        let classifier = self.model.as_classifier().ok_or_else(|| self.wrong_kind("a classifier", None))?;
        let predictions = classifier.predict(rows, monitor)?.rejecting(empty_rows);
        let labels = polycone_learn::columns::value::respelled(labels, predictions.classes());
        job.classes(predictions, &labels, self.model.as_kind().shown(), &self.name, monitor)
    }

    /// Writes the model as an ONNX file, given its path or an [`Export`]: see [`Model::to_onnx`].
    #[cfg_attr(not(feature = "images"), allow(unused_variables))]
    pub fn export(&self, job: impl Into<Export>, monitor: Monitor<'_>) -> Result<()> {
        let job = job.into();
        self.footprint().writing([&job.output]).check()?;
        write_file(&job.output, &self.model.as_kind().export(&job).in_file(&self.name)?)?;
        #[cfg(feature = "images")]
        if self.model.embedder().is_some() && job.size.is_none() {
            monitor.notify(Note::ExportTakesFeatures);
        }
        Ok(())
    }
}

#[cfg(feature = "images")]
impl NamedModel {
    /// Hands `take` what was found in each photo, in order, or why that photo could not be done. A photo that fails
    /// does not stop the others, and the task then ends with [`Error::PhotosFailed`]. For videos it is each frame, and
    /// [`Error::VideosFailed`]. A camera goes on until the `monitor` cancels, or `take` fails.
    pub fn detect(
        &self,
        job: &Detect,
        monitor: Monitor<'_>,
        mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>,
    ) -> Result<()> {
        self.with_selection(job, monitor, |selection| {
            if let Some(camera) = job.images.iter().find_map(|input| Address::of(input).transpose()).transpose()? {
                Clips(selection).run_on_camera(self.footprint(), camera, &mut |found| take(Ok(found)))
            } else if job.images.iter().any(|path| video::is_video_input(path)) {
                Clips(selection).run_on_files(self.footprint(), take)
            } else {
                Photos::new(selection)?.run(self.footprint(), take)
            }
        })
    }

    /// Like [`detect`](Self::detect), for an image in memory, with the job's search, classes, zones and counts.
    pub fn detect_in_image(&self, job: &Detect, image: &Image, monitor: Monitor<'_>) -> Result<Found> {
        const NAME: &str = "the image";
        let is_in_memory = job.images.is_empty() && job.dataset.is_none() && !job.writes_files();
        require!(is_in_memory, Setting, "an image in memory goes with no files");
        self.with_selection(job, monitor, |selection| {
            Ok(Photos::new(selection)?.search(NAME, image)?.found(NAME, image.size()))
        })
    }

    /// Like [`detect`](Self::detect), for the frames of a YUV4MPEG2 stream, which errors call `name`. Each frame is
    /// answered before the next is read.
    pub fn detect_in_stream(
        &self,
        job: &Detect,
        stream: impl Read + Send + 'static,
        name: &Path,
        monitor: Monitor<'_>,
        mut take: impl FnMut(&Found) -> std::io::Result<()>,
    ) -> Result<()> {
        self.with_selection(job, monitor, |selection| {
            let stream = video::interruptible(|| Ok(stream), monitor);
            Clips(selection).run_on_stream(self.footprint(), stream, name, &mut take)
        })
    }

    /// A copy of a detector in which these scores have become 0.
    pub fn with_thresholds(&self, thresholds: &Thresholds) -> Result<Self> {
        let Model::Detector(detector) = self.model() else { return Err(self.wrong_kind("a detector", None)) };
        Ok(self.with(thresholds.applied_to(detector)?.into()))
    }

    fn with_selection<T>(
        &self,
        job: &Detect,
        monitor: Monitor<'_>,
        work: impl FnOnce(&Selection<'_>) -> Result<T>,
    ) -> Result<T> {
        match self.model.as_kind().box_finder() {
            Some(finder) => work(&Selection::new(job, finder, monitor)?),
            None => Err(self.wrong_kind("a detector", Some(Remedy::UsePredict))),
        }
    }
}
