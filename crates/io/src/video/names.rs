//! Which files are videos.

use crate::images::{self, VIDEO_EXTENSIONS, extension};
use std::io::Read;
use std::path::Path;

const RAW: &str = "y4m";
/// Bytes that a container or a bare stream has near its start, each with its offset: ISO media, Matroska, AVI, Ogg, FLV,
/// ASF, MXF, YUV4MPEG2, and the two start codes of MPEG and H.26x.
const SIGNATURES: [(usize, &[u8]); 10] = [
    (4, b"ftyp"),
    (0, b"\x1a\x45\xdf\xa3"),
    (8, b"AVI "),
    (0, b"OggS"),
    (0, b"FLV\x01"),
    (0, b"\x30\x26\xb2\x75"),
    (0, b"\x06\x0e\x2b\x34"),
    (0, b"YUV4MPEG2"),
    (0, b"\0\0\x01"),
    (0, b"\0\0\0\x01"),
];
/// Each packet of a transport stream starts with this byte. Here are the offset and the length of those of each kind.
const SYNC_BYTE: u8 = 0x47;
const PACKETS: [(usize, usize); 2] = [(0, 188), (4, 192)];
const SIGNATURE_BYTES: u64 = 600;

/// Whether a name is a video's.
pub fn is_video(path: &Path) -> bool {
    VIDEO_EXTENSIONS.contains(&extension(path).as_str()) && !path.is_dir()
}

/// Whether a file is a video, by its name or, if that is no picture's either, by its first bytes.
pub fn is_video_input(path: &Path) -> bool {
    if images::is_image(path) || images::is_unread_picture(path) || !path.is_file() {
        return is_video(path);
    }
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start));
    let has = |&(offset, bytes): &(usize, &[u8])| start.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
    let has_packets = |&(offset, length): &(usize, usize)| {
        start.len() as u64 == SIGNATURE_BYTES && start[offset..].iter().step_by(length).all(|&byte| byte == SYNC_BYTE)
    };
    (SIGNATURES.iter().any(has) || PACKETS.iter().any(has_packets)) && !images::is_picture_container(&start)
}

/// Whether it is a pipe or a device, whose frames cannot be read a second time.
pub fn is_live(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub(super) fn is_raw(path: &Path) -> bool {
    extension(path) == RAW
}

/// The ending for a drawn copy of a video: one that needs no more programs than the video itself.
pub fn ending_for_copy(video: &Path) -> &'static str {
    if is_raw(video) { RAW } else { "mp4" }
}
