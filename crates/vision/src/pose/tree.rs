//! Parts joined by springs in a tree, placed exactly by dynamic programming (Felzenszwalb and Huttenlocher, 2005).

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use polycone_learn::stats::argmax;
use polycone_learn::{kernel, kernels};

const LANES: usize = 16;
/// Moving each part in turn settles within this many rounds.
const REFINING_ROUNDS: usize = 4;

/// A place on the grid, across and down.
pub type Spot = [usize; 2];

/// What ties a part to an earlier one, or the first to the grid's corner. For a stretch `d` from rest along an axis, it
/// scores `−stiffness·d² − lean·d`.
#[derive(Clone, Copy, Debug)]
pub struct Spring {
    /// The earlier part.
    pub parent: Option<usize>,
    /// The usual offset from it.
    pub rest: [f32; 2],
    /// Above zero.
    pub stiffness: [f32; 2],
    /// What makes a stretch one way cheaper than the other.
    pub lean: [f32; 2],
}

impl Spring {
    /// Its stretch along each axis, with its part at `spots[part]`.
    pub(super) fn stretch(&self, part: usize, spots: &[Spot]) -> [f32; 2] {
        [0, 1].map(|axis| {
            spots[part][axis] as f32 - self.parent.map_or(0, |parent| spots[parent][axis]) as f32 - self.rest[axis]
        })
    }

    fn score(&self, axis: usize, offset: f32) -> f32 {
        let d = offset - self.rest[axis];
        -(self.stiffness[axis] * d + self.lean[axis]) * d
    }

    /// Its score for each offset along an axis of so many places, from `count − 1` down to `1 − count`.
    fn scores(&self, axis: usize, count: usize) -> Vec<f32> {
        (0..2 * count - 1).map(|k| self.score(axis, (count - 1) as f32 - k as f32)).collect()
    }

    /// The place along an axis that is best for a parent at `anchor`, given each place's own score.
    fn best_place(&self, axis: usize, anchor: usize, scores: impl Iterator<Item = f32>) -> usize {
        argmax(&Vec::from_iter(scores.enumerate().map(|(at, own)| own + self.score(axis, at as f32 - anchor as f32))))
    }
}

kernel! {
    /// For each row of scores and each place `p` of the parent, the best `score(q) + spring(q − p)`, transposed. On
    /// grids this small, trying every `q` in vectors is faster than a distance transform.
    fn transform(spring: &Spring, axis: usize, scores: &[f32], width: usize) -> Vec<f32> = |simd| {
        let height = scores.len() / width;
        let mut springs = spring.scores(axis, width);
        springs.extend([0.0; LANES]);
        let mut best = vec![0.0; scores.len()];
        for (y, row) in scores.chunks(width).enumerate() {
            for first in (0..width).step_by(LANES) {
                let mut most = f32x16::splat(simd, f32::MIN);
                for (&own, springs) in row.iter().rev().zip(springs[first..].windows(LANES)) {
                    most = most.max(f32x16::from_slice(simd, springs) + own);
                }
                for (p, &most) in (first..width).zip(most.as_slice()) {
                    best[p * height + y] = most;
                }
            }
        }
        best
    }
}

/// The spots with the highest total, given each part's score at every spot of a grid of `size`. A part's parent comes
/// before it. Without springs, each part takes its own best spot.
pub fn place(springs: &[Spring], mut maps: Vec<Vec<f32>>, [cols, rows]: [usize; 2]) -> Vec<Spot> {
    if springs.is_empty() {
        return maps.iter().map(|map| argmax(map)).map(|at| [at % cols, at / cols]).collect();
    }
    let mut best_across = vec![Vec::new(); springs.len()];
    for (part, spring) in springs.iter().enumerate().rev() {
        best_across[part] = transform(spring, 0, &maps[part], cols);
        if let Some(parent) = spring.parent {
            kernels::add(&transform(spring, 1, &best_across[part], rows), 1.0, &mut maps[parent]);
        }
    }
    let mut spots: Vec<Spot> = Vec::new();
    for ((spring, map), across) in springs.iter().zip(maps).zip(best_across) {
        let [x, y] = spring.parent.map_or([0, 0], |parent| spots[parent]);
        let y = spring.best_place(1, y, across[x * rows..][..rows].iter().copied());
        spots.push([spring.best_place(0, x, map[y * cols..][..cols].iter().copied()), y]);
    }
    spots
}

/// The spots moved by up to half a cell, to the top of their scores' `parabolas` and the springs together.
pub fn refine(springs: &[Spring], spots: &[Spot], parabolas: &[[[f32; 2]; 2]]) -> Vec<[f32; 2]> {
    let mut points: Vec<[f32; 2]> = spots.iter().map(|spot| spot.map(|at| at as f32)).collect();
    for (part, axis) in (0..REFINING_ROUNDS).flat_map(|_| 0..spots.len()).flat_map(|part| [(part, 0), (part, 1)]) {
        let start = spots[part][axis] as f32;
        let [mut slope, mut bend] = parabolas[part][axis];
        slope -= bend * (points[part][axis] - start);
        for (child, spring) in
            springs.iter().enumerate().filter(|(child, spring)| *child == part || spring.parent == Some(part))
        {
            let stretch =
                points[child][axis] - spring.parent.map_or(0.0, |parent| points[parent][axis]) - spring.rest[axis];
            slope +=
                (2.0 * spring.stiffness[axis] * stretch + spring.lean[axis]) * if child == part { -1.0 } else { 1.0 };
            bend += 2.0 * spring.stiffness[axis];
        }
        if (slope / bend).is_finite() {
            points[part][axis] = (points[part][axis] + slope / bend).clamp(start - 0.5, start + 0.5);
        }
    }
    points
}

/// The parts in an order with parents first.
pub struct Tree {
    pub order: Vec<usize>,
    /// For each place in that order, the place of its parent.
    pub parents: Vec<Option<usize>>,
}

/// The spanning tree (Prim) whose offsets vary least. `variance(part, None)` is that of a part's own position.
pub fn spanning(count: usize, variance: impl Fn(usize, Option<usize>) -> f64) -> Tree {
    /// A part that is not in the tree yet, and its best way in.
    struct Loose {
        part: usize,
        parent: Option<usize>,
        variance: f64,
    }
    let mut loose: Vec<Loose> =
        (0..count).map(|part| Loose { part, parent: None, variance: variance(part, None) }).collect();
    let mut tree = Tree { order: Vec::new(), parents: Vec::new() };
    while let Some(next) = (0..loose.len()).min_by(|&a, &b| loose[a].variance.total_cmp(&loose[b].variance)) {
        let joined = loose.remove(next);
        for other in &mut loose {
            let through_joined = variance(other.part, Some(joined.part));
            if other.parent.is_none() || through_joined < other.variance {
                other.parent = Some(tree.order.len());
                other.variance = through_joined;
            }
        }
        tree.order.push(joined.part);
        tree.parents.push(joined.parent);
    }
    tree
}

/// The tree cut into smaller ones of at most `most` parts. Each after the first has an earlier one's part as its root,
/// so every spring lies in exactly one.
pub fn pieces(parents: &[Option<usize>], most: usize) -> Vec<Tree> {
    let mut pieces: Vec<Tree> = Vec::new();
    for (part, &parent) in parents.iter().enumerate() {
        let place_in = |piece: &Tree| piece.order.iter().position(|&own| Some(own) == parent);
        match pieces.iter_mut().find(|piece| piece.order.len() < most && place_in(piece).is_some()) {
            Some(piece) => {
                piece.parents.push(place_in(piece));
                piece.order.push(part);
            }
            None => pieces.push(match parent {
                Some(parent) => Tree { order: vec![parent, part], parents: vec![None, Some(0)] },
                None => Tree { order: vec![part], parents: vec![None] },
            }),
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spring_lies_in_one_piece() {
        let mut rng = fastrand::Rng::with_seed(0);
        for count in 1..40 {
            let parents = Vec::from_iter((0..count).map(|part| (part > 0).then(|| rng.usize(..part))));
            let pieces = pieces(&parents, 5);
            assert!(pieces.iter().all(|piece| piece.order.len() <= 5) && (count > 5) == (pieces.len() > 1));
            let mut springs = Vec::new();
            for Tree { order, parents } in &pieces {
                springs.extend(
                    order.iter().zip(parents).skip(1).map(|(&part, parent)| (part, parent.map(|at| order[at]))),
                );
            }
            springs.sort_unstable();
            assert_eq!(springs, Vec::from_iter(parents.into_iter().enumerate().skip(1)));
        }
    }

    #[test]
    fn placing_equals_brute_force() {
        let mut rng = fastrand::Rng::with_seed(0);
        let cols = 4;
        let rows = 3;
        for _ in 0..20 {
            let mut spring = |part: usize| Spring {
                parent: (part > 0).then(|| rng.usize(..part)),
                rest: [(); 2].map(|()| 4.0 * rng.f32() - 2.0),
                stiffness: [(); 2].map(|()| 0.001 + 0.3 * rng.f32()),
                lean: [(); 2].map(|()| rng.f32() - 0.5),
            };
            let springs: Vec<Spring> = (0..4).map(&mut spring).collect();
            let maps: Vec<Vec<f32>> = (0..4).map(|_| (0..12).map(|_| 2.0 * rng.f32()).collect()).collect();
            let value = |spots: &[Spot]| -> f32 {
                let each = |(part, spring): (usize, &Spring)| {
                    let d = spring.stretch(part, spots);
                    maps[part][spots[part][1] * cols + spots[part][0]]
                        - (0..2).map(|k| spring.stiffness[k] * d[k] * d[k] + spring.lean[k] * d[k]).sum::<f32>()
                };
                springs.iter().enumerate().map(each).sum()
            };
            let layout =
                |code: usize| [1, 12, 144, 1728].map(|unit| [code / unit % 12 % cols, code / unit % 12 / cols]);
            let best = (0..20736).map(|code| value(&layout(code))).fold(f32::MIN, f32::max);
            assert!((value(&place(&springs, maps.clone(), [cols, rows])) - best).abs() < 1e-4);
        }
    }
}
