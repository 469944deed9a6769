//! The photos as training sees them: in a seeded order, with turned copies, read on demand through a bounded cache.

use super::plan::Plan;
use crate::features::FeatureMap;
use crate::pyramid::{Grid, Level, Octaves};
use crate::{ImageSource, Object, Photo, Rect, Result};
use polycone_learn::{Monitor, require};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// A photo, or a turned or framed copy of one.
pub struct Shot {
    pub photo: Photo,
    /// The position of the user's photo that it comes from.
    pub source: usize,
    /// In radians; 0 for the photo itself.
    pub angle: f64,
    /// Whether it is mirrored, before being turned.
    pub flipped: bool,
    /// For each class, the shorter side of the smallest box that is searched for; set by [`Plan::ration`].
    pub smallest: Vec<f64>,
}

impl Shot {
    pub fn is_original(&self) -> bool {
        self.angle == 0.0 && !self.flipped
    }
}

fn is_crop(photo: &Photo) -> bool {
    matches!(&photo.objects[..], [only] if only.rect.area() > 0.9 * (photo.size[0] * photo.size[1]) as f64)
}

/// Whether most photos with boxes are cut tightly round a single object.
pub fn are_crops(photos: &[Photo]) -> bool {
    2 * photos.iter().filter(|photo| is_crop(photo)).count()
        > photos.iter().filter(|photo| !photo.objects.is_empty()).count()
}

/// A crop in the middle of a larger canvas. Cells line up with a bare crop exactly, as they never do with an object in a
/// scene; a margin of random width restores that slack, and gives badly framed windows to learn from.
fn framed(photo: &Photo, rng: &mut fastrand::Rng) -> Photo {
    let (mut copy, margin) = (photo.clone(), photo.size.map(|side| (side as f64 * (0.2 + 0.3 * rng.f64())) as usize));
    copy.size = [0, 1].map(|axis| photo.size[axis] + 2 * margin[axis]);
    for Object { rect, .. } in &mut copy.objects {
        (rect.x, rect.y) = (rect.x + margin[0] as f64, rect.y + margin[1] as f64);
    }
    copy
}

/// The photos in a seeded order, each followed by its copies turned by steps of at most 15° up to `rotation` either way, and with `flip` by
/// the mirror image of each.
pub fn shots(photos: &[Photo], rotation: f64, flip: bool, seed: u64) -> Vec<Shot> {
    let mut order: Vec<usize> = (0..photos.len()).collect();
    let (mut rng, crops) = (fastrand::Rng::with_seed(seed), are_crops(photos));
    rng.shuffle(&mut order);
    let poses: Vec<(f64, bool)> = crate::transforms::turns(rotation)
        .into_iter()
        .flat_map(|angle| [(angle, false), (angle, true)])
        .filter(|pose| flip || !pose.1)
        .collect();
    let copies = |source: usize| {
        let photo =
            if crops && is_crop(&photos[source]) { framed(&photos[source], &mut rng) } else { photos[source].clone() };
        let used = if photos[source].objects.is_empty() { 1 } else { poses.len() };
        poses[..used].iter().map(move |&(angle, flipped)| Shot {
            photo: turned(&photo, angle, flipped),
            source,
            angle,
            flipped,
            smallest: Vec::new(),
        })
    };
    order.into_iter().flat_map(copies).collect()
}

/// The photo turned about its middle, on a canvas that holds all of it. A box becomes the bounds of the ellipse inside it.
fn turned(photo: &Photo, angle: f64, flip: bool) -> Photo {
    let mut copy = photo.clone();
    for Object { rect, .. } in copy.objects.iter_mut().filter(|_| flip) {
        rect.x = photo.size[0] as f64 - rect.x - rect.w;
    }
    if angle != 0.0 {
        let ((sin, cos), [w, h]) = (angle.sin_cos(), photo.size.map(|side| side as f64));
        copy.size =
            [w * cos.abs() + h * sin.abs(), h * cos.abs() + w * sin.abs()].map(|side| side.round().max(1.0) as usize);
        for object in &mut copy.objects {
            let ([x, y], Rect { w: across, h: down, .. }) = (object.rect.centre(), object.rect);
            let (dx, dy) = (x - w / 2.0, y - h / 2.0);
            let centre =
                [copy.size[0] as f64 / 2.0 + dx * cos - dy * sin, copy.size[1] as f64 / 2.0 + dx * sin + dy * cos];
            object.rect = crate::boxes::Ellipse { centre, radii: [across / 2.0, down / 2.0], angle }.bounds();
        }
    }
    copy
}

/// The shots and their pyramids.
pub struct TrainingSet<'a> {
    pub shots: Vec<Shot>,
    photos: &'a [Photo],
    source: &'a dyn ImageSource,
    map: &'a dyn FeatureMap,
    plan: &'a Plan,
    /// A slot for each of the first shots, as many as the cache can hold.
    kept: Vec<OnceLock<Arc<Vec<Level>>>>,
    /// The pixels that the feature map has been given.
    pub pixels: AtomicUsize,
}

impl<'a> TrainingSet<'a> {
    /// Keeps at most `bytes` of pyramids; the others are computed each time. That changes the time taken, and nothing else.
    pub fn new(
        shots: Vec<Shot>,
        photos: &'a [Photo],
        source: &'a dyn ImageSource,
        map: &'a dyn FeatureMap,
        plan: &'a Plan,
        bytes: usize,
    ) -> Self {
        let mut used = 0;
        let fitting = shots.iter().take_while(|shot| {
            used +=
                plan.grids(shot).iter().map(|grid| grid.span[0] * grid.span[1] * map.channels() + 200).sum::<usize>();
            used <= bytes
        });
        Self {
            kept: fitting.map(|_| OnceLock::new()).collect(),
            shots,
            photos,
            source,
            map,
            plan,
            pixels: AtomicUsize::new(0),
        }
    }

    /// Drops the shots whose pyramids the cache cannot hold, and says whether there were any.
    pub fn drop_uncached(&mut self) -> bool {
        self.shots.drain(self.kept.len().max(1)..).count() > 0
    }

    pub fn pyramid(&self, index: usize, monitor: Monitor<'_>) -> Result<Arc<Vec<Level>>> {
        if let Some(levels) = self.kept.get(index).and_then(OnceLock::get) {
            return Ok(Arc::clone(levels));
        }
        let (shot, photo) = (&self.shots[index], &self.photos[self.shots[index].source]);
        let mut image = self.source.image(shot.source)?;
        require!(
            image.size() == photo.size,
            Data,
            "{}: the image is {:?} but its labels are for {:?}",
            photo.name,
            image.size(),
            photo.size
        );
        if !shot.is_original() || shot.photo.size != photo.size {
            image = image.turned(shot.angle, shot.flipped, shot.photo.size);
        }
        let octaves = Octaves::new(&image);
        let level = |grid: Grid| monitor.check().and_then(|()| octaves.level(self.map, grid));
        let levels = Arc::new(self.plan.grids(shot).into_par_iter().map(level).collect::<Result<Vec<_>>>()?);
        self.pixels.fetch_add(
            levels.iter().map(|level| level.cells.len() / self.map.channels() * self.map.cell().pow(2)).sum(),
            Ordering::Relaxed,
        );
        self.kept.get(index).inspect(|slot| _ = slot.set(Arc::clone(&levels)));
        Ok(levels)
    }

    /// `work` for each of the shots, in order. Threads take whole shots, or share one if the shots are large, so that the
    /// memory in use does not grow with the number of threads.
    pub fn each<T: Send>(&self, indices: &[usize], work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let large = indices.iter().any(|&index| self.shots[index].photo.size.iter().product::<usize>() > 4_000_000);
        if large {
            indices.iter().map(|&index| work(index)).collect()
        } else {
            indices.par_iter().with_max_len(1).map(|&index| work(index)).collect()
        }
    }
}
