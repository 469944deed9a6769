//! The photos as training sees them: in a seeded order, with turned and mirrored copies.

use crate::Ellipse;
use crate::{Image, ImageSource, Photo, Result, transforms};
use polycone_learn::require;

/// A photo whose only box covers more than this share of it is a crop.
const CROP_SHARE: f64 = 0.9;
/// A crop gets a margin of at least the first share of its side, and of up to the second more.
const MIN_MARGIN: f64 = 0.2;
const MARGIN_RANGE: f64 = 0.3;

/// A photo, or a turned or framed copy of one.
pub struct TrainingImage {
    /// Its size and its boxes.
    pub photo: Photo,
    /// The position of the user's photo that it comes from.
    pub source: usize,
    /// In radians; 0 for the photo itself.
    angle: f64,
    /// Whether it is mirrored, before being turned.
    flipped: bool,
    /// For each class, the shorter side of the smallest box that is searched for. The plan sets it.
    pub smallest: Vec<f64>,
}

impl TrainingImage {
    pub fn is_original(&self) -> bool {
        self.angle == 0.0 && !self.flipped
    }

    /// Its pixels, made from those of the user's `photos`.
    pub fn pixels(&self, photos: &[Photo], images: &dyn ImageSource) -> Result<Image> {
        let Photo { name, size, .. } = &photos[self.source];
        let image = images.image(self.source)?;
        require!(
            image.size() == *size,
            Data,
            "{name}: the image is {:?} but its labels are for {size:?}",
            image.size()
        );
        let is_unchanged = self.is_original() && self.photo.size == *size;
        Ok(if is_unchanged { image } else { image.turned(self.angle, self.flipped, self.photo.size) })
    }
}

fn is_crop(photo: &Photo) -> bool {
    let area = (photo.size[0] * photo.size[1]) as f64;
    matches!(&photo.objects[..], [only] if only.rect.area() > CROP_SHARE * area)
}

/// Whether most photos with boxes are cut tightly round a single object.
pub fn are_crops(photos: &[Photo]) -> bool {
    let crops = photos.iter().filter(|photo| is_crop(photo)).count();
    let with_boxes = photos.iter().filter(|photo| !photo.objects.is_empty()).count();
    2 * crops > with_boxes
}

/// The photos in a seeded order. Each that has boxes is followed by its copies turned by up to `rotation` degrees
/// either way and, with `flip`, by the mirror image of each.
pub fn training_images(photos: &[Photo], rotation: f64, flip: bool, seed: u64) -> Vec<TrainingImage> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut order: Vec<usize> = (0..photos.len()).collect();
    rng.shuffle(&mut order);
    let frames_crops = are_crops(photos);
    let flips: &[bool] = if flip { &[false, true] } else { &[false] };

    let mut images = Vec::new();
    for source in order {
        let mut photo = photos[source].clone();
        if frames_crops && is_crop(&photo) {
            add_margin(&mut photo, &mut rng);
        }
        for angle in transforms::turns(rotation) {
            for &flipped in flips {
                let copy = TrainingImage {
                    photo: turned(&photo, angle, flipped),
                    source,
                    angle,
                    flipped,
                    smallest: Vec::new(),
                };
                if copy.is_original() || !photo.objects.is_empty() {
                    images.push(copy);
                }
            }
        }
    }
    images
}

/// Puts a crop in the middle of a larger canvas. Cells line up with a bare crop exactly, as they never do with an
/// object in a scene; a margin of random width restores that slack, and gives badly framed windows to learn from.
fn add_margin(photo: &mut Photo, rng: &mut fastrand::Rng) {
    let margin = photo.size.map(|side| (side as f64 * (MIN_MARGIN + MARGIN_RANGE * rng.f64())) as usize);
    photo.size = [0, 1].map(|axis| photo.size[axis] + 2 * margin[axis]);
    for object in &mut photo.objects {
        object.rect.x += margin[0] as f64;
        object.rect.y += margin[1] as f64;
    }
}

/// The photo turned about its middle, on a canvas that holds all of it. A box becomes the bounds of the ellipse
/// inside it.
fn turned(photo: &Photo, angle: f64, flip: bool) -> Photo {
    let mut copy = photo.clone();
    let [width, height] = photo.size.map(|side| side as f64);
    if flip {
        for object in &mut copy.objects {
            object.rect.x = width - object.rect.x - object.rect.w;
        }
    }
    if angle == 0.0 {
        return copy;
    }

    let (sin, cos) = angle.sin_cos();
    let canvas = [width * cos.abs() + height * sin.abs(), height * cos.abs() + width * sin.abs()];
    copy.size = canvas.map(|side| side.round().max(1.0) as usize);
    let [middle_x, middle_y] = copy.size.map(|side| side as f64 / 2.0);
    for object in &mut copy.objects {
        let [x, y] = object.rect.centre();
        let dx = x - width / 2.0;
        let dy = y - height / 2.0;
        let centre = [middle_x + dx * cos - dy * sin, middle_y + dx * sin + dy * cos];
        object.rect = Ellipse { centre, radii: [object.rect.w / 2.0, object.rect.h / 2.0], angle }.bounds();
    }
    copy
}
