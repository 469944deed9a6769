//! The windows that one template is trained on, within a bounded number.

use super::params::Mirror;
use super::template::{ADDITIVE, Shape, Weights};
use crate::features::{UNIT, mirrored};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x16};
use polycone_learn::{Row, Rows, kernel, kernels};
use std::collections::{HashMap, HashSet};

/// Which window of which shot an example is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub shot: usize,
    pub level: usize,
    pub corner: [isize; 2],
    pub flipped: bool,
}

#[derive(Clone)]
pub struct Example {
    pub place: Place,
    pub cells: Vec<u8>,
    /// For a positive, the position of its object in the shot.
    pub object: usize,
    /// Its share of C: a window and its reflection share one object's weight.
    pub weight: f32,
    /// Its multiplier in the last solve, from which the next one starts.
    pub alpha: f32,
    /// Its decision value when it was last scored.
    pub score: f32,
    /// For regression: how its box, or its part, should move.
    pub target: [f32; 4],
}

impl Example {
    pub fn new(place: Place, cells: Vec<u8>, score: f32) -> Self {
        Self { place, cells, object: 0, weight: 1.0, alpha: 0.0, score, target: [0.0; 4] }
    }

    /// A window that belongs to no shot.
    pub fn alone(cells: Vec<u8>) -> Self {
        Self::new(Place { shot: 0, level: 0, corner: [0; 2], flipped: false }, cells, 0.0)
    }

    /// The same example as the mirrored photo would give it.
    pub fn mirrored(&self, shape: &Shape, mirror: &[usize]) -> Self {
        let [dx, dy, dw, dh] = self.target;
        let place = Place { flipped: !self.place.flipped, ..self.place };
        Self { place, cells: mirrored(&self.cells, shape.window[0], mirror), target: [-dx, dy, dw, dh], ..*self }
    }
}

/// One template in training.
pub struct Pupil {
    pub class: usize,
    pub component: usize,
    pub shape: Shape,
    /// Never `Auto` once the first examples are in.
    pub mirror: Mirror,
    pub positives: Vec<Example>,
    pub negatives: Vec<Example>,
    /// The places of the negatives.
    pub known: HashSet<Place>,
    /// Windows on and beside objects, for box regression.
    pub neighbours: Vec<Example>,
    /// The most examples that it may hold, of all three kinds.
    pub capacity: usize,
    pub weights: Weights,
}

impl Pupil {
    /// Whether the window is among its negatives.
    pub fn holds(&self, place: Place) -> bool {
        self.known.contains(&place)
    }

    /// Adds the negatives that it does not hold yet. When it is full, the lowest scores go.
    pub fn add_negatives(&mut self, found: Vec<Example>) {
        self.negatives.extend(found.into_iter().filter(|example| self.known.insert(example.place)));
        let room = self.room();
        if self.negatives.len() > room {
            // Support vectors stay: without them the next solve would undo what they taught.
            self.negatives.sort_by(|a, b| (b.alpha > 0.0).cmp(&(a.alpha > 0.0)).then(b.score.total_cmp(&a.score)));
            self.negatives.drain(room..).for_each(|example| _ = self.known.remove(&example.place));
        }
    }

    /// Swaps the positives and neighbours from these shots for new ones. A positive that stays keeps its multiplier.
    pub fn replace(&mut self, shots: &[usize], mut positives: Vec<Example>, neighbours: Vec<Example>) {
        let stale = |example: &Example| shots.contains(&example.place.shot);
        let gone: Vec<(Place, f32)> = self
            .positives
            .extract_if(.., |example| stale(example))
            .map(|example| (example.place, example.alpha))
            .collect();
        let usual = gone.iter().map(|example| example.1).sum::<f32>() / positives.len().max(1) as f32;
        let old: HashMap<Place, f32> = gone.into_iter().collect();
        positives.iter_mut().for_each(|example| example.alpha = old.get(&example.place).copied().unwrap_or(usual));
        self.positives.extend(positives);
        self.neighbours.retain(|example| !stale(example));
        self.neighbours.extend(neighbours);
        self.neighbours.drain(..self.neighbours.len().saturating_sub((self.capacity / 8).min(4000)));
    }

    /// Stand-in negatives for photos without background: the positives with their cells shuffled.
    pub fn scrambled_positives(&self, channels: usize, seed: u64) -> Vec<Example> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let scramble = |example: &Example| {
            let mut cells: Vec<&[u8]> = example.cells.chunks(channels).collect();
            rng.shuffle(&mut cells);
            Example::new(example.place, cells.concat(), 0.0)
        };
        self.positives.iter().map(scramble).collect()
    }

    /// The most negatives that it may hold.
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.positives.len() + self.capacity / 8).max(self.capacity / 4)
    }
}

/// Examples as rows of feature values, decoded as they are read.
pub struct Windows<'a> {
    pub examples: Vec<&'a Example>,
    /// Whether each byte becomes the additive kernel's three values.
    pub additive: bool,
}

impl<'a> Windows<'a> {
    pub fn of(examples: impl IntoIterator<Item = &'a Example>) -> Self {
        Self { examples: examples.into_iter().collect(), additive: false }
    }
}

impl Rows for Windows<'_> {
    fn len(&self) -> usize {
        self.examples.len()
    }

    fn width(&self) -> usize {
        self.examples.first().map_or(0, |example| example.cells.len()) * if self.additive { 3 } else { 1 }
    }

    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        let cells = &self.examples[i].cells;
        scratch.resize(self.width(), 0.0);
        if self.additive {
            let table = &*ADDITIVE;
            for (out, &byte) in scratch.as_chunks_mut().0.iter_mut().zip(cells) {
                *out = table[usize::from(byte)].map(|value| f32::from(value) * (1.0 / UNIT));
            }
        } else {
            decode(cells, scratch);
        }
        Row::Dense(scratch)
    }

    fn prefetch(&self, i: usize) {
        kernels::prefetch(&self.examples[i].cells);
    }
}

kernel! {
    /// The feature values of whole cells.
    pub fn decode(cells: &[u8], out: &mut [f32]) = |simd| {
        for (bytes, out) in cells.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<16>().0) {
            let (low, high) = u8x16::load_array_ref(simd, bytes).widen();
            let (low, high) = low.combine(high).widen();
            (low.combine(high).bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / UNIT)).store_array(out);
        }
    }
}
