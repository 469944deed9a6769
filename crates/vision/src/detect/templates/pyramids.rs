//! The training images' pyramids, computed on demand through a bounded cache.

use super::images::TrainingImage;
use super::plan::Plan;
use super::tuning::RESIZING;
use crate::features::FeatureMap;
use crate::pyramid::{Grid, Level, Octaves};
use crate::{ImageSource, Photo, Result, copies};
use polycone_learn::Monitor;
use polycone_learn::select::Groups;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// What a level takes besides its cells.
const BYTES_PER_LEVEL: usize = 200;
/// Threads share an image with more pixels than this, so that the memory in use does not grow with their number.
const LARGE_IMAGE: usize = 4_000_000;

/// The training images and their pyramids.
pub struct Pyramids<'a> {
    pub images: Vec<TrainingImage>,
    photos: &'a [Photo],
    source: &'a dyn ImageSource,
    map: &'a dyn FeatureMap,
    plan: &'a Plan,
    /// A place for each of the first images, as many as the cache can hold.
    kept: Vec<OnceLock<Arc<Vec<Level>>>>,
    pixels_mapped: AtomicUsize,
}

impl<'a> Pyramids<'a> {
    /// Keeps at most `bytes` of pyramids. The others are computed each time, which changes nothing but the time taken.
    pub fn new(
        images: Vec<TrainingImage>,
        photos: &'a [Photo],
        source: &'a dyn ImageSource,
        map: &'a dyn FeatureMap,
        plan: &'a Plan,
        bytes: usize,
    ) -> Self {
        let level_bytes = |grid: &Grid| grid.span[0] * grid.span[1] * map.channels() + BYTES_PER_LEVEL;
        let mut kept = Vec::new();
        let mut used = 0;
        for image in &images {
            used += plan.grids(image).iter().map(level_bytes).sum::<usize>();
            if used > bytes {
                break;
            }
            kept.push(OnceLock::new());
        }
        Self { images, photos, source, map, plan, kept, pixels_mapped: AtomicUsize::new(0) }
    }

    /// Drops the images whose pyramids the cache cannot hold, and says whether there were any.
    pub fn drop_uncached(&mut self) -> bool {
        let count = self.images.len();
        self.images.truncate(self.kept.len().max(1));
        self.images.len() < count
    }

    /// Which of the user's photos at `picks` are copies of each other.
    pub fn copies(&self, picks: &[usize], monitor: Monitor<'_>) -> Result<Groups> {
        copies::groups(picks, self.source, monitor)
    }

    /// How many pixels the feature map has been given.
    pub fn pixels_mapped(&self) -> usize {
        self.pixels_mapped.load(Ordering::Relaxed)
    }

    /// The levels of the image at `index`.
    pub fn get(&self, index: usize, monitor: Monitor<'_>) -> Result<Arc<Vec<Level>>> {
        let place = self.kept.get(index);
        if let Some(levels) = place.and_then(OnceLock::get) {
            return Ok(Arc::clone(levels));
        }
        let image = &self.images[index];
        let pixels = image.pixels(self.photos, self.source)?;
        let octaves = Octaves::new(&pixels, RESIZING);
        let level = |grid: Grid| {
            monitor.check()?;
            octaves.level(self.map, grid)
        };
        let levels = Arc::new(self.plan.grids(image).into_par_iter().map(level).collect::<Result<Vec<_>>>()?);
        let cells: usize = levels.iter().map(|level| level.cells.len() / self.map.channels()).sum();
        self.pixels_mapped.fetch_add(cells * self.map.cell().pow(2), Ordering::Relaxed);
        if let Some(place) = place {
            place.get_or_init(|| Arc::clone(&levels));
        }
        Ok(levels)
    }

    /// `work` for each of the images at `indices`, in order.
    pub fn each<T: Send>(&self, indices: &[usize], work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let is_large = |&index: &usize| self.images[index].photo.size.iter().product::<usize>() > LARGE_IMAGE;
        if indices.iter().any(is_large) {
            indices.iter().map(|&index| work(index)).collect()
        } else {
            indices.par_iter().with_max_len(1).map(|&index| work(index)).collect()
        }
    }
}
