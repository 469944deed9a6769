//! What a page's samples mean. Grey and RGB keep their depth, and the other colour spaces become 8-bit RGB.

use super::fax;
use super::page::{Page, REFERENCE_BLACK_WHITE};
use crate::Result;
use crate::error::ensure;
use crate::images::raster::{Raster, Samples};
use tiff::tags::{ExtraSamples, PhotometricInterpretation as Photometric, Tag};

const YCBCR_COEFFICIENTS: Tag = Tag::Unknown(529);
/// The photometric interpretations of a camera's raw file: a colour filter array, and linear values.
const RAW: [u16; 2] = [32803, 34892];
/// The shares of red, green and blue in luma, by ITU-R BT.601.
const DEFAULT_LUMA: [f64; 3] = [0.299, 0.587, 0.114];
const MAX_PALETTE_BITS: usize = 16;
/// The white of Lab's illuminant, D50, in XYZ.
const D50: [f64; 3] = [0.964_22, 1.0, 0.825_21];
/// From XYZ under D50 to linear sRGB, with Bradford's adaptation.
const XYZ_TO_SRGB: [[f64; 3]; 3] =
    [[3.133_856, -1.616_867, -0.490_615], [-0.978_768, 1.916_142, 0.033_454], [0.071_945, -0.228_991, 1.405_243]];
const MAX_BYTE: f64 = u8::MAX as f64;

enum Space {
    Grey {
        is_inverted: bool,
    },
    Rgb,
    /// All the reds, then the greens, then the blues, in 16 bits (section 5).
    Palette(Vec<usize>),
    Cmyk,
    /// `reference` has each band's codes for black and for white (section 20).
    YCbCr {
        luma: [f64; 3],
        reference: Option<[f64; 6]>,
    },
    /// With `is_signed`, a* and b* are in two's complement; otherwise they are offset by half their range.
    Lab {
        is_signed: bool,
    },
}

pub struct Colours {
    space: Space,
    alpha_band: Option<usize>,
    is_premultiplied: bool,
}

impl Space {
    fn bands(&self) -> usize {
        match self {
            Self::Grey { .. } | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr { .. } | Self::Lab { .. } => 3,
            Self::Cmyk => 4,
        }
    }

    /// Red, green and blue from 0 to 1, of a pixel whose samples reach `full`.
    fn to_rgb(&self, pixel: &[f64], full: f64) -> [f64; 3] {
        let half = (full + 1.0) / 2.0;
        match self {
            Self::Grey { is_inverted } => [if *is_inverted { full - pixel[0] } else { pixel[0] } / full; 3],
            Self::Rgb => [0, 1, 2].map(|band| pixel[band] / full),
            Self::Palette(map) => {
                let entries = map.len() / 3;
                let index = (pixel[0] as usize).min(entries - 1);
                [0, 1, 2].map(|band| (map[band * entries + index] >> u8::BITS) as f64 / MAX_BYTE)
            }
            Self::Cmyk => [0, 1, 2].map(|band| (1.0 - pixel[band] / full) * (1.0 - pixel[3] / full)),
            Self::YCbCr { luma: [of_red, of_green, of_blue], reference } => {
                let codes = reference.unwrap_or([0.0, full, half, full, half, full]);
                let level = |band: usize| (pixel[band] - codes[2 * band]) / (codes[2 * band + 1] - codes[2 * band]);
                let chroma = |band: usize| level(band) * (half - 1.0) / full;
                let luma = level(0);
                let red = luma + chroma(2) * (2.0 - 2.0 * of_red);
                let blue = luma + chroma(1) * (2.0 - 2.0 * of_blue);
                [red, (luma - of_red * red - of_blue * blue) / of_green, blue]
            }
            Self::Lab { is_signed } => {
                let centred = |code: f64| if *is_signed { (code + half) % (2.0 * half) } else { code } - half;
                let [a, b] = [pixel[1], pixel[2]].map(|code| centred(code) / half * 128.0);
                lab_to_srgb(100.0 * pixel[0] / full, a, b)
            }
        }
    }
}

/// CIE 1976 L*a*b* through XYZ (section 23) to sRGB (IEC 61966-2-1).
fn lab_to_srgb(lightness: f64, a: f64, b: f64) -> [f64; 3] {
    const KNEE: f64 = 6.0 / 29.0;
    let y = (lightness + 16.0) / 116.0;
    let cube = |t: f64| if t > KNEE { t.powi(3) } else { 3.0 * KNEE * KNEE * (t - 4.0 / 29.0) };
    let relative = [y + a / 500.0, y, y - b / 200.0].map(cube);
    let gamma =
        |linear: f64| if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    XYZ_TO_SRGB.map(|row| gamma((0..3).map(|axis| row[axis] * D50[axis] * relative[axis]).sum()))
}

impl Colours {
    pub fn of(page: &mut Page<'_>) -> Result<Self> {
        let bands = page.samples_per_pixel();
        let default = match bands {
            _ if fax::settings(page).is_some() => Photometric::WhiteIsZero,
            ..3 => Photometric::BlackIsZero,
            _ => Photometric::RGB,
        };
        let code = page.code(Tag::PhotometricInterpretation).unwrap_or(default.to_u16());
        ensure!(!RAW.contains(&code), page.at, "it is a camera's raw file; develop it into a JPEG or a PNG first");
        let space = match Photometric::from_u16(code) {
            Some(Photometric::BlackIsZero) => Space::Grey { is_inverted: false },
            Some(Photometric::WhiteIsZero | Photometric::TransparencyMask) => Space::Grey { is_inverted: true },
            Some(Photometric::RGB) => Space::Rgb,
            Some(Photometric::RGBPalette) => {
                let (map, bits) = (page.integers(Tag::ColorMap), page.bits_per_sample());
                let map = (bits <= MAX_PALETTE_BITS).then(|| map.get(..3 << bits)).flatten();
                Space::Palette(map.ok_or_else(|| page.at.error("its palette is missing or too short"))?.to_vec())
            }
            Some(Photometric::CMYK) => Space::Cmyk,
            Some(Photometric::YCbCr) => Space::YCbCr {
                luma: page.fractions(YCBCR_COEFFICIENTS).unwrap_or(DEFAULT_LUMA),
                reference: page.fractions(REFERENCE_BLACK_WHITE),
            },
            Some(Photometric::CIELab) => Space::Lab { is_signed: true },
            Some(Photometric::IccLab | Photometric::ItuLab) => Space::Lab { is_signed: false },
            _ => return Err(page.unsupported("its colour space")),
        };
        ensure!(
            bands >= space.bands(),
            page.at,
            "its colours need {} samples a pixel, and it has {bands}",
            space.bands()
        );

        // The tag describes the last bands.
        let extras = page.integers(Tag::ExtraSamples).into_iter().map(|code| ExtraSamples::from_u16(code as u16));
        let extras = (space.bands()..bands).rev().zip(extras.rev());
        let is_alpha = |kind| matches!(kind, Some(ExtraSamples::AssociatedAlpha | ExtraSamples::UnassociatedAlpha));
        let alpha = extras.rev().find(|&(_, kind)| is_alpha(kind));
        let is_premultiplied = matches!(alpha, Some((_, Some(ExtraSamples::AssociatedAlpha))));
        Ok(Self { space, alpha_band: alpha.map(|(band, _)| band), is_premultiplied })
    }

    /// The bands that show: those of the colour, and then alpha.
    pub fn bands(&self) -> Vec<usize> {
        (0..self.space.bands()).chain(self.alpha_band).collect()
    }

    /// Grey or RGB, perhaps with alpha, from the `stored` samples of its [`bands`](Self::bands).
    pub fn interpret(&self, stored: Raster) -> Raster {
        let is_deep = !matches!(stored.samples, Samples::Bytes(_));
        let is_plain_bytes = stored.full == MAX_BYTE && !self.is_premultiplied;
        match self.space {
            Space::Grey { is_inverted } if is_deep => Raster { is_inverted, ..stored },
            Space::Grey { is_inverted: false } | Space::Rgb if is_deep || is_plain_bytes => stored,
            _ => self.to_bytes(stored),
        }
    }

    fn to_bytes(&self, stored: Raster) -> Raster {
        let Raster { size: [width, height], channels: bands, full, .. } = stored;
        let has_alpha = bands > self.space.bands();
        let channels = 3 + usize::from(has_alpha);
        let mut bytes = Vec::with_capacity(width * height * channels);
        let mut pixel = vec![0.0; bands];
        let to_byte = |level: f64| (level * MAX_BYTE + 0.5) as u8;
        for start in (0..width * height * bands).step_by(bands) {
            for (position, sample) in (start..).zip(&mut pixel) {
                *sample = match &stored.samples {
                    Samples::Bytes(bytes) => bytes[position].into(),
                    Samples::Words(words) => words[position].into(),
                    Samples::Reals(reals) => reals[position],
                };
            }
            let alpha = has_alpha.then(|| pixel[bands - 1] / full);
            let divisor = alpha.filter(|_| self.is_premultiplied).unwrap_or(1.0);
            bytes.extend(self.space.to_rgb(&pixel, full).map(|level| to_byte(level / divisor)));
            bytes.extend(alpha.map(to_byte));
        }
        Raster { channels, samples: Samples::Bytes(bytes), full: MAX_BYTE, ..stored }
    }
}
