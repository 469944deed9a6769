//! What each effort spends, and the scale at which photos are searched.

use crate::detect::{DetectorParams, Effort};
use crate::features::Output;
use crate::geometry::graph::area;
use crate::{Photo, Rect, boxes};
use polycone_learn::regression::{Block, Examples, RandomFeatures};
use polycone_learn::stats::plain_quantile;
use polycone_nn::onnx::Tensor;
use std::sync::Arc;

/// The quantile of the boxes' sizes that stands for the small ones.
const SMALL: f64 = 0.15;
/// A class with fewer objects has no say of its own in the scale.
const OBJECTS_FOR_OWN_SCALE: usize = 8;
/// Enlarging a photo until a cell has fewer of its pixels a side than this shows nothing new.
const MIN_PIXELS_PER_CELL: f64 = 8.5;
/// A cell with so many of a photo's pixels a side shows them at about their own size.
const OWN_PIXELS_PER_CELL: f64 = 14.0;
/// Objects are small if they take this share of the most cells that a photo gets for their sake.
const SHARE_OF_AMPLE: f64 = 0.75;
/// Early layers tell colours and textures apart. From fewer objects than this, those would be learned in place of the class.
const OBJECTS_FOR_EARLY_LAYERS: usize = 250;
/// No photo is ever cut into more cells than this. They take about ten seconds.
pub const MAX_CELLS: f64 = 40_000.0;

pub struct Budget {
    /// The cells that a photo gets, however large its objects are.
    min_cells: f64,
    /// It gets so many as long as it need not be enlarged for that, which would blur the textures that the network knows.
    usual_cells: f64,
    /// The cells along a small object, as long as a photo then has no more than `ample_cells`.
    wanted_span: f64,
    /// The same across a narrow one, as long as the photo need not be enlarged for that.
    wanted_width: f64,
    /// The most cells that a photo gets for the sake of those two.
    ample_cells: f64,
    /// The cells along a small object, whatever it costs.
    needed_span: f64,
    /// Mirrored and zoomed copies are added until there are this many views to learn from.
    pub views: usize,
    /// The cells of all the views together, which bound the time that the network takes.
    pub training_cells: usize,
    /// The share of the usual number of examples that each fit gets.
    pub examples: f64,
    /// Each fit gets so many times the usual number of random ReLU features.
    pub breadth: usize,
    /// The most steps of gradient descent for the edge step.
    pub edge_steps: usize,
    /// What it takes from the network, given enough objects.
    layers: Output,
    /// Whether a far larger photo is searched more closely only if a part of it shows the need.
    pub probes: bool,
    /// Whether detection also searches each photo's mirror image.
    pub flips: bool,
    /// The cells of a further scale, for objects as small as the smallest labelled ones, or smaller.
    small_object_cells: Option<f64>,
    /// Whether the scale and each photo's views stay the same as photos are added, so that the network's outputs can
    /// be used again.
    pub is_steady: bool,
}

const FAST: Budget = Budget {
    min_cells: 160.0,
    usual_cells: 160.0,
    wanted_span: 2.0,
    wanted_width: 2.0,
    ample_cells: 240.0,
    needed_span: 0.55,
    views: 200,
    training_cells: 100_000,
    examples: 0.4,
    breadth: 1,
    edge_steps: 600,
    layers: Output::Shapes,
    probes: true,
    flips: false,
    small_object_cells: None,
    is_steady: false,
};

const NORMAL: Budget = Budget {
    min_cells: 200.0,
    usual_cells: 200.0,
    wanted_span: 2.5,
    wanted_width: 2.7,
    ample_cells: 900.0,
    needed_span: 1.2,
    views: 450,
    training_cells: 400_000,
    examples: 1.0,
    breadth: 1,
    edge_steps: 3000,
    layers: Output::Shapes,
    probes: true,
    flips: false,
    small_object_cells: None,
    is_steady: false,
};

const BEST: Budget = Budget {
    min_cells: 200.0,
    usual_cells: 600.0,
    wanted_span: 2.5,
    wanted_width: 3.5,
    ample_cells: 2000.0,
    needed_span: 1.8,
    views: 750,
    training_cells: 900_000,
    examples: 2.0,
    breadth: 2,
    edge_steps: 4800,
    layers: Output::Shapes,
    probes: false,
    flips: true,
    small_object_cells: Some(2400.0),
    is_steady: false,
};

impl Budget {
    /// For training again after every photo that is labelled. The network's outputs are cached, so it takes few layers.
    pub const REPEATED: Self = Self {
        min_cells: 300.0,
        wanted_width: 0.0,
        ample_cells: 1200.0,
        needed_span: 1.4,
        layers: Output::Objects,
        probes: false,
        views: 160,
        training_cells: 80_000,
        examples: 0.4,
        edge_steps: 0,
        flips: true,
        is_steady: true,
        ..NORMAL
    };

    pub fn of(effort: Effort) -> &'static Self {
        match effort {
            Effort::Fast => &FAST,
            Effort::Normal => &NORMAL,
            Effort::Best => &BEST,
        }
    }

    /// The cells that each photo is scaled to, so that the small objects of these photos can be seen.
    pub fn cells_per_photo(&self, photos: &[Photo]) -> f64 {
        let small_share = |area: fn(Rect) -> f64| {
            let mut shares = Vec::new();
            for photo in photos {
                let labelled = photo.objects.iter().filter(|object| !object.ignore);
                shares.extend(labelled.map(|object| (area(object.rect) / pixels(photo.size)) as f32));
            }
            f64::from(plain_quantile(shares, SMALL))
        };
        let [by_area, by_width] = [Rect::area, |rect: Rect| rect.shorter().powi(2)].map(small_share);
        let if_sharp = (self.wanted_width.powi(2) / by_width).max(self.usual_cells).min(cells_at_own_size(photos));
        let wanted = (self.wanted_span.powi(2) / by_area).max(if_sharp).min(self.ample_cells);
        let smallest = if self.is_steady { by_area.min(share_of_smallest_class(photos)) } else { by_area };
        let needed = self.needed_span.powi(2) / smallest;
        let useful = usual_pixels(photos) / MIN_PIXELS_PER_CELL.powi(2);
        let cells = wanted.max(needed).min(useful).clamp(self.min_cells, MAX_CELLS);
        let doublings = (cells / self.min_cells).log2().round();
        if self.is_steady { (self.min_cells * doublings.exp2()).min(MAX_CELLS) } else { cells }
    }

    /// The cells of any further scale for these photos' smallest objects. Tiny photos would only show false ones there.
    pub fn small_object_cells(&self, photos: &[Photo]) -> Option<f64> {
        self.small_object_cells.filter(|_| cells_at_own_size(photos) >= self.usual_cells)
    }

    /// What to take from the network for these photos.
    pub fn layers(&self, photos: &[Photo]) -> Output {
        let objects = photos.iter().flat_map(|photo| &photo.objects).filter(|object| !object.ignore).count();
        if objects >= OBJECTS_FOR_EARLY_LAYERS { self.layers } else { Output::Objects }
    }

    /// Whether it was small objects that decided on so many cells.
    pub fn is_for_small_objects(&self, cells: f64) -> bool {
        cells >= SHARE_OF_AMPLE * self.ample_cells
    }
}

/// What a fit sees of its `examples`: their `blocks`, and the usual `count` of random ReLU features or more.
pub fn random_features(
    examples: &Examples,
    blocks: &[Block],
    count: usize,
    params: &DetectorParams,
) -> Arc<RandomFeatures> {
    Arc::new(RandomFeatures::fit(&examples.sample(), blocks, Budget::of(params.effort).breadth * count, params.seed))
}

/// The share of its photo that a usual object has, in the class where that is least. Such a class may be too rare to
/// show in a quantile of all.
fn share_of_smallest_class(photos: &[Photo]) -> f64 {
    let usual_share = |class: &String| {
        let of_photo = |photo: &Photo| {
            Vec::from_iter(photo.usable(class).map(|(_, object)| (object.rect.area() / pixels(photo.size)) as f32))
        };
        let shares = Vec::from_iter(photos.iter().flat_map(of_photo));
        (shares.len() >= OBJECTS_FOR_OWN_SCALE).then(|| f64::from(plain_quantile(shares, 0.5)))
    };
    boxes::classes(photos).iter().filter_map(usual_share).fold(1.0, f64::min)
}

/// Those of the median photo.
pub fn usual_pixels(photos: &[Photo]) -> f64 {
    plain_quantile(photos.iter().map(|photo| pixels(photo.size) as f32), 0.5).into()
}

/// Those that show such a photo at about its own size.
fn cells_at_own_size(photos: &[Photo]) -> f64 {
    usual_pixels(photos) / OWN_PIXELS_PER_CELL.powi(2)
}

pub fn pixels(size: [usize; 2]) -> f64 {
    size[0] as f64 * size[1] as f64
}

/// About so many square `cells` over a photo of this size, across and down.
pub fn grid_size(size: [usize; 2], cells: f64) -> [usize; 2] {
    let cells_per_pixel = (cells / pixels(size)).sqrt();
    size.map(|side| (side as f64 * cells_per_pixel).round().min(cells).max(1.0) as usize)
}

pub fn grid_size_in_graph<'g>(size: Tensor<'g>, cells: Tensor<'g>) -> Tensor<'g> {
    (size * (cells / area(size)).sqrt()).round_half_up().min(cells.floor()).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Object;

    fn cells_for(photo_side: usize, object_side: f64) -> f64 {
        let object = Object::new(None, [0.0, 0.0, object_side, object_side]);
        NORMAL.cells_per_photo(&[Photo::new("", [photo_side; 2], vec![object])])
    }

    #[test]
    fn smaller_objects_get_more_cells_while_there_are_pixels_to_fill_them() {
        assert_eq!(cells_for(4000, 2000.0), NORMAL.min_cells);
        assert_eq!(cells_for(4000, 200.0), NORMAL.ample_cells);
        assert!((cells_for(4000, 48.0) - 10_000.0).abs() < 1.0);
        assert_eq!(cells_for(4000, 6.0), MAX_CELLS);
        assert_eq!(cells_for(425, 6.0), 2500.0);
    }

    #[test]
    fn narrow_objects_get_more_cells_unless_the_photo_would_be_enlarged() {
        let of_pole = |side: usize| {
            let pole = Object::new(None, [0.0, 0.0, side as f64 / 10.0, side as f64]);
            NORMAL.cells_per_photo(&[Photo::new("", [side; 2], vec![pole])]).round()
        };
        assert_eq!([of_pole(1000), of_pole(280)], [729.0, 400.0]);
    }

    #[test]
    fn the_best_effort_does_not_enlarge_a_small_photo_of_large_objects() {
        let cells = |side: usize| {
            let photos = [Photo::new("", [side; 2], vec![Object::new(None, [0.0, 0.0, side as f64, side as f64])])];
            (BEST.cells_per_photo(&photos).round(), BEST.small_object_cells(&photos))
        };
        assert_eq!([cells(1000), cells(238)], [(600.0, Some(2400.0)), (289.0, None)]);
    }

    #[test]
    fn labelling_gives_a_rare_class_of_small_objects_its_cells() {
        let cells = |specks: usize| {
            let object = |class: &str, side: f64| Object::new(Some(class.into()), [0.0, 0.0, side, side]);
            let objects = [vec![object("cell", 200.0); 100], vec![object("speck", 55.0); specks]].concat();
            Budget::REPEATED.cells_per_photo(&[Photo::new("", [1000; 2], objects)])
        };
        assert_eq!([cells(2), cells(10)], [300.0, 600.0]);
    }

    #[test]
    fn a_strip_gets_no_more_cells_than_any_other_photo() {
        assert_eq!(grid_size([640, 480], 300.0), [20, 15]);
        assert_eq!(grid_size([1_000_000, 1], 300.0), [300, 1]);
    }
}
