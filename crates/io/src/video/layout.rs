//! From a frame's planes of Y, U and V to the image that a player shows.

use super::hdr::ToneMap;
use crate::Result;
use polycone_vision::Image;
use rayon::prelude::*;

/// BT.601, which is what the format means by YUV: what each colour difference adds to red, green and blue.
pub const RED_FROM_V: f32 = 1.402;
const GREEN_FROM_U: f32 = -0.344;
const GREEN_FROM_V: f32 = -0.714;
pub const BLUE_FROM_U: f32 = 1.772;
const BT601: [f32; 4] = [RED_FROM_V, GREEN_FROM_U, GREEN_FROM_V, BLUE_FROM_U];
/// The YUV-to-RGB coefficients of BT.2020, which HDR frames keep, since converting them would cost some of their few bits.
const BT2020: [f32; 4] = [1.4746, -0.1646, -0.5714, 1.8814];
/// The colour difference of grey.
pub const NEUTRAL: u8 = 128;

/// The values that a stream's samples span.
#[derive(Clone, Copy)]
pub struct Levels {
    pub black: f32,
    pub luma_gain: f32,
    pub chroma_gain: f32,
}

pub const FULL_RANGE: Levels = Levels { black: 0.0, luma_gain: 1.0, chroma_gain: 1.0 };
pub const STUDIO_RANGE: Levels = Levels { black: 16.0, luma_gain: 255.0 / 219.0, chroma_gain: 255.0 / 224.0 };

/// De-interlaces a plane: the rows of the field whose first row is not `kept` are interpolated from the other's.
fn keep_field(plane: &mut [u8], width: usize, kept: usize) {
    let rows = plane.len() / width;
    for row in (1 - kept..rows).step_by(2).filter(|_| rows > 1) {
        let above = row.abs_diff(1);
        let below = if row + 1 < rows { row + 1 } else { above };
        for x in 0..width {
            plane[row * width + x] = plane[above * width + x].midpoint(plane[below * width + x]);
        }
    }
}

/// What all the frames of a stream have in common.
#[derive(Clone)]
pub struct Layout {
    pub stored_size: [usize; 2],
    /// As it is shown.
    pub size: [usize; 2],
    /// If it is interlaced, the first row of the field that comes first.
    pub first_field: Option<usize>,
    /// The pixels that share a colour sample, across and down; `None` for grey.
    pub chroma: Option<[usize; 2]>,
    pub levels: Levels,
    pub tone_map: Option<ToneMap>,
}

impl Layout {
    pub fn to_image(&self, mut planes: Vec<u8>) -> Result<Image> {
        let [width, height] = self.stored_size;
        if let Some(kept) = self.first_field {
            let (luma, chroma) = planes.split_at_mut(width * height);
            keep_field(luma, width, kept);
            if let Some([across, _]) = self.chroma {
                let (u_plane, v_plane) = chroma.split_at_mut(chroma.len() / 2);
                keep_field(u_plane, width.div_ceil(across), kept);
                keep_field(v_plane, width.div_ceil(across), kept);
            }
        }
        let mut pixels = self.to_rgb(&planes);
        if let Some(tone_map) = &self.tone_map {
            tone_map.apply(&mut pixels);
        }
        let image = Image::new(width, height, 3, pixels.as_flattened())?;
        Ok(if self.size == self.stored_size { image } else { image.resized(self.size) })
    }

    fn to_rgb(&self, planes: &[u8]) -> Vec<[u8; 3]> {
        let [width, height] = self.stored_size;
        let Levels { black, luma_gain, chroma_gain } = self.levels;
        let (luma, chroma) = planes.split_at(width * height);
        let (u_plane, v_plane) = chroma.split_at(chroma.len() / 2);
        let [across, down] = self.chroma.unwrap_or([1, 1]);
        let shift = across.ilog2();
        let [red_from_v, green_from_u, green_from_v, blue_from_u] =
            if self.tone_map.is_some() { BT2020 } else { BT601 };
        let mut pixels = vec![[0; 3]; luma.len()];
        pixels.par_chunks_mut(width).zip(luma.par_chunks(width)).enumerate().for_each(|(y, (pixels, luma))| {
            let lines = [u_plane, v_plane].map(|plane| plane.get(y / down * width.div_ceil(across)..).unwrap_or(&[]));
            for (x, (pixel, &luma)) in pixels.iter_mut().zip(luma).enumerate() {
                let sample = |line: &[u8]| f32::from(*line.get(x >> shift).unwrap_or(&NEUTRAL));
                let [u, v] = lines.map(|line| chroma_gain * (sample(line) - f32::from(NEUTRAL)));
                // The half makes the cast round to the nearest.
                let grey = luma_gain * (f32::from(luma) - black) + 0.5;
                let rgb = [grey + red_from_v * v, grey + green_from_u * u + green_from_v * v, grey + blue_from_u * u];
                *pixel = rgb.map(|value| value as u8);
            }
        });
        pixels
    }
}
