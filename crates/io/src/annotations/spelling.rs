//! One spelling for the ways that systems and tools write a file's name.

use crate::{images, text};
use percent_encoding::percent_decode_str;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

/// Label Studio starts the name of an upload with this many hexadecimal digits.
const UPLOAD_DIGITS: usize = 8;

/// `name` in lower case, with its accents composed and its percent escapes undone. Control characters are escaped, as
/// they are in files of results.
pub fn folded(name: &str) -> String {
    let mut name = name.to_string();
    // A name that has been through two web tools is escaped twice.
    while let Some(plain) = percent_decode_str(&name).decode_utf8().ok().filter(|plain| *plain != name) {
        name = plain.into_owned();
    }
    text::one_line(&name).to_lowercase().nfc().collect()
}

/// A file's name, [`folded`].
pub fn name(path: &Path) -> String {
    folded(&path.file_name().unwrap_or_default().to_string_lossy())
}

/// A path's [`name`] without a picture's extension.
pub fn stem(path: &Path) -> String {
    let is_picture = images::is_image(path) || images::is_unread_picture(path);
    if is_picture { name(&path.with_extension("")) } else { name(path) }
}

/// What a file was called before it was uploaded to Label Studio, if it may have been.
pub fn before_upload(stem: &str) -> Option<&str> {
    let (digits, rest) = stem.split_at_checked(UPLOAD_DIGITS)?;
    let original = rest.strip_prefix('-').or_else(|| rest.strip_prefix("__"))?;
    digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(original)
}

/// The folders that lead to a file, each [`folded`], from the innermost outwards.
pub fn folders(path: &Path) -> impl Iterator<Item = String> {
    path.iter().rev().skip(1).map(|folder| folded(&folder.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_a_name_are_one() {
        for spelt in ["Dépôt 1.PNG", "de\u{301}po\u{302}t 1.jpg", "d%C3%A9p%C3%B4t%201.heic", "dépôt%25201"] {
            assert_eq!(stem(Path::new(spelt)), "dépôt 1");
        }
        assert_eq!(stem(Path::new("100%.2.png")), "100%.2");
        assert_eq!(["0a1b2c3d-dock", "backyard-dock"].map(before_upload), [Some("dock"), None]);
    }
}
