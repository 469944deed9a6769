//! What training on photos has to tell the user, short of failing.

use crate::Rect;
use crate::search::Search;
use polycone_learn::{Notice, Remedy};

/// Why a labelled box gave no training example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum BoxFlaw {
    /// A side is only a few pixels long.
    #[strum(to_string = "it is too small")]
    TooSmall,
    /// Most of it is beyond the photo's edge.
    #[strum(to_string = "it lies mostly outside the image")]
    MostlyOutside,
    /// The search does not go down to its size.
    #[strum(to_string = "it is much smaller than the others")]
    SmallerThanTheOthers,
    /// No window overlaps it enough.
    #[strum(to_string = "its shape is far from every window's")]
    OddShape,
}

/// A note from training a model on photos.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Note {
    /// A labelled box gave no training example.
    #[error("{photo}: the {class:?} box {} is not used: {reason}", in_tenths(*rect))]
    #[non_exhaustive]
    BoxUnused {
        /// The photo's name.
        photo: String,
        /// The box's class.
        class: String,
        /// The box.
        rect: Rect,
        /// Why.
        reason: BoxFlaw,
    },
    /// A class's boxes cover its photos, so it was trained against its own examples scrambled.
    #[error("class {class:?}: the photos have no background; add some without the object")]
    #[non_exhaustive]
    NoBackground {
        /// The class.
        class: String,
    },
    /// A class has more boxes than the cache has room for.
    #[error("class {class:?}: the cache holds only some of its {boxes} boxes")]
    #[non_exhaustive]
    BoxesLeftOut {
        /// The class.
        class: String,
        /// How many it has.
        boxes: usize,
    },
    /// The features are too costly to compute twice, and the cache cannot hold those of every photo.
    #[error("the cache holds the features of only {kept} photos, so the others are left out")]
    #[non_exhaustive]
    PhotosLeftOut {
        /// How many were used.
        kept: usize,
    },
    /// Training was cut short.
    #[error("the time limit was reached; this is the best model so far")]
    TimeLimitReached,
    /// How much work a network did, which is most of the training time.
    #[error("the network saw {megapixels:.1} megapixels")]
    #[non_exhaustive]
    NetworkWork {
        /// Summed over every scale of every photo.
        megapixels: f64,
    },
    /// Hand-made features did poorly on held-out photos.
    #[error("the held-out AP is only {:.0}%; a network's features often do far better, in minutes", 100.0 * ap)]
    #[non_exhaustive]
    WeakFeatures {
        /// The mean over the classes.
        ap: f64,
    },
    /// A class has too few photos to hold any out.
    #[error("class {class:?}: no photos could be held out, so its threshold is a guess")]
    #[non_exhaustive]
    ThresholdGuessed {
        /// The class.
        class: String,
    },
    /// How training on whole images ended.
    #[error(
        "class {class:?}: the duality gap is {gap:.2}, and approximate, since each photo's worst set of windows is \
         found greedily"
    )]
    #[non_exhaustive]
    ApproximateGap {
        /// The class.
        class: String,
        /// The relative duality gap.
        gap: f64,
    },
    /// A localiser answers "no object" for every photo that it was trained on.
    #[error(
        "class {class:?} is not found even in its training photos; raise C, or train a detector, which suits small \
         objects"
    )]
    #[non_exhaustive]
    NeverFound {
        /// The class.
        class: String,
    },
    /// There are more photos than the effort pays for.
    #[error("only {kept} of the photos are used, with every class among them")]
    #[non_exhaustive]
    PhotosSampled {
        /// How many were used.
        kept: usize,
    },
    /// Templates did so well on held-out photos that no network was tried.
    #[error("chose templates: with a held-out AP of {}, they leave a network nothing to gain", percent(Some(*ap)))]
    #[non_exhaustive]
    TemplatesSuffice {
        /// The mean over the classes.
        ap: f64,
    },
    /// Templates and a network were both tried.
    #[error(
        "chose {}: the held-out AP is {} with {network}, and {} with templates",
        if *search == Search::OnePass { "the network" } else { "templates" },
        percent(*network_ap),
        percent(*templates_ap)
    )]
    #[non_exhaustive]
    Chosen {
        /// What was kept.
        search: Search,
        /// The network's name.
        network: String,
        /// Its mean AP, if photos could be held out.
        network_ap: Option<f64>,
        /// That of templates. Those that fell far behind had only a short trial.
        templates_ap: Option<f64>,
    },
    /// Speed was asked for, and templates were not tried.
    #[error("chose the network: for this many classes it is faster than templates")]
    NetworkIsFaster,
    /// The network's weights could not be had, so templates were trained.
    #[error("chose templates, as no network could be had; one is often far more accurate on things that vary: {cause}")]
    #[non_exhaustive]
    NoNetwork {
        /// Why not, and how to get them.
        cause: String,
    },
    /// The features of a classifier of photos were chosen.
    #[error("chose the features {name}{}", hand_made_score.map_or(String::new(), |score| {
        format!("; hand-made ones score {} in telling classes and strangers apart", percent(Some(score)))
    }))]
    #[non_exhaustive]
    FeaturesChosen {
        /// What was kept.
        name: String,
        /// The lesser of their accuracy and their AUROC for a hidden class, if there are classes to compare.
        hand_made_score: Option<f64>,
    },
    /// The network's weights could not be had, so photos are described by hand-made features.
    #[error("chose hand-made features, as no network could be had; one is usually far more accurate: {cause}")]
    #[non_exhaustive]
    NoNetworkFeatures {
        /// Why not, and how to get them.
        cause: String,
    },
    /// The photos without a label file were taken for unlabelled ones.
    #[error("the {photos} photos without a label file seem to be unlabelled, and are left out: {}", match share {
        Some(share) => format!("held-out fits find objects in about {} of them", percent(Some(*share))),
        None => "too few others are labelled to find out".into(),
    })]
    #[non_exhaustive]
    PhotosUnlabelled {
        /// How many there are.
        photos: usize,
        /// The estimated share of them that hold objects.
        share: Option<f64>,
    },
    /// The photos without a label file were taken for empty ones.
    #[error("the {photos} photos without a label file seem to be empty, and count as background")]
    #[non_exhaustive]
    PhotosEmpty {
        /// How many there are.
        photos: usize,
    },
    /// The cache is so small that accuracy suffers.
    #[error("the cache holds very few examples for each of the {templates} templates")]
    #[non_exhaustive]
    CacheCramped {
        /// How many there are.
        templates: usize,
    },
    /// The network that outlines could not be had.
    #[error("going on without SAM, which could make boxes and masks tighter: {cause}")]
    #[non_exhaustive]
    NoSam {
        /// Why.
        cause: String,
    },
    /// A defect model has too few good photos for the share that it should accept.
    #[error(
        "{photos} good {} too few to accept {}% of new ones, which takes {needed}; {}",
        if *photos == 1 { "photo is" } else { "photos are" },
        (1e6 * accept).round() / 1e4,
        what_to_expect(*photos, *painted, *missed)
    )]
    #[non_exhaustive]
    TooFewGoodPhotos {
        /// How many placed the threshold.
        photos: usize,
        /// How many it takes.
        needed: usize,
        /// The share.
        accept: f64,
        /// How many defects were painted on them, to try the threshold.
        painted: usize,
        /// How many of those it misses.
        missed: usize,
    },
    /// Some good photos differ in shape from the usual one.
    #[error(
        "{stretched} of the {photos} good photos have another shape than most, and are stretched to that; crop them alike if their parts are alike"
    )]
    #[non_exhaustive]
    GoodPhotosStretched {
        /// How many do.
        stretched: usize,
        /// How many there are.
        photos: usize,
    },
    /// A photo has a shape that no good photo had.
    #[error("a photo of {}×{} has a shape that no good photo had. It is stretched to theirs, and may be flagged for that alone", size[0], size[1])]
    #[non_exhaustive]
    PhotoOfAnotherShape {
        /// Its width and height.
        size: [usize; 2],
    },
    /// Some photos that were given as good are so odd that they were taken for bad ones.
    #[error("{} of the good photos look defective, and are left out of the cones; the summary names them", photos.len())]
    #[non_exhaustive]
    GoodPhotosLookBad {
        /// Their names.
        photos: Vec<String>,
    },
}

/// With fewer good photos than this, the oddest is mostly chance, and a defect model's threshold is estimated from the
/// middle one.
pub(crate) const ENOUGH_PHOTOS: usize = 19;

/// Of a defect model's threshold.
fn what_to_expect(photos: usize, painted: usize, missed: usize) -> String {
    if painted == 0 || photos >= ENOUGH_PHOTOS {
        let one_in = photos + 1;
        return format!(
            "the threshold rests on the oddest of them, so expect about one good photo in {one_in} to be flagged, and fainter defects than that to be missed"
        );
    }
    let flagged =
        if photos > 1 { "about one good photo in ten" } else { "any good part that differs much from this one" };
    format!(
        "the threshold is an estimate. Expect {flagged} to be flagged, and faint defects to be missed: it misses {missed} of {painted} blots, scratches and patches that were painted on"
    )
}

fn percent(share: Option<f64>) -> String {
    share.map_or("unknown".into(), |share| format!("{:.0}%", 100.0 * share))
}

fn in_tenths(rect: Rect) -> String {
    let [x, y, w, h] = <[f64; 4]>::from(rect).map(|value| (value * 10.0).round() / 10.0);
    format!("[{x}, {y}, {w}, {h}]")
}

impl Notice for Note {
    fn remedy(&self) -> Option<Remedy> {
        match self {
            Note::BoxesLeftOut { .. } | Note::PhotosLeftOut { .. } | Note::CacheCramped { .. } => {
                Some(Remedy::LargerCache)
            }
            Note::WeakFeatures { .. } => Some(Remedy::NetworkFeatures),
            Note::PhotosSampled { .. } => Some(Remedy::MoreEffort),
            _ => None,
        }
    }

    fn is_routine(&self) -> bool {
        matches!(
            self,
            Note::Chosen { .. }
                | Note::NetworkIsFaster
                | Note::TemplatesSuffice { .. }
                | Note::FeaturesChosen { .. }
                | Note::PhotosEmpty { .. }
        )
    }
}
