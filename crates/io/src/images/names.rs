//! What a file's name says of its content.

use std::path::Path;

const EXTENSIONS: [&str; 18] = [
    "jpg", "jpeg", "jpe", "jif", "jfif", "mpo", "png", "apng", "pgm", "ppm", "pnm", "pbm", "bmp", "dib", "gif", "tif",
    "tiff", "webp",
];

/// A path's extension in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().map_or(String::new(), |extension| extension.to_string_lossy().to_lowercase())
}

/// Whether the name is an image's.
pub fn is_image(path: &Path) -> bool {
    EXTENSIONS.contains(&extension(path).as_str())
}
