//! Finding the image that an annotation means, although names go stale and folders move.

use super::spelling::{self, stem};
use crate::atomic::folder_of;
use crate::images::{is_image, is_unread_picture};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The names that folders of images go by.
const IMAGE_FOLDERS: [&str; 9] =
    ["JPEGImages", "images", "Images", "img", "imgs", "PNGImages", "originalPics", "data", "photos"];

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

/// A path that any system may have written.
pub fn as_path(name: &str) -> PathBuf {
    name.trim().replace('\\', "/").into()
}

/// `folder` and the two above it, even where the path is too short to show them.
pub fn upwards(folder: &Path) -> [PathBuf; 3] {
    [".", "..", "../.."]
        .map(|up| Some(tidy(&folder.join(up))).filter(|path| !path.as_os_str().is_empty()).unwrap_or(".".into()))
}

/// A folder's images, by their stems.
type Listing = HashMap<String, Vec<PathBuf>>;

/// Remembers what it has seen of each folder.
#[derive(Default)]
pub struct Finder(Mutex<HashMap<PathBuf, Arc<Listing>>>);

fn list(folder: &Path) -> Listing {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut images: Vec<PathBuf> = files.filter(|file| is_image(file)).collect();
    images.sort();
    let mut listing = Listing::new();
    for image in images {
        listing.entry(stem(&image)).or_default().push(tidy(&image));
    }
    listing
}

impl Finder {
    /// The image at `path`, or one there with the same stem, however that is spelt and whatever its extension.
    pub fn at(&self, path: &Path) -> Option<PathBuf> {
        let itself = path.is_file().then(|| tidy(path));
        // A picture that cannot be read gives way to its converted copy.
        if itself.is_some() && !is_unread_picture(path) {
            return itself;
        }
        let listing = self.listing(folder_of(path));
        let stem = stem(path);
        let Some(alike) = listing.get(&stem).or_else(|| listing.get(spelling::before_upload(&stem)?)) else {
            return itself;
        };
        let name = spelling::name(path);
        alike.iter().find(|image| spelling::name(image) == name).or(alike.first()).cloned()
    }

    fn listing(&self, folder: &Path) -> Arc<Listing> {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        listings.entry(folder.into()).or_insert_with(|| Arc::new(list(folder))).clone()
    }

    /// The image that the annotation `file` calls `name`, and failing that the one called by its last part alone.
    pub fn named(&self, file: &Path, name: &str) -> Option<PathBuf> {
        let name = as_path(name);
        let last_part = Path::new(name.file_name()?);
        self.under_whole_name(file, &name).or_else(|| self.under_whole_name(file, last_part))
    }

    /// The image at `name`, relative to the annotation `file` or a folder above it, perhaps in a folder of images there.
    pub fn under_whole_name(&self, file: &Path, name: &Path) -> Option<PathBuf> {
        let own = folder_of(file);
        // COCO's `instances_val2017.json` goes with `val2017`, and YOLO-like `labels/val` with `images/val`.
        let hint = file.file_stem().unwrap_or_default().to_string_lossy();
        let hints = [
            "",
            hint.rsplit('_').next().unwrap_or(""),
            hint.split('_').next().unwrap_or(""),
            own.file_name().and_then(|name| name.to_str()).unwrap_or(""),
        ];
        let with_image_folders = |base: PathBuf| [""].into_iter().chain(IMAGE_FOLDERS).map(move |own| base.join(own));
        let folders = upwards(own).into_iter().flat_map(with_image_folders);
        folders.flat_map(|folder| hints.map(|hint| folder.join(hint))).find_map(|folder| self.at(&folder.join(name)))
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
