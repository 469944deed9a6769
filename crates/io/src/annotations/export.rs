//! Writing a data set as COCO, VOC or YOLO.

use super::{BoxFormat, Dataset, all_classes, coco, voc, yolo};
use crate::atomic::{self, folder_of};
use crate::error::At;
use crate::{Result, images};
use polycone_learn::Monitor;
use polycone_learn::Stage;
use std::collections::HashSet;
use std::path::Path;

/// A distinct stem for each path: its own or, where that is taken, with a number after it.
pub fn distinct_stems<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let (mut taken, mut counts) = (HashSet::new(), std::collections::HashMap::<String, usize>::new());
    let stem = |path: &Path| {
        let own = path.file_stem().unwrap_or_default().to_string_lossy();
        let count = counts.entry(own.to_lowercase()).or_default();
        loop {
            *count += 1;
            let stem = if *count == 1 { own.to_string() } else { format!("{own}-{count}") };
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

impl Dataset {
    /// Writes the data set atomically. VOC and YOLO make a new folder with copies of the images. So does COCO, unless `path`
    /// ends in `.json`: then that one file refers to the images where they are. What a format cannot hold is told to `monitor`.
    pub fn write(&self, format: BoxFormat, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<()> {
        let (path, at) = (path.as_ref(), At::file(path.as_ref()));
        let objects = || self.photos.iter().flat_map(|photo| &photo.objects);
        let lose = |count: usize, what: &str| {
            (count > 0).then(|| at.note(monitor, format!("{format} {what}: {count} box(es)")))
        };
        let image_folder = match format {
            BoxFormat::Voc => "JPEGImages",
            BoxFormat::Yolo | BoxFormat::Coco => "images",
            _ => return Err(at.error(format!("{format} cannot be written; choose coco, voc or yolo"))),
        };
        lose(
            objects().filter(|object| object.ellipse.is_some()).count(),
            "has no ellipses, so their bounds were written",
        );
        lose(
            objects().filter(|object| format != BoxFormat::Coco && !object.parts.is_empty()).count(),
            "has no landmarks, so they were left out",
        );
        lose(
            objects().filter(|object| format == BoxFormat::Yolo && object.ignore).count(),
            "cannot mark a box as ignored, so ordinary ones were written",
        );
        if format == BoxFormat::Coco && images::extension(path) == "json" {
            atomic::check_writable(path)?;
            let whole = |path: &Path| std::fs::canonicalize(path).map_err(|cause| At::file(path).io(cause));
            let relative = |pixels: &super::Pixels| {
                crate::error::ensure!(
                    images::is_image(&pixels.path) || pixels.inside.is_none(),
                    At::file(&pixels.path),
                    "its image is inside it; write COCO to a folder"
                );
                let image = whole(folder_of(&pixels.path))?.join(pixels.path.file_name().unwrap_or_default());
                Ok(pathdiff::diff_paths(&image, whole(folder_of(path))?)
                    .unwrap_or(image)
                    .to_string_lossy()
                    .replace('\\', "/"))
            };
            let files: Vec<String> = self.pixels.iter().map(relative).collect::<Result<_>>()?;
            return atomic::write(path, coco::to_json(self, &files).to_string().as_bytes());
        }

        let (stems, classes) =
            (distinct_stems(self.pixels.iter().map(|pixels| pixels.path.as_path())), all_classes(&self.photos));
        atomic::write_folder(path, |folder| {
            let (task, mut files, mut cut) = (monitor.begin(Stage::WritingPhotos, stems.len()), Vec::new(), 0);
            for ((photo, pixels), stem) in self.photos.iter().zip(&self.pixels).zip(&stems) {
                let file = format!(
                    "{stem}.{}",
                    if images::is_image(&pixels.path) { images::extension(&pixels.path) } else { "jpg".into() }
                );
                put(&folder.join(image_folder).join(&file), &pixels.bytes()?)?;
                if format == BoxFormat::Voc {
                    put(&folder.join(format!("Annotations/{stem}.xml")), voc::to_xml(photo, &file).as_bytes())?;
                } else if format == BoxFormat::Yolo {
                    let (text, count) = yolo::to_text(photo, &classes);
                    put(&folder.join(format!("labels/{stem}.txt")), text.as_bytes())?;
                    cut += count;
                }
                files.push(format!("{image_folder}/{file}"));
                task.step()?;
            }
            lose(cut, "cannot hold a box that lies far beyond its image, so such were cut to it");
            match format {
                BoxFormat::Coco => {
                    put(&folder.join("annotations.json"), coco::to_json(self, &files).to_string().as_bytes())
                }
                // A JSON list is YAML too, and its quotes keep every name text.
                BoxFormat::Yolo => put(
                    &folder.join("data.yaml"),
                    format!("train: images\nnc: {}\nnames: {}\n", classes.len(), serde_json::json!(classes)).as_bytes(),
                ),
                _ => Ok(()),
            }
        })
    }
}
