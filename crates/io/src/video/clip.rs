//! Reading a video file.

use super::ffmpeg::{Ffmpeg, file_argument};
use super::is_raw;
use super::stream::Frames;
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// What makes `ffmpeg` write the first video track at a steady rate, in the colours that [`Frames`] assumes.
const TO_RAW: [&str; 9] = [
    "-map",
    "0:v:0",
    "-vf",
    "scale=out_color_matrix=bt601:out_range=tv",
    "-pix_fmt",
    "yuv420p",
    "-f",
    "yuv4mpegpipe",
    "-",
];

/// An open video file.
pub struct Clip {
    /// Its frames.
    pub frames: Frames<Box<dyn BufRead + Send>>,
    decoder: Option<Ffmpeg>,
    path: PathBuf,
}

impl Clip {
    /// Opens it, and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        let at = At::file(path);
        let file = std::fs::File::open(path).map_err(|cause| at.io(cause))?;
        if is_raw(path) {
            return Ok(Self {
                frames: Frames::new(Box::new(BufReader::new(file)) as _, path)?,
                decoder: None,
                path: path.into(),
            });
        }
        // A playlist under a video's name must not lead it onto the network.
        let mut decoder = Ffmpeg::start(path, |command| {
            command
                .args(["-protocol_whitelist", "file", "-i"])
                .arg(file_argument(path))
                .args(TO_RAW)
                .stdout(Stdio::piped())
        })?;
        let mut stream = BufReader::new(decoder.child.stdout.take().ok_or_else(|| at.error("ffmpeg has no output"))?);
        if stream.fill_buf().map_err(|cause| at.io(cause))?.is_empty() {
            decoder.finish(path)?;
            return Err(at.error("it has no frames"));
        }
        Ok(Self { frames: Frames::new(Box::new(stream) as _, path)?, decoder: Some(decoder), path: path.into() })
    }

    /// After the last frame: fails if decoding did, and says if it met damage.
    pub fn finish(mut self, monitor: Monitor<'_>) -> Result<()> {
        if let Some(complaint) = self.decoder.as_mut().map(|decoder| decoder.finish(&self.path)).transpose()?.flatten()
        {
            At::file(&self.path).note(monitor, Finding::VideoDamaged { complaint });
        }
        Ok(())
    }
}
