//! Finding the image that an annotation means, although names go stale and folders move.

use crate::atomic::folder_of;
use crate::images::is_image;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The names that folders of images go by.
const IMAGE_FOLDERS: [&str; 7] = ["JPEGImages", "images", "Images", "img", "imgs", "PNGImages", "originalPics"];

/// `path` without `.`, and without `..` where that leads to the same place.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidy.file_name().is_some() && !tidy.is_symlink() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// `folder` and the two above it, even where the path is too short to show them.
pub fn upwards(folder: &Path) -> [PathBuf; 3] {
    [".", "..", "../.."]
        .map(|up| Some(tidy(&folder.join(up))).filter(|path| !path.as_os_str().is_empty()).unwrap_or(".".into()))
}

/// A file's name in lower case, without an image's extension.
pub fn stem(path: &Path) -> String {
    if is_image(path) { path.file_stem() } else { path.file_name() }
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

type Listing = HashMap<String, PathBuf>;

/// Remembers each folder's images by their stems.
#[derive(Default)]
pub struct Finder(Mutex<HashMap<PathBuf, Arc<Listing>>>);

impl Finder {
    /// The file at `path`, or the image there with the same stem in any letter case and with any extension.
    pub fn at(&self, path: &Path) -> Option<PathBuf> {
        if path.is_file() {
            return Some(tidy(path));
        }
        let list = || {
            let files = std::fs::read_dir(folder_of(path)).into_iter().flatten().flatten().map(|entry| entry.path());
            let mut files: Vec<PathBuf> = files.filter(|file| is_image(file)).collect();
            files.sort_by(|a, b| b.cmp(a));
            Arc::new(files.into_iter().map(|file| (stem(&file), tidy(&file))).collect())
        };
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        listings.entry(folder_of(path).into()).or_insert_with(list).get(&stem(path)).cloned()
    }

    /// The image that the annotation `file` calls `name`: relative to the file or a folder above it, perhaps in a
    /// folder of images there, and failing that by its last part alone.
    pub fn named(&self, file: &Path, name: &str) -> Option<PathBuf> {
        let name = PathBuf::from(name.trim().replace('\\', "/"));
        let own = folder_of(file);
        let bases = upwards(folder_of(file));
        // COCO's `instances_val2017.json` goes with `val2017`, and YOLO-like `labels/val` with `images/val`.
        let hint = file.file_stem().unwrap_or_default().to_string_lossy();
        let hints = [
            "",
            hint.rsplit('_').next().unwrap_or(""),
            hint.split('_').next().unwrap_or(""),
            own.file_name().and_then(|name| name.to_str()).unwrap_or(""),
        ];
        let within = |name: &Path| {
            let folders = bases
                .iter()
                .flat_map(|base| [""].into_iter().chain(IMAGE_FOLDERS).map(move |images| base.join(images)));
            folders
                .flat_map(|folder| hints.map(|hint| folder.join(hint)))
                .find_map(|folder| self.at(&folder.join(name)))
        };
        name.file_name()?;
        within(&name).or_else(|| within(Path::new(name.file_name()?)))
    }

    /// The image with the annotation's own stem, beside it or in a folder of images next to its own.
    pub fn beside(&self, file: &Path) -> Option<PathBuf> {
        let file = if crate::images::extension(file) == "gz" { file.with_extension("") } else { file.into() };
        let name = file.with_extension("jpg");
        let [own, above, _] = upwards(folder_of(&file));
        let mut folders = [own].into_iter().chain(IMAGE_FOLDERS.map(|images| above.join(images)));
        folders.find_map(|folder| self.at(&folder.join(name.file_name()?)))
    }
}
