//! Scanning templates over a pyramid, in a graph. It follows `search` and `scanner`.

use super::scales::{LIKELY_SHARE, ROUNDING, ScaleRange};
use super::scan_graph::{self, Peaks, Side};
use super::tuning::Tuning;
use super::{Template, TemplateClass, TemplateDetector};
use crate::Result;
use crate::boxes::regression::{LONGEST_MOVE, MIRROR_SIGNS};
use crate::features::{FeatureMap, Handcrafted, NetworkMap, mirror_or_identity, mirrored};
use crate::geometry::graph::{Boxes, CLASS, HIT, area};
use crate::image;
use crate::pyramid::{MIN_SIDE_TO_HALVE, NUDGE};
use crate::template::Shape;
use polycone_learn::Monitor;
use polycone_nn::onnx::{Filter, Tensor};
use std::collections::BTreeMap;

/// No pyramid spans a greater ratio of scales.
const WIDEST_RANGE: f64 = 1e6;

/// One level's cells, and how they lie in the photo.
struct Level<'g> {
    cells: Tensor<'g>,
    /// The photo's pixels in a cell, across and down, and before that was rounded.
    pitch: Tensor<'g>,
    nominal: Tensor<'g>,
    /// Where the first cell starts.
    origin: Tensor<'g>,
}

struct Search<'a, 'g> {
    detector: &'a TemplateDetector,
    map: &'a dyn FeatureMap,
    /// The map's cells of an image, in the graph.
    cells_of: &'a dyn Fn(Tensor<'g>) -> Result<Tensor<'g>>,
    scales: ScaleRange,
    image: Tensor<'g>,
    /// For each class, the shorter side of the smallest box.
    smallest: Vec<Tensor<'g>>,
}

impl TemplateDetector {
    /// The hits of every class, with their decision values.
    pub(in crate::detect) fn find_in_graph<'g>(&self, image: Tensor<'g>) -> Result<Boxes<'g>> {
        let Some((backbone, axes)) = self.params.backbone.as_ref().zip(self.axes.as_ref()) else {
            let map = Handcrafted::new(self.features, self.cell);
            return find(self, &map, &|level| Ok(map.in_graph(level)), image);
        };
        let map = NetworkMap::new(backbone.encoder_to_keep(Monitor::default())?, axes)?;
        find(self, &map, &|level| map.in_graph(level), image)
    }
}

fn find<'g>(
    detector: &TemplateDetector,
    map: &dyn FeatureMap,
    cells_of: &dyn Fn(Tensor<'g>) -> Result<Tensor<'g>>,
    image: Tensor<'g>,
) -> Result<Boxes<'g>> {
    let tuning = Tuning::for_cost(map.cost());
    let mean_side = area(image.grid_size()).sqrt();
    let smallest_of = |class: &TemplateClass| {
        let by_share = mean_side * class.extent.smallest_share;
        let smallest = by_share.min(class.extent.smallest);
        if tuning.skips_finest_scales { smallest.max(by_share * LIKELY_SHARE) } else { smallest }
    };
    let scales = ScaleRange::new(detector.cell, &detector.params, tuning);
    let smallest = detector.classes.iter().map(smallest_of).collect();
    let hits = Boxes(Search { detector, map, cells_of, scales, image, smallest }.hits()?);

    if hits.0.length(0).known() == Some(vec![0.0]) {
        return Ok(hits);
    }
    let suppress = |(k, class): (usize, &TemplateClass)| {
        class.suppression.apply_in_graph(hits.keep_hits(hits.0.entry(CLASS).equals(k as f32)).sorted())
    };
    let kept = detector.classes.iter().enumerate().map(suppress).collect::<Result<Vec<_>>>()?;
    Ok(Boxes(Tensor::concat(0, &kept)))
}

/// For each pair of cells across and down, whether a level of that size has room for the shape.
fn has_room<'g>(cells: Tensor<'g>, shape: &Shape) -> Tensor<'g> {
    cells.at_least(cells.graph.pair(shape.min_cells().map(|side| side as f64))).float().smallest(-1)
}

/// A level's pixels, from the smallest halving of the image that is large enough.
fn resized<'g>(image: Tensor<'g>, size: Tensor<'g>) -> Result<Tensor<'g>> {
    let graph = image.graph;
    let half_size = |source: Tensor<'g>| (source.grid_size() / 2.0).ceil();
    let can_halve = |source: Tensor<'g>| {
        let allowed = source.grid_size().at_least(MIN_SIDE_TO_HALVE as f32).and(half_size(source).at_least(size));
        allowed.float().smallest(0).above(0.0)
    };
    let halve = |_, [source]: [Tensor<'g>; 1]| -> Result<_> {
        let half = image::graph::resized(source, half_size(source), Filter::PillowBilinear);
        Ok(([half], can_halve(half)))
    };
    let [source] = graph.repeat_while(graph.list(&[WIDEST_RANGE.log2() as f32]), can_halve(image), [image], halve)?;
    Ok(image::graph::resized(source, size, Filter::PillowBilinear))
}

impl<'g> Search<'_, 'g> {
    /// Each with the position of its class.
    fn templates(&self) -> impl Iterator<Item = (usize, &Template)> {
        let classes = self.detector.classes.iter().enumerate();
        classes.flat_map(|(k, class)| class.templates.iter().map(move |template| (k, template)))
    }

    /// A row for each level: its cells across and down, and its nominal pitch.
    fn levels(&self) -> Tensor<'g> {
        let graph = self.image.graph;
        let ScaleRange { cell, step, min_pitch, .. } = self.scales;
        let pitches = Vec::from_iter(self.templates().map(|(k, own)| self.smallest[k] / own.shape.shorter()));
        let finest = Tensor::concat(0, &pitches).smallest(0).max(min_pitch);
        let first = ((finest / cell as f32).ln() / step.ln()).round();
        let powers = first + graph.list(&[WIDEST_RANGE.log(step).ceil() as f32]).range().unsqueeze(&[1]);
        let nominal = |powers: Tensor<'g>| (powers * step.ln()).exp() * cell as f32;
        let spans = |powers: Tensor<'g>| (self.image.grid_size() / nominal(powers) + NUDGE).round_half_up();

        let rooms = Vec::from_iter(self.templates().map(|(_, own)| has_room(spans(powers), &own.shape)));
        let is_of_use = Tensor::concat(1, &rooms).largest(1).above(0.0);
        let is_new = (spans(powers - 1.0) - spans(powers)).sum(1).above(0.0).or(powers.equals(first));
        Tensor::concat(1, &[spans(powers), nominal(powers)]).keep(is_of_use.and(is_new))
    }

    fn hits(&self) -> Result<Tensor<'g>> {
        let graph = self.image.graph;
        let cell = self.scales.cell as f32;
        let shifts = self.detector.params.steps() as f32;
        let levels = self.levels();
        graph.collect(levels.length(0), HIT, |k| {
            let level = levels.row(k);
            let span = level.slice(0, 0..2);
            let pitch = self.image.grid_size() / span;
            let resized = resized(self.image, span * cell)?;
            graph.collect(graph.list(&[shifts * shifts]), HIT, |phase| {
                let parts = Tensor::concat(0, &[phase.remainder(shifts), (phase / shifts).floor()]);
                let shift = (parts * cell / shifts).floor();
                let size = span - shift.above(0.0).float();
                graph.collect(size.smallest(0).min(1.0), HIT, |_| {
                    let cells = (self.cells_of)(resized.crop(shift, shift + size * cell))?;
                    self.scan(&Level { cells, pitch, nominal: level.entry(2), origin: pitch * shift / cell })
                })
            })
        })
    }

    /// Templates whose windows reach alike are scanned together.
    fn scan(&self, level: &Level<'g>) -> Result<Tensor<'g>> {
        let graph = self.image.graph;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (class, template @ Template { shape, paired, .. }) in self.templates() {
            let sides =
                [false, true].into_iter().take(1 + usize::from(*paired)).map(|flipped| (class, template, flipped));
            groups.entry((shape.window, shape.padding(), shape.min_cells())).or_default().extend(sides);
        }
        let scan_group = |members: Vec<(usize, &Template, bool)>| {
            let shape = &members[0].1.shape;
            let is_wanted = |&(class, template, _): &(usize, &Template, bool)| {
                let largest_found = level.nominal * (template.shape.shorter() * self.scales.step.sqrt());
                largest_found.at_least(self.smallest[class] * ROUNDING)
            };
            let wanted = Vec::from_iter(members.iter().map(is_wanted));
            let times = Tensor::concat(0, &wanted).float().largest(0) * has_room(level.cells.grid_size(), shape);
            graph.collect(times, HIT, |_| {
                let sides = Vec::from_iter(
                    members.iter().map(|&(class, template, flipped)| self.side(class, template, flipped)),
                );
                let cells = self.padded(level.cells, shape);
                let peaks =
                    graph.in_scope("scan", || scan_graph::peaks(cells, &sides, shape, self.detector.params.method));
                let hits =
                    members.iter().zip(&wanted).zip(peaks).map(|((&(class, template, _), &is_wanted), peaks)| {
                        self.hits_at(peaks, class, &template.shape, level, is_wanted)
                    });
                Ok(Tensor::concat(0, &Vec::from_iter(hits)))
            })
        };
        Ok(Tensor::concat(0, &groups.into_values().map(scan_group).collect::<Result<Vec<_>>>()?))
    }

    fn side(&self, class: usize, Template { weights, shape, regressor, .. }: &Template, flipped: bool) -> Side {
        let floor = self.detector.classes[class].floor();
        let moves = &regressor.ridge.weights;
        if !flipped {
            return Side { weights: weights.clone(), floor, moves: moves.clone() };
        }
        let mirror = mirror_or_identity(self.map);
        let mirror_image = |(function, sign): (&[f32], f32)| {
            let (weights, constant) = function.split_at(function.len() - 1);
            [&mirrored(weights, shape.window[0], &mirror), constant]
                .concat()
                .into_iter()
                .map(move |weight| sign * weight)
        };
        let functions = moves.chunks((moves.len() / MIRROR_SIGNS.len()).max(1)).zip(MIRROR_SIGNS);
        Side { weights: weights.mirrored(shape, &mirror), floor, moves: functions.flat_map(mirror_image).collect() }
    }

    /// With the cells beyond the edges that the shape's windows reach.
    fn padded(&self, cells: Tensor<'g>, shape: &Shape) -> Tensor<'g> {
        let outside = Vec::from_iter(self.map.outside().into_iter().map(f32::from));
        let outside = cells.graph.array(&[outside.len(), 1, 1], &outside);
        (cells - outside).with_zeros_round(shape.padding().map(|side| side as i64)) + outside
    }

    /// Those of the `peaks` that score above the class's floor, if their template `is_wanted` on this level.
    fn hits_at(
        &self,
        peaks: Peaks<'g>,
        class: usize,
        shape: &Shape,
        level: &Level<'g>,
        is_wanted: Tensor<'g>,
    ) -> Tensor<'g> {
        let graph = self.image.graph;
        let own = &self.detector.classes[class];
        let to_middle = [0, 1].map(|axis| shape.first_corner()[axis] as f64 + shape.window[axis] as f64 / 2.0);
        let mut middles = level.origin + (peaks.places + graph.pair(to_middle)) * level.pitch;
        let mut size = graph.pair(shape.object) * level.pitch;
        if let Some(moves) = peaks.moves.map(|moves| moves.clamp(-LONGEST_MOVE, LONGEST_MOVE)) {
            middles = middles + moves.slice(1, 0..2) * size;
            size = size * moves.slice(1, 2..4).exp();
        }
        let mut boxes = Boxes::around(middles, size);
        if own.extent.clipped {
            let low = boxes.low().relu();
            boxes = Boxes::new(low, (boxes.high().min(self.image.grid_size()) - low).relu());
        }
        let hits = Boxes(Tensor::concat(1, &[boxes.0, peaks.scores, peaks.scores.filled_with(class as f32)]));
        hits.keep_hits((peaks.scores.above(own.floor()).float() * is_wanted.float() * boxes.shorter()).above(0.0)).0
    }
}
