//! Video. YUV4MPEG2 is read and written here, and the user's `ffmpeg` turns every other format to and from that.

mod clip;
mod ffmpeg;
mod stream;
mod writer;

pub use clip::Clip;
pub use stream::{FrameRate, Frames};
pub use writer::Writer;

use crate::images::extension;
use std::path::Path;

/// The endings of videos' names.
const ENDINGS: [&str; 15] =
    [RAW, "mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "wmv", "flv", "mts", "m2ts", "ts", "3gp"];
const RAW: &str = "y4m";

/// Whether a name is a video's.
pub fn is_video(path: &Path) -> bool {
    ENDINGS.contains(&extension(path).as_str()) && !path.is_dir()
}

fn is_raw(path: &Path) -> bool {
    extension(path) == RAW
}

/// The ending for a drawn copy of a video: one that needs no more programs than the video itself.
pub fn ending_for_copy(video: &Path) -> &'static str {
    if is_raw(video) { RAW } else { "mp4" }
}
