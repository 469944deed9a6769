//! Writing a data set as COCO, VOC or YOLO.

use super::dataset::{Origin, sorted_classes};
use super::split::WRITTEN;
use super::{BoxFormat, Dataset, coco, voc, yolo};
use crate::atomic::{self, folder_of};
use crate::cache_places::sha256;
use crate::error::{At, ensure};
use crate::note::{Finding, LabelFinding};
use crate::{Result, images};
use polycone_learn::Monitor;
use polycone_learn::Stage;
use polycone_vision::{Object, copies, holdout};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

/// The split of a photo that has none, where others have.
const TRAIN: &str = "train";
const VALIDATION: &str = "val";

/// Where a photo's files go.
struct Place {
    stem: String,
    /// `None` in a data set that is all of a piece.
    split: Option<&'static str>,
    /// Whether each split has folders of its own. Otherwise lists say which photo is in which.
    is_nested: bool,
}

impl Place {
    /// Its path without an extension, under `folder`.
    fn under(&self, folder: &str) -> String {
        [folder]
            .into_iter()
            .chain(self.split.filter(|_| self.is_nested))
            .chain([self.stem.as_str()])
            .collect::<Vec<_>>()
            .join("/")
    }
}

/// A distinct stem for each path: its own or, where that is taken, with a number after it.
pub fn distinct_stems<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut counts = HashMap::<String, usize>::new();
    let stem = |path: &Path| {
        // A stem becomes a line of a list, so it must stay on one.
        let own = path.file_stem().unwrap_or_default().to_string_lossy().replace(char::is_control, "_");
        let count = counts.entry(own.to_lowercase()).or_default();
        loop {
            *count += 1;
            let stem = if *count == 1 { own.clone() } else { format!("{own}-{count}") };
            if taken.insert(stem.to_lowercase()) {
                return stem;
            }
        }
    };
    paths.map(stem).collect()
}

fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::create_dir_all(folder_of(path))
        .and_then(|()| std::fs::write(path, bytes))
        .map_err(|cause| At::file(path).io(cause))
}

/// The image turned as its EXIF tag says, and its extension. `None` if it is stored upright. Boxes are upright, and
/// many programs that read them pay no heed to the tag.
fn upright_copy(bytes: &[u8], path: &Path) -> Result<Option<(Vec<u8>, String)>> {
    if images::header(bytes, path)?.is_upright() {
        return Ok(None);
    }
    let image = images::decode(bytes, path)?;
    let extension = images::extension(path);
    Ok(Some(match extension.as_str() {
        "jpg" | "jpeg" => (images::to_jpeg(&image)?, extension),
        _ => (images::encode(&image, &path.with_extension("png"))?, "png".into()),
    }))
}

impl Dataset {
    /// Writes the data set atomically. VOC and YOLO make a new folder with copies of the images. So does COCO, unless
    /// `path` ends in `.json`: then that one file refers to the images where they are. What a format cannot hold is
    /// told to `monitor`.
    pub fn write(&self, format: BoxFormat, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<()> {
        let path = path.as_ref();
        let at = At::file(path);
        let is_writable = matches!(format, BoxFormat::Coco | BoxFormat::Voc | BoxFormat::Yolo);
        ensure!(is_writable, at, "{format} cannot be written; choose coco, voc or yolo");
        for loss in self.losses(format) {
            at.note(monitor, loss);
        }
        if format == BoxFormat::Coco && images::extension(path) == "json" {
            return self.write_coco_file(path, monitor);
        }
        atomic::write_folder(path, |folder| {
            let mut places = self.places(format, at, monitor);
            if format == BoxFormat::Yolo {
                self.hold_out(&mut places, at, monitor)?;
            }
            let files = self.copy_images(format, &places, folder, monitor)?;
            match format {
                BoxFormat::Voc => self.write_voc(&places, &files, folder),
                BoxFormat::Yolo => self.write_yolo(&places, &files, folder, at, monitor),
                _ => put(&folder.join("annotations.json"), coco::to_json(self, &files).to_string().as_bytes()),
            }
        })
    }

    /// The splits of its photos, if they are not all in one.
    fn several_splits(&self) -> Option<BTreeSet<&'static str>> {
        let splits: BTreeSet<_> = self.origins.iter().map(|origin| origin.split.unwrap_or(TRAIN)).collect();
        (splits.len() > 1).then_some(splits)
    }

    fn places(&self, format: BoxFormat, at: At<'_>, monitor: Monitor<'_>) -> Vec<Place> {
        let count = self.origins.iter().filter(|origin| origin.split.is_none()).count();
        let is_nested = self.several_splits().is_some();
        if is_nested && count > 0 {
            at.note(monitor, Finding::PhotosWithoutSplit { count });
        }
        let has_splits = count < self.origins.len() || format == BoxFormat::Yolo;
        let stems = distinct_stems(self.origins.iter().map(|origin| origin.pixels.path.as_path()));
        let split = |origin: &Origin| has_splits.then(|| origin.split.unwrap_or(TRAIN));
        self.origins.iter().zip(stems).map(|(origin, stem)| Place { stem, split: split(origin), is_nested }).collect()
    }

    /// Where there is no validation split, moves some training photos to one. Copies of a photo stay on one side.
    fn hold_out(&self, places: &mut [Place], at: At<'_>, monitor: Monitor<'_>) -> Result<()> {
        if places.iter().any(|place| place.split == Some(VALIDATION)) {
            return Ok(());
        }
        let training: Vec<usize> = (0..places.len()).filter(|&k| places[k].split == Some(TRAIN)).collect();
        let groups = copies::groups(&training, self, monitor)?;
        let photos: Vec<_> = training.iter().map(|&k| &self.photos[k]).collect();
        let held = holdout::choose(&photos, &|k| groups.first(k), |photo| {
            sha256(Path::new(&photo.name).file_name().unwrap_or_default().as_encoded_bytes())
        });
        held.iter().for_each(|&k| places[training[k]].split = Some(VALIDATION));
        if !held.is_empty() {
            at.note(monitor, LabelFinding::ValidationHeldOut { count: held.len(), photos: training.len() });
        }
        Ok(())
    }

    fn losses(&self, format: BoxFormat) -> Vec<Finding> {
        let ellipses = self.objects().filter(|object| object.ellipse.is_some()).count();
        let with_parts = self.objects().filter(|object| !object.parts.is_empty()).count();
        let ignored = self.objects().filter(|object| object.ignore).count();
        let mut losses = Vec::new();
        if ellipses > 0 {
            losses.push(Finding::EllipsesLost { format: format.to_string(), boxes: ellipses });
        }
        if with_parts > 0 && format != BoxFormat::Coco {
            losses.push(Finding::LandmarksLost { format: format.to_string(), boxes: with_parts });
        }
        if ignored > 0 && format == BoxFormat::Yolo {
            losses.push(Finding::IgnoredMarksLost { format: format.to_string(), boxes: ignored });
        }
        let outlined = self.objects().filter(|object| object.is_outlined()).count();
        let bare = self.objects().filter(|object| object.outline.is_none()).count();
        if outlined > 0 && format == BoxFormat::Voc {
            losses.push(LabelFinding::OutlinesLost { format: format.to_string(), boxes: outlined }.into());
        }
        if outlined > 0 && bare > 0 && format == BoxFormat::Yolo {
            losses.push(LabelFinding::BoxesAsPolygons { boxes: bare }.into());
        }
        losses
    }

    /// One file, which refers to the images where they are.
    fn write_coco_file(&self, path: &Path, monitor: Monitor<'_>) -> Result<()> {
        atomic::check_writable(path)?;
        if let Some(splits) = self.several_splits() {
            let splits = splits.into_iter().map(String::from).collect();
            At::file(path).note(monitor, Finding::SplitsMerged { splits });
        }
        let absolute = |path: &Path| std::fs::canonicalize(path).map_err(|cause| At::file(path).io(cause));
        let home = absolute(folder_of(path))?;
        let relative = |Origin { pixels, .. }: &Origin| {
            let is_a_file = images::is_image(&pixels.path) || pixels.inside.is_none();
            ensure!(is_a_file, At::file(&pixels.path), "its image is inside it; write COCO to a folder");
            let image = absolute(folder_of(&pixels.path))?.join(pixels.path.file_name().unwrap_or_default());
            let image = pathdiff::diff_paths(&image, &home).unwrap_or(image);
            Ok(image.to_string_lossy().replace('\\', "/"))
        };
        let files: Vec<String> = self.origins.iter().map(relative).collect::<Result<_>>()?;
        atomic::write(path, coco::to_json(self, &files).to_string().as_bytes())
    }

    /// Returns the copies' paths in `folder`.
    fn copy_images(
        &self,
        format: BoxFormat,
        places: &[Place],
        folder: &Path,
        monitor: Monitor<'_>,
    ) -> Result<Vec<String>> {
        let progress = monitor.begin(Stage::WritingPhotos, places.len());
        let mut files = Vec::new();
        for (Origin { pixels, .. }, place) in self.origins.iter().zip(places) {
            let mut bytes = pixels.bytes()?;
            let mut extension = images::extension(&pixels.path);
            if let Some(upright) = upright_copy(&bytes, &pixels.path)? {
                (bytes, extension) = upright;
            } else if format == BoxFormat::Yolo || !images::is_image(&pixels.path) {
                (bytes, extension) = images::in_common_format(bytes, &pixels.path)?;
            }
            let file = match format {
                BoxFormat::Voc => format!("JPEGImages/{}.{extension}", place.stem),
                _ => format!("{}.{extension}", place.under("images")),
            };
            put(&folder.join(&file), &bytes)?;
            files.push(file);
            progress.step()?;
        }
        Ok(files)
    }

    fn write_voc(&self, places: &[Place], files: &[String], folder: &Path) -> Result<()> {
        let mut lists = BTreeMap::<&str, String>::new();
        for ((photo, Place { stem, split, .. }), file) in self.photos.iter().zip(places).zip(files) {
            let name = file.rsplit('/').next().unwrap_or(file);
            put(&folder.join(format!("Annotations/{stem}.xml")), voc::to_xml(photo, name).as_bytes())?;
            if let Some(split) = split {
                *lists.entry(split).or_default() += &format!("{stem}\n");
            }
        }
        for (split, list) in lists {
            put(&folder.join(format!("ImageSets/Main/{split}.txt")), list.as_bytes())?;
        }
        Ok(())
    }

    fn write_yolo(
        &self,
        places: &[Place],
        files: &[String],
        folder: &Path,
        at: At<'_>,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let known: HashSet<&String> = self.classes.iter().collect();
        let added = sorted_classes(self.objects());
        let classes: Vec<&String> =
            self.classes.iter().chain(added.iter().filter(|own| !known.contains(own))).collect();
        let numbers = classes.iter().map(|class| class.as_str()).zip(0..).collect();
        let has_segments = self.objects().any(Object::is_outlined);
        let mut boxes_cut = 0;
        // An empty file would say that a photo which nobody has labelled is background.
        for (photo, place) in self.photos.iter().zip(places).filter(|(photo, _)| !photo.is_presumed_empty) {
            let (text, cut) = yolo::to_text(photo, &numbers, has_segments);
            put(&folder.join(format!("{}.txt", place.under("labels"))), text.as_bytes())?;
            boxes_cut += cut;
        }
        if boxes_cut > 0 {
            at.note(monitor, Finding::BoxesCut { format: BoxFormat::Yolo.to_string(), boxes: boxes_cut });
        }
        let splits = yolo_splits(places, files, folder, at, monitor)?;
        // A JSON list is YAML too, and its quotes keep every name text.
        let yaml = format!("{splits}nc: {}\nnames: {}\n", classes.len(), serde_json::json!(classes));
        put(&folder.join("data.yaml"), yaml.as_bytes())
    }
}

/// The lines that say where the splits are: in folders, or in lists of the images' `files`, which it writes.
/// Ultralytics refuses a set that lacks `train` or `val`, so either that has no photos gets an empty list.
fn yolo_splits(places: &[Place], files: &[String], folder: &Path, at: At<'_>, monitor: Monitor<'_>) -> Result<String> {
    let mut lines = String::new();
    for split in WRITTEN {
        let own: Vec<_> = places.iter().zip(files).filter(|(place, _)| place.split == Some(split)).collect();
        match own.first() {
            Some((place, _)) if place.is_nested => {
                lines += &format!("{split}: images/{split}\n");
                continue;
            }
            Some(_) => {}
            None if [TRAIN, VALIDATION].contains(&split) => at.note(monitor, LabelFinding::SplitEmpty { split }),
            None => continue,
        }
        let list: String = own.iter().map(|(_, file)| format!("./{file}\n")).collect();
        put(&folder.join(format!("{split}.txt")), list.as_bytes())?;
        lines += &format!("{split}: {split}.txt\n");
    }
    Ok(lines)
}
