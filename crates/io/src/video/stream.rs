//! Streams of frames in the YUV4MPEG2 format, as `ffmpeg -f yuv4mpegpipe` writes them.

use crate::Result;
use crate::error::{At, ensure};
use polycone_vision::Image;
use polycone_vision::image::MAX_PIXELS;
use rayon::prelude::*;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use y4m::{Colorspace, Decoder};

const MAX_HEADER: u64 = 1024;
/// BT.601, which is what the format means by YUV: what each colour difference adds to red, green and blue.
pub const RED_FROM_V: f32 = 1.402;
const GREEN_FROM_U: f32 = -0.344;
const GREEN_FROM_V: f32 = -0.714;
pub const BLUE_FROM_U: f32 = 1.772;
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

/// So many frames in so many seconds.
#[derive(Clone, Copy)]
pub struct FrameRate {
    pub(super) frames: usize,
    pub(super) seconds: usize,
}

impl FrameRate {
    /// What `ffmpeg` assumes of a stream that states none.
    const UNSTATED: Self = Self { frames: 25, seconds: 1 };

    /// The seconds from the first frame to this one.
    pub fn time_of(self, frame: usize) -> f64 {
        frame as f64 * self.seconds as f64 / self.frames as f64
    }

    /// The rate of one frame in every so many.
    pub fn of_every(self, step: usize) -> Self {
        Self { seconds: self.seconds.saturating_mul(step), ..self }
    }
}

/// The frames of a stream, each read only when it is asked for.
pub struct Frames<R> {
    reader: R,
    name: PathBuf,
    /// The header that the decoder is given.
    header: Vec<u8>,
    size: [usize; 2],
    /// The pixels that share a colour sample, across and down; `None` for grey.
    chroma: Option<[usize; 2]>,
    levels: Levels,
    rate: FrameRate,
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
        if is_411 {
            header = format!("YUV4MPEG2 W{} H{height} Cmono\n", width + 2 * width.div_ceil(4)).into_bytes();
        }
        let levels = stated_levels.unwrap_or(if chroma.is_none() { FULL_RANGE } else { STUDIO_RANGE });
        Ok(Self { reader, name: name.into(), header, size, chroma, levels, rate, count: 0 })
    }

    /// A frame's width and height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// How fast they come.
    pub fn rate(&self) -> FrameRate {
        self.rate
    }

    /// The next frame, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<Image>> {
        let [width, height] = self.size;
        let planes = self.read_planes()?;
        let to_image = |planes: Vec<u8>| Image::new(width, height, 3, self.to_rgb(&planes).as_flattened());
        Ok(planes.map(to_image).transpose()?)
    }

    /// The first frame and every `step`th after it, each with its number. It ends after an error.
    pub fn every(&mut self, step: usize) -> impl Iterator<Item = Result<(usize, Image)>> {
        let mut next = move || -> Result<Option<(usize, Image)>> {
            while !self.count.is_multiple_of(step) && self.read_planes()?.is_some() {}
            let number = self.count;
            Ok(self.read()?.map(|image| (number, image)))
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

    fn to_rgb(&self, planes: &[u8]) -> Vec<[u8; 3]> {
        let [width, height] = self.size;
        let Levels { black, luma_gain, chroma_gain } = self.levels;
        let (luma, chroma) = planes.split_at(width * height);
        let (u_plane, v_plane) = chroma.split_at(chroma.len() / 2);
        let [across, down] = self.chroma.unwrap_or([1, 1]);
        let shift = across.ilog2();
        let mut pixels = vec![[0; 3]; luma.len()];
        pixels.par_chunks_mut(width).zip(luma.par_chunks(width)).enumerate().for_each(|(y, (pixels, luma))| {
            let lines = [u_plane, v_plane].map(|plane| plane.get(y / down * width.div_ceil(across)..).unwrap_or(&[]));
            for (x, (pixel, &luma)) in pixels.iter_mut().zip(luma).enumerate() {
                let sample = |line: &[u8]| f32::from(*line.get(x >> shift).unwrap_or(&NEUTRAL));
                let [u, v] = lines.map(|line| chroma_gain * (sample(line) - f32::from(NEUTRAL)));
                // The half makes the cast round to the nearest.
                let grey = luma_gain * (f32::from(luma) - black) + 0.5;
                let rgb = [grey + RED_FROM_V * v, grey + GREEN_FROM_U * u + GREEN_FROM_V * v, grey + BLUE_FROM_U * u];
                *pixel = rgb.map(|value| value as u8);
            }
        });
        pixels
    }
}
