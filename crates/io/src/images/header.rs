//! What an image's header says, and the sizes that it may state.

use crate::Result;
use crate::error::{At, ensure};
use polycone_vision::image::{MAX_PIXELS, MAX_SIDE};

/// The most memory that a decoder may take: the most pixels, of four 16-bit channels.
pub const MAX_DECODED_BYTES: usize = 8 * MAX_PIXELS;

/// What an image's header says.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub stored: [usize; 2],
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
}

impl Header {
    pub fn is_upright(self) -> bool {
        self.orientation == 1
    }

    /// Where a point of the stored image is in the upright one.
    pub fn upright_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let from_right = self.stored[0] as f64 - x;
        let from_bottom = self.stored[1] as f64 - y;
        match self.orientation {
            2 => [from_right, y],
            3 => [from_right, from_bottom],
            4 => [x, from_bottom],
            5 => [y, x],
            6 => [from_bottom, x],
            7 => [from_bottom, from_right],
            8 => [y, from_right],
            _ => [x, y],
        }
    }

    /// Interleaved stored `samples`, turned upright.
    pub fn upright_samples<T: Copy>(self, samples: Vec<T>, channels: usize) -> Vec<T> {
        if self.is_upright() {
            return samples;
        }
        let mut upright = samples.clone();
        for (at, pixel) in samples.chunks_exact(channels).enumerate() {
            let middle = [at % self.stored[0], at / self.stored[0]].map(|place| place as f64 + 0.5);
            let [x, y] = self.upright_point(middle).map(|place| place as usize);
            upright[(y * self.upright()[0] + x) * channels..][..channels].copy_from_slice(pixel);
        }
        upright
    }

    /// The size. Orientations from 5 on swap the sides.
    pub fn upright(self) -> [usize; 2] {
        if self.orientation >= 5 { [self.stored[1], self.stored[0]] } else { self.stored }
    }
}

pub fn check_size([width, height]: [usize; 2], at: At<'_>) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&width.saturating_mul(height)) && width.max(height) <= MAX_SIDE,
        at,
        "it is {width}×{height}, and an image must have from 1 to {MAX_PIXELS} pixels, and at most {MAX_SIDE} a side"
    );
    Ok(())
}
