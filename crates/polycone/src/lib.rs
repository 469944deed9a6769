//! Open-set classifiers and fast object detectors from polyhedral cones (Cevikalp and Triggs, CVPR 2017), on an
//! ordinary CPU.
//!
//! ```
//! use polycone::{ClassifierParams, Labels, Matrix, Monitor};
//!
//! let values: Vec<f32> = (0..60).flat_map(|i| [(i % 2 * 10 + i % 3) as f32, (i % 7) as f32]).collect();
//! let labels: Labels = (0..60).map(|i| ["left", "right"][i % 2]).collect();
//! let model = ClassifierParams::default().fit(&Matrix::dense(values, 2)?, &labels, None, Monitor::default())?;
//!
//! let answers = model.predict(&Matrix::dense(vec![11.0, 3.0, 11.0, 90.0], 2)?, Monitor::default())?;
//! assert_eq!((answers.label(0), answers.label(1)), (Some("right"), None));
//! # Ok::<(), polycone::Error>(())
//! ```
//!
//! [`tasks`] does whole jobs on files, as the command does. `docs/rust.md` is a guide that trains and runs a detector.
//!
//! The Cargo features are all on by default: `images` (photos and boxes), `networks` (pretrained backbones), `hub`
//! (downloading those), `parquet` and `xlsx` (those formats of tables), and `cli` (the command).

#[cfg(feature = "cli")]
pub mod cli;

#[cfg(feature = "page")]
pub mod serve;
pub mod tasks;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "images"))]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

pub use polycone_learn::baselines::Kernel;
pub use polycone_learn::classifier::{
    Class, ClassWeights, Classifier, ClassifierParams, Evaluation, Method, Predictions, Reason, Scale, Vertex, Weights,
};
pub use polycone_learn::orbits::Orbits;
pub use polycone_learn::structured::Costs;
pub use polycone_learn::{Error, Event, Labels, Matrix, Monitor, Notice, Remedy, Result, Row, Rows, Stage};

/// The max-margin program behind every method, for lifts of your own. See `examples/custom_lift.rs`.
pub mod solver {
    pub use polycone_learn::lift::{Lift, Linear};
    pub use polycone_learn::solver::{Bias, Loss, Problem, Report, Solution};
}

/// Structured SVMs: a tagger of sequences, and problems of your own. See `examples/custom_structure.rs`.
pub mod structured {
    pub use polycone_learn::structured::{
        Psi, Rescaling, Structure, StructuredModel, StructuredParams, Tagger, TaggerParams, sequence_lengths,
    };
}

/// The ranking SVM.
pub mod ranking {
    pub use polycone_learn::ranking::{Preferences, Ranker, RankerParams, RankingScores};
}

/// Training and running linear models as LIBLINEAR does.
pub mod liblinear {
    pub use polycone_learn::liblinear::{Fold, Model, NewtonStep, Params, Solve, Solver};
}

/// Training a classifier on rows that are split among machines.
pub mod sharded {
    pub use polycone_learn::classifier::sharded::{ClassOutcome, Sharded};
}

/// Detectors, localisers, pose models, defect models, and photos as rows.
#[cfg(feature = "images")]
pub mod vision {
    pub use polycone_vision::boxes::Training;
    pub use polycone_vision::counting::{ByClass, LineTally, Marking, Tally, ZoneTally};
    pub use polycone_vision::defects::{DefectModel, DefectParams, HeatMap};
    pub use polycone_vision::detect::{
        DetectOptions, Detector, DetectorClass, DetectorParams, Effort, Grouping, Mirror, Search, Trainer,
    };
    pub use polycone_vision::embedder::Embedder;
    pub use polycone_vision::export::OnnxOptions;
    pub use polycone_vision::features::{Backbone, Features};
    pub use polycone_vision::localizer::{Localizer, LocalizerParams};
    pub use polycone_vision::masks::{Mask, Outline, Sam, TurnedBox};
    pub use polycone_vision::pose::{PoseModel, PoseParams};
    pub use polycone_vision::transforms::Transforms;
    pub use polycone_vision::{Detection, Image, ImageSource, Object, Photo, Rect};
}

/// Reading and writing files.
pub mod io {
    pub use crate::tasks::model::Model;
    pub use polycone_io::tables::{Table, TableFormat, TableOptions};
    pub use polycone_io::{Error, Result};
    pub use polycone_learn::columns::{Cells, Column, ColumnKind, Schema};
    #[cfg(feature = "images")]
    pub use {
        crate::tasks::model::embedder::{choose_embedder, open_backbone, open_embedder, segmenter},
        polycone_io::annotations::{BoxFormat, BoxFrame},
        polycone_io::images::{decode as decode_image, read as read_image, write as write_image},
    };
}
