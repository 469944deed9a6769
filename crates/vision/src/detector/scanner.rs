//! Running the templates of every class over one pyramid.

use super::suppress::Hit;
use super::template::{ADDITIVE, Shape, Template};
use crate::Rect;

use crate::pyramid::{Grid, Level};
use crate::scan::{Filter, Sheet};
use polycone_learn::baselines::Slab;
use polycone_learn::classifier::Method;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// What a class's boxes are like, whatever its templates.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    /// The shorter side of the smallest box to look for, in pixels,
    pub smallest: f64,
    /// and as a share of the image's geometric mean side. The lesser holds, so photos may come at a lower resolution.
    pub smallest_share: f64,
    /// Whether boxes stop at the image's edge.
    pub clipped: bool,
}

impl Extent {
    pub fn smallest_in(&self, size: [usize; 2]) -> f64 {
        self.smallest.min(self.smallest_share * ((size[0] * size[1]) as f64).sqrt())
    }

    /// The same, but a photo far larger than its objects need is not searched at its finest scales, which would take most of
    /// the time. Training searches so, and so does a network.
    pub fn likely_smallest_in(&self, size: [usize; 2]) -> f64 {
        self.smallest_in(size).max(0.5 * self.smallest_share * ((size[0] * size[1]) as f64).sqrt())
    }

    /// `rect` as the labels would have it.
    #[inline]
    pub fn framed(&self, rect: Rect, size: [usize; 2]) -> Rect {
        if self.clipped { rect.clipped(size) } else { rect }
    }
}

/// The scales and positions that are searched.
#[derive(Clone, Copy)]
pub struct Ladder {
    pub cell: usize,
    pub step: f64,
    pub shifts: usize,
    /// Whether the cells are a network's, which cost a thousand times as much and see far beyond themselves.
    pub deep: bool,
}

impl Ladder {
    /// The least side, in the image's pixels, of a cell: images are never enlarged further than this takes.
    pub fn finest(&self) -> f64 {
        if self.deep { self.cell as f64 / 3.0 } else { 1.5 }
    }

    /// How far below an object's size the search goes. A network's finest levels are dear, and its cells forgive more.
    pub fn reach(&self) -> f64 {
        if self.deep { 1.0 } else { 0.8 }
    }

    /// The levels on which any of the shapes can find an object at least as large as the side paired with it.
    pub fn grids(&self, size: [usize; 2], wanted: &[(Shape, f64)]) -> Vec<Grid> {
        let finest =
            wanted.iter().map(|(shape, smallest)| smallest / shape.shorter()).fold(1e9, f64::min).max(self.finest());
        let fits = |span| wanted.iter().any(|(shape, _)| !shape.positions(span).contains(&0));
        Grid::levels(size, self.cell, finest, self.step, self.shifts, fits)
    }

    /// Whether `shape` is scanned on `grid`: from the level nearest to `smallest` up.
    pub fn covers(&self, grid: &Grid, shape: &Shape, smallest: f64) -> bool {
        grid.nominal * shape.shorter() * self.step.sqrt() >= smallest * 0.9999
            && !shape.positions(grid.cells()).contains(&0)
    }
}

/// The scores of one filter at every position of a level.
pub struct ScoreMap {
    first: [isize; 2],
    size: [usize; 2],
    scores: Vec<f32>,
}

impl ScoreMap {
    /// The score of the window whose top-left cell is `corner`, if there is one.
    pub fn get(&self, corner: [isize; 2]) -> Option<f32> {
        let [x, y] = [0, 1].map(|axis| (corner[axis] - self.first[axis]) as usize);
        (x < self.size[0] && y < self.size[1]).then(|| self.scores[y * self.size[0] + x])
    }

    /// The windows that score above `least` and no lower than their eight neighbours.
    pub fn peaks(&self, least: f32) -> impl Iterator<Item = ([isize; 2], f32)> {
        self.above(least).filter(|&([x, y], score)| {
            (0..9).all(|k| self.get([x + k % 3 - 1, y + k / 3 - 1]).is_none_or(|other| other <= score))
        })
    }

    /// The windows that score above `least`.
    pub fn above(&self, least: f32) -> impl Iterator<Item = ([isize; 2], f32)> {
        let corner =
            |at: usize| [self.first[0] + (at % self.size[0]) as isize, self.first[1] + (at / self.size[0]) as isize];
        self.scores
            .iter()
            .enumerate()
            .filter(move |(_, score)| **score > least)
            .map(move |(at, &score)| (corner(at), score))
    }
}

/// A template, or its mirror image, ready to scan.
pub struct Probe {
    /// The positions of its class and of its template in that class.
    pub class: usize,
    pub component: usize,
    pub flipped: bool,
    pub template: Template,
    filter: Filter,
}

/// Every probe of a model.
pub struct Scanner {
    pub probes: Vec<Probe>,
    mirror: Vec<usize>,
    method: Method,
}

/// A band's sheet holds about this many cells, so that it stays in the cache while every probe runs over it.
const BAND_CELLS: usize = 4096;
/// Half the width of the slab that 1S-BFHC trains its positives into.
const HALF_SLAB: f32 = 0.5;

impl Scanner {
    /// `templates` pairs each with the position of its class and its own position in that class.
    pub fn new(templates: impl Iterator<Item = (usize, usize, Template)>, method: Method, mirror: Vec<usize>) -> Self {
        let mut probes = Vec::new();
        for (class, component, template) in templates {
            let flipped = template.paired.then(|| template.weights.mirrored(&template.shape, &mirror));
            for (weights, flipped) in
                [(&template.weights, false)].into_iter().chain(flipped.iter().map(|weights| (weights, true)))
            {
                probes.push(Probe {
                    class,
                    component,
                    flipped,
                    filter: weights.filter(&template.shape),
                    template: template.clone(),
                });
            }
        }
        Self { probes, mirror, method }
    }

    /// The permutation that turns a window that `probe` found into what its template saw.
    pub fn mirror_for(&self, probe: &Probe) -> Option<&[usize]> {
        probe.flipped.then_some(&self.mirror)
    }

    /// The decision values of each probe that is `wanted` on this level. Those below a probe's `least` may be rough.
    pub fn scan(
        &self,
        level: &Level,
        wanted: impl Fn(&Probe) -> bool,
        least: impl Fn(&Probe) -> Option<f32>,
    ) -> Vec<(&Probe, ScoreMap)> {
        let cells = level.grid.cells();
        let blank = |probe: &Probe| {
            let (size, first) =
                (probe.template.shape.positions(cells), probe.template.shape.padding().map(|pad| -(pad as isize)));
            ScoreMap { first, size, scores: vec![0.0; size[0] * size[1]] }
        };
        let mut maps: Vec<(&Probe, ScoreMap)> =
            self.probes.iter().filter(|probe| wanted(probe)).map(|probe| (probe, blank(probe))).collect();
        maps.retain(|(_, map)| !map.scores.is_empty());
        let most =
            |of: &dyn Fn(&Shape) -> usize| maps.iter().map(|(probe, _)| of(&probe.template.shape)).max().unwrap_or(0);
        let (pad, tallest) = ([0, 1].map(|axis| most(&|shape| shape.padding()[axis])), most(&|shape| shape.window[1]));
        let (cols, table) = (cells[0] + 2 * pad[0], self.table());
        let band = (BAND_CELLS / cols).max(2 * tallest).max(1);

        let mut bands: Vec<Vec<_>> = (0..(cells[1] + 2 * pad[1]).div_ceil(band)).map(|_| Vec::new()).collect();
        for (probe, map) in &mut maps {
            for (y, row) in (map.first[1]..).zip(map.scores.chunks_mut(map.size[0])) {
                bands[(y + pad[1] as isize) as usize / band].push((
                    &probe.filter,
                    [map.first[0], y],
                    row,
                    least(probe),
                ));
            }
        }
        bands.into_par_iter().for_each(|rows| {
            let tops = || rows.iter().map(|row| row.1[1]);
            let Some((top, last)) = tops().min().zip(tops().max()) else { return };
            let sheet = Sheet::new(level, [-(pad[0] as isize), top], [cols, (last - top) as usize + tallest], table);
            rows.into_iter().for_each(|(filter, corner, scores, least)| sheet.score_row(filter, corner, least, scores));
        });
        maps
    }

    /// A decision value as a detection's score. They differ only for 1S-BFHC, which scores by the distance inside its
    /// slab; that puts its negatives' margin at −1, like the other methods'.
    fn fold(&self, value: f32) -> f32 {
        if self.method == Method::Bfhc { Slab::about_zero(HALF_SLAB).score(value) } else { value }
    }

    /// The lowest decision value that has this score.
    pub fn unfold(&self, score: f32) -> f32 {
        if self.method == Method::Bfhc { score - HALF_SLAB } else { score }
    }

    fn table(&self) -> Option<&'static [[i16; 3]; 256]> {
        (self.method == Method::Additive).then(|| &*ADDITIVE)
    }

    /// The score of a single window.
    pub fn score(&self, probe: &Probe, level: &Level, corner: [isize; 2]) -> f32 {
        let mut value = [0.0];
        Sheet::new(level, corner, probe.template.shape.window, self.table()).score_row(
            &probe.filter,
            corner,
            None,
            &mut value,
        );
        self.fold(value[0])
    }

    /// The windows and refined boxes of the peaks that score above `least`, before suppression.
    pub fn hits(
        &self,
        probe: &Probe,
        mut map: ScoreMap,
        level: &Level,
        least: f32,
        frame: impl Fn(Rect) -> Rect,
    ) -> Vec<([isize; 2], Hit)> {
        map.scores.iter_mut().for_each(|score| *score = self.fold(*score));
        let Template { shape, regressor, .. } = &probe.template;
        let hit = |(corner, score): ([isize; 2], f32)| {
            let mut rect = shape.rect(&level.grid, corner);
            if !regressor.is_empty() {
                rect = regressor.apply(
                    &Template::cells(shape, level, corner, self.mirror_for(probe)),
                    probe.flipped,
                    rect,
                );
            }
            (corner, Hit { rect: frame(rect), score })
        };
        map.peaks(least).map(hit).filter(|(_, hit)| hit.rect.shorter() > 0.0).collect()
    }
}
