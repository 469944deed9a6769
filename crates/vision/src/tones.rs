//! Bringing deep or transparent pixels to opaque bytes, so that what they show survives.

/// The whites of sensors with 8, 10, 12, 14 and 16 bits, all of which are saved in 16-bit files.
const USUAL_WHITES: [f64; 5] = [255.0, 1023.0, 4095.0, 16383.0, 65535.0];
const BYTE_WHITE: f64 = 255.0;
/// An image that would be left with fewer greys than this, as a thermal camera's would, is stretched over all of them.
const MIN_GREYS: f64 = 16.0;
/// Floats of this size fill the gaps in maps, and are no measurements.
const MIN_FILL_VALUE: f64 = 1e30;
/// Ink that is lighter than this on average would be lost on white.
const LIGHTEST_ON_WHITE: u64 = 224;

/// Grey or RGB, perhaps followed by alpha.
fn colours_among(channels: usize) -> usize {
    if channels < 3 { 1 } else { 3 }
}

/// The sample values that become black and white in deep images.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToneRange {
    /// The value that becomes 0.
    pub black: f64,
    /// The value that becomes 255.
    pub white: f64,
    /// The largest value that the samples' type stands for: 65,535 for 16 bits, or 1 for floats. The range says nothing
    /// about images of another type.
    pub full: f64,
}

/// The values that an image or a set of images spans. Pixels at either end of the type's own range are often dead or
/// hot, so they have no say while others vary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
    pub has_zero: bool,
    pub full: f64,
}

impl Extent {
    fn of(values: impl Iterator<Item = f64>, full: f64) -> Self {
        let mut extent = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, has_zero: false, full };
        for value in values.filter(|&value| value.abs() < MIN_FILL_VALUE && value != full) {
            if value == 0.0 {
                extent.has_zero = true;
            } else {
                extent.low = extent.low.min(value);
                extent.high = extent.high.max(value);
            }
        }
        extent
    }

    /// The smallest usual depth that holds it or, if that would leave few greys, the extent itself. That is widened at
    /// each end by the share `headroom`.
    pub fn tone_range(self, headroom: f64) -> ToneRange {
        let Self { mut low, mut high, has_zero, full } = self;
        if low > high {
            return ToneRange { black: 0.0, white: full, full };
        }
        if has_zero && low == high {
            low = low.min(0.0);
            high = high.max(0.0);
        }
        let whites = USUAL_WHITES.into_iter().chain([full]);
        match whites.filter(|&white| low >= 0.0 && white >= high).min_by(f64::total_cmp) {
            Some(white) if low == high || (high - low) / white * BYTE_WHITE >= MIN_GREYS => {
                ToneRange { black: 0.0, white, full }
            }
            _ => ToneRange { black: low - headroom * (high - low), white: high + headroom * (high - low), full },
        }
    }
}

/// The samples of an image that is deeper than 8 bits, kept so that a model can scale them as its training photos were.
#[derive(Debug)]
pub struct DeepSamples {
    /// Interleaved. Colours are less `origin`, which keeps small differences between large values in single precision.
    values: Vec<f32>,
    origin: f64,
    pub(crate) channels: usize,
    pub(crate) extent: Extent,
    /// Whether higher values are darker.
    is_inverted: bool,
}

impl DeepSamples {
    /// From interleaved `samples`, whose type stands for values up to `full`. One that is not a number becomes black.
    pub fn new<T: Copy + Into<f64>>(samples: &[T], channels: usize, full: f64) -> Self {
        let colours = colours_among(channels);
        let shown = samples.chunks(channels).flat_map(|pixel| pixel.iter().take(colours));
        let extent = Extent::of(shown.map(|&value| value.into()), full);
        let origin = if extent.low.is_finite() { extent.low } else { 0.0 };
        let stored = |(channel, &value): (usize, &T)| {
            (if channel < colours { value.into() - origin } else { value.into() }) as f32
        };
        let values = samples.chunks(channels).flat_map(|pixel| pixel.iter().enumerate()).map(stored).collect();
        Self { values, origin, channels, extent, is_inverted: false }
    }

    /// The same samples, of which higher ones are darker if `is_inverted`.
    pub fn inverted(self, is_inverted: bool) -> Self {
        Self { is_inverted, ..self }
    }

    /// Interleaved bytes. Values beyond the `range` are clipped.
    pub(crate) fn to_bytes(&self, ToneRange { black, white, full }: ToneRange) -> Vec<u8> {
        let colours = colours_among(self.channels);
        let byte = |(channel, &value): (usize, &f32)| {
            let value = f64::from(value);
            let share = if channel < colours { (value + self.origin - black) / (white - black) } else { value / full };
            let byte = (share * BYTE_WHITE).round() as u8;
            if self.is_inverted && channel < colours { u8::MAX - byte } else { byte }
        };
        self.values.chunks(self.channels).flat_map(|pixel| pixel.iter().enumerate()).map(byte).collect()
    }
}

/// Pixels whose last channel is alpha, laid on white, or on black if what shows is nearly white itself. Where nothing
/// would show at all, that channel is only padding, and is dropped.
pub(crate) fn on_a_ground(bytes: &[u8], channels: usize) -> Vec<u8> {
    let colours = colours_among(channels);
    let pixels = || bytes.chunks_exact(channels).map(|pixel| (&pixel[..colours], u32::from(pixel[colours])));
    let mut cover = 0;
    let mut light = 0;
    for (colour, alpha) in pixels() {
        cover += u64::from(alpha) * colours as u64;
        light += u64::from(alpha) * colour.iter().map(|&value| u64::from(value)).sum::<u64>();
    }
    if cover == 0 {
        return pixels().flat_map(|(colour, _)| colour).copied().collect();
    }
    let opaque = u32::from(u8::MAX);
    let ground = if light > LIGHTEST_ON_WHITE * cover { 0 } else { opaque };
    let mix = |value: u8, alpha: u32| (u32::from(value) * alpha + ground * (opaque - alpha) + opaque / 2) / opaque;
    pixels().flat_map(|(colour, alpha)| colour.iter().map(move |&value| mix(value, alpha) as u8)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to_bytes<T: Copy + Into<f64>>(samples: &[T], channels: usize, full: f64) -> Vec<u8> {
        let deep = DeepSamples::new(samples, channels, full);
        deep.to_bytes(deep.extent.tone_range(0.0))
    }

    #[test]
    fn deep_samples_are_scaled_by_the_depth_that_they_use() {
        for white in [255.0, 1023.0, 4095.0, 16383.0, 65535.0] {
            let samples = [10.0, 80.0, 160.0, 250.0].map(|grey: f64| (grey / 255.0 * white).round() as u16);
            assert_eq!(to_bytes(&samples, 1, 65535.0), [10, 80, 160, 250], "{white}");
        }
        assert_eq!(to_bytes(&[0.0f32, 0.2, 0.8, f32::NAN], 1, 1.0), [0, 51, 204, 0]);
    }

    #[test]
    fn a_narrow_range_is_stretched_despite_dead_and_hot_pixels() {
        assert_eq!(to_bytes(&[7450u16, 7480, 7540, 0, 65535], 1, 65535.0), [0, 85, 255, 0, 255]);
        assert_eq!(to_bytes(&[-40i16, -10, 50], 1, 65535.0), [0, 85, 255]);
        assert_eq!(to_bytes(&[f32::MIN, -40.0, -10.0, 50.0], 1, 1.0), [0, 0, 85, 255]);
        assert_eq!(to_bytes(&[0u16, 1], 1, 65535.0), [0, 255]);
        assert_eq!(to_bytes(&[1000u16, 65535, 4000, 0], 2, 65535.0), [62, 255, 249, 0]);
    }

    #[test]
    fn ink_of_either_kind_shows_against_its_ground() {
        assert_eq!(on_a_ground(&[0, 255, 0, 0, 0, 51], 2), [0, 255, 204]);
        assert_eq!(on_a_ground(&[255, 255, 255, 0], 2), [255, 0]);
        assert_eq!(on_a_ground(&[1, 2, 3, 0, 4, 5, 6, 0], 4), [1, 2, 3, 4, 5, 6]);
    }
}
