//! The stages of long work.

/// What long work is doing. `Display` says it in a few words.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Stage {
    /// Fetching a network's weights; a step is a megabyte.
    #[strum(to_string = "downloading {repository}, in MB")]
    #[non_exhaustive]
    Downloading {
        /// Where the weights are published.
        repository: String,
    },
    /// Decoding training photos and computing their features.
    #[strum(to_string = "reading photos")]
    ReadingPhotos,
    /// Turning photos into rows.
    #[strum(to_string = "describing photos")]
    DescribingPhotos,
    /// Collecting local descriptors for a visual vocabulary.
    #[strum(to_string = "sampling descriptors")]
    SamplingDescriptors,
    /// Clustering those descriptors.
    #[strum(to_string = "learning the visual words")]
    LearningVisualWords,
    /// Scoring one choice of settings on held-out data.
    #[strum(to_string = "trying {settings}")]
    #[non_exhaustive]
    Trying {
        /// The settings, in words.
        settings: String,
    },
    /// Fitting a model, or one part of it, with its final settings.
    #[strum(to_string = "training {subject}")]
    #[non_exhaustive]
    Training {
        /// What is being fitted, in words.
        subject: String,
    },
    /// Training and testing on each fold in turn.
    #[strum(to_string = "cross-validating")]
    CrossValidating,
    /// Fitting a detector's templates to the examples found so far.
    #[strum(to_string = "fitting templates")]
    FittingTemplates,
    /// Scanning the training photos for false alarms to learn from.
    #[strum(to_string = "mining hard negatives, round {round}")]
    #[non_exhaustive]
    Mining {
        /// The round, from 1.
        round: usize,
    },
    /// Training a class's templates against every window of every photo.
    #[strum(to_string = "searching every window for {class:?}")]
    #[non_exhaustive]
    SearchingWindows {
        /// The class.
        class: String,
    },
    /// Fitting a detector without each fold of its photos.
    #[strum(to_string = "training on held-out folds")]
    TrainingOnFolds,
    /// Running those detectors on the photos that they did not see.
    #[strum(to_string = "detecting in held-out photos")]
    DetectingInHeldOutPhotos,
    /// Cropping the objects that a pose model learns from.
    #[strum(to_string = "cutting out the objects")]
    CroppingObjects,
    /// Placing the parts of those objects, to learn how far off they land.
    #[strum(to_string = "placing their parts")]
    PlacingParts,
    /// Running a model on photos.
    #[strum(to_string = "photos")]
    Detecting,
    /// Copying photos into a converted data set.
    #[strum(to_string = "writing photos")]
    WritingPhotos,
    /// Running a network over the training photos and their copies.
    #[strum(to_string = "running the network")]
    RunningNetwork,
    /// Fitting the steps of a one-pass detector.
    #[strum(to_string = "learning to find the boxes")]
    FittingOnNetwork,
    /// Finding the masks of labelled or held-out boxes; a step is a photo.
    #[strum(to_string = "outlining objects")]
    Outlining,
    /// The last stage of a run that has several.
    #[strum(to_string = "finishing")]
    Finishing,
}

impl Stage {
    /// A [`Stage::Downloading`].
    pub fn downloading(repository: impl Into<String>) -> Self {
        Stage::Downloading { repository: repository.into() }
    }

    /// A [`Stage::Trying`].
    pub fn trying(settings: impl Into<String>) -> Self {
        Stage::Trying { settings: settings.into() }
    }

    /// A [`Stage::Training`].
    pub fn training(subject: impl Into<String>) -> Self {
        Stage::Training { subject: subject.into() }
    }

    /// A [`Stage::SearchingWindows`].
    pub fn searching_windows(class: impl Into<String>) -> Self {
        Stage::SearchingWindows { class: class.into() }
    }

    /// A [`Stage::Mining`].
    pub fn mining(round: usize) -> Self {
        Stage::Mining { round }
    }
}
