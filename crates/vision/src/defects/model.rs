//! A trained defect model, and running it.

use super::calibrate::{Calibration, photos_lacking_for, threshold_accepting};
use super::cones::Cones;
use super::describe::Describer;
use super::heat_map::HeatMap;
use super::params::{DefectParams, check_accept};
use super::places::Places;
use crate::features::{Backbone, CellGrid};
use crate::tones::ToneRange;
use crate::{Image, Note, Result, image};
use polycone_learn::{Monitor, require};
use polycone_nn::onnx::{DataType, Filter, Graph, Side, Tensor};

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

/// What a [`DefectModel`] is made of.
#[derive(Clone)]
pub struct DefectParts {
    /// The settings that it was given.
    pub params: DefectParams,
    /// From a photo to its cells.
    pub describer: Describer,
    /// What good cells look like anywhere.
    pub cones: Cones,
    /// What they look like at each place, if position is used.
    pub places: Option<Places>,
    /// From distances to scores.
    pub calibration: Calibration,
    /// What training saw.
    pub record: Record,
    /// How deep images are scaled, if it was trained on such.
    pub tone_range: Option<ToneRange>,
}

/// Finds what is unlike the good photos that it was trained on. It holds its network.
#[derive(Clone)]
pub struct DefectModel {
    pub(super) parts: DefectParts,
}

impl std::fmt::Debug for DefectModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DefectModel")
            .field("params", &self.parts.params)
            .field("grid", &self.grid())
            .finish_non_exhaustive()
    }
}

impl DefectModel {
    /// The model of these parts.
    pub fn new(parts: DefectParts) -> Self {
        Self { parts }
    }

    /// What its network was made from, so that a loaded model can be told where that file is.
    pub fn backbone_mut(&mut self) -> &mut Backbone {
        &mut self.parts.record.network
    }

    /// What it is made of.
    pub fn parts(&self) -> &DefectParts {
        &self.parts
    }

    /// The settings that it was given.
    pub fn params(&self) -> &DefectParams {
        &self.parts.params
    }

    /// The cells across and down that a photo is divided into.
    pub fn grid(&self) -> [usize; 2] {
        self.parts.describer.grid
    }

    /// Whether each place must look as it does in the good photos.
    pub fn uses_position(&self) -> bool {
        self.parts.places.is_some()
    }

    /// The names and the held-out scores of the good photos that look least like the others, the oddest first. A
    /// model file does not keep them.
    pub fn oddest_photos(&self) -> Vec<(&str, f64)> {
        let scored = self
            .parts
            .record
            .oddest
            .iter()
            .map(|odd| (odd.name.as_str(), self.parts.calibration.score(odd.heat).into()));
        scored.collect()
    }

    /// How odd each part of a photo is.
    pub fn heat_map(&self, image: &Image, monitor: Monitor<'_>) -> Result<HeatMap> {
        self.heat_map_of_cells(
            &self.parts.describer.describe(&*image.toned(self.parts.tone_range)?, monitor)?,
            image.size(),
        )
    }

    /// The heat map of a photo of this `size`, from the network's cells.
    pub fn heat_map_of_cells(&self, cells: &CellGrid, size: [usize; 2]) -> Result<HeatMap> {
        let channels = cells.channels;
        require!(self.parts.cones.channels() == channels, Model, "it was not trained on cells of {channels} channels");
        let from_places = self.parts.places.as_ref().map(|places| places.distances(cells));
        let scores = self.parts.calibration.scores(self.parts.cones.distances(&cells.values), from_places, cells.size);
        Ok(HeatMap::new(scores, cells.size, size))
    }

    /// The scores of rows of cells, as a matrix in a graph.
    fn scores_in_graph<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let DefectParts { cones, places, calibration, .. } = &self.parts;
        let from_places = places.as_ref().map(|places| places.distances_in_graph(cells));
        calibration.scores_in_graph(cones.distances_in_graph(cells), from_places, self.grid())
    }

    /// The content of an ONNX file. Its input is `image`, and its outputs are the photo's `score` and a `heat_map` of
    /// its size.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let graph = Graph::of_tensors();
        let image = image::graph::input(&graph);
        let cells = self.parts.describer.describe_in_graph(image, self.parts.cones.channels())?;
        let scores = graph.in_scope("cones", || self.scores_in_graph(cells));
        scores.reshape(&[-1]).largest(0).output("score", DataType::Float, &[Side::Fixed(1)]);
        let heat_map = scores.unsqueeze(&[0, 1]).resize_grid(image.grid_size(), Filter::Bilinear);
        let shape = [Side::Free("height"), Side::Free("width")];
        heat_map.reshape_to(image.sides(2..4)).output("heat_map", DataType::Float, &shape);
        Ok(graph.finish(&[("threshold", "0".into())]))
    }

    /// A copy that accepts this share of good photos.
    pub fn accepting(&self, share: f64, monitor: Monitor<'_>) -> Result<Self> {
        check_accept(share)?;
        self.note_if_too_few_for(share, monitor);
        let mut model = self.clone();
        model.parts.params.accept = Some(share);
        model.parts.calibration.threshold = threshold_accepting(&self.parts.record.good_heats, share);
        Ok(model)
    }

    pub(super) fn note_if_too_few_for(&self, accept: f64, monitor: Monitor<'_>) {
        let photos = self.parts.record.good_heats.len();
        if let Some(needed) = photos_lacking_for(accept, photos) {
            monitor.notify(Note::TooFewGoodPhotos { photos, needed, accept });
        }
    }

    /// Refuses one that came from a file and could not have come from training.
    pub fn validate(&self) -> Result<()> {
        self.parts.params.check()?;
        require!(
            self.parts.describer.is_whole() && self.parts.cones.is_whole(),
            Model,
            "its cones or its grid are not whole"
        );
        let places_fit = self
            .parts
            .places
            .iter()
            .all(|places| places.fits(self.parts.describer.count(), self.parts.cones.channels()));
        let is_gauged =
            self.parts.calibration.is_whole() && self.parts.calibration.places.is_some() == self.parts.places.is_some();
        require!(
            places_fit && is_gauged && !self.parts.record.good_heats.is_empty(),
            Model,
            "its parts do not fit each other"
        );
        Ok(())
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;
    use crate::Photo;
    use crate::features::Encoder;
    use polycone_learn::select::Groups;
    use polycone_nn::onnx::{evaluate, max_difference};

    #[test]
    fn the_graph_scores_cells_alike() {
        let (grid, channels) = ([9, 7], 10);
        let cells_of = |photo: usize| {
            let mut rng = fastrand::Rng::with_seed(photo as u64);
            let values = (0..grid[0] * grid[1] * channels).map(|at| rng.f32() + (at % 7) as f32 * rng.f32()).collect();
            Ok(CellGrid { size: grid, channels, values })
        };
        let photos = vec![Photo::new("", grid, Vec::new()); 10];
        let network = Backbone::new(String::new(), String::new(), None);
        let describer = Describer { encoder: Encoder::new([].into()), grid };
        let cells = cells_of(photos.len()).unwrap();
        for position in [false, true] {
            let params = DefectParams { position: Some(position), ..DefectParams::default() };
            let copies = Groups::singletons(photos.len());
            let model =
                params.fit_cells(&network, &describer, &photos, &copies, 1.0, &cells_of, Monitor::default()).unwrap();
            assert!(model.parts.cones.axes.len() > 1 && model.uses_position() == position);
            let native = Vec::from_iter(model.heat_map_of_cells(&cells, grid).unwrap().pixels(grid));
            let found = evaluate(|graph| model.scores_in_graph(graph.array(&[cells.count(), channels], &cells.values)));
            assert!(max_difference(&found, &native) < 1e-3);
        }
    }
}
