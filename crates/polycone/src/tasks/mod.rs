//! Every job that a user does, typed in and typed out. The command and the Python package only translate to these.
//!
//! ```no_run
//! use polycone::Monitor;
//! use polycone::tasks::{ClassifierRecipe, Evaluate, NamedModel, Train};
//!
//! let mut training = Train::new("flowers.csv");
//! training.output = Some("flowers.polycone".into());
//! training.run(&ClassifierRecipe::default(), Monitor::default())?;
//!
//! let model = NamedModel::open("flowers.polycone", None)?;
//! let measures = model.evaluate(&Evaluate::new("test.csv"), Monitor::default())?;
//! println!("{:?}", measures.accuracy());
//! # Ok::<(), polycone::tasks::Error>(())
//! ```

#[cfg(feature = "images")]
mod answering;
mod answers_file;
#[cfg(feature = "images")]
mod batches;
#[cfg(feature = "images")]
mod box_measures;
#[cfg(feature = "images")]
mod class_map;
#[cfg(feature = "images")]
mod clips;
#[cfg(feature = "images")]
mod convert;
#[cfg(feature = "images")]
mod defect_measures;
#[cfg(feature = "images")]
mod detect;
#[cfg(feature = "images")]
mod embed;
mod error;
mod evaluate;
#[cfg(feature = "images")]
mod evaluate_boxes;
mod export;
mod footprint;
#[cfg(feature = "images")]
mod found;
mod inspect;
#[cfg(feature = "images")]
mod labelling;
mod learned;
mod measures;
pub(crate) mod model;
mod note;
mod pairs;
mod paths;
#[cfg(feature = "images")]
mod photos;
mod predict;
mod reading;
#[cfg(feature = "images")]
mod samples;
#[cfg(feature = "images")]
mod score;
#[cfg(feature = "images")]
mod selection;
mod summary;
#[cfg(feature = "images")]
mod thresholds;
mod train;

pub use error::{Error, Result};
pub use evaluate::Evaluate;
pub use export::Export;
pub use footprint::check_output;
pub use inspect::{Inspect, Inspection};
pub use learned::{Importance, LabelledWeights, ModelWeights};
pub use measures::Measures;
pub use model::classifier_training::ClassifierRecipe;
pub use model::liblinear_training::LiblinearRecipe;
pub use model::named::NamedModel;
pub use model::ranker::RankerRecipe;
pub use model::recipe::{Recipe, RecipeKind, Trained};
pub use paths::{one_line, write_file};
pub use predict::{Answer, ByClass, ClassAnswer, Explanation, Predict};
pub use reading::Reading;
pub use summary::Summary;
pub use train::Train;
#[cfg(feature = "images")]
pub use {
    box_measures::Protocol,
    convert::{Convert, Converted},
    detect::{Detect, ResultFormat},
    embed::{Embed, Embedded},
    found::{Found, draw, draw_heat_map, draw_with_counts},
    labelling::{
        Dispute, DisputeKind, Edit, Exported, Label, LabelledBox, Labelling, PhotoEntry, PhotoState, Prompt, Session,
        Sheet, Status,
    },
    model::defects::DefectRecipe,
    model::detector::DetectorRecipe,
    model::pose::PoseRecipe,
    polycone_io::video::shown_address,
    samples::write_samples,
    score::Score,
    thresholds::Thresholds,
};
