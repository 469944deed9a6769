//! The windows that one template is trained on, within a bounded number.

use super::component::Template;
use super::scanner::TemplateId;
use crate::boxes::regression::{BoxMove, BoxRegressor, mirrored_move};
use crate::detect::Mirror;
use crate::features::mirrored;
use crate::template::{Shape, Weights};
use crate::windows::Windows;
use std::collections::{HashMap, HashSet};

// How a template's capacity is shared out: one part in so many is for each of these.
const NEIGHBOURS_ONE_IN: usize = 8;
const NEGATIVES_AT_LEAST_ONE_IN: usize = 4;
/// A symmetric template also holds each one's reflection, which makes two fifths.
const OBJECTS_ONE_IN: usize = 5;
/// Box regression gains nothing from more.
const MAX_NEIGHBOURS: usize = 4000;

/// Which window of which training image an example is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub image: usize,
    pub level: usize,
    pub corner: [isize; 2],
    pub flipped: bool,
}

#[derive(Clone)]
pub struct Example {
    pub place: Place,
    pub cells: Vec<u8>,
    /// For a positive, the position of its object in the image.
    pub object: usize,
    /// Its share of C: a window and its reflection share one object's weight.
    pub weight: f32,
    /// Its multiplier in the last solve, from which the next one starts.
    pub alpha: f32,
    /// Its decision value when it was last scored.
    pub score: f32,
    /// For regression: how its box should move.
    pub target: BoxMove,
}

impl Example {
    pub fn new(place: Place, cells: Vec<u8>, score: f32) -> Self {
        Self { place, cells, object: 0, weight: 1.0, alpha: 0.0, score, target: [0.0; 4] }
    }

    /// The same example as the mirrored photo would give it.
    pub fn mirrored(&self, shape: &Shape, mirror: &[usize]) -> Self {
        Self {
            place: Place { flipped: !self.place.flipped, ..self.place },
            cells: mirrored(&self.cells, shape.window[0], mirror),
            target: mirrored_move(self.target),
            ..*self
        }
    }

    pub fn is_support_vector(&self) -> bool {
        self.alpha > 0.0
    }
}

/// Examples as rows for a solver.
pub fn windows<'a>(examples: impl IntoIterator<Item = &'a Example>) -> Windows<'a> {
    Windows::new(examples.into_iter().map(|example| &example.cells[..]))
}

/// What some images give one template.
#[derive(Default)]
pub struct MinedExamples {
    pub positives: Vec<Example>,
    pub negatives: Vec<Example>,
    pub neighbours: Vec<Example>,
}

impl MinedExamples {
    pub fn append(&mut self, other: Self) {
        self.positives.extend(other.positives);
        self.negatives.extend(other.negatives);
        self.neighbours.extend(other.neighbours);
    }
}

pub struct TemplateInTraining {
    pub id: TemplateId,
    pub shape: Shape,
    /// Never `Auto` once the first examples are in.
    pub mirror: Mirror,
    pub positives: Vec<Example>,
    pub negatives: Vec<Example>,
    /// Windows on and beside objects, for box regression.
    pub neighbours: Vec<Example>,
    pub weights: Weights,
    places_of_negatives: HashSet<Place>,
    /// The most examples that it may hold, of all three kinds.
    capacity: usize,
}

/// Whether two templates are of one class, for cutting a list of them into classes.
pub fn same_class(a: &TemplateInTraining, b: &TemplateInTraining) -> bool {
    a.id.class == b.id.class
}

/// The objects that these templates have positives for: each one's image, and its position there.
pub fn objects_used(templates: &[TemplateInTraining]) -> HashSet<(usize, usize)> {
    let positives = templates.iter().flat_map(|template| &template.positives);
    positives.map(|example| (example.place.image, example.object)).collect()
}

impl TemplateInTraining {
    pub fn new(id: TemplateId, shape: Shape, mirror: Mirror, capacity: usize) -> Self {
        Self {
            id,
            shape,
            mirror,
            positives: Vec::new(),
            negatives: Vec::new(),
            neighbours: Vec::new(),
            weights: Weights::default(),
            places_of_negatives: HashSet::new(),
            capacity,
        }
    }

    /// The finished template with these weights.
    pub fn with(&self, weights: Weights, regressor: BoxRegressor) -> Template {
        Template { shape: self.shape, paired: self.mirror == Mirror::Pair, weights, regressor }
    }

    /// Whether the window is among its negatives.
    pub fn holds(&self, place: Place) -> bool {
        self.places_of_negatives.contains(&place)
    }

    /// The most objects that it may learn from.
    pub fn room_for_objects(&self) -> usize {
        self.capacity / OBJECTS_ONE_IN
    }

    /// The most negatives that it may hold.
    pub fn room_for_negatives(&self) -> usize {
        let taken = self.positives.len() + self.capacity / NEIGHBOURS_ONE_IN;
        self.capacity.saturating_sub(taken).max(self.capacity / NEGATIVES_AT_LEAST_ONE_IN)
    }

    /// Adds the negatives that it does not hold yet. When it is full, the lowest scores go.
    pub fn add_negatives(&mut self, found: Vec<Example>) {
        for example in found {
            if self.places_of_negatives.insert(example.place) {
                self.negatives.push(example);
            }
        }
        let room = self.room_for_negatives();
        if self.negatives.len() > room {
            // Support vectors stay: without them the next solve would undo what they taught.
            self.negatives
                .sort_by(|a, b| b.is_support_vector().cmp(&a.is_support_vector()).then(b.score.total_cmp(&a.score)));
            for example in self.negatives.drain(room..) {
                self.places_of_negatives.remove(&example.place);
            }
        }
    }

    /// Swaps the positives from these images for new ones. One that stays keeps its multiplier.
    pub fn replace_positives(&mut self, images: &[usize], mut positives: Vec<Example>) {
        let stale: Vec<Example> = self.positives.extract_if(.., |old| images.contains(&old.place.image)).collect();
        let even_share = stale.iter().map(|old| old.alpha).sum::<f32>() / positives.len().max(1) as f32;
        let alphas: HashMap<Place, f32> = stale.iter().map(|old| (old.place, old.alpha)).collect();
        for example in &mut positives {
            example.alpha = alphas.get(&example.place).copied().unwrap_or(even_share);
        }
        self.positives.extend(positives);
    }

    /// Swaps the neighbours from these images for new ones. When there are too many, the oldest go.
    pub fn replace_neighbours(&mut self, images: &[usize], neighbours: Vec<Example>) {
        self.neighbours.retain(|old| !images.contains(&old.place.image));
        self.neighbours.extend(neighbours);
        let room = (self.capacity / NEIGHBOURS_ONE_IN).min(MAX_NEIGHBOURS);
        self.neighbours.drain(..self.neighbours.len().saturating_sub(room));
    }

    /// A symmetric template learns from the mirror image of each positive too; the two share the weight.
    pub fn with_reflections(&self, mut positives: Vec<Example>, mirror: &[usize]) -> Vec<Example> {
        if self.mirror == Mirror::Symmetric {
            for example in &mut positives {
                example.weight /= 2.0;
            }
            let reflections: Vec<Example> =
                positives.iter().map(|example| example.mirrored(&self.shape, mirror)).collect();
            positives.extend(reflections);
        }
        positives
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
}
