//! Streams of frames in the YUV4MPEG2 format, as `ffmpeg -f yuv4mpegpipe` writes them.

use super::layout::{FULL_RANGE, Layout, STUDIO_RANGE};
use super::times::{Clock, FrameRate};
use crate::Result;
use crate::error::{At, ensure};
use polycone_vision::Image;
use polycone_vision::image::{MAX_PIXELS, MAX_SIDE};
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use y4m::{Colorspace, Decoder, Ratio};

const MAX_HEADER: u64 = 1024;
/// A pixel that is said to be more times as wide as high, or the reverse, is taken for square.
const MAX_PIXEL_ASPECT: f64 = 8.0;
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

/// The frames of a stream, each read only when it is asked for.
pub struct Frames<R> {
    reader: R,
    name: PathBuf,
    /// The header that the decoder is given.
    header: Vec<u8>,
    pub(super) layout: Layout,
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
        let layout = Layout { stored_size: size, size: shown_size, first_field, chroma, levels, tone_map: None };
        Ok(Self { reader, name: name.into(), header, layout, clock: Clock::new(rate), count: 0 })
    }

    /// A frame's width and height, as it is shown.
    pub fn size(&self) -> [usize; 2] {
        self.layout.size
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
                    return Ok(Some(Frame { number, time, image: self.layout.to_image(planes)? }));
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

    pub(super) fn read_planes(&mut self) -> Result<Option<Vec<u8>>> {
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
}
