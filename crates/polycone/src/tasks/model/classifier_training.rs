//! Training a classifier, on a table or on folders of photos.

use super::Model;
use super::examples::{Examples, Targets};
use super::named::NamedModel;
use super::recipe::{Recipe, RecipeKind, Trained};
use crate::tasks::error::{InFile, Result};
use crate::tasks::train::{CrossValidation, Train};
use crate::{Classifier, ClassifierParams, Labels, Monitor, Rows};
use polycone_io::At;
use polycone_io::tables::OneClass;
use polycone_io::tables::read_costs;
use polycone_learn::require;
use polycone_learn::rows::Subset;
use serde::Deserialize;
use std::path::{Path, PathBuf};
#[cfg(feature = "images")]
use {
    super::examples::{new_embedder, open_class_folders},
    crate::Scale,
    crate::vision::Transforms,
};

pub(super) const RECIPE: RecipeKind =
    RecipeKind::new::<ClassifierRecipe>("classifier", "Classifies rows or photos, and can answer \"unknown\"");

/// The class of rows that have no label.
const ONLY_CLASS: &str = "normal";

/// With more labels than this, and under two rows for each, the column is more likely a measurement or an identifier.
const MAX_PLAUSIBLE_CLASSES: usize = 200;

/// Training a classifier, on a table or on a folder with a folder of photos for each class.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClassifierRecipe {
    /// Its settings. One that is [built on](Recipe::build_on) another classifier takes that one's.
    #[serde(flatten)]
    pub params: ClassifierParams,
    /// Sample weights: a CSV column, or a file with one per row.
    pub weights: Option<String>,
    /// A file with a matrix of what each mistake costs. The classes are then trained together.
    pub costs: Option<PathBuf>,
    /// A table's rows are all of one class, and need no label. That is assumed if no column could be one.
    pub one_class: bool,
    /// Cross-validate on this many folds.
    pub cv: Option<usize>,
    /// Photos: the features' name, a file of weights, or a model to take them from.
    #[cfg(feature = "images")]
    pub features: Option<String>,
    /// Train for invariance to these. A table's rows must then be grey images.
    #[cfg(feature = "images")]
    pub transforms: Option<Transforms>,
    /// The width and height of the images in such a table, unless they are square.
    #[cfg(feature = "images")]
    pub image_size: Option<[usize; 2]>,
    #[serde(skip)]
    add_to: Option<NamedModel>,
}

impl Recipe for ClassifierRecipe {
    fn check(&self) -> Result<()> {
        let only_adds = self.cv.is_none() && self.costs.is_none();
        require!(!self.one_class || self.add_to.is_none(), Setting, "a class that is added needs its label");
        require!(self.add_to.is_none() || only_adds, Setting, "classes are added without folds or costs");
        Ok(self.params.check()?)
    }

    fn build_on(&mut self, model: NamedModel) -> Result<()> {
        if model.model().as_classifier().is_none() {
            return Err(model.wrong_kind("a polycone classifier", None));
        }
        self.add_to = Some(model);
        Ok(())
    }

    /// The model that is added to may be saved over, since the new one holds all of it.
    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::from_iter(self.costs.clone());
        inputs.extend(self.weights.iter().map(PathBuf::from));
        inputs.extend(self.add_to.iter().flat_map(|named| named.model().weight_files()));
        #[cfg(feature = "images")]
        inputs.extend(self.features.iter().flat_map(|name| super::embedder::feature_files(name)));
        inputs
    }

    fn train(&self, job: &Train, monitor: Monitor<'_>) -> Result<Trained> {
        job.check_for_rows()?;
        let Examples { rows, chosen, targets, origin } = self.examples(job, monitor)?;
        let rows = Subset::new(&*rows, &chosen);
        let mut params = self.params_for(&job.data);
        let (labels, weights) = match &targets {
            Targets::OneClassEach { labels, weights } => (labels, weights.as_deref()),
            #[cfg(feature = "images")]
            Targets::SeveralClassesEach { classes, truth } => {
                let is_plain = self.cv.is_none() && self.costs.is_none() && self.add_to.is_none();
                require!(is_plain, Setting, "folds, costs and adding classes need one class per photo");
                let classifier = params.fit_multilabel(&rows, classes, truth, monitor).in_file(&job.data)?;
                return Ok(origin.model(classifier).into());
            }
        };
        check_label_count(labels, rows.len(), &job.data)?;
        if let Some(file) = &self.costs {
            params.costs = Some(read_costs(file, labels.classes(), monitor)?);
        }

        let mut trained = Trained::default();
        if let Some(folds) = self.cv {
            let folds = params.cross_validate(&rows, labels, weights, folds, monitor).in_file(&job.data)?;
            trained.cross_validation = Some(CrossValidation::new(&folds));
        }
        if self.cv.is_none() || job.output.is_some() {
            let classifier = match self.existing_classifier() {
                Some(existing) => existing.with_classes(&rows, labels, weights, monitor),
                None => params.fit(&rows, labels, weights, monitor),
            };
            trained.model = Some(origin.model(classifier.in_file(&job.data)?));
        }
        Ok(trained)
    }
}

#[cfg(feature = "images")]
fn holds_photos(data: &Path) -> bool {
    data.is_dir() && !polycone_io::tables::is_folder_of_parts(data)
}

fn check_label_count(labels: &Labels, rows: usize, table: &Path) -> Result<()> {
    let classes = labels.classes().len();
    if classes > MAX_PLAUSIBLE_CLASSES && 2 * classes > rows {
        let cause = format!(
            "its {rows} rows have {classes} different labels, as a measurement or an identifier has; is that the right column?"
        );
        return Err(At::file(table).error(cause).into());
    }
    Ok(())
}

impl ClassifierRecipe {
    fn existing_classifier(&self) -> Option<&Classifier> {
        self.add_to.as_ref()?.model().as_classifier()
    }

    /// The part of the model that is being added to which reads the data. It must have one.
    fn existing<'a, T>(&'a self, part: fn(&'a Model) -> Option<T>, wanted: &'static str) -> Result<Option<T>> {
        let part_of = |named: &'a NamedModel| part(named.model()).ok_or_else(|| named.wrong_kind(wanted, None));
        self.add_to.as_ref().map(part_of).transpose()
    }

    fn table_examples(&self, job: &Train, monitor: Monitor<'_>) -> Result<Examples> {
        let mut options = job.reading.table_options(self.existing(Model::schema, "a classifier of tables")?)?;
        options.weights = self.weights.clone();
        let may_lack_labels = self.add_to.is_none().then_some(OneClass::IfNoColumnCouldBeOne);
        options.one_class = if self.one_class { Some(OneClass::Always) } else { may_lack_labels };
        let mut table = options.read(&job.data, monitor)?;
        if self.one_class || table.labels.is_none() {
            table.labels = Some(std::iter::repeat_n(ONLY_CLASS, table.rows.len()).collect());
        }
        if let (Some(existing), Some(labels)) = (self.existing_classifier(), &mut table.labels) {
            let classes = Vec::from_iter(existing.classes().iter().map(|class| class.name().to_string()));
            *labels = polycone_learn::columns::value::respelled(labels, &classes);
        }
        Examples::of_table(table, &job.classes, &job.data)
    }
}

#[cfg(not(feature = "images"))]
impl ClassifierRecipe {
    fn params_for(&self, _: &Path) -> ClassifierParams {
        self.params.clone()
    }

    fn examples(&self, job: &Train, monitor: Monitor<'_>) -> Result<Examples> {
        self.table_examples(job, monitor)
    }
}

#[cfg(feature = "images")]
impl ClassifierRecipe {
    /// Pixels, and the features of photos, share a unit, so their columns are not scaled one by one. Photos
    /// come as a network's features, which need no other space.
    fn params_for(&self, data: &Path) -> ClassifierParams {
        let mut params = self.params.clone();
        let rows_are_images = holds_photos(data) || self.transforms.is_some();
        if params.scale == Scale::Auto && rows_are_images {
            params.scale = Scale::None;
        }
        if holds_photos(data) {
            params.discriminant.get_or_insert(false);
        }
        params
    }

    fn examples(&self, job: &Train, monitor: Monitor<'_>) -> Result<Examples> {
        if holds_photos(&job.data) {
            return self.photo_examples(job, monitor);
        }
        require!(self.features.is_none(), Setting, "features are chosen for a folder of photos, and this is a table");
        let mut examples = self.table_examples(job, monitor)?;
        if let Some(transforms) = self.transforms {
            let is_plain = matches!(&examples.origin, super::examples::Origin::Table(schema) if schema.is_plain());
            require!(is_plain, Data, "transformations need rows of pixels, with no text and no empty cell");
            examples.rows = Box::new(transforms.orbits(&*examples.rows, self.image_size)?);
        }
        Ok(examples)
    }

    fn photo_examples(&self, job: &Train, monitor: Monitor<'_>) -> Result<Examples> {
        let existing = self.existing(Model::embedder, "a classifier of photos")?;
        require!(!self.one_class, Setting, "a folder of photos without folders in it is one class already");
        require!(self.weights.is_none(), Setting, "sample weights are for a table; photos take class weights");
        require!(existing.is_none() || self.features.is_none(), Setting, "added classes keep the model's own features");
        let folders = open_class_folders(job, monitor)?;
        let embedder = match existing {
            Some(embedder) => embedder.clone(),
            None => new_embedder(self.features.as_deref(), &folders, self.params.seed, monitor)?,
        };
        Examples::of_class_folders(folders, embedder, self.transforms, job, monitor)
    }
}
