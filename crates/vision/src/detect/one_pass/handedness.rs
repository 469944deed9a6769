//! Whether photos may be mirrored, which they may not if one class is another's mirror image.

use crate::features::{FeatureMap, Features, Handcrafted, mirror_or_identity, mirrored};
use crate::{ImageSource, Photo, Result};
use polycone_learn::{Monitor, kernels};
use rayon::prelude::*;

/// Objects are compared by HOG, on this many cells a side of so many pixels.
const CELLS: usize = 6;
const CELL_PIXELS: usize = 8;
/// A class's look is the mean of its objects in at most this many photos.
const PHOTOS_PER_CLASS: usize = 20;
/// Two classes are each other's mirror images if their asymmetries have a cosine under this.
const OPPOSED: f32 = -0.4;

/// Whether any of the `classes` looks like the mirror image of another, as a left arrow does.
pub fn has_mirror_pair(
    photos: &[Photo],
    classes: &[String],
    images: &dyn ImageSource,
    monitor: Monitor<'_>,
) -> Result<bool> {
    if classes.len() < 2 {
        return Ok(false);
    }
    let asymmetry = |class: &String| asymmetry(photos, class, images, monitor);
    let asymmetries: Vec<Vec<f32>> = classes.par_iter().map(asymmetry).collect::<Result<_>>()?;
    let are_opposed = |a: &[f32], b: &[f32]| kernels::dot(a, b) < OPPOSED * kernels::norm(a) * kernels::norm(b);
    Ok(asymmetries.iter().any(|own| asymmetries.iter().any(|other| are_opposed(own, other))))
}

/// A class's look minus its own reflection.
fn asymmetry(photos: &[Photo], class: &str, images: &dyn ImageSource, monitor: Monitor<'_>) -> Result<Vec<f32>> {
    let map = Handcrafted::new(Features::Hog, CELL_PIXELS);
    let mut look = vec![0.0; CELLS * CELLS * map.channels()];
    let with_class = photos.iter().enumerate().filter(|(_, photo)| photo.usable(class).next().is_some());
    for (index, photo) in with_class.take(PHOTOS_PER_CLASS) {
        monitor.check()?;
        let image = images.image(index)?;
        for (_, object) in photo.usable(class) {
            let cells = map.cells_of(image.region(object.rect, [CELLS * CELL_PIXELS; 2]).view())?;
            look.iter_mut().zip(cells).for_each(|(sum, byte)| *sum += f32::from(byte));
        }
    }
    let reflection = mirrored(&look, CELLS, &mirror_or_identity(&map));
    Ok(look.iter().zip(reflection).map(|(value, reflected)| value - reflected).collect())
}
