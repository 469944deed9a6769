//! Video. YUV4MPEG2 is read and written here, and the user's `ffmpeg` turns every other format to and from raw frames.

mod address;
mod camera;
mod clip;
mod ffmpeg;
mod hdr;
mod interruptible;
mod layout;
mod names;
mod stream;
mod times;
mod writer;

pub use address::{Address, shown_address};
pub use camera::Camera;
pub use clip::Clip;
pub use interruptible::interruptible;
pub use names::{ending_for_copy, is_live, is_video, is_video_input};
pub use stream::{Frame, Frames};
pub use times::FrameRate;
pub use writer::Writer;
