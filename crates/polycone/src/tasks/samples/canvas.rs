//! Painting shapes at random.

use crate::tasks::error::Result;
use crate::vision::{Image, Rect};
use fastrand::Rng;

/// The range of the noise on each pixel, in grey levels.
const NOISE: f64 = 12.0;

pub struct Canvas {
    size: [usize; 2],
    pub pixels: Vec<[f64; 3]>,
    pub rng: Rng,
}

impl Canvas {
    pub fn new(size: [usize; 2], seed: u64) -> Self {
        Self { size, pixels: vec![[0.0; 3]; size[0] * size[1]], rng: Rng::with_seed(seed) }
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.rng.f64()
    }

    /// Paints `shape`, which maps a point of the box, from −1 to 1 both ways, to its colour if it has one.
    pub fn paint(&mut self, rect: Rect, shape: impl Fn(f64, f64) -> Option<[f64; 3]>) {
        let inside = rect.clipped(self.size);
        let [cx, cy] = rect.centre();
        for y in inside.y as usize..(inside.y + inside.h) as usize {
            for x in inside.x as usize..(inside.x + inside.w) as usize {
                let across = 2.0 * (x as f64 + 0.5 - cx) / rect.w;
                let down = 2.0 * (y as f64 + 0.5 - cy) / rect.h;
                if let Some(colour) = shape(across, down) {
                    self.pixels[y * self.size[0] + x] = colour;
                }
            }
        }
    }

    /// With a camera's noise.
    pub fn photographed(mut self) -> Result<Image> {
        let noisy = self.pixels.as_flattened().iter().map(|value| (value + NOISE * (self.rng.f64() - 0.5)) as u8);
        Ok(Image::new(self.size[0], self.size[1], 3, &Vec::from_iter(noisy))?)
    }
}
