//! What a part of a photo looks like to SAM's encoder.

use super::photo::PromptedPhoto;
use crate::features::{CellGrid, unit_length};
use crate::masks::{Point, patch};
use crate::{Rect, Result};
use polycone_learn::kernels;
use polycone_nn::Embedding;
use rayon::prelude::*;
use std::sync::Arc;

/// The grids of an embedding that count: the coarsest, which knows what a thing is, and the finest, which knows its
/// colour and texture.
const GRIDS: [usize; 2] = [0, 2];

/// For each of those grids, the part's mean cell less the photo's, at unit length.
#[derive(Clone)]
pub struct Look([Vec<f32>; GRIDS.len()]);

impl Look {
    pub fn cosines(&self, other: &Self) -> [f64; GRIDS.len()] {
        std::array::from_fn(|grid| kernels::dot(&self.0[grid], &other.0[grid]).into())
    }

    pub fn mean<'a>(mut all: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let mut sum = all.next()?.clone();
        for look in all {
            sum.0.iter_mut().zip(&look.0).for_each(|(sum, own)| kernels::add(own, 1.0, sum));
        }
        sum.0.iter_mut().for_each(|sum| unit_length(sum));
        Some(sum)
    }
}

/// Some tiles of a photo, encoded.
pub struct Tiles {
    each: Vec<(Rect, Arc<Embedding>)>,
    /// The mean cell of each grid.
    means: [Vec<f32>; GRIDS.len()],
}

fn cell_at(grid: &CellGrid, tile: Rect, [x, y]: Point) -> &[f32] {
    let Rect { x, y, .. } = patch::in_frame([x, y, 0.0, 0.0].into(), tile, grid.size);
    grid.at([(x as usize).min(grid.size[0] - 1), (y as usize).min(grid.size[1] - 1)])
}

impl Tiles {
    /// The first `count` different ones that are `wanted`. There must be one.
    pub fn new(photo: &PromptedPhoto<'_>, wanted: impl Iterator<Item = Rect>, count: usize) -> Result<Self> {
        let mut distinct = Vec::new();
        for tile in wanted {
            distinct.extend((distinct.len() < count && !distinct.contains(&tile)).then_some(tile));
        }
        let encoded = distinct.par_iter().with_max_len(1).map(|&tile| Ok((tile, photo.embedding(tile)?)));
        let each: Vec<(Rect, Arc<Embedding>)> = encoded.collect::<Result<_>>()?;
        let mean = |grid: usize| {
            let mut mean = vec![0.0; each[0].1[grid].channels];
            let share = 1.0 / each.len() as f32;
            each.iter().for_each(|(_, own)| kernels::add(&own[grid].mean_cell().values, share, &mut mean));
            mean
        };
        Ok(Self { means: GRIDS.map(mean), each })
    }

    pub fn has(&self, tile: Rect) -> bool {
        self.each.iter().any(|(own, _)| *own == tile)
    }

    /// Of the cells at these points, in a tile that it [has](Self::has).
    pub fn look(&self, tile: Rect, points: &[Point]) -> Look {
        let embedding = self.each.iter().find(|(own, _)| *own == tile).map_or(&self.each[0].1, |(_, own)| own);
        Look(std::array::from_fn(|k| {
            let mut mean = Vec::from_iter(self.means[k].iter().map(|value| -value));
            for &point in points {
                kernels::add(cell_at(&embedding[GRIDS[k]], tile, point), 1.0 / points.len() as f32, &mut mean);
            }
            unit_length(&mut mean);
            mean
        }))
    }
}
