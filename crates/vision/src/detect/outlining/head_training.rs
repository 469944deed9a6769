//! Training the mask head by AdamW, on jittered boxes round objects whose masks are known.

use super::head::{CELLS, CONVS, Inputs, MaskHead, SIDE};
use crate::detect::one_pass::{ViewCells, jittered};
use crate::features::CellGrid;
use crate::masks::Mask;
use crate::masks::patch::{self, in_frame, sampled};
use crate::{Image, Rect};
use polycone_learn::AdamW;
use polycone_learn::kernels;
use rayon::prelude::*;
use std::ops::Range;

/// An example keeps so many times its box's sides, at this many pixels a side.
const CONTEXT: f64 = 1.9;
const KEPT_SIDE: usize = 72;
/// A step has so many groups of examples, which are worked on at once.
const GROUPS: usize = 4;
const EXAMPLES_PER_GROUP: usize = 2;
/// The rate rises to this over the first steps, and then falls in a line to nothing.
const RATE: f32 = 5e-3;
const WARM_UP_STEPS: f32 = 20.0;
const WEIGHT_DECAY: f32 = 0.05;
/// The share of the cells' values that is dropped (Srivastava and others, 2014), out of 256.
const DROPOUT: u8 = 64;
/// Edges are moved by shares with a deviation in this range, as those of found boxes are.
const JITTER: Range<f64> = 0.01..0.09;
const FULL: f32 = u8::MAX as f32;

/// One object with its mask.
pub struct Example<'a> {
    /// The position of its photo.
    pub source: usize,
    rect: Rect,
    photo_size: [usize; 2],
    /// The part of the photo that it keeps.
    frame: Rect,
    pixels: CellGrid<u8>,
    coverage: CellGrid<u8>,
    /// The views that show it.
    views: Vec<&'a ViewCells>,
}

/// Adds to `sums` the gradient of the mean cross-entropy with the `coverage`.
fn add_gradient(head: &MaskHead, inputs: Inputs, coverage: &CellGrid, sums: &mut [f32]) {
    let (tape, output) = head.run(inputs);
    let logits = &tape.get(output).values;
    let slope = |(logit, wanted): (&f32, &f32)| (1.0 / (1.0 + (-logit).exp()) - wanted) / logits.len() as f32;
    let values = logits.iter().zip(&coverage.values).map(slope).collect();
    tape.backward(output, CellGrid { values, ..*coverage }, sums);
}

impl<'a> Example<'a> {
    /// `None` if none of its photo's `views` shows it.
    pub fn new(source: usize, image: &Image, rect: Rect, mask: &Mask, views: &[&'a ViewCells]) -> Option<Self> {
        let photo_size = image.size();
        let views = Vec::from_iter(views.iter().copied().filter(|view| view.shows(rect.clipped(photo_size))));
        let frame = patch::pixels_round(Rect::around(rect.centre(), CONTEXT * rect.w, CONTEXT * rect.h), photo_size);
        let size = [KEPT_SIDE; 2];
        let pixels = CellGrid { size, channels: 3, values: image.resized_part(frame, size).to_rgb() };
        let [corner, extent] = [[frame.x, frame.y], [frame.w, frame.h]].map(|pair| pair.map(|at| at as usize));
        let whole = Rect { x: 0.0, y: 0.0, ..frame };
        let coverage = sampled(&mask.bitmap(corner, extent), whole, size).map(|share| (FULL * share).round() as u8);
        (!views.is_empty()).then_some(Self { source, rect, photo_size, frame, pixels, coverage, views })
    }

    /// The inputs for a box near its own, and the share of each logit's cell that the mask covers.
    fn draw(&self, rng: &mut fastrand::Rng) -> (Inputs, CellGrid) {
        let deviation = JITTER.start + rng.f64() * (JITTER.end - JITTER.start);
        let rect = jittered(self.rect, deviation, self.photo_size, rng);
        let view = self.views[rng.usize(..self.views.len())];
        let mut region = patch::region(rect, self.photo_size);
        // Cells know on which side of an object they lie. So a mirrored view's stay as they are, and the rest is mirrored.
        if view.is_flipped {
            region = Rect { x: region.x + region.w, w: -region.w, ..region };
        }
        let mut cells = view.sampled(region, CELLS);
        let mut draws = vec![0; cells.values.len()];
        rng.fill(&mut draws);
        let gain = 256.0 / (256.0 - f32::from(DROPOUT));
        cells.values.iter_mut().zip(draws).for_each(|(value, draw)| *value *= if draw < DROPOUT { 0.0 } else { gain });

        let kept = in_frame(region, self.frame, [KEPT_SIDE; 2]);
        let inputs = Inputs::new(&cells, sampled(&self.pixels, kept, [SIDE; 2]), rect, region);
        (inputs, sampled(&self.coverage, kept, [SIDE; 2]).map(|share| share / FULL))
    }
}

/// A head on its way through so many steps.
pub struct HeadTraining {
    pub head: MaskHead,
    optimiser: AdamW,
    rng: fastrand::Rng,
}

impl HeadTraining {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let head = MaskHead { weights: CONVS.random(&mut rng) };
        Self { optimiser: AdamW::new(head.weights.len(), WEIGHT_DECAY), head, rng }
    }

    /// The one after so many that are `done`, of all the `steps`. There must be some `examples`.
    pub fn step(&mut self, examples: &[&Example<'_>], done: usize, steps: usize) {
        let seeds = [(); GROUPS].map(|()| self.rng.u64(..));
        let of_group = |&seed: &u64| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut sums = vec![0.0; self.head.weights.len()];
            for _ in 0..EXAMPLES_PER_GROUP {
                let (inputs, coverage) = examples[rng.usize(..examples.len())].draw(&mut rng);
                add_gradient(&self.head, inputs, &coverage, &mut sums);
            }
            sums
        };
        let mut mean = vec![0.0; self.head.weights.len()];
        for sums in seeds.par_iter().map(of_group).collect::<Vec<_>>() {
            kernels::add(&sums, 1.0 / (GROUPS * EXAMPLES_PER_GROUP) as f32, &mut mean);
        }
        let rate = RATE * ((done + 1) as f32 / WARM_UP_STEPS).min(1.0) * (1.0 - done as f32 / steps as f32);
        self.optimiser.step(&mut self.head.weights, &mean, rate);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::one_pass::CELL_CHANNELS;

    #[test]
    fn each_layers_gradient_equals_the_numerical_one() {
        const STEP: f32 = 1e-3;
        let mut rng = fastrand::Rng::with_seed(0);
        let head = MaskHead { weights: CONVS.random(&mut rng).iter().map(|weight| 2.0 * weight).collect() };
        let [cells, pixels, coverage] =
            [(CELLS, CELL_CHANNELS, 0.2), (SIDE, 3, 255.0), (SIDE, 1, 1.0)].map(|(side, channels, most)| CellGrid {
                size: [side; 2],
                channels,
                values: (0..side * side * channels).map(|_| most * rng.f32()).collect(),
            });
        let [rect, region] = [[2.0, 2.0, 10.0, 10.0], [0.0, 0.0, 14.0, 14.0]].map(Rect::from);
        let inputs = || Inputs::new(&cells, pixels.clone(), rect, region);
        let mut gradient = vec![0.0; head.weights.len()];
        add_gradient(&head, inputs(), &coverage, &mut gradient);
        for layer in 0..CONVS.0.len() {
            // Along the gradient itself, the slope is its length. Any wrong part would make that too long.
            let own = &gradient[CONVS.range(layer)];
            let length = kernels::norm(own);
            let loss_at = |distance: f32| {
                let mut moved = head.clone();
                kernels::add(own, distance / length, &mut moved.weights[CONVS.range(layer)]);
                let (tape, output) = moved.run(inputs());
                let pairs = tape.get(output).values.iter().zip(&coverage.values);
                pairs.map(|(logit, wanted)| f64::from(logit.exp().ln_1p() - wanted * logit)).sum::<f64>()
                    / (SIDE * SIDE) as f64
            };
            let slope = (loss_at(STEP) - loss_at(-STEP)) as f32 / (2.0 * STEP);
            assert!((slope / length - 1.0).abs() < 0.02, "layer {layer}: {slope} and {length}");
        }
    }
}
