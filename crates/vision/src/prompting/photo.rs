//! A photo that is being prompted, and the embeddings of its tiles.

use super::candidate::{Candidate, Shape};
use crate::features::{Backbone, CellGrid};
use crate::masks::patch;
use crate::masks::sam::{self, Decoded, PromptPoint, Sam, box_prompt};
use crate::recent::Recent;
use crate::{Image, Rect, Result};
use polycone_learn::Monitor;
use polycone_nn::{Embedding, PointKind};
use rayon::prelude::*;
use std::sync::Arc;

/// Enough for about forty tiles.
const CACHE_BYTES: usize = 200 << 20;
/// An object whose longer side has fewer of the network's pixels is looked at in a tile of its own scale.
const MIN_OBJECT_SIDE: f64 = 24.0;
/// No call encodes more tiles, which bounds the wait for it.
pub(super) const MAX_TILES: usize = 16;

/// Gives a photo's pixels. It is called only for what has not been encoded yet.
pub type Pixels<'a> = Box<dyn Fn() -> Result<Arc<Image>> + Send + Sync + 'a>;

/// SAM, with the embeddings that it made last.
pub struct Prompter {
    sam: Sam,
    /// By the photo's key and the tile.
    embeddings: Recent<(u64, [u64; 4]), Embedding>,
}

impl Prompter {
    /// From SAM's weights as they are published, which are fetched if need be.
    pub fn new(published: &Backbone, monitor: Monitor<'_>) -> Result<Self> {
        let sam = Sam::of(published, monitor)?;
        sam.prepare()?;
        Ok(Self { sam, embeddings: Recent::new(CACHE_BYTES) })
    }

    /// The network itself.
    pub fn sam(&self) -> &Sam {
        &self.sam
    }

    /// A photo of `size`. No other picture may have had its `key`.
    pub fn photo<'a>(&'a self, key: u64, size: [usize; 2], pixels: Pixels<'a>) -> PromptedPhoto<'a> {
        PromptedPhoto { prompter: self, key, size, pixels }
    }
}

/// A photo to outline objects in.
pub struct PromptedPhoto<'a> {
    prompter: &'a Prompter,
    pub(crate) key: u64,
    pub(super) size: [usize; 2],
    pixels: Pixels<'a>,
}

impl PromptedPhoto<'_> {
    /// Its width and height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    pub(super) fn whole(&self) -> Rect {
        [0, 0, self.size[0], self.size[1]].map(|pixels| pixels as f64).into()
    }

    /// Whether an object would be too small to outline in this tile.
    pub(super) fn is_tiny(rect: Rect, tile: Rect) -> bool {
        (rect.w / tile.w).max(rect.h / tile.h) * (sam::SIDE as f64) < MIN_OBJECT_SIDE
    }

    /// What the network looks at for the sake of an object.
    pub(super) fn tile(&self, rect: Rect) -> Rect {
        if Self::is_tiny(rect, self.whole()) { sam::tile(rect, self.size) } else { self.whole() }
    }

    pub(super) fn embedding(&self, tile: Rect) -> Result<Arc<Embedding>> {
        let Prompter { sam, embeddings } = self.prompter;
        let bytes = |embedding: &Embedding| embedding.iter().map(|grid: &CellGrid| size_of_val(&grid.values[..])).sum();
        embeddings.get_or_make((self.key, tile.to_bits()), bytes, || sam.encode(&*(self.pixels)()?, tile))
    }

    /// Encodes the whole photo, so that the first click need not wait.
    pub fn prepare(&self) -> Result<()> {
        self.embedding(self.whole()).map(drop)
    }

    pub(super) fn decode(&self, tile: Rect, region: Rect, prompt: &[PromptPoint]) -> Result<Decoded> {
        self.prompter.sam.decode(&*self.embedding(tile)?, tile, region, prompt)
    }

    /// The object in a box, as it looks in this tile and with any further `clicks`.
    pub(super) fn boxed(&self, tile: Rect, rect: Rect, clicks: &[PromptPoint]) -> Result<Option<Candidate>> {
        let region = patch::region(rect, self.size);
        let decoded = self.decode(tile, region, &[&box_prompt(rect), clicks].concat())?;
        let inside = clicks.iter().filter(|(_, kind)| matches!(kind, PointKind::Inside)).map(|&(point, _)| point);
        Ok(Candidate::new(&decoded.blended(), decoded.qualities()[0], region, &Vec::from_iter(inside)))
    }

    /// What `finish` makes of each box's position and the object in it, in the tiles that have the most.
    fn with_objects<T: Send>(
        &self,
        rects: &[Rect],
        finish: impl Fn(usize, Candidate) -> Option<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let mut positions = Vec::from_iter(0..rects.len());
        positions.sort_by_cached_key(|&position| self.tile(rects[position]).to_bits());
        let mut by_tile = Vec::from_iter(positions.chunk_by(|&a, &b| self.tile(rects[a]) == self.tile(rects[b])));
        by_tile.sort_by_key(|positions| std::cmp::Reverse(positions.len()));
        by_tile.truncate(MAX_TILES);
        let of_tile = |positions: &&[usize]| {
            let tile = self.tile(rects[positions[0]]);
            self.embedding(tile)?;
            let of_box = |&k: &usize| Ok((k, self.boxed(tile, rects[k], &[])?.and_then(|object| finish(k, object))));
            positions.par_iter().map(of_box).collect::<Result<Vec<_>>>()
        };
        let found = by_tile.par_iter().with_max_len(1).map(of_tile).collect::<Result<Vec<_>>>()?;
        let mut results = Vec::from_iter(rects.iter().map(|_| None));
        found.into_iter().flatten().for_each(|(position, result)| results[position] = result);
        Ok(results)
    }

    /// The bounds of the object in each box, if SAM sees one.
    pub(crate) fn bounds(&self, rects: &[Rect]) -> Result<Vec<Option<Rect>>> {
        self.with_objects(rects, |_, object| Some(object.bounds))
    }

    /// The outline of the object in each box, if SAM sees one. `place` gives its new box from its position and its
    /// bounds, and the outline is cut to that.
    pub(crate) fn placed(
        &self,
        rects: &[Rect],
        place: impl Fn(usize, Rect) -> Rect + Sync,
    ) -> Result<Vec<Option<Shape>>> {
        self.with_objects(rects, |position, object| object.shape_with_box(place(position, object.bounds), self.size))
    }
}
