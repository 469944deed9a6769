//! Tone mapping: from video of high dynamic range (ITU-R BT.2100) to the colours that photos have.
//!
//! Light is measured against the reference white of ITU-R BT.2408, brought to BT.709's primaries, rolled off above a
//! knee so that highlights keep their hue, and coded with BT.1886's gamma.

use rayon::prelude::*;

/// The luminance of a white sheet, in cd/m².
const REFERENCE_WHITE: f32 = 203.0;
/// The peak luminance that PQ can code, and that of HLG's reference display, in cd/m².
const PQ_PEAK: f32 = 10_000.0;
const HLG_PEAK: f32 = 1000.0;
/// HLG's system gamma on that display.
const HLG_GAMMA: f32 = 1.2;
/// Each of BT.2020's primaries' share in the luminance.
const LUMINANCE: [f32; 3] = [0.2627, 0.678, 0.0593];
/// From BT.2020's primaries to BT.709's, as in ITU-R BT.2407.
const TO_BT709: [[f32; 3]; 3] = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];
/// Light up to this share of the reference white stays as it is.
const KNEE: f32 = 0.7;
const DISPLAY_GAMMA: f32 = 2.4;
/// Powers are looked up in tables of this length, by the square root of their base.
const TABLE_STEPS: usize = 1024;
/// The pixels that are worth a thread of their own.
const PIXELS_PER_TASK: usize = 1 << 14;

/// How light is coded.
#[derive(Clone, Copy, PartialEq)]
enum Transfer {
    /// The perceptual quantiser of SMPTE ST 2084, as in HDR10.
    Pq,
    /// Hybrid log-gamma, as phones record.
    Hlg,
}

impl Transfer {
    /// From a signal to a share of the peak: displayed light for PQ, and the scene's for HLG.
    fn linear(self, signal: f32) -> f32 {
        match self {
            Transfer::Pq => {
                let [m1, m2] = [2610.0 / 16384.0, 2523.0 / 32.0];
                let [c1, c2, c3] = [3424.0 / 4096.0, 2413.0 / 128.0, 2392.0 / 128.0];
                let root = signal.powf(1.0 / m2);
                ((root - c1).max(0.0) / (c2 - c3 * root)).powf(1.0 / m1)
            }
            Transfer::Hlg if signal <= 0.5 => signal * signal / 3.0,
            Transfer::Hlg => {
                let [a, b, c] = [0.178_832_77, 0.284_668_92, 0.559_910_7];
                (((signal - c) / a).exp() + b) / 12.0
            }
        }
    }
}

/// A function on the numbers from 0 to 1.
#[derive(Clone)]
struct Table(Vec<f32>);

impl Table {
    fn new(function: impl Fn(f32) -> f32) -> Self {
        Self((0..=TABLE_STEPS).map(|step| function((step as f32 / TABLE_STEPS as f32).powi(2))).collect())
    }

    fn at(&self, x: f32) -> f32 {
        self.0[(x.clamp(0.0, 1.0).sqrt() * TABLE_STEPS as f32 + 0.5) as usize]
    }
}

/// Turns one video's pixels into ordinary ones.
#[derive(Clone)]
pub struct ToneMap {
    linear: [f32; 256],
    /// By a pixel's linear luminance, the factor that gives displayed light as a share of the reference white.
    gain: Table,
    has_wide_gamut: bool,
    coded: Table,
}

impl ToneMap {
    /// For the stream that `ffmpeg` describes so, as in `yuv420p10le(tv, bt2020nc/bt2020/arib-std-b67)`. `None` if it is
    /// ordinary.
    pub fn for_stream(description: &str) -> Option<Self> {
        let transfers = [("smpte2084", Transfer::Pq), ("arib-std-b67", Transfer::Hlg)];
        let (_, transfer) = transfers.into_iter().find(|(name, _)| description.contains(name))?;
        let peak = |luminance: f32| match transfer {
            Transfer::Pq => PQ_PEAK,
            Transfer::Hlg => HLG_PEAK * luminance.powf(HLG_GAMMA - 1.0),
        };
        Some(Self {
            linear: std::array::from_fn(|byte| transfer.linear(byte as f32 / 255.0)),
            gain: Table::new(|luminance| peak(luminance) / REFERENCE_WHITE),
            has_wide_gamut: !description.contains("/bt709/"),
            coded: Table::new(|light| 255.0 * light.powf(1.0 / DISPLAY_GAMMA)),
        })
    }

    fn mapped(&self, pixel: [u8; 3]) -> [u8; 3] {
        let linear = pixel.map(|byte| self.linear[usize::from(byte)]);
        let mix = |weights: [f32; 3]| weights[0] * linear[0] + weights[1] * linear[1] + weights[2] * linear[2];
        let gain = self.gain.at(mix(LUMINANCE));
        let light = if self.has_wide_gamut { TO_BT709.map(mix) } else { linear }.map(|value| gain * value);
        let brightest = light.into_iter().fold(KNEE, f32::max);
        let excess = brightest - KNEE;
        let rolled_off = KNEE + excess / (1.0 + excess / (1.0 - KNEE));
        light.map(|value| (self.coded.at(value * rolled_off / brightest) + 0.5) as u8)
    }

    pub fn apply(&self, pixels: &mut [[u8; 3]]) {
        pixels.par_iter_mut().with_min_len(PIXELS_PER_TASK).for_each(|pixel| *pixel = self.mapped(*pixel));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// BT.2408 gives the signals of an 18% grey card and of the reference white, in per cent.
    #[test]
    fn the_reference_levels_come_out_alike_from_either_transfer() {
        for (name, grey_card, white) in [("smpte2084", 38.0, 58.0), ("arib-std-b67", 38.0, 75.0)] {
            let map = ToneMap::for_stream(name).unwrap();
            let grey = |percent: f32| map.mapped([(2.55 * percent).round() as u8; 3])[1];
            assert_eq!(grey(0.0), 0);
            assert!(grey(grey_card).abs_diff(108) <= 3 && grey(white).abs_diff(238) <= 2, "{name}");
        }
        assert!(ToneMap::for_stream("yuv420p(tv, bt709)").is_none());
    }
}
