//! A trained defect model, and running it.

use super::calibrate::{Calibration, photos_lacking_for, threshold_accepting};
use super::cones::Cones;
use super::describe::Describer;
use super::heat_map::HeatMap;
use super::params::{DefectParams, check_accept};
use super::places::Places;
use crate::features::{Backbone, CellGrid};
use crate::tones::ToneRange;
use crate::{Image, Note, Result};
use polycone_learn::{Monitor, require};

/// A photo that was given as good, and looks unlike the others.
#[derive(Clone, Debug)]
pub struct OddPhoto {
    /// What it was called.
    pub name: String,
    /// Its heat when it was held out.
    pub heat: f32,
}

/// What training saw.
#[derive(Clone, Debug)]
pub struct Record {
    /// What the model's own network was made from.
    pub network: Backbone,
    /// The held-out heats of the good photos, rising.
    pub good_heats: Vec<f32>,
    /// The heats of the bad photos.
    pub bad_heats: Vec<f32>,
    /// The hottest good photos, in falling order.
    pub oddest: Vec<OddPhoto>,
    /// From 0 for a texture, to 1 for parts that always lie alike.
    pub alignment: f64,
}

/// Finds what is unlike the good photos that it was trained on. It holds its network.
#[derive(Clone)]
#[non_exhaustive]
pub struct DefectModel {
    #[doc(hidden)]
    pub params: DefectParams,
    #[doc(hidden)]
    pub describer: Describer,
    #[doc(hidden)]
    pub cones: Cones,
    #[doc(hidden)]
    pub places: Option<Places>,
    #[doc(hidden)]
    pub calibration: Calibration,
    #[doc(hidden)]
    pub record: Record,
    /// How deep images are scaled, if it was trained on such.
    #[doc(hidden)]
    pub tone_range: Option<ToneRange>,
}

impl std::fmt::Debug for DefectModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DefectModel").field("params", &self.params).field("grid", &self.grid()).finish_non_exhaustive()
    }
}

impl DefectModel {
    #[doc(hidden)]
    pub fn new(
        params: DefectParams,
        describer: Describer,
        cones: Cones,
        places: Option<Places>,
        calibration: Calibration,
        record: Record,
    ) -> Self {
        Self { params, describer, cones, places, calibration, record, tone_range: None }
    }

    /// The settings that it was given.
    pub fn params(&self) -> &DefectParams {
        &self.params
    }

    /// The cells across and down that a photo is divided into.
    pub fn grid(&self) -> [usize; 2] {
        self.describer.grid
    }

    /// Whether each place must look as it does in the good photos.
    pub fn uses_position(&self) -> bool {
        self.places.is_some()
    }

    /// The names and the held-out scores of the good photos that look least like the others, the oddest first. A
    /// model file does not keep them.
    pub fn oddest_photos(&self) -> Vec<(&str, f64)> {
        let scored = self.record.oddest.iter().map(|odd| (odd.name.as_str(), self.calibration.score(odd.heat).into()));
        scored.collect()
    }

    /// How odd each part of a photo is.
    pub fn heat_map(&self, image: &Image, monitor: Monitor<'_>) -> Result<HeatMap> {
        self.heat_map_of_cells(&self.describer.describe(&*image.toned(self.tone_range)?, monitor)?, image.size())
    }

    /// What is left of that after the network's pass.
    #[doc(hidden)]
    pub fn heat_map_of_cells(&self, cells: &CellGrid, size: [usize; 2]) -> Result<HeatMap> {
        let channels = cells.channels;
        require!(self.cones.channels() == channels, Model, "it was not trained on cells of {channels} channels");
        let from_places = self.places.as_ref().map(|places| places.distances(cells));
        let scores = self.calibration.scores(self.cones.distances(&cells.values), from_places, cells.size);
        Ok(HeatMap::new(scores, cells.size, size))
    }

    /// A copy that accepts this share of good photos.
    pub fn accepting(&self, share: f64, monitor: Monitor<'_>) -> Result<Self> {
        check_accept(share)?;
        self.note_if_too_few_for(share, monitor);
        let mut model = self.clone();
        model.params.accept = Some(share);
        model.calibration.threshold = threshold_accepting(&self.record.good_heats, share);
        Ok(model)
    }

    pub(super) fn note_if_too_few_for(&self, accept: f64, monitor: Monitor<'_>) {
        let photos = self.record.good_heats.len();
        if let Some(needed) = photos_lacking_for(accept, photos) {
            monitor.notify(Note::TooFewGoodPhotos { photos, needed, accept });
        }
    }

    /// Refuses one that came from a file and could not have come from training.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<()> {
        self.params.check()?;
        require!(self.describer.is_whole() && self.cones.is_whole(), Model, "its cones or its grid are not whole");
        let places_fit = self.places.iter().all(|places| places.fits(self.describer.count(), self.cones.channels()));
        let is_gauged = self.calibration.is_whole() && self.calibration.places.is_some() == self.places.is_some();
        require!(
            places_fit && is_gauged && !self.record.good_heats.is_empty(),
            Model,
            "its parts do not fit each other"
        );
        Ok(())
    }
}
