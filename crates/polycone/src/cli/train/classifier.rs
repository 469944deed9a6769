//! `polycone train classifier`.

use super::classifier_settings::Settings;
use crate::Monitor;
use crate::cli::inputs::{FormatFlag, TableFlags};
use crate::cli::wording::print_summary;
use crate::tasks::{ClassifierRecipe, NamedModel, Recipe, Train};
use crate::vision::Transforms;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

/// Train a classifier on a table (CSV, Excel, Parquet, LIBSVM or .npy) or on folders of photos
///
/// A setting that is given is used as it stands; one that is not is chosen on held-out folds of the table.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  polycone train classifier flowers.csv --label species -o flowers.polycone\n  polycone train classifier pets/ -o pets.polycone"
)]
pub struct Command {
    /// The table, or - for standard input; or a folder with a folder of photos for each class
    data: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL", required_unless_present = "cv")]
    output: Option<PathBuf>,
    /// Train on these classes' rows only
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// The table's rows are all of one class, called normal, and need no label
    #[arg(long, conflicts_with_all = ["classes", "add_to", "labels"])]
    one_class: bool,
    /// Sample weights: a CSV column, or a file with one per row
    #[arg(long, value_name = "COLUMN|FILE")]
    weights: Option<String>,
    /// A matrix of what each mistake costs; the classes are then trained together
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// Report K-fold cross-validation
    #[arg(long, value_name = "K")]
    cv: Option<usize>,
    /// Add the table's new classes to this model, with its settings; its own classes stay as they are
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["Settings", "cv", "costs", "transforms"])]
    add_to: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    images: ImageFlags,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    table: TableFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Images")]
struct ImageFlags {
    /// Photos: dinov2-int8, dinov2, resnet18, resnet50, fisher, hog, hog+lbp, hog+colour, a file of weights, or a model
    /// to take them from [default: dinov2-int8, unless hog+lbp+colour does as well]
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
    #[arg(long, value_name = "WxH", value_parser = crate::cli::inputs::size, requires = "transforms")]
    image_size: Option<[usize; 2]>,
}

impl Command {
    pub fn run(self, monitor: Monitor<'_>) -> Result<()> {
        let mut job = Train::new(self.data);
        job.reading = self.format.reading();
        self.table.apply(&mut job.reading);
        job.reading.split = self.images.split;
        job.reading.no_cache = self.images.no_cache;
        job.output = self.output;
        job.classes = self.classes;

        let mut recipe = ClassifierRecipe::default();
        recipe.params = self.settings.params();
        recipe.weights = self.weights;
        recipe.costs = self.costs;
        recipe.one_class = self.one_class;
        recipe.cv = self.cv;
        recipe.features = self.images.features;
        recipe.transforms = self.images.transforms;
        recipe.image_size = self.images.image_size;
        if let Some(model) = self.add_to {
            recipe.build_on(NamedModel::open(model, None)?)?;
        }

        let summary = job.run(&recipe, monitor)?.summary();
        Ok(print_summary(&summary, self.json)?)
    }
}
