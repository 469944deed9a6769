//! The settings of detector training, their defaults and their checks.

use super::one_pass::DEFAULT_ACCEPT;
use super::options::check_overlap;
use crate::features::{Backbone, Features};
pub use crate::search::Search;
use crate::transforms::Transforms;
use crate::{Result, joint_template};
use polycone_learn::classifier::Method;
use polycone_learn::error::positive;
use polycone_learn::require;
use polycone_learn::solver::Loss;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The methods that a detector can use.
pub const METHODS: [Method; 6] =
    [Method::Epcc, Method::Pcc, Method::OcEpcc, Method::Svm, Method::Additive, Method::Bfhc];

/// Those that one pass can use.
const ONE_PASS_METHODS: [Method; 2] = [Method::Epcc, Method::Svm];

// The ranges of the settings. Beyond them training would take hours, or have nothing to learn from.
const CELL_PIXELS: RangeInclusive<usize> = 4..=16;
const WINDOW_CELLS: RangeInclusive<usize> = 2..=40;
const COMPONENTS: RangeInclusive<usize> = 1..=16;
const ROTATION: RangeInclusive<f64> = 0.0..=180.0;
const SCALE_STEP: RangeInclusive<f64> = 1.02..=2.0;
const STEPS: RangeInclusive<usize> = 1..=4;
const MAX_ROUNDS: usize = 100;
const CACHE_MB: RangeInclusive<usize> = 16..=1 << 24;
const C: RangeInclusive<f64> = 1e-12..=1e12;
/// The cells against which a window is checked before the real ones are known.
const DEFAULT_CELL: usize = 8;
const DEFAULT_STRIDE: usize = 16;
const DEFAULT_ROUNDS: usize = 4;
const DEFAULT_TOLERANCE: f64 = 0.01;

/// What is made of left–right symmetry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Mirror {
    /// `Symmetric`; `Pair` for examples that all face one way; `None` if the mirror image looks like another class.
    Auto,
    /// Nothing: the class's mirror image is not the class.
    None,
    /// One symmetric template, trained on every example and its mirror image.
    Symmetric,
    /// A template and its mirror image; each example trains whichever fits it better.
    Pair,
}
polycone_learn::impl_names!(Mirror, "mirroring");

/// How a class's examples are split among its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Grouping {
    /// By the boxes' aspect ratios; each component has a window of its own shape.
    Aspect,
    /// By spectral clustering of their features; the components share one shape.
    Appearance,
}
polycone_learn::impl_names!(Grouping, "grouping");

/// How the templates learn what is not an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Trainer {
    /// A binary SVM, on hard negatives that are mined in rounds.
    Mining,
    /// Every window of every photo is in the objective, with losses for misses and false alarms.
    Structured,
}
polycone_learn::impl_names!(Trainer, "trainer");

/// How much time is spent for accuracy, in training and on each photo. It makes no difference where templates are asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Effort {
    /// The network sees photos smaller, and fewer copies of them.
    Fast,
    /// The default.
    #[default]
    Normal,
    /// The network sees photos larger and in more copies, detection also looks at their mirror images, and SAM
    /// tightens the boxes.
    Best,
}
polycone_learn::impl_names!(Effort, "effort");

/// How to train a [`Detector`](super::Detector). What is left as `None` or `Auto` is chosen from the training photos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DetectorParams {
    /// The classifier in each window: `epcc`, `pcc`, `oc-epcc`, `svm`, `additive` or `bfhc`.
    pub method: Method,
    /// What a cell describes.
    pub features: Option<Features>,
    /// A network whose cells are used in place of `features`.
    pub backbone: Option<Backbone>,
    /// Mining unless set, or unless there are `transforms`.
    pub trainer: Option<Trainer>,
    /// Equivariant training: a photo's turned and mirrored copies share one slack of the structured trainer.
    pub transforms: Option<Transforms>,
    /// The window's width and height in pixels, rounded to whole cells. The object fills it.
    pub window: Option<[usize; 2]>,
    /// The side of a cell in pixels: an even number from 4 to 16.
    pub cell: Option<usize>,
    /// Templates per class.
    pub components: Option<usize>,
    /// How examples are split among the components: by aspect unless set.
    pub grouping: Option<Grouping>,
    /// What is made of left–right symmetry.
    pub mirror: Mirror,
    /// Also train on the photos turned by up to this many degrees either way.
    pub rotation: Option<f64>,
    /// The ratio between neighbouring scales: 1.15 unless set, or 1.26 with a backbone.
    pub scale_step: Option<f64>,
    /// Window positions per cell, across and down: 1 unless set. 2 halves the step and takes four times as long.
    pub steps: Option<usize>,
    /// The cost of a margin error.
    pub c: Option<f64>,
    /// What a margin error costs: the hinge loss unless set.
    pub loss: Option<Loss>,
    /// The most rounds of mining for hard negatives: 4 unless set.
    pub rounds: Option<usize>,
    /// The IoU above which the weaker of two detections is dropped.
    pub overlap: Option<f64>,
    /// Refine each box by regression on its window.
    pub regression: bool,
    /// Megabytes for training windows and feature pyramids.
    pub cache_mb: usize,
    /// Seconds after which to return the best model so far.
    pub time_limit: Option<f64>,
    /// The relative duality gap at which the solver stops: 0.01 unless set.
    pub tolerance: Option<f64>,
    /// Seeds the order of photos, the first negatives and the solver.
    pub seed: u64,
    /// Templates or one pass of a network. Unless it is set, any setting that only templates have asks for those.
    pub search: Option<Search>,
    /// How much time a one-pass detector spends for accuracy.
    pub effort: Effort,
    /// The share of each class's objects that its border lets through: 0.985 unless set. At 1 nothing is rejected, and
    /// any less asks for one pass, since templates have no such border.
    pub accept: Option<f64>,
    /// Give each detection a mask. It asks for one pass, unless a setting asks for templates.
    pub masks: bool,
    /// The published SAM 2.1, for masks and for the best effort. It is fetched only if it is needed.
    #[serde(skip)]
    pub segmenter: Option<Backbone>,
}

impl Default for DetectorParams {
    fn default() -> Self {
        Self {
            method: Method::Epcc,
            features: None,
            backbone: None,
            trainer: None,
            transforms: None,
            window: None,
            cell: None,
            components: None,
            grouping: None,
            mirror: Mirror::Auto,
            rotation: None,
            scale_step: None,
            steps: None,
            c: None,
            loss: None,
            rounds: None,
            overlap: None,
            regression: true,
            cache_mb: 512,
            time_limit: None,
            tolerance: None,
            seed: 0,
            search: None,
            effort: Effort::Normal,
            accept: None,
            masks: false,
            segmenter: None,
        }
    }
}

impl DetectorParams {
    pub(super) fn trainer(&self) -> Trainer {
        self.trainer.unwrap_or(if self.transforms.is_some() { Trainer::Structured } else { Trainer::Mining })
    }

    pub(super) fn is_structured(&self) -> bool {
        self.trainer() == Trainer::Structured
    }

    pub(super) fn grouping(&self) -> Grouping {
        self.grouping.unwrap_or(Grouping::Aspect)
    }

    pub(super) fn rotation(&self) -> f64 {
        self.rotation.unwrap_or(0.0)
    }

    pub(super) fn steps(&self) -> usize {
        self.steps.unwrap_or(1)
    }

    pub(super) fn loss(&self) -> Loss {
        self.loss.unwrap_or(Loss::Hinge)
    }

    pub(super) fn rounds(&self) -> usize {
        self.rounds.unwrap_or(DEFAULT_ROUNDS)
    }

    pub(super) fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    pub(super) fn accept(&self) -> f64 {
        self.accept.unwrap_or(DEFAULT_ACCEPT)
    }

    fn asks_for_border(&self) -> bool {
        self.accept.is_some_and(|share| share < 1.0)
    }

    /// The same settings for showing: those whose default does not depend on the photos have it filled in.
    pub fn with_defaults(&self) -> Self {
        Self {
            grouping: Some(self.grouping()),
            rotation: Some(self.rotation()),
            steps: Some(self.steps()),
            loss: Some(self.loss()),
            rounds: Some(self.rounds()),
            tolerance: Some(self.tolerance()),
            accept: self.accept.or((self.search == Some(Search::OnePass)).then_some(DEFAULT_ACCEPT)),
            ..self.clone()
        }
    }

    /// Whether a setting is given that only templates have.
    fn has_template_setting(&self) -> bool {
        let for_cells = self.features.is_some() || self.cell.is_some();
        let for_windows = self.window.is_some() || self.components.is_some() || self.grouping.is_some();
        let for_scan = self.scale_step.is_some() || self.steps.is_some() || !self.regression;
        let for_copies = self.transforms.is_some() || self.rotation.is_some() || self.mirror == Mirror::Pair;
        let for_training = self.trainer.is_some() || self.loss.is_some() || self.rounds.is_some();
        for_cells || for_windows || for_scan || for_copies || for_training || !ONE_PASS_METHODS.contains(&self.method)
    }

    /// The engine that the settings ask for, if they ask for one.
    pub(super) fn wanted_search(&self) -> Option<Search> {
        let for_network = (self.asks_for_border() || self.masks).then_some(Search::OnePass);
        self.search.or(self.has_template_setting().then_some(Search::Templates)).or(for_network)
    }

    /// Whether boxes are to be outlined, for their masks or to tighten them.
    pub(super) fn wants_outlining(&self) -> bool {
        let may_tighten = self.segmenter.is_some() && self.wanted_search() != Some(Search::Templates);
        self.masks || self.effort == Effort::Best && may_tighten
    }

    /// Whether both engines are to be tried. A method, a C or a tolerance is meant for one set of features, and without
    /// a network those are hand-made.
    pub(super) fn leaves_search_open(&self) -> bool {
        let names_a_fit = self.method != Method::Epcc || self.c.is_some() || self.tolerance.is_some();
        self.wanted_search().is_none() && self.backbone.is_none() && !names_a_fit
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        require!(
            !(self.search == Some(Search::OnePass) && self.has_template_setting()),
            Setting,
            "one pass takes a network, the methods epcc and svm, and none of the settings of templates"
        );
        self.accept.map_or(Ok(()), check_accept)?;
        require!(
            !self.asks_for_border() || self.wanted_search() == Some(Search::OnePass),
            Setting,
            "templates have no border, so a share to accept is for one pass of a network"
        );
        self.check_trainer()?;
        self.check_features()?;
        let components = self.components.unwrap_or(1);
        require!(COMPONENTS.contains(&components), Setting, "a class can have from 1 to 16 components");
        require!(ROTATION.contains(&self.rotation()), Setting, "the rotation must be from 0 to 180 degrees");
        if let Some(step) = self.scale_step {
            require!(SCALE_STEP.contains(&step), Setting, "the scale step must be from 1.02 to 2, not {step}");
        }
        require!(STEPS.contains(&self.steps()), Setting, "a cell can have from 1 to 4 steps, not {}", self.steps());
        require!(self.rounds() <= MAX_ROUNDS, Setting, "there can be at most {MAX_ROUNDS} rounds of mining");
        require!(CACHE_MB.contains(&self.cache_mb), Setting, "the cache must be at least 16 MB");
        require!(self.c.is_none_or(|c| C.contains(&c)), Setting, "C must lie between 1e-12 and 1e12");
        positive("the time limit", self.time_limit)?;
        positive("the tolerance", self.tolerance)?;
        check_overlap(self.overlap)
    }

    fn check_trainer(&self) -> Result<()> {
        self.method.require_among(&METHODS, "a detector")?;
        if self.is_structured() {
            self.method.require_among(&joint_template::METHODS, "the structured trainer")?;
            require!(self.loss() == Loss::Hinge, Setting, "the structured trainer has only the hinge loss");
        }
        if self.method == Method::OcEpcc {
            require!(self.loss() == Loss::Hinge, Setting, "oc-epcc has only the hinge loss");
        }
        if let Some(transforms) = self.transforms {
            require!(
                self.is_structured() && self.rotation() == 0.0,
                Setting,
                "transformations need the structured trainer, and replace the rotation"
            );
            require!(
                transforms.turns_and_flips().is_some(),
                Setting,
                "a detector takes rotate and flip; it already searches every shift and scale"
            );
        }
        Ok(())
    }

    fn check_features(&self) -> Result<()> {
        let mut cell = self.cell.unwrap_or(DEFAULT_CELL);
        if self.backbone.is_some() {
            let names_features = self.features.is_some() || self.cell.is_some();
            require!(
                !names_features && self.mirror != Mirror::Pair && self.method != Method::Additive,
                Setting,
                "a network sets the features and the cell, and has no mirror pairs and no additive map"
            );
            cell = DEFAULT_STRIDE;
        }
        let is_a_cell = CELL_PIXELS.contains(&cell) && cell.is_multiple_of(2);
        require!(is_a_cell, Setting, "a cell must be 4, 6, … or 16 pixels, not {cell}");
        let least = WINDOW_CELLS.start() * cell;
        let most = WINDOW_CELLS.end() * cell;
        let window_fits = self.window.iter().flatten().all(|side| (least..=most).contains(side));
        require!(window_fits, Setting, "a window's sides must be from {least} to {most} pixels");
        Ok(())
    }
}

pub(super) fn check_accept(share: f64) -> Result<()> {
    require!(share > 0.0 && share <= 1.0, Setting, "the share to accept must be above 0 and at most 1, not {share}");
    Ok(())
}
