//! Streams of frames in the YUV4MPEG2 format, as `ffmpeg -f yuv4mpegpipe` writes them.

use super::hdr::ToneMap;
use super::times::{Clock, FrameRate};
use crate::Result;
use crate::error::{At, ensure};
use polycone_vision::Image;
use polycone_vision::image::{MAX_PIXELS, MAX_SIDE};
use rayon::prelude::*;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use y4m::{Colorspace, Decoder, Ratio};

const MAX_HEADER: u64 = 1024;
/// A pixel that is said to be more times as wide as high, or the reverse, is taken for square.
const MAX_PIXEL_ASPECT: f64 = 8.0;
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

const FULL_RANGE: Levels = Levels { black: 0.0, luma_gain: 1.0, chroma_gain: 1.0 };
pub const STUDIO_RANGE: Levels = Levels { black: 16.0, luma_gain: 255.0 / 219.0, chroma_gain: 255.0 / 224.0 };

/// A frame as it is shown.
pub struct Frame {
    /// Its position, from 0.
    pub number: usize,
    /// Its seconds after the first.
    pub time: f64,
    /// Its pixels, which are square.
    pub image: Image,
}

/// The size at which frames are shown whose pixels are `wide` for each `high`. Players keep the height.
fn shown_size([width, height]: [usize; 2], Ratio { num: wide, den: high }: Ratio) -> [usize; 2] {
    let aspect = wide as f64 / high as f64;
    let shown_width = (width as f64 * aspect).round() as usize;
    let is_usable = (1.0 / MAX_PIXEL_ASPECT..=MAX_PIXEL_ASPECT).contains(&aspect)
        && (1..=MAX_SIDE).contains(&shown_width)
        && shown_width * height <= MAX_PIXELS;
    [if is_usable { shown_width } else { width }, height]
}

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

/// The frames of a stream, each read only when it is asked for.
pub struct Frames<R> {
    reader: R,
    name: PathBuf,
    /// The header that the decoder is given.
    header: Vec<u8>,
    stored_size: [usize; 2],
    /// As it is shown.
    size: [usize; 2],
    /// If it is interlaced, the first row of the field that comes first.
    first_field: Option<usize>,
    /// The pixels that share a colour sample, across and down; `None` for grey.
    chroma: Option<[usize; 2]>,
    levels: Levels,
    pub(super) tone_map: Option<ToneMap>,
    pub(super) clock: Clock,
    count: usize,
}

fn decoder<R: Read>(stream: R) -> Result<Decoder<R>, y4m::Error> {
    Decoder::new_with_limits(stream, y4m::Limits { bytes: 3 * MAX_PIXELS })
}

impl<R: BufRead> Frames<R> {
    /// Reads the header; errors call the stream `name`.
    pub fn new(mut reader: R, name: &Path) -> Result<Self> {
        let at = At::file(name);
        let mut header = Vec::new();
        reader.by_ref().take(MAX_HEADER).read_until(b'\n', &mut header).map_err(|cause| at.io(cause))?;
        ensure!(
            header.starts_with(b"YUV4MPEG2 ") && header.ends_with(b"\n"),
            at,
            "it is not a YUV4MPEG2 stream; make one with `ffmpeg -i FILE -f yuv4mpegpipe -`"
        );
        let has = |word: &[u8]| header.split(u8::is_ascii_whitespace).any(|found| found == word);
        let is_411 = has(b"C411");
        let first_field = [b"It", b"Ib"].into_iter().position(|word| has(word));
        let stated_levels = [(&b"XCOLORRANGE=FULL"[..], FULL_RANGE), (b"XCOLORRANGE=LIMITED", STUDIO_RANGE)]
            .into_iter()
            .find_map(|(word, levels)| has(word).then_some(levels));
        let unread_colours = || at.error("its colour format is not read; give ffmpeg `-pix_fmt yuv420p`");
        let unusable_size = || at.error("its header gives no usable width and height");

        // The decoder does not know 4:1:1, which DV cameras write. It reads such a stream as grey, wide enough to hold
        // the colour planes too.
        if let Some(place) = memchr::memmem::find(&header, b" C411").filter(|_| is_411) {
            header.splice(place..place + " C411".len(), *b" Cmono");
        }
        let layout = decoder(&header[..]).map_err(|error| match error {
            y4m::Error::UnknownColorspace => unread_colours(),
            _ => unusable_size(),
        })?;
        let size @ [width, height] = [layout.get_width(), layout.get_height()];
        let chroma = match layout.get_colorspace() {
            _ if is_411 => Some([4, 1]),
            Colorspace::C420 | Colorspace::C420jpeg | Colorspace::C420mpeg2 | Colorspace::C420paldv => Some([2, 2]),
            Colorspace::C422 => Some([2, 1]),
            Colorspace::C444 => Some([1, 1]),
            Colorspace::Cmono => None,
            _ => return Err(unread_colours()),
        };
        if width.saturating_mul(height) > MAX_PIXELS {
            return Err(unusable_size());
        }
        let stated = FrameRate { frames: layout.get_framerate().num, seconds: layout.get_framerate().den };
        let rate = if stated.frames > 0 && stated.seconds > 0 { stated } else { FrameRate::UNSTATED };
        let shown_size = shown_size(size, layout.get_pixel_aspect());
        if is_411 {
            header = format!("YUV4MPEG2 W{} H{height} Cmono\n", width + 2 * width.div_ceil(4)).into_bytes();
        }
        let levels = stated_levels.unwrap_or(if chroma.is_none() { FULL_RANGE } else { STUDIO_RANGE });
        let clock = Clock::new(rate);
        Ok(Self {
            reader,
            name: name.into(),
            header,
            stored_size: size,
            size: shown_size,
            first_field,
            chroma,
            levels,
            tone_map: None,
            clock,
            count: 0,
        })
    }

    /// A frame's width and height, as it is shown.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The rate that the stream states. The frames may come less often.
    pub fn rate(&self) -> FrameRate {
        self.clock.rate
    }

    /// The first frame and every `step`th after it. It ends after an error.
    pub fn every(&mut self, step: usize) -> impl Iterator<Item = Result<Frame>> {
        let mut next = move || -> Result<Option<Frame>> {
            loop {
                let number = self.count;
                let Some(planes) = self.read_planes()? else { return Ok(None) };
                let time = self.clock.tick(number);
                if number.is_multiple_of(step) {
                    return Ok(Some(Frame { number, time, image: self.to_image(planes)? }));
                }
            }
        };
        let mut has_failed = false;
        std::iter::from_fn(move || {
            let frame = if has_failed { None } else { next().transpose() };
            has_failed = !matches!(frame, Some(Ok(_)));
            frame
        })
    }

    fn read_planes(&mut self) -> Result<Option<Vec<u8>>> {
        let at = At::file(&self.name);
        if self.reader.fill_buf().map_err(|cause| at.io(cause))?.is_empty() {
            return Ok(None);
        }
        let failure = |error| match error {
            y4m::Error::EOF => at.error(format!("frame {} ends early", self.count)),
            y4m::Error::IoError(cause) => at.io(cause),
            _ => at.error(format!("frame {} does not start with FRAME", self.count)),
        };
        // A decoder a frame: one that kept the stream could not tell its end from a frame that is cut short.
        let mut decoder = decoder(self.header.chain(&mut self.reader)).map_err(failure)?;
        let frame = decoder.read_frame().map_err(failure)?;
        let planes = [frame.get_y_plane(), frame.get_u_plane(), frame.get_v_plane()].concat();
        self.count += 1;
        Ok(Some(planes))
    }

    fn to_image(&self, mut planes: Vec<u8>) -> Result<Image> {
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
