//! Running the templates of every class over one level of a pyramid.

use super::component::Template;
use crate::Rect;
use crate::boxes::suppression::Hit;
use crate::pyramid::Level;
use crate::scan::{Care, Filter, Sheet};
use crate::template::Shape;
use crate::windows::{ADDITIVE, ADDITIVE_TERMS};
use polycone_learn::baselines::Slab;
use polycone_learn::classifier::Method;
use rayon::prelude::*;

/// The decision value down to which a whole precision–recall curve goes: the negatives' margin, and a little more.
pub const FLOOR: f32 = -1.05;
/// A band's sheet holds about this many cells, so that it stays in the cache while every template runs over it.
const BAND_CELLS: usize = 4096;

/// The scores of one template at every position of a level.
pub struct ScoreMap {
    /// The top-left cell of the first window.
    first: [isize; 2],
    size: [usize; 2],
    scores: Vec<f32>,
}

impl ScoreMap {
    fn blank(shape: &Shape, cells: [usize; 2]) -> Self {
        let size = shape.positions(cells);
        Self { first: shape.first_corner(), size, scores: vec![0.0; size[0] * size[1]] }
    }

    /// The score of the window whose top-left cell is `corner`, if there is one.
    pub fn get(&self, corner: [isize; 2]) -> Option<f32> {
        let [x, y] = [0, 1].map(|axis| (corner[axis] - self.first[axis]) as usize);
        (x < self.size[0] && y < self.size[1]).then(|| self.scores[y * self.size[0] + x])
    }

    /// The windows that score above `least` and no lower than their eight neighbours.
    pub fn peaks(&self, least: f32) -> impl Iterator<Item = ([isize; 2], f32)> {
        self.above(least).filter(|&([x, y], score)| {
            let mut around = (0..9).filter_map(|k| self.get([x + k % 3 - 1, y + k / 3 - 1]));
            around.all(|other| other <= score)
        })
    }

    /// The windows that score above `least`.
    pub fn above(&self, least: f32) -> impl Iterator<Item = ([isize; 2], f32)> {
        let [left, top] = self.first;
        let cols = self.size[0];
        let high = self.scores.iter().enumerate().filter(move |&(_, &score)| score > least);
        high.map(move |(at, &score)| ([left + (at % cols) as isize, top + (at / cols) as isize], score))
    }
}

/// Which of a model's templates something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemplateId {
    pub class: usize,
    /// Its position in that class.
    pub component: usize,
}

/// A template, or its mirror image, ready to scan.
pub struct CompiledTemplate {
    pub id: TemplateId,
    pub flipped: bool,
    pub template: Template,
    filter: Filter,
}

/// Some rows of one template's windows.
struct Block<'a> {
    compiled: &'a CompiledTemplate,
    corner: [isize; 2],
    cols: usize,
    scores: &'a mut [f32],
    care: Care,
}

impl Block<'_> {
    /// The row of cells below its last window.
    fn end(&self) -> isize {
        self.corner[1] + (self.scores.len() / self.cols + self.compiled.template.shape.window[1] - 1) as isize
    }
}

/// Every template of a model.
pub struct Scanner {
    pub compiled: Vec<CompiledTemplate>,
    mirror: Vec<usize>,
    method: Method,
}

impl Scanner {
    /// `mirror` is the feature map's permutation of channels.
    pub fn new(templates: impl Iterator<Item = (TemplateId, Template)>, method: Method, mirror: Vec<usize>) -> Self {
        let mut compiled = Vec::new();
        for (id, template) in templates {
            let filter = template.weights.filter(&template.shape);
            compiled.push(CompiledTemplate { id, flipped: false, filter, template: template.clone() });
            if template.paired {
                let filter = template.weights.mirrored(&template.shape, &mirror).filter(&template.shape);
                compiled.push(CompiledTemplate { id, flipped: true, filter, template });
            }
        }
        Self { compiled, mirror, method }
    }

    /// The cells of a window as the template saw them in training.
    pub fn cells(&self, compiled: &CompiledTemplate, level: &Level, corner: [isize; 2]) -> Vec<u8> {
        compiled.template.shape.cells(level, corner, compiled.flipped.then_some(&self.mirror))
    }

    /// The decision values of each template that is `wanted` on this level.
    pub fn scan(
        &self,
        level: &Level,
        wanted: impl Fn(&CompiledTemplate) -> bool,
        care: impl Fn(&CompiledTemplate) -> Care,
    ) -> Vec<(&CompiledTemplate, ScoreMap)> {
        let cells = level.grid.cells();
        let mut maps = Vec::new();
        let mut padding = [0; 2];
        let mut tallest = 0;
        for compiled in &self.compiled {
            let shape = &compiled.template.shape;
            if wanted(compiled) && shape.fits_on(cells) {
                maps.push((compiled, ScoreMap::blank(shape, cells)));
                padding = [0, 1].map(|axis| padding[axis].max(shape.padding()[axis]));
                tallest = tallest.max(shape.window[1]);
            }
        }

        let [cols, rows] = [0, 1].map(|axis| cells[axis] + 2 * padding[axis]);
        let band_rows = (BAND_CELLS / cols).max(2 * tallest).max(1);
        let mut bands: Vec<Vec<Block<'_>>> = (0..rows.div_ceil(band_rows)).map(|_| Vec::new()).collect();
        for (compiled, map) in &mut maps {
            let [left, top] = map.first;
            let cols = map.size[0];
            for (k, (band, scores)) in bands.iter_mut().zip(map.scores.chunks_mut(band_rows * cols)).enumerate() {
                let corner = [left, top + (k * band_rows) as isize];
                band.push(Block { compiled, corner, cols, scores, care: care(compiled) });
            }
        }

        bands.into_par_iter().for_each(|band| {
            let Some((top, end)) =
                band.iter().map(|block| block.corner[1]).min().zip(band.iter().map(Block::end).max())
            else {
                return;
            };
            let sheet = Sheet::new(level, [-(padding[0] as isize), top], [cols, (end - top) as usize], self.table());
            for block in band {
                sheet.score(&block.compiled.filter, block.corner, block.cols, block.care, block.scores);
            }
        });
        maps
    }

    /// A decision value as a detection's score. They differ only for the best-fitting hyperplane, which scores by the
    /// distance inside its positives' slab; that puts its negatives' margin at −1, like the other methods'.
    fn score_of(&self, value: f32) -> f32 {
        if self.method == Method::Bfhc { Slab::OF_POSITIVES.score(value) } else { value }
    }

    /// The lowest decision value that has this score.
    pub fn lowest_value_for(&self, score: f32) -> f32 {
        if self.method == Method::Bfhc { score + Slab::OF_POSITIVES.low } else { score }
    }

    fn table(&self) -> Option<&'static [[i16; ADDITIVE_TERMS]; 256]> {
        (self.method == Method::Additive).then(|| &*ADDITIVE)
    }

    /// The score of a single window.
    pub fn score(&self, compiled: &CompiledTemplate, level: &Level, corner: [isize; 2]) -> f32 {
        let sheet = Sheet::new(level, corner, compiled.template.shape.window, self.table());
        let mut value = [0.0];
        sheet.score(&compiled.filter, corner, 1, Care::Exact, &mut value);
        self.score_of(value[0])
    }

    /// The windows and refined boxes of the peaks that score above `least`, before suppression.
    pub fn hits(
        &self,
        compiled: &CompiledTemplate,
        mut map: ScoreMap,
        level: &Level,
        least: f32,
        frame: impl Fn(Rect) -> Rect,
    ) -> Vec<([isize; 2], Hit)> {
        for value in &mut map.scores {
            *value = self.score_of(*value);
        }
        let Template { shape, regressor, .. } = &compiled.template;
        let hit = |(corner, score): ([isize; 2], f32)| {
            let mut rect = shape.rect(&level.grid, corner);
            if !regressor.ridge.is_empty() {
                rect = regressor.apply(&self.cells(compiled, level, corner), compiled.flipped, rect);
            }
            (corner, Hit { rect: frame(rect), score })
        };
        map.peaks(least).map(hit).filter(|(_, hit)| hit.rect.shorter() > 0.0).collect()
    }
}
