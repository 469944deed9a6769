//! Writing a video file, whose frames keep their times.

use super::ffmpeg::{self, Ffmpeg, file_argument};
use super::layout::{BLUE_FROM_U, NEUTRAL, RED_FROM_V, STUDIO_RANGE};
use super::names::is_raw;
use super::times::FrameRate;
use crate::Result;
use crate::atomic::Pending;
use crate::error::At;
use crate::images::{DRAWING_MARK, extension};
use crate::note::Finding;
use polycone_learn::Monitor;
use polycone_vision::Image;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// BT.601: each colour's share in the brightness.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
/// The usual encoders take only even sides, and the usual players only these samples.
const FOR_PLAYERS: [&str; 6] =
    ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-colorspace", "smpte170m"];
/// Containers that play only once their end is written, unless they are cut into fragments.
const INDEXED_AT_END: [&str; 3] = ["mp4", "m4v", "mov"];
/// ffmpeg's arguments for fragments of a second.
const IN_FRAGMENTS: [&str; 4] = ["-movflags", "+empty_moov", "-frag_duration", "1000000"];

/// The periods of the rate by which a frame may be shown late.
const MAX_LAG: u64 = 1;

/// The header of IVF, the simplest container with a timestamp for each frame. `YV24` is raw planes of Y, V and U.
fn ivf_header(size: [usize; 2], FrameRate { frames, seconds }: FrameRate) -> Option<Vec<u8>> {
    const LENGTH: u16 = 32;
    let [width, height] = size.map(|side| u16::try_from(side).ok());
    let [frames, seconds] = [frames, seconds].map(|count| u32::try_from(count).ok());
    let mut header = [&b"DKIF\0\0"[..], &LENGTH.to_le_bytes(), b"YV24"].concat();
    header.extend([width?, height?].into_iter().flat_map(u16::to_le_bytes));
    header.extend([frames?, seconds?].into_iter().flat_map(u32::to_le_bytes));
    header.resize(LENGTH.into(), 0);
    Some(header)
}

/// The planes of Y, U and V.
fn planes(image: &Image) -> [Vec<u8>; 3] {
    let pixels = image.to_rgb();
    let [mut y_plane, mut u_plane, mut v_plane] = [(); 3].map(|()| vec![0; pixels.len() / 3]);
    for (at, pixel) in pixels.as_chunks::<3>().0.iter().enumerate() {
        let [red, green, blue] = pixel.map(f32::from);
        let luma = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue;
        let chroma = |difference: f32| (f32::from(NEUTRAL) + difference / STUDIO_RANGE.chroma_gain + 0.5) as u8;
        y_plane[at] = (STUDIO_RANGE.black + luma / STUDIO_RANGE.luma_gain + 0.5) as u8;
        u_plane[at] = chroma((blue - luma) / BLUE_FROM_U);
        v_plane[at] = chroma((red - luma) / RED_FROM_V);
    }
    [y_plane, u_plane, v_plane]
}

/// A video that is being written. It gets its name only once it is finished.
pub struct Writer {
    /// Declared first, so that it is ended before its file is removed.
    encoder: Option<Ffmpeg>,
    output: Box<dyn Write + Send>,
    file: Pending,
    path: PathBuf,
    rate: FrameRate,
    /// The first period of that rate that has no frame yet.
    next_slot: u64,
    /// The last frame of a raw video, which has no timestamps and so repeats it until the next is due.
    held: Vec<u8>,
    is_live: bool,
    has_failed: bool,
}

impl Writer {
    /// For frames of this size, which come at most at this rate. The name's ending gives the format. A recording that
    /// `is_live` is written so that any first part of it plays.
    pub fn create(path: &Path, size: [usize; 2], rate: FrameRate, is_live: bool) -> Result<Self> {
        let at = At::file(path);
        let [width, height] = size;
        let FrameRate { frames, seconds } = rate;
        let file = Pending::new(path).map_err(|cause| at.io(cause))?;
        let mut encoder = None;
        let (output, header): (Box<dyn Write + Send>, _) = if is_raw(path) {
            let header = format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds} Ip A1:1 C444 X{DRAWING_MARK}\n");
            (Box::new(file.file.reopen().map_err(|cause| at.io(cause))?), header.into_bytes())
        } else {
            let header = ivf_header(size, rate).ok_or_else(|| at.error("its frames are too large or too far apart"))?;
            let is_fragmented = is_live && INDEXED_AT_END.contains(&extension(path).as_str());
            let started = Ffmpeg::start(path, |command| {
                command.args(["-f", "ivf", "-i", "-"]).stdin(Stdio::piped());
                command.args([ffmpeg::sync_option(), "vfr", "-enc_time_base", &format!("{seconds}:{frames}")]);
                command.args(FOR_PLAYERS).args(IN_FRAGMENTS.iter().filter(|_| is_fragmented));
                command.args(["-metadata", &format!("comment={DRAWING_MARK}")]);
                ffmpeg::shield_from_interrupts(command.arg("-y").arg(file_argument(file.file.path())))
            })?;
            let input = encoder.insert(started).child.stdin.take().ok_or_else(|| at.error("ffmpeg has no input"))?;
            (Box::new(input), header)
        };
        let mut writer = Self {
            encoder,
            output,
            file,
            path: path.into(),
            rate,
            next_slot: 0,
            held: Vec::new(),
            is_live,
            has_failed: false,
        };
        writer.send(&header)?;
        Ok(writer)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let Err(cause) = self.output.write_all(bytes) else { return Ok(()) };
        self.has_failed = true;
        // A pipe breaks because the encoder has failed, which knows why.
        self.close()?;
        Err(At::file(&self.path).io(cause))
    }

    /// Adds a frame that is shown so many seconds after the first.
    pub fn write(&mut self, image: &Image, time: f64) -> Result<()> {
        let nearest = (time / self.rate.time_of(1)).round() as u64;
        // Frames that keep coming faster than the rate would slow the video down.
        if nearest.saturating_add(MAX_LAG) < self.next_slot {
            return Ok(());
        }
        let slot = nearest.max(self.next_slot);
        let gap = self.next_slot..slot;
        self.next_slot = slot.saturating_add(1);
        let [y_plane, u_plane, v_plane] = planes(image);
        if self.encoder.is_some() {
            let length = (3 * y_plane.len()) as u32;
            return [&length.to_le_bytes()[..], &slot.to_le_bytes(), &y_plane, &v_plane, &u_plane]
                .into_iter()
                .try_for_each(|part| self.send(part));
        }
        let last = std::mem::take(&mut self.held);
        gap.into_iter().try_for_each(|_| self.send(&last))?;
        let frame = [&b"FRAME\n"[..], &y_plane, &u_plane, &v_plane].concat();
        self.send(&frame)?;
        self.held = frame;
        Ok(())
    }

    /// Ends the encoder's input, and waits for it.
    fn close(&mut self) -> Result<()> {
        self.output = Box::new(std::io::sink());
        let Some(mut encoder) = self.encoder.take() else { return Ok(()) };
        // Before version 6, a disk that fills while the end is written gives a message, and the status of success.
        match encoder.finish(&self.path)?.iter().find(|message| message.to_lowercase().contains("error")) {
            Some(cause) => Err(ffmpeg::failure(&self.path, cause)),
            None => Ok(()),
        }
    }

    /// Ends the video, and gives it its name. If writing it has failed, an earlier file of that name stays, and what there
    /// is of a live recording is kept beside it.
    pub fn finish(mut self, monitor: Monitor<'_>) -> Result<()> {
        let closed = self.close();
        if closed.is_ok() && !self.has_failed {
            return self.file.finish().map_err(|cause| At::file(&self.path).io(cause));
        }
        if let Some(kept) = self.is_live.then(|| self.file.keep_as_partial()).flatten() {
            At::file(&kept).note(monitor, Finding::RecordingKept);
        }
        closed
    }

    /// After the frames have stopped coming for some failure or interruption. A live recording is finished, since its
    /// frames cannot be had again. Any other is removed.
    pub fn abandon(self, monitor: Monitor<'_>) -> Result<()> {
        if self.is_live && self.next_slot > 0 { self.finish(monitor) } else { Ok(()) }
    }
}
