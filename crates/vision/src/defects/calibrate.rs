//! Putting distances on one scale, by photos that the cones, the places and the inventory had not seen.
//!
//! A cell's *heat* is the greatest of its gauged distances. A photo's is that of its hottest cell, or of its inventory.

use super::heat_map::{peak, smoothed, smoothed_in_graph};
use super::params::DefectParams;
use super::threshold::{MIN_THRESHOLD, as_other_parts, threshold_accepting, threshold_between, usual_share};
use polycone_learn::{SortByFloat, kernels, metrics, stats};
use polycone_nn::onnx::Tensor;

/// The passes of smoothing that bad photos choose among. The first is the usual one, and the last the wide scale's.
const PASSES: [usize; 3] = [1, 0, 4];
/// A heat of 1 is the peak of the good photo at this quantile. That is near the threshold, so that no kind of distance
/// raises it for the others by its long tail. Bad photos among the good do not reach down to it.
const UNIT_QUANTILE: f64 = 0.85;
/// That peak is taken to lie at least this share above an ordinary cell's distance, and at least so far.
const MIN_RISE: f32 = 0.1;
const MIN_UNIT: f32 = 1e-3;
/// The inventory's distance has a long tail. Its median has this heat, and it reaches 1 at that quantile, but no sooner
/// than this factor above the median, and this distance.
const INVENTORY_MEDIAN_HEAT: f32 = 0.6;
const INVENTORY_MIN_FACTOR: f32 = 1.4;
const INVENTORY_MIN_DISTANCE: f32 = 2.0;
/// Each further scale's heat counts this much, so that it decides only where it sees clearly more than the first.
const FURTHER_SCALE_SHARE: f32 = 0.85;
/// The wide scale's heat goes no higher than this, or it would draw a wide halo round every strong defect.
const WIDE_CEILING: f32 = 2.0;
/// Under 1 it falls so many times as fast. One defect changes every deep cell a little, which would haze the whole map.
const WIDE_STEEPNESS: f32 = 2.0;
/// So many bad photos change the settings, if they gain so much AUROC.
const MIN_BAD: usize = 3;
const MIN_GAIN: f64 = 0.03;

/// Puts one kind of distance on the scale of heat.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    /// The distance of an ordinary cell, whose heat is 0.
    pub usual: f32,
    /// How much further a heat of 1 lies.
    pub unit: f32,
}

impl Gauge {
    fn fit<'a>(extents: impl Iterator<Item = &'a Extent> + Clone, smoothing: usize) -> Self {
        let usual = stats::plain_quantile(extents.clone().map(|extent| extent.mean), 0.5);
        let high = stats::plain_quantile(extents.map(|extent| extent.peaks[smoothing]), UNIT_QUANTILE);
        Self { usual, unit: (high - usual).max(MIN_RISE * usual).max(MIN_UNIT) }
    }

    fn of_inventory(distances: &[f32]) -> Self {
        let [median, high] = [0.5, UNIT_QUANTILE].map(|q| stats::plain_quantile(distances.iter().copied(), q));
        let high = high.max(INVENTORY_MIN_FACTOR * median).max(INVENTORY_MIN_DISTANCE);
        let unit = (high - median) / (1.0 - INVENTORY_MEDIAN_HEAT);
        Self { usual: high - unit, unit }
    }

    fn heat(self, distance: f32) -> f32 {
        (distance - self.usual) / self.unit
    }
}

/// What is kept of one photo's distances of one kind.
pub struct Extent {
    mean: f32,
    /// One for each of the [`PASSES`].
    peaks: [f32; PASSES.len()],
}

fn after_passes(distances: Vec<f32>, passes: usize, grid: [usize; 2]) -> Vec<f32> {
    (0..passes).fold(distances, |distances, _| smoothed(&distances, grid))
}

impl Extent {
    pub fn of(distances: &[f32], grid: [usize; 2]) -> Self {
        let mean = stats::total(distances) as f32 / distances.len() as f32;
        Self { mean, peaks: PASSES.map(|passes| peak(&after_passes(distances.to_vec(), passes, grid))) }
    }
}

/// Each cell's weighted sum of its distances at the depths.
pub fn mixed(by_depth: &[Vec<f32>], weights: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; by_depth[0].len()];
    by_depth.iter().zip(weights).for_each(|(distances, &weight)| kernels::add(distances, weight, &mut sums));
    sums
}

/// The weights of the depths that are tried: all, all but the first of several, and then each alone. Each depth counts by the
/// inverse of its `unit`.
pub fn mixes(units: &[f32]) -> Vec<Vec<f32>> {
    let mix = |is_in: &dyn Fn(usize) -> bool| {
        Vec::from_iter(units.iter().enumerate().map(|(depth, unit)| f32::from(is_in(depth)) / unit.max(MIN_UNIT)))
    };
    let alone = (0..units.len()).map(|only| mix(&|depth| depth == only));
    [mix(&|_| true), mix(&|depth| depth > 0 || units.len() == 1)].into_iter().chain(alone).collect()
}
/// The positions of the first three.
const ALL_DEPTHS: usize = 0;
const DEEPER: usize = 1;
const SHALLOWEST: usize = 2;

/// A photo's distances from what was fitted without it.
pub struct HeldOut {
    /// One for each of the [`mixes`].
    pub cones: Vec<Extent>,
    pub places: Option<Extent>,
    pub inventory: Option<f32>,
}

/// One way of looking at the distances from the cones.
#[derive(Clone, Debug)]
pub struct Scale {
    /// What each depth's distance counts.
    pub weights: Vec<f32>,
    /// The passes of smoothing.
    pub passes: usize,
    /// For the result.
    pub gauge: Gauge,
    /// The most heat that it gives.
    pub ceiling: f32,
    /// How many times as fast its heat falls under 1.
    pub steepness: f32,
}

impl Scale {
    fn heat(&self, distance: f32) -> f32 {
        let heat = self.gauge.heat(distance);
        heat.min((heat - 1.0) * self.steepness + 1.0).min(self.ceiling)
    }
}

/// How distances become scores.
#[derive(Clone, Debug)]
pub struct Calibration {
    /// The finest first. Distances from the places are smoothed as that one's are.
    pub scales: Vec<Scale>,
    /// For the distance from the places, if position is used.
    pub places: Option<Gauge>,
    /// For the inventory's, if there is one.
    pub inventory: Option<Gauge>,
    /// The heat at which a score is 0.
    pub threshold: f32,
}

impl Calibration {
    /// Each cell's score.
    pub(super) fn scores(&self, by_depth: &[Vec<f32>], from_places: Option<Vec<f32>>, grid: [usize; 2]) -> Vec<f32> {
        let mut heats = vec![f32::MIN; by_depth[0].len()];
        let mut raise = |distances: Vec<f32>, passes: usize, heat_of: &dyn Fn(f32) -> f32| {
            for (heat, distance) in heats.iter_mut().zip(after_passes(distances, passes, grid)) {
                *heat = heat.max(heat_of(distance));
            }
        };
        for scale in &self.scales {
            raise(mixed(by_depth, &scale.weights), scale.passes, &|distance| scale.heat(distance));
        }
        if let Some((distances, gauge)) = from_places.zip(self.places) {
            raise(distances, self.passes(), &|distance| gauge.heat(distance));
        }
        heats.into_iter().map(|heat| self.score(heat)).collect()
    }

    /// The same in a graph, as a matrix. `by_depth` has a column for each depth.
    pub(super) fn scores_in_graph<'g>(
        &self,
        by_depth: Tensor<'g>,
        from_places: Option<Tensor<'g>>,
        grid: [usize; 2],
    ) -> Tensor<'g> {
        let heat_of = |distances: Tensor<'g>, passes: usize, gauge: Gauge| {
            let matrix = distances.reshape(&[grid[1] as i64, grid[0] as i64]);
            ((0..passes).fold(matrix, |matrix, _| smoothed_in_graph(matrix, grid)) - gauge.usual) / gauge.unit
        };
        let of_scale = |scale: &Scale| {
            let heat = heat_of((by_depth * by_depth.graph.list(&scale.weights)).sum(1), scale.passes, scale.gauge);
            heat.min((heat - 1.0) * scale.steepness + 1.0).min(scale.ceiling)
        };
        let of_places = from_places.zip(self.places).map(|(distances, gauge)| heat_of(distances, self.passes(), gauge));
        let heats = self.scales[1..].iter().map(of_scale).chain(of_places).fold(of_scale(&self.scales[0]), Tensor::max);
        heats / self.threshold - 1.0
    }

    /// The score of an inventory at this `distance`, if there is one.
    pub(super) fn inventory_score(&self, distance: Option<f32>) -> Option<f32> {
        Some(self.score(self.inventory?.heat(distance?)))
    }

    /// The same in a graph.
    pub(super) fn inventory_score_in_graph<'g>(&self, distance: Option<Tensor<'g>>) -> Option<Tensor<'g>> {
        let Gauge { usual, unit } = self.inventory?;
        Some((distance? - usual) / unit / self.threshold - 1.0)
    }

    /// The passes of smoothing at the finest scale.
    pub fn passes(&self) -> usize {
        self.scales[0].passes
    }

    /// The score of so much heat.
    pub fn score(&self, heat: f32) -> f32 {
        heat / self.threshold - 1.0
    }

    pub(super) fn fits(&self, depths: usize) -> bool {
        let is_sound = |gauge: &Gauge| gauge.usual.is_finite() && gauge.unit >= MIN_UNIT;
        let fits =
            |scale: &Scale| scale.weights.len() == depths && PASSES.contains(&scale.passes) && is_sound(&scale.gauge);
        let scales_fit = !self.scales.is_empty() && self.scales.iter().all(fits);
        scales_fit && self.places.iter().chain(&self.inventory).all(is_sound) && self.threshold >= MIN_THRESHOLD
    }
}

/// The distances of all the photos that were held out.
pub struct Evidence<'a> {
    pub mixes: &'a [Vec<f32>],
    /// Those of the good photos, or of a lone one's retakes.
    pub good: &'a [HeldOut],
    /// Those of a lone photo's mirror images. Several photos have none.
    pub mirrored: &'a [HeldOut],
    pub bad: &'a [HeldOut],
    /// Those of good photos with a defect painted on.
    pub painted: &'a [HeldOut],
}

/// One choice of settings, with the heat that it gives each photo.
pub struct Trial {
    pub calibration: Calibration,
    pub good: Vec<f32>,
    pub bad: Vec<f32>,
    pub painted: Vec<f32>,
}

impl Trial {
    /// The `mix` and the `smoothing` are positions. Without a `mix`, all depths are looked at together. So are the shallow
    /// cells alone, for what is fine, and the deeper at a wide scale, for what is faint.
    fn new(evidence: &Evidence<'_>, mix: Option<usize>, smoothing: usize, uses_position: bool) -> Self {
        let good = evidence.good;
        let usual = vec![(ALL_DEPTHS, smoothing), (SHALLOWEST, smoothing), (DEEPER, PASSES.len() - 1)];
        let looks = mix.map_or(usual, |mix| vec![(mix, smoothing)]);
        let scale = |(number, &(mix, smoothing)): (usize, &(usize, usize))| {
            let Gauge { usual, unit } = Gauge::fit(good.iter().map(|photo| &photo.cones[mix]), smoothing);
            let is_wide = number > 0 && mix == DEEPER;
            Scale {
                weights: evidence.mixes[mix].clone(),
                passes: PASSES[smoothing],
                gauge: Gauge { usual, unit: if number > 0 { unit / FURTHER_SCALE_SHARE } else { unit } },
                ceiling: if is_wide { WIDE_CEILING } else { f32::MAX },
                steepness: if is_wide { WIDE_STEEPNESS } else { 1.0 },
            }
        };
        let scales = Vec::from_iter(looks.iter().enumerate().map(scale));
        let places = uses_position.then(|| Gauge::fit(good.iter().flat_map(|photo| &photo.places), smoothing));
        let inventories: Option<Vec<f32>> = good.iter().map(|photo| photo.inventory).collect();
        let inventory = inventories.map(|distances| Gauge::of_inventory(&distances));
        let heat = |photo: &HeldOut| {
            let by_cones = scales.iter().zip(&looks).map(|(scale, &(mix, k))| scale.heat(photo.cones[mix].peaks[k]));
            let by_place = places.zip(photo.places.as_ref()).map(|(gauge, own)| gauge.heat(own.peaks[smoothing]));
            let by_inventory = inventory.zip(photo.inventory).map(|(gauge, own)| gauge.heat(own));
            by_cones.chain(by_place).chain(by_inventory).fold(f32::MIN, f32::max)
        };
        let [good, mirrored, bad, painted] = [good, evidence.mirrored, evidence.bad, evidence.painted]
            .map(|photos| Vec::from_iter(photos.iter().map(heat)));
        let good = if mirrored.is_empty() { good } else { vec![as_other_parts(&good, &mirrored)] };
        Self { calibration: Calibration { scales, places, inventory, threshold: 1.0 }, good, bad, painted }
    }

    /// The usual settings, unless others tell the bad photos from the good clearly better. `positions` are the choices
    /// of whether to use position, with the usual one first.
    pub fn best(evidence: &Evidence<'_>, positions: &[bool], params: &DefectParams) -> Self {
        let mut best = Self::new(evidence, None, 0, positions[0]);
        if evidence.bad.len() >= MIN_BAD {
            let mut to_beat = best.auroc().map(|auroc| auroc + MIN_GAIN);
            let mixes = std::iter::once(None).chain((0..evidence.mixes.len()).map(Some));
            let looks = mixes.flat_map(|mix| (0..PASSES.len()).map(move |smoothing| (mix, smoothing)));
            for ((mix, smoothing), &uses_position) in
                looks.flat_map(|look| positions.iter().map(move |uses| (look, uses)))
            {
                let trial = Self::new(evidence, mix, smoothing, uses_position);
                if trial.auroc() > to_beat {
                    to_beat = trial.auroc();
                    best = trial;
                }
            }
        }
        let heats = best.rising_heats();
        best.calibration.threshold = match params.accept {
            None if !best.bad.is_empty() => threshold_between(&heats, &best.bad),
            None => threshold_accepting(&heats, usual_share(&heats, &best.painted)),
            Some(share) => threshold_accepting(&heats, share),
        };
        best
    }

    pub fn auroc(&self) -> Option<f64> {
        metrics::auroc(self.good.iter().map(|&heat| (heat, false)).chain(self.bad.iter().map(|&heat| (heat, true))))
    }

    /// The positions of the good photos, the hottest first.
    pub fn hottest_first(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.good.len());
        order.sort_falling(|&k| self.good[k]);
        order
    }

    /// The heats of the good photos.
    pub fn rising_heats(&self) -> Vec<f32> {
        self.hottest_first().into_iter().rev().map(|photo| self.good[photo]).collect()
    }
}
