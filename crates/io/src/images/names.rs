//! What a file's name says of its content.

use std::path::Path;

const EXTENSIONS: [&str; 18] = [
    "jpg", "jpeg", "jpe", "jif", "jfif", "mpo", "png", "apng", "pgm", "ppm", "pnm", "pbm", "bmp", "dib", "gif", "tif",
    "tiff", "webp",
];

/// The extensions of videos, in containers and as bare streams.
pub(crate) const VIDEO_EXTENSIONS: [&str; 45] = [
    "y4m", "mp4", "m4v", "mov", "qt", "mkv", "webm", "avi", "divx", "mpg", "mpeg", "mpe", "m1v", "m2v", "vob", "wmv",
    "asf", "flv", "f4v", "mts", "m2ts", "m2t", "ts", "tod", "3gp", "3g2", "ogv", "mxf", "dv", "dav", "nut", "ivf",
    "rm", "rmvb", "wtv", "lrv", "h264", "264", "avc", "h265", "265", "hevc", "obu", "mjpeg", "mjpg",
];

/// A path's extension in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().map_or(String::new(), |extension| extension.to_string_lossy().to_lowercase())
}

/// Whether the name is an image's.
pub fn is_image(path: &Path) -> bool {
    EXTENSIONS.contains(&extension(path).as_str())
}
