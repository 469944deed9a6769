//! Finding the image that an annotation means, although names go stale and folders move.

use super::spelling::{self, stem};
use crate::atomic::folder_of;
use crate::images::{extension, is_image, is_unread_picture};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The names that folders of images go by.
const IMAGE_FOLDERS: [&str; 9] =
    ["JPEGImages", "images", "Images", "img", "imgs", "PNGImages", "originalPics", "data", "photos"];

/// `path` without `.`, and without `..` where that leads to the same place.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normalize = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && normalize.file_name().is_some() && !normalize.is_symlink() {
            normalize.pop();
        } else {
            normalize.push(part);
        }
    }
    normalize
}

/// A path that any system may have written.
pub fn as_path(name: &str) -> PathBuf {
    name.trim().replace('\\', "/").into()
}

/// `folder` and the two above it, even where the path is too short to show them.
pub fn nearest_ancestors(folder: &Path) -> [PathBuf; 3] {
    [".", "..", "../.."]
        .map(|up| Some(normalize(&folder.join(up))).filter(|path| !path.as_os_str().is_empty()).unwrap_or(".".into()))
}

/// A folder's images, by their stems.
type Listing = HashMap<String, Vec<PathBuf>>;

/// Remembers what it has seen of each folder.
#[derive(Default)]
pub struct Finder {
    listings: Mutex<HashMap<PathBuf, Arc<Listing>>>,
    /// For a folder of annotations, those near it that may hold the images.
    neighbours: Mutex<HashMap<PathBuf, Arc<Vec<PathBuf>>>>,
}

fn memoized<T>(known: &Mutex<HashMap<PathBuf, Arc<T>>>, folder: &Path, make: fn(&Path) -> T) -> Arc<T> {
    let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(folder.into()).or_insert_with(|| Arc::new(make(folder))).clone()
}

/// `folder`, the two above it, and the folders of images in any of them.
fn neighbours(folder: &Path) -> Vec<PathBuf> {
    let with_image_folders = |base: PathBuf| [""].into_iter().chain(IMAGE_FOLDERS).map(move |own| base.join(own));
    nearest_ancestors(folder).into_iter().flat_map(with_image_folders).filter(|own| own.is_dir()).collect()
}

/// Whether two paths end in the same name, however that is spelt.
pub fn have_one_name(a: &Path, b: &Path) -> bool {
    a.file_name() == b.file_name() || spelling::name(a) == spelling::name(b)
}

fn list(folder: &Path) -> Listing {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut images: Vec<PathBuf> = files.filter(|file| is_image(file)).collect();
    images.sort();
    let mut listing = Listing::new();
    for image in images {
        listing.entry(stem(&image)).or_default().push(normalize(&image));
    }
    listing
}

impl Finder {
    /// The image at `path`, or one there with the same stem, however that is spelt and whatever its extension.
    pub fn at(&self, path: &Path) -> Option<PathBuf> {
        let itself = path.is_file().then(|| normalize(path));
        // A picture that cannot be read gives way to its converted copy.
        if itself.is_some() && !is_unread_picture(path) {
            return itself;
        }
        let listing = memoized(&self.listings, folder_of(path), list);
        let stem = stem(path);
        let Some(alike) = listing.get(&stem).or_else(|| listing.get(spelling::before_upload(&stem)?)) else {
            return itself;
        };
        let extension = extension(path);
        let unlikeness =
            |image: &&PathBuf| (image.file_stem() != path.file_stem(), self::extension(image) != extension);
        alike.iter().min_by_key(unlikeness).cloned()
    }

    /// The images in the folder of `image` whose names differ from its own only in their extensions, and itself.
    pub fn same_stem(&self, image: &Path) -> Vec<PathBuf> {
        let listing = memoized(&self.listings, folder_of(image), list);
        let alike = listing.get(&stem(image)).into_iter().flatten();
        alike.filter(|other| other.file_stem() == image.file_stem()).cloned().collect()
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
            hint.rsplit('_').next().unwrap_or(""),
            hint.split('_').next().unwrap_or(""),
            own.file_name().and_then(|name| name.to_str()).unwrap_or(""),
            "",
        ];
        let neighbours = memoized(&self.neighbours, own, neighbours);
        let near = neighbours.iter().flat_map(|folder| hints.map(|hint| folder.join(hint)));
        let mut found = [own.into()].into_iter().chain(near).filter_map(|folder| self.at(&folder.join(name)));
        let nearest = found.next()?;
        if have_one_name(&nearest, name) || !is_image(name) {
            return Some(nearest);
        }
        // One with another extension stands in only if the image itself is nowhere.
        found.find(|image| have_one_name(image, name)).or(Some(nearest))
    }

    /// The image with the annotation's own stem, beside it or in a folder of images next to its own.
    pub fn beside(&self, file: &Path) -> Option<PathBuf> {
        let file = if extension(file) == "gz" { file.with_extension("") } else { file.into() };
        let name = Some(file.with_extension("")).filter(|name| is_image(name)).unwrap_or(file.with_extension("jpg"));
        let [own, above, _] = nearest_ancestors(folder_of(&file));
        let mut folders = [own].into_iter().chain(IMAGE_FOLDERS.map(|images| above.join(images)));
        folders.find_map(|folder| self.at(&folder.join(name.file_name()?)))
    }

    /// The image that is [beside](Self::beside) an annotation `file`, since the `names` inside one go stale. Where a
    /// name has that image's stem, or there is no such image, the name is followed.
    pub fn beside_or_named(&self, file: &Path, names: &[&str]) -> Option<PathBuf> {
        let Some(beside) = self.beside(file) else {
            return names.iter().find_map(|name| self.named(file, name));
        };
        let names_it = |name: &PathBuf| is_image(name) && stem(name) == stem(&beside);
        let name = names.iter().map(|name| as_path(name)).find(names_it).filter(|name| !have_one_name(name, &beside));
        let named = name.and_then(|name| {
            let last_part = Path::new(name.file_name()?);
            let found = [self.at(&folder_of(&beside).join(last_part)), self.under_whole_name(file, last_part)];
            found.into_iter().flatten().find(|image| have_one_name(image, last_part))
        });
        named.or(Some(beside))
    }
}
