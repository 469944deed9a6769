//! Scanning templates over a pyramid, in a graph. It follows `search` and `scanner`.

use super::scales::{LIKELY_SHARE, ROUNDING, ScaleRange};
use super::tuning::Tuning;
use super::{Template, TemplateClass, TemplateDetector};
use crate::Result;
use crate::boxes::regression::{LONGEST_MOVE, MIRROR_SIGNS};
use crate::features::{FeatureMap, Handcrafted, NetworkMap, mirror_or_identity, mirrored};
use crate::geometry::graph::{Boxes, CLASS, HIT, area};
use crate::image;
use crate::pyramid::{MIN_SIDE_TO_HALVE, NUDGE};
use crate::template::{Shape, Weights};
use crate::windows::{ADDITIVE, ADDITIVE_TERMS};
use polycone_learn::Monitor;
use polycone_learn::baselines::Slab;
use polycone_learn::classifier::Method;
use polycone_nn::onnx::{Attribute, Filter, Tensor};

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

    let suppress = |(k, class): (usize, &TemplateClass)| {
        class.suppression.apply_in_graph(hits.keep(hits.0.entry(CLASS).equals(k as f32)).sorted())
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

    fn scan(&self, level: &Level<'g>) -> Result<Tensor<'g>> {
        let scan_one = |(class, template): (usize, &Template)| {
            let largest_found = level.nominal * (template.shape.shorter() * self.scales.step.sqrt());
            let is_wanted = largest_found.at_least(self.smallest[class] * ROUNDING).float();
            let times = is_wanted * has_room(level.cells.grid_size(), &template.shape);
            self.image.graph.collect(times, HIT, |_| {
                let cells = self.padded(level.cells, &template.shape);
                let sides = if template.paired { &[false, true][..] } else { &[false] };
                let hits = sides.iter().map(|&flipped| self.peaks(class, template, flipped, level, cells));
                Ok(Tensor::concat(0, &Vec::from_iter(hits)))
            })
        };
        Ok(Tensor::concat(0, &self.templates().map(scan_one).collect::<Result<Vec<_>>>()?))
    }

    /// With the cells beyond the edges that the shape's windows reach.
    fn padded(&self, cells: Tensor<'g>, shape: &Shape) -> Tensor<'g> {
        let outside = Vec::from_iter(self.map.outside().into_iter().map(f32::from));
        let outside = cells.graph.array(&[outside.len(), 1, 1], &outside);
        (cells - outside).with_zeros_round(shape.padding().map(|side| side as i64)) + outside
    }

    /// The windows that score above the class's floor and no lower than their neighbours, as hits.
    fn peaks(
        &self,
        class: usize,
        template: &Template,
        flipped: bool,
        level: &Level<'g>,
        cells: Tensor<'g>,
    ) -> Tensor<'g> {
        let graph = cells.graph;
        let own = &self.detector.classes[class];
        let shape = &template.shape;
        let mirror_image = flipped.then(|| template.weights.mirrored(shape, &mirror_or_identity(self.map)));
        let scores = self.scores(mirror_image.as_ref().unwrap_or(&template.weights), shape, cells);
        let neighbourhood = [("kernel_shape", Attribute::Ints(&[3; 2])), ("pads", Attribute::Ints(&[1; 4]))];
        let is_peak = scores.at_least(scores.apply("MaxPool", &[], &neighbourhood)).and(scores.above(own.floor()));

        let to_middle = [0, 1].map(|axis| shape.first_corner()[axis] as f64 + shape.window[axis] as f64 / 2.0);
        let mut middles = level.origin + (scores.grid_size().places() + graph.pair(to_middle)) * level.pitch;
        let mut size = graph.pair(shape.object) * level.pitch;
        if !template.regressor.ridge.weights.is_empty() {
            let moves = self.moves(template, flipped, cells).to_rows().clamp(-LONGEST_MOVE, LONGEST_MOVE);
            middles = middles + moves.slice(1, 0..2) * size;
            size = size * moves.slice(1, 2..4).exp();
        }
        let mut boxes = Boxes::around(middles, size);
        if own.extent.clipped {
            let low = boxes.low().relu();
            boxes = Boxes::new(low, (boxes.high().min(self.image.grid_size()) - low).relu());
        }
        let scores = scores.to_rows();
        let hits = Boxes(Tensor::concat(1, &[boxes.0, scores, scores.filled_with(class as f32)]));
        hits.keep(is_peak.to_rows().and(boxes.shorter().above(0.0))).0
    }

    /// Each window's score. With `|x − c| = 2·max(x, c) − x − c`, all but the maximum is a convolution.
    fn scores(&self, weights: &Weights, shape: &Shape, cells: Tensor<'g>) -> Tensor<'g> {
        let method = self.detector.params.method;
        let cells = if method == Method::Additive { expanded(cells) } else { cells };
        let (linear, bend, constant) = weights.scanning_form();
        let mut values = convolved(cells, shape, &[&linear], &[constant as f32]);
        if !bend.is_empty() {
            values = values + bent(cells, shape, &weights.vertex, &bend);
        }
        let Slab { low, high } = Slab::OF_POSITIVES;
        if method == Method::Bfhc { (values - low).min(high - values) } else { values }
    }

    /// How each window's box should move.
    fn moves(&self, template: &Template, flipped: bool, cells: Tensor<'g>) -> Tensor<'g> {
        let all = &template.regressor.ridge.weights;
        let mut filters = Vec::new();
        let mut constants = Vec::new();
        for function in all.chunks(all.len() / MIRROR_SIGNS.len()) {
            let (weights, constant) = function.split_at(function.len() - 1);
            let cols = template.shape.window[0];
            filters.push(if flipped {
                mirrored(weights, cols, &mirror_or_identity(self.map))
            } else {
                weights.to_vec()
            });
            constants.extend_from_slice(constant);
        }
        let moves = convolved(cells, &template.shape, &Vec::from_iter(filters.iter().map(Vec::as_slice)), &constants);
        if flipped { moves * cells.graph.array(&[MIRROR_SIGNS.len(), 1, 1], &MIRROR_SIGNS) } else { moves }
    }
}

/// Each filter has a weight for each value of a window, cell by cell.
fn convolved<'g>(cells: Tensor<'g>, shape: &Shape, filters: &[&[f32]], constants: &[f32]) -> Tensor<'g> {
    let [cols, rows] = shape.window;
    let weights = cells.graph.array(&[filters.len(), rows, cols, filters[0].len() / shape.area()], &filters.concat());
    cells.apply("Conv", &[weights.transpose(&[0, 3, 1, 2]), cells.graph.list(constants)], &[])
}

/// `bend·max(x, vertex)` for each window `x`, one line of its cells at a time.
fn bent<'g>(cells: Tensor<'g>, shape: &Shape, vertex: &[u8], bend: &[f32]) -> Tensor<'g> {
    let graph = cells.graph;
    let [cols, rows] = shape.window;
    let line = vertex.len() / rows;
    let positions = cells.grid_size() - graph.pair([cols, rows].map(|side| side as f64 - 1.0));
    let columns = positions.entry(0).range().unsqueeze(&[1]) + graph.list(&[cols as f32]).range();
    let lines = cells.transpose(&[2, 3, 1, 0]).gather(1, columns.int()).reshape(&[0, 0, -1]);
    let term = |y: usize| {
        let own = lines.between(&[0], graph.list(&[y as f32]), positions.entry(1) + y as f32);
        let vertex = Vec::from_iter(vertex[y * line..][..line].iter().copied().map(f32::from));
        own.max(graph.list(&vertex)).matmul(graph.list(&bend[y * line..][..line]))
    };
    (1..rows).fold(term(0), |sum, y| sum + term(y))
}

/// Each channel as the additive kernel's values.
fn expanded(cells: Tensor<'_>) -> Tensor<'_> {
    let table = Vec::from_iter(ADDITIVE.as_flattened().iter().copied().map(f32::from));
    let table = cells.graph.array(&[ADDITIVE.len(), ADDITIVE_TERMS], &table);
    table.gather(0, cells.to_rows().int()).reshape(&[0, -1]).to_grid(cells.grid_size())
}
