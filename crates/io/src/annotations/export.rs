//! Writing a data set as COCO, VOC or YOLO.

use super::{BoxFormat, Dataset, Pixels, all_classes, coco, voc, yolo};
use crate::atomic::{self, folder_of};
use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, images};
use polycone_learn::Monitor;
use polycone_learn::Stage;
use std::collections::HashSet;
use std::path::Path;

/// A distinct stem for each path: its own or, where that is taken, with a number after it.
pub fn distinct_stems<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut counts = std::collections::HashMap::<String, usize>::new();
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
            return self.write_coco_file(path);
        }
        atomic::write_folder(path, |folder| {
            let stems = distinct_stems(self.pixels.iter().map(|pixels| pixels.path.as_path()));
            let images = folder.join(if format == BoxFormat::Voc { "JPEGImages" } else { "images" });
            let files = self.copy_images(&stems, &images, monitor)?;
            match format {
                BoxFormat::Voc => self.write_voc(&stems, &files, folder),
                BoxFormat::Yolo => self.write_yolo(&stems, folder, at, monitor),
                _ => {
                    let files: Vec<String> = files.iter().map(|file| format!("images/{file}")).collect();
                    put(&folder.join("annotations.json"), coco::to_json(self, &files).to_string().as_bytes())
                }
            }
        })
    }

    fn losses(&self, format: BoxFormat) -> Vec<Finding> {
        let objects = || self.photos.iter().flat_map(|photo| &photo.objects);
        let ellipses = objects().filter(|object| object.ellipse.is_some()).count();
        let with_parts = objects().filter(|object| !object.parts.is_empty()).count();
        let ignored = objects().filter(|object| object.ignore).count();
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
        losses
    }

    /// One file, which refers to the images where they are.
    fn write_coco_file(&self, path: &Path) -> Result<()> {
        atomic::check_writable(path)?;
        let absolute = |path: &Path| std::fs::canonicalize(path).map_err(|cause| At::file(path).io(cause));
        let home = absolute(folder_of(path))?;
        let relative = |pixels: &Pixels| {
            let is_a_file = images::is_image(&pixels.path) || pixels.inside.is_none();
            ensure!(is_a_file, At::file(&pixels.path), "its image is inside it; write COCO to a folder");
            let image = absolute(folder_of(&pixels.path))?.join(pixels.path.file_name().unwrap_or_default());
            let image = pathdiff::diff_paths(&image, &home).unwrap_or(image);
            Ok(image.to_string_lossy().replace('\\', "/"))
        };
        let files: Vec<String> = self.pixels.iter().map(relative).collect::<Result<_>>()?;
        atomic::write(path, coco::to_json(self, &files).to_string().as_bytes())
    }

    /// Returns the copies' names.
    fn copy_images(&self, stems: &[String], folder: &Path, monitor: Monitor<'_>) -> Result<Vec<String>> {
        let progress = monitor.begin(Stage::WritingPhotos, stems.len());
        let mut files = Vec::new();
        for (pixels, stem) in self.pixels.iter().zip(stems) {
            let extension = if images::is_image(&pixels.path) { images::extension(&pixels.path) } else { "jpg".into() };
            let file = format!("{stem}.{extension}");
            put(&folder.join(&file), &pixels.bytes()?)?;
            files.push(file);
            progress.step()?;
        }
        Ok(files)
    }

    fn write_voc(&self, stems: &[String], files: &[String], folder: &Path) -> Result<()> {
        for ((photo, stem), file) in self.photos.iter().zip(stems).zip(files) {
            put(&folder.join(format!("Annotations/{stem}.xml")), voc::to_xml(photo, file).as_bytes())?;
        }
        Ok(())
    }

    fn write_yolo(&self, stems: &[String], folder: &Path, at: At<'_>, monitor: Monitor<'_>) -> Result<()> {
        let classes = all_classes(&self.photos);
        let mut boxes_cut = 0;
        for (photo, stem) in self.photos.iter().zip(stems) {
            let (text, cut) = yolo::to_text(photo, &classes);
            put(&folder.join(format!("labels/{stem}.txt")), text.as_bytes())?;
            boxes_cut += cut;
        }
        if boxes_cut > 0 {
            at.note(monitor, Finding::BoxesCut { format: BoxFormat::Yolo.to_string(), boxes: boxes_cut });
        }
        // A JSON list is YAML too, and its quotes keep every name text.
        let yaml = format!("train: images\nnc: {}\nnames: {}\n", classes.len(), serde_json::json!(classes));
        put(&folder.join("data.yaml"), yaml.as_bytes())
    }
}
