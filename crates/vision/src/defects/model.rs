//! A trained defect model, and running it.

use super::calibrate::Calibration;
use super::cones::{Cones, by_depth};
use super::describe::Describer;
use super::heat_map::{HeatMap, ORDINARY_SCORE};
use super::inventory::Inventory;
use super::params::{DefectParams, check_accept};
use super::places::Places;
use super::shapes::Shapes;
use super::threshold::{photos_lacking_for, threshold_accepting};
use super::turns::Turns;
use crate::export::OnnxOptions;
use crate::features::{Backbone, CellGrid};
use crate::tones::ToneRange;
use crate::{Image, Note, Result};
use polycone_learn::{Monitor, require};
use polycone_nn::onnx::{DataType, Filter, Side, Tensor};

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
    /// The heats of good photos with a defect painted on.
    pub painted_heats: Vec<f32>,
    /// The hottest good photos, in falling order.
    pub oddest: Vec<OddPhoto>,
    /// From 0 for a texture, to 1 for parts that always lie alike.
    pub alignment: f64,
    /// Which turned copies were learned from.
    pub turns: Turns,
    /// The shapes of the good photos.
    pub shapes: Shapes,
}

/// What a [`DefectModel`] is made of.
#[derive(Clone)]
pub struct DefectParts {
    /// The settings that it was given.
    pub params: DefectParams,
    /// From a photo to its cells.
    pub describer: Describer,
    /// What good cells look like anywhere, at each depth of the network.
    pub cones: Vec<Cones>,
    /// What they look like at each place, if position is used.
    pub places: Option<Places>,
    /// How much of each kind of cell a good photo has, if there were enough to tell.
    pub inventory: Option<Inventory>,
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

    /// How odd each part of a photo is. A photo of another shape than the good ones is stretched, with a note.
    pub fn heat_map(&self, image: &Image, monitor: Monitor<'_>) -> Result<HeatMap> {
        self.parts.record.shapes.note_if_unlike(image.size(), monitor);
        let cells = self.parts.describer.describe(&*image.toned(self.parts.tone_range)?, monitor)?;
        self.heat_map_of_cells(&cells, image.size())
    }

    /// The channels of each depth.
    fn depths(&self) -> Vec<usize> {
        self.parts.cones.iter().map(Cones::channels).collect()
    }

    /// The heat map of a photo of this `size`, from the network's cells.
    fn heat_map_of_cells(&self, cells: &CellGrid, size: [usize; 2]) -> Result<HeatMap> {
        let DefectParts { describer, cones, places, inventory, calibration, .. } = &self.parts;
        let region = &describer.region;
        let channels = cells.channels;
        require!(
            self.depths().iter().sum::<usize>() == channels,
            Model,
            "it was not trained on cells of {channels} channels"
        );
        let parts = by_depth(&cells.values, &self.depths());
        let distances =
            Vec::from_iter(cones.iter().zip(&parts).map(|(cones, part)| region.levelled(cones.distances(part))));
        let from_places = places.as_ref().map(|places| region.levelled(places.distances(cells)));
        let mut scores = calibration.scores(&distances, from_places, cells.size);
        region.fill_outside(&mut scores, ORDINARY_SCORE);
        let of_inventory = |Inventory { kinds, usual }: &Inventory| {
            usual.distance(&kinds.counts(region.among(parts[parts.len() - 1].chunks(kinds.channels))))
        };
        Ok(HeatMap::new(scores, cells.size, size)
            .with_whole(calibration.inventory_score(inventory.as_ref().map(of_inventory))))
    }

    /// The scores of rows of cells as a matrix in a graph, and the photo's.
    fn scores_in_graph<'g>(&self, cells: Tensor<'g>) -> [Tensor<'g>; 2] {
        let DefectParts { describer, cones, places, inventory, calibration, .. } = &self.parts;
        let Describer { grid, region, .. } = describer;
        let mut end = 0;
        let part = |width: usize| {
            end += width as i64;
            cells.slice(1, end - width as i64..end)
        };
        let parts = Vec::from_iter(self.depths().into_iter().map(part));
        let of_depth = |(cones, &part): (&Cones, _)| region.levelled_in_graph(cones.distances_in_graph(part));
        let distances = Tensor::concat(1, &Vec::from_iter(cones.iter().zip(&parts).map(of_depth)));
        let from_places = places.as_ref().map(|places| region.levelled_in_graph(places.distances_in_graph(cells)));
        let scores = calibration.scores_in_graph(distances, from_places, *grid);
        let scores = region.filled_in_graph(scores, &[grid[1], grid[0]], || cells.graph.list(&[ORDINARY_SCORE]));
        let of_inventory =
            inventory.as_ref().map(|own| own.distance_in_graph(region.among_in_graph(parts[parts.len() - 1])));
        let whole = calibration.inventory_score_in_graph(of_inventory).map(|score| score.reshape(&[1]));
        [scores, whole.into_iter().fold(scores.reshape(&[-1]).largest(0), Tensor::max)]
    }

    /// The content of an ONNX file. Its input is `image`, and its outputs are the photo's `score` and a `heat_map` of
    /// its size.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        self.to_onnx_with(&OnnxOptions::default())
    }

    /// The same, at any fixed size.
    pub fn to_onnx_with(&self, options: &OnnxOptions) -> Result<Vec<u8>> {
        let graph = options.graph()?;
        let image = options.input(&graph);
        let cells = self.parts.describer.describe_in_graph(image, self.depths().iter().sum())?;
        let [scores, score] = graph.in_scope("cones", || self.scores_in_graph(cells));
        score.output("score", DataType::Float, &[Side::Fixed(1)]);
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
            let DefectParts { record, calibration, .. } = &self.parts;
            let missed = record.painted_heats.iter().filter(|&&heat| calibration.score(heat) <= 0.0).count();
            monitor.notify(Note::TooFewGoodPhotos {
                photos,
                needed,
                accept,
                painted: record.painted_heats.len(),
                missed,
            });
        }
    }

    /// Refuses one that came from a file and could not have come from training.
    pub fn validate(&self) -> Result<()> {
        self.parts.params.check()?;
        let DefectParts { describer, cones, places, inventory, calibration, record, .. } = &self.parts;
        let are_whole = describer.is_whole() && !cones.is_empty() && cones.iter().all(Cones::is_whole);
        require!(are_whole, Model, "its cones or its grid are not whole");
        let depths = self.depths();
        let parts_fit = places.iter().all(|places| places.fits(describer.count(), depths.iter().sum()))
            && inventory.iter().all(|inventory| inventory.fits(depths[depths.len() - 1]));
        let is_gauged = calibration.fits(depths.len())
            && calibration.places.is_some() == places.is_some()
            && calibration.inventory.is_some() == inventory.is_some();
        require!(parts_fit && is_gauged && !record.good_heats.is_empty(), Model, "its parts do not fit each other");
        Ok(())
    }
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;
    use crate::defects::calibrate::{Gauge, Scale};
    use crate::defects::inventory::{Kinds, UsualCounts};
    use crate::defects::places::PlaceSums;
    use crate::defects::region::Region;
    use crate::features::{Encoder, Output};
    use polycone_nn::onnx::{evaluate, max_difference};

    const GRID: [usize; 2] = [9, 7];
    const DEPTHS: [usize; 2] = [4, 6];

    fn cells_of(photo: u64) -> CellGrid {
        let mut rng = fastrand::Rng::with_seed(photo);
        let channels = DEPTHS.iter().sum();
        let values = (0..GRID[0] * GRID[1] * channels).map(|at| rng.f32() + (at % 7) as f32 * rng.f32()).collect();
        CellGrid { size: GRID, channels, values }
    }

    /// A model with every part, whose inventory has this `unit`.
    fn model(region: Region, unit: f32) -> DefectModel {
        let monitor = Monitor::default();
        let photos = Vec::from_iter((0..10).map(cells_of));
        let parts = by_depth(&Vec::from_iter(photos.iter().flat_map(|cells| cells.values.clone())), &DEPTHS);
        let cones_of = |(cells, channels): (&Vec<f32>, usize)| {
            Cones::fit(cells, channels, &Cones::groups(cells, channels, 0, monitor).unwrap(), monitor).unwrap()
        };
        let mut sums = PlaceSums::new(GRID, photos[0].channels);
        photos.iter().for_each(|cells| sums.add_photo(cells));
        let kinds = Kinds::fit(&parts[1], DEPTHS[1], 0, monitor).unwrap();
        let counts =
            Vec::from_iter(parts[1].chunks(parts[1].len() / 10).map(|own| kinds.counts(own.chunks(DEPTHS[1]))));
        let usual = UsualCounts::fit(&kinds, &Vec::from_iter(counts.iter().map(Vec::as_slice))).unwrap();
        let gauge = Gauge { usual: 0.5, unit: 1.5 };
        let scale =
            |weights: [f32; 2], passes| Scale { weights: weights.into(), passes, gauge, ceiling: 0.8, steepness: 1.5 };
        let scales = vec![scale([1.0, 0.5], 1), scale([0.0, 1.2], 4)];
        DefectModel::new(DefectParts {
            params: DefectParams::default(),
            describer: Describer { encoder: Encoder::new([].into()), grid: GRID, output: Output::Depths, region },
            cones: parts.iter().zip(DEPTHS).map(cones_of).collect(),
            places: Some(sums.finish()),
            inventory: Some(Inventory { kinds, usual }),
            calibration: Calibration {
                scales,
                places: Some(Gauge { usual: 0.1, unit: 0.3 }),
                inventory: Some(Gauge { usual: 0.0, unit }),
                threshold: 1.2,
            },
            record: Record {
                network: Backbone::new(String::new(), String::new(), None),
                good_heats: vec![1.0],
                bad_heats: Vec::new(),
                painted_heats: Vec::new(),
                oddest: Vec::new(),
                alignment: 1.0,
                turns: Turns::default(),
                shapes: Shapes::of(&[GRID]),
            },
            tone_range: None,
        })
    }

    #[test]
    fn the_graph_scores_cells_alike() {
        let cells = cells_of(10);
        let some = Region((0..cells.count()).map(|cell| cell % GRID[0] > 2).collect());
        for (region, unit) in [(Region::default(), 100.0), (some, 0.1)] {
            let model = model(region, unit);
            model.validate().unwrap();
            let native = model.heat_map_of_cells(&cells, GRID).unwrap();
            let [map, score] = [0, 1].map(|output| {
                evaluate(|graph| {
                    model.scores_in_graph(graph.array(&[cells.count(), cells.channels], &cells.values))[output]
                })
            });
            assert!(max_difference(&map, &Vec::from_iter(native.pixels(GRID))) < 1e-3);
            assert!(max_difference(&score, &[native.score() as f32]) < 1e-3);
            assert_eq!(native.pixels(GRID).all(|own| f64::from(own) + 0.1 < native.score()), unit < 1.0);
        }
    }
}
