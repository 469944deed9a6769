//! The rows that `train classifier` learns from: a table's, or those made of a folder of photos.

use crate::cli::usage;
use crate::io::{Album, AlbumLabels, BoxFormat, EmbedOptions, Model, Schema, Table};
use crate::vision::{Embedder, Transforms};
use crate::{Classifier, Monitor, Rows};
use anyhow::{Context, Result};
use clap::Args;
use polycone_learn::rows::gather;
use std::path::Path;

#[derive(Args)]
#[command(next_help_heading = "Images")]
pub struct ImageFlags {
    /// Photos: resnet18, resnet50, dinov2, fisher, hog, hog+lbp, hog+colour, a file of weights, or a model to take them from
    /// [default: hog+lbp+colour]
    #[arg(long)]
    features: Option<String>,
    /// Photos: the folder inside DATA to use, or VOC's split
    #[arg(long)]
    split: Option<String>,
    /// Photos: neither read nor write cached features
    #[arg(long)]
    no_cache: bool,
    /// Train for invariance to these, as in rotate=60,flip,shift=0.1,scale=1.2; a table's rows must be grey images
    #[arg(long, value_name = "LIST")]
    transforms: Option<Transforms>,
    /// With --transforms: the size of the images in a table [default: square]
    #[arg(long, value_name = "WxH", value_parser = super::size, requires = "transforms")]
    image_size: Option<[usize; 2]>,
}

/// Where the rows came from.
pub enum Origin {
    Table(Schema),
    Photos(Embedder),
}

impl Origin {
    pub fn model(self, classifier: Classifier) -> Model {
        match self {
            Origin::Table(schema) => Model::classifier(schema, classifier),
            Origin::Photos(embedder) => Model::photo_classifier(embedder, classifier),
        }
    }
}

/// Rows, and which of them to train on.
pub struct Examples {
    pub rows: Box<dyn Rows>,
    pub picks: Vec<usize>,
    pub labels: AlbumLabels,
    pub weights: Option<Vec<f32>>,
    pub origin: Origin,
}

impl ImageFlags {
    /// Whether the rows are pixels or photos' features, whose columns share a unit.
    pub fn are_images(&self, data: &Path) -> bool {
        data.is_dir() || self.transforms.is_some()
    }

    pub fn table(&self, table: Table, classes: &[String], name: &Path) -> Result<Examples> {
        if self.features.is_some() || self.split.is_some() {
            return Err(usage("--features and --split are for a folder of photos"));
        }
        let all = table.labels.context("the table has no labels")?;
        if let Some(missing) = classes.iter().find(|class| !all.classes().contains(class)) {
            return Err(usage(format!(
                "{}: it has no class {missing:?}; the first are {:?}",
                name.display(),
                &all.classes()[..all.classes().len().min(12)]
            )));
        }
        let picks: Vec<usize> = (0..table.rows.len())
            .filter(|&i| classes.is_empty() || classes.iter().any(|class| class == all.get(i)))
            .collect();
        let rows: Box<dyn Rows> = match self.transforms {
            Some(set) => Box::new(set.orbits(&table.rows, self.image_size)?),
            None => Box::new(table.rows),
        };
        let (labels, weights) =
            (AlbumLabels::Single(all.select(&picks)), table.weights.map(|weights| gather(&weights, &picks)));
        Ok(Examples { rows, picks, labels, weights, origin: Origin::Table(table.schema) })
    }

    /// `existing` is the embedder of a model that is being added to.
    pub fn photos(
        &self,
        folder: &Path,
        classes: &[String],
        existing: Option<&Embedder>,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Examples> {
        if let Some(format) =
            BoxFormat::of(folder).filter(|&format| format != BoxFormat::Crops && !folder.join("ImageSets").is_dir())
        {
            monitor.note(format!(
                "{}: it has {format} boxes, which a classifier does not use; `train detector` does",
                folder.display()
            ));
        }
        let mut album = Album::open(folder, self.split.as_deref(), monitor)?;
        album.select_classes(classes)?;
        let embedder = match (existing, self.features.as_deref()) {
            (Some(_), Some(_)) => return Err(usage("--add-to keeps the model's own features")),
            (Some(embedder), None) => embedder.clone(),
            (None, name) => {
                if name.is_none() {
                    monitor.note(
                        "using hand-made features; --features resnet18 downloads 47 MB and is usually far better",
                    );
                }
                crate::io::open_embedder(
                    name.unwrap_or("hog+lbp+colour"),
                    &polycone_io::albums::Files(&album.files),
                    album.files.len(),
                    seed,
                    monitor,
                )?
            }
        };
        let mut options = EmbedOptions::default();
        (options.transforms, options.no_cache) = (self.transforms, self.no_cache);
        let rows = Box::new(options.embed(&embedder, &album.files, monitor)?);
        Ok(Examples {
            picks: (0..rows.len()).collect(),
            rows,
            labels: album.labels,
            weights: None,
            origin: Origin::Photos(embedder),
        })
    }
}
