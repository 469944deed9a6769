//! A photo as words on a coarse grid, and a box as their histogram in a spatial pyramid.
//!
//! Besides the visual words, each cell has a word for its colour and one for its place in the photo. The histogram is
//! not normalised, so a box's score is a sum over its cells, which is what the search needs.

use super::search::{BINS, Edges, Sums, bins};
use crate::features::vocabulary::Vocabulary;
use crate::{Image, Rect};

/// About how many cells a side the grid has; boxes lie on it.
const SIDE: f64 = 20.0;
/// The limits on a side, however thin the photo is. The search counts cells in bytes.
const MIN_SIDE: usize = 4;
const MAX_SIDE: usize = 100;
/// Levels of each of red, green and blue, and places along each side.
const SHADES: usize = 4;
const PLACES: usize = 8;
/// What all the words of one kind in a photo add up to.
const MASS: f32 = 20.0;
/// Visual words are many and rare, so they need more to have the same say.
const VISUAL_MASS: f32 = 3.0 * MASS;

/// The number of weights: each word in each bin, and a bias.
pub fn dim(words: &Vocabulary) -> usize {
    (words.words() + SHADES.pow(3) + PLACES * PLACES) * BINS + 1
}

pub struct Bag {
    pub size: [usize; 2],
    /// For each cell, its words and their counts.
    cells: Vec<Vec<(u32, f32)>>,
}

impl Bag {
    pub fn new(image: &Image, words: &Vocabulary) -> Self {
        let [width, height] = image.size().map(|side| side as f64);
        let size = [width / height, height / width]
            .map(|ratio| ((SIDE * ratio.sqrt()).round() as usize).clamp(MIN_SIDE, MAX_SIDE));
        let visual = words.nearest(image);
        let small = image.resized(size);
        let mut cells = vec![Vec::new(); size[0] * size[1]];
        let each = VISUAL_MASS / visual.len().max(1) as f32;
        let own = MASS / cells.len() as f32;
        for (centre, word) in visual {
            let [x, y] = [0, 1].map(|axis| ((centre[axis] * size[axis] as f32) as usize).min(size[axis] - 1));
            cells[y * size[0] + x].push((word as u32, each));
        }
        for (at, cell) in cells.iter_mut().enumerate() {
            let x = at % size[0];
            let y = at / size[0];
            let colour =
                small.pixel(x, y).iter().fold(0, |word, &value| word * SHADES + usize::from(value) * SHADES / 256);
            let place = (2 * y + 1) * PLACES / (2 * size[1]) * PLACES + (2 * x + 1) * PLACES / (2 * size[0]);
            cell.extend([words.words() + colour, words.words() + SHADES.pow(3) + place].map(|word| (word as u32, own)));
        }
        Self { size, cells }
    }

    /// The grid's nearest box to one in an image of `pixels`.
    pub fn edges(&self, rect: Rect, pixels: [usize; 2]) -> Edges {
        let cell = |at: f64, axis: usize| {
            ((at * self.size[axis] as f64 / pixels[axis] as f64).round() as usize).min(self.size[axis])
        };
        let left = cell(rect.x, 0).min(self.size[0] - 1);
        let top = cell(rect.y, 1).min(self.size[1] - 1);
        [left, top, cell(rect.x + rect.w, 0).max(left + 1), cell(rect.y + rect.h, 1).max(top + 1)]
    }

    pub fn rect(&self, [left, top, right, bottom]: Edges, pixels: [usize; 2]) -> Rect {
        let [across, down] = [0, 1].map(|axis| pixels[axis] as f64 / self.size[axis] as f64);
        [left as f64 * across, top as f64 * down, (right - left) as f64 * across, (bottom - top) as f64 * down].into()
    }

    /// `psi += scale·Ψ(box)`.
    pub fn add(&self, edges: Edges, scale: f32, psi: &mut [f32]) {
        bins(edges, |bin, [left, top, right, bottom]| {
            for &(word, count) in (top..bottom).flat_map(|y| &self.cells[y * self.size[0]..][left..right]).flatten() {
                psi[word as usize * BINS + bin] += scale * count;
            }
        });
        psi[psi.len() - 1] += scale;
    }

    /// The best box and its score; given `truths`, with the loss added.
    pub fn best(&self, w: &[f32], truths: Option<&[Edges]>) -> (Edges, f32) {
        let (table, bias) = w.as_chunks::<BINS>();
        let score = |cell: &Vec<(u32, f32)>| {
            cell.iter().fold([0.0; BINS], |sum, &(word, count)| {
                std::array::from_fn(|bin| sum[bin] + count * table[word as usize][bin])
            })
        };
        let (edges, score) = Sums::new(&self.cells.iter().map(score).collect::<Vec<_>>(), self.size).best(truths);
        (edges, score + bias[0])
    }
}
