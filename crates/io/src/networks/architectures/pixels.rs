//! Pixels as the networks take them.

use polycone_vision::image::View;

pub const LARGEST_BYTE: f32 = u8::MAX as f32;
/// ImageNet's statistics, which every backbone here was trained with.
pub const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// All the red values, then the green, then the blue, standardised.
pub fn normalised_planes(image: View<'_>) -> Vec<f32> {
    let [width, height] = image.size();
    let mut planes = Vec::with_capacity(3 * width * height);
    for channel in 0..3 {
        let mean = LARGEST_BYTE * MEAN[channel];
        let factor = 1.0 / (LARGEST_BYTE * DEVIATION[channel]);
        for y in 0..height {
            planes.extend(image.row(y).iter().map(|pixel| (f32::from(pixel[channel]) - mean) * factor));
        }
    }
    planes
}
