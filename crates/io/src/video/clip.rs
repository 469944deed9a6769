//! Reading a video file.

use super::ffmpeg::{self, Ffmpeg, PRINT_TIMESTAMPS};
use super::hdr::ToneMap;
use super::interruptible::interruptible;
use super::names::{is_live, is_raw};
use super::stream::Frames;
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// De-interlaces the frames that are marked as interlaced, and leaves the others.
pub(super) const DEINTERLACE: &str = "yadif=deint=interlaced,setfield=prog";
/// The colours that [`Frames`] assumes of ordinary video.
pub(super) const TO_BT601: &str = "scale=out_color_matrix=bt601:out_range=tv";
/// The filter to the matrix and the range that the frame reader assumes of HDR.
const TO_BT2020: &str = "scale=out_color_matrix=bt2020:out_range=tv";
/// The first video track that is no cover picture, as raw frames.
pub(super) const TO_RAW: [&str; 7] = ["-map", "0:V:0", "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"];

type Stream<'a> = Box<dyn BufRead + Send + 'a>;

/// An open video file.
pub struct Clip<'a> {
    /// Its frames.
    pub frames: Frames<Stream<'a>>,
    decoder: Option<Ffmpeg>,
    path: PathBuf,
    monitor: Monitor<'a>,
}

impl<'a> Clip<'a> {
    /// Opens it, and reads its header.
    pub fn open(path: &Path, monitor: Monitor<'a>) -> Result<Self> {
        if !is_raw(path) {
            return Self::decoded(path, monitor);
        }
        let stream: Stream<'a> = if is_live(path) {
            let path = path.to_path_buf();
            Box::new(interruptible(move || File::open(path), monitor))
        } else {
            Box::new(BufReader::new(File::open(path).map_err(|cause| At::file(path).io(cause))?))
        };
        Ok(Self { frames: Frames::new(stream, path)?, decoder: None, path: path.into(), monitor })
    }

    fn decoded(path: &Path, monitor: Monitor<'a>) -> Result<Self> {
        let at = At::file(path);
        let is_live = is_live(path);
        if !is_live {
            File::open(path).map_err(|cause| at.io(cause))?;
        }
        let description = (!is_live).then(|| ffmpeg::describe(path)).flatten();
        let tone_map = description.as_deref().and_then(ToneMap::for_stream);
        let colours = if tone_map.is_some() { TO_BT2020 } else { TO_BT601 };
        let mut decoder = Ffmpeg::start(path, |command| {
            command.args(ffmpeg::input_arguments(path));
            command.args(["-vf", &[DEINTERLACE, PRINT_TIMESTAMPS, colours].join(",")]);
            command.args([ffmpeg::sync_option(), "passthrough"]).args(TO_RAW).stdout(Stdio::piped())
        })?;
        let output = decoder.child.stdout.take().ok_or_else(|| at.error("ffmpeg has no output"))?;
        let mut stream: Stream<'a> =
            if is_live { Box::new(interruptible(|| Ok(output), monitor)) } else { Box::new(BufReader::new(output)) };
        if stream.fill_buf().map_err(|cause| at.io(cause))?.is_empty() {
            decoder.finish(path)?;
            return Err(at.error("it has no frames"));
        }
        let mut frames = Frames::new(stream, path)?;
        frames.clock.timestamps = decoder.timestamps.take();
        frames.layout.tone_map = tone_map;
        Ok(Self { frames, decoder: Some(decoder), path: path.into(), monitor })
    }

    /// After the last frame: fails if decoding did, and says if it met damage.
    pub fn finish(self) -> Result<()> {
        let Some(mut decoder) = self.decoder else { return Ok(()) };
        if let Some(complaint) = decoder.finish(&self.path)?.into_iter().next() {
            At::file(&self.path).note(self.monitor, Finding::VideoDamaged { complaint });
        }
        Ok(())
    }
}
