//! The feature map that a detector's templates scan, in a graph.

use super::{handcrafted, photo};
use crate::Result;
use crate::networks::Wanted;
use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_learn::Monitor;
use polycone_learn::pca::Axes;
use polycone_vision::Image;
use polycone_vision::detect::Detector;
use polycone_vision::features::{Cost, Encoder, FeatureMap, Features, UNIT, network};

pub struct LevelCells<'a> {
    detector: &'a Detector,
    map: Box<dyn FeatureMap + 'a>,
    network: Option<NetworkCells<'a>>,
}

struct NetworkCells<'a> {
    encoder: Encoder,
    /// The channels of its cells.
    width: usize,
    axes: &'a Axes,
}

impl<'a> LevelCells<'a> {
    /// This loads the network, if there is one.
    pub fn of(detector: &'a Detector) -> Result<Self> {
        let monitor = Monitor::default();
        let map = detector.feature_map(monitor)?;
        let mut network = None;
        if let Some((backbone, axes)) = detector.params().backbone.as_ref().zip(detector.axes.as_ref()) {
            let one_cell = Image::new(1, 1, 1, &[0])?.resized([map.cell(); 2]);
            let width = backbone.network(monitor)?.cells(one_cell.view())?.len();
            network = Some(NetworkCells { encoder: backbone.encoder(monitor)?, width, axes });
        }
        Ok(Self { detector, map, network })
    }

    pub fn cost(&self) -> Cost {
        self.map.cost()
    }

    pub fn outside(&self) -> Vec<u8> {
        self.map.outside()
    }

    pub fn mirror(&self) -> Vec<usize> {
        self.map.mirror().unwrap_or_else(|| (0..self.map.channels()).collect())
    }

    /// The cells of an image whose sides are whole numbers of them.
    pub fn cells<'g>(&self, image: Tensor<'g>) -> Result<Tensor<'g>> {
        let cell = self.map.cell();
        let Some(NetworkCells { encoder, width, axes }) = &self.network else {
            return Ok(handcrafted::cells(image, self.detector.features, cell));
        };
        let in_pixels = |cells: Tensor<'g>| cells * cell as f32;
        let describe = |from, to| photo::cells(encoder, image.crop(in_pixels(from), in_pixels(to)), Wanted::Cells);
        let tiling = crate::networks::tiling(encoder);
        let mut wide = photo::in_tiles(image.grid_size() / cell as f32, tiling, *width, describe)?;
        if let Some(fine_cell) = network::detail_cell(cell).filter(|_| axes.centre.len() > *width) {
            let fineness = cell / fine_cell;
            let fine = handcrafted::cells(image, Features::HogColour, fine_cell);
            let quarters = fine.apply("SpaceToDepth", &[], &[("blocksize", Attribute::Int(fineness as i64))]);
            wide = Tensor::concat(1, &[wide, quarters * (network::DETAIL / (fineness as f32 * UNIT))]);
        }
        let bytes = photo::projected(wide, axes, &vec![network::GAIN * UNIT; axes.rank]) + f32::from(network::ZERO);
        let spare = self.map.channels() - axes.rank;
        Ok(bytes.round_half_up().clamp(0.0, f32::from(u8::MAX)).with_spare_channels(spare))
    }
}
