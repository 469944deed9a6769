//! Writing a video file.

use super::ffmpeg::{Ffmpeg, file_argument};
use super::is_raw;
use super::stream::{BLUE_FROM_U, FrameRate, NEUTRAL, RED_FROM_V, STUDIO_RANGE};
use crate::Result;
use crate::atomic::Pending;
use crate::error::At;
use polycone_vision::Image;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// BT.601: each colour's share in the brightness.
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];
/// The usual encoders take only even sides, and the usual players only these samples.
const FOR_PLAYERS: [&str; 6] =
    ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-colorspace", "smpte170m"];

/// A video that is being written. It gets its name only once it is finished.
pub struct Writer {
    /// Declared first, so that it is ended before its file is removed.
    encoder: Option<Ffmpeg>,
    output: Box<dyn Write + Send>,
    file: Pending,
    path: PathBuf,
}

impl Writer {
    /// For frames of this size. The name's ending gives the format.
    pub fn create(path: &Path, [width, height]: [usize; 2], rate: FrameRate) -> Result<Self> {
        let at = At::file(path);
        let file = Pending::new(path).map_err(|cause| at.io(cause))?;
        let mut encoder = None;
        let output: Box<dyn Write + Send> = if is_raw(path) {
            Box::new(file.file.reopen().map_err(|cause| at.io(cause))?)
        } else {
            let started = Ffmpeg::start(path, |command| {
                let from_pipe = command.args(["-f", "yuv4mpegpipe", "-i", "-"]).stdin(Stdio::piped());
                from_pipe.args(FOR_PLAYERS).arg("-y").arg(file_argument(file.file.path()))
            })?;
            Box::new(encoder.insert(started).child.stdin.take().ok_or_else(|| at.error("ffmpeg has no input"))?)
        };
        let mut writer = Self { encoder, output, file, path: path.into() };
        let FrameRate { frames, seconds } = rate;
        writer.send(format!("YUV4MPEG2 W{width} H{height} F{frames}:{seconds} Ip A1:1 C444\n").as_bytes())?;
        Ok(writer)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let Err(cause) = self.output.write_all(bytes) else { return Ok(()) };
        // A pipe breaks because the encoder has failed, which knows why.
        self.encoder.as_mut().map(|encoder| encoder.finish(&self.path)).transpose()?;
        Err(At::file(&self.path).io(cause))
    }

    /// Adds a frame.
    pub fn write(&mut self, image: &Image) -> Result<()> {
        let pixels = image.to_rgb();
        let count = pixels.len() / 3;
        let mut planes = vec![0; pixels.len()];
        for (at, pixel) in pixels.as_chunks::<3>().0.iter().enumerate() {
            let [red, green, blue] = pixel.map(f32::from);
            let luma = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue;
            let chroma = |difference: f32| (f32::from(NEUTRAL) + difference / STUDIO_RANGE.chroma_gain + 0.5) as u8;
            planes[at] = (STUDIO_RANGE.black + luma / STUDIO_RANGE.luma_gain + 0.5) as u8;
            planes[count + at] = chroma((blue - luma) / BLUE_FROM_U);
            planes[2 * count + at] = chroma((red - luma) / RED_FROM_V);
        }
        self.send(b"FRAME\n")?;
        self.send(&planes)
    }

    /// Ends the video, and gives it its name.
    pub fn finish(self) -> Result<()> {
        let Self { encoder, output, file, path } = self;
        drop(output);
        encoder.map(|mut encoder| encoder.finish(&path)).transpose()?;
        file.finish().map_err(|cause| At::file(&path).io(cause))
    }
}
