//! Feeds bytes to each reader and uses whatever it accepts. The mutation tests and the fuzz targets share these.
#![allow(dead_code)]

use polycone::io::Model;
use polycone_io::annotations::{BoxFormat, DatasetOptions};
use polycone_io::stored::seal;
use polycone_io::tables::{TableFormat, TableOptions};
use polycone_learn::{Matrix, Monitor, Rows};
use polycone_vision::detect::{DetectOptions, Search};
use polycone_vision::metrics::{coco, fddb, uiuc, voc};
use std::path::Path;

pub fn table(bytes: &[u8]) {
    for format in [None, Some(TableFormat::Csv), Some(TableFormat::Libsvm)] {
        let mut options = TableOptions::default();
        options.format = format;
        options.unlabelled = format.is_none();
        if let Ok(table) = options.parse(bytes.to_vec(), "input", Monitor::default()) {
            assert!(table.labels.is_none_or(|labels| labels.ids().len() == table.rows.len()));
            options.schema = Some(table.schema);
            assert!(
                options
                    .parse(bytes.to_vec(), "input", Monitor::default())
                    .ok()
                    .is_none_or(|again| again.rows.len() == table.rows.len())
            );
        }
    }
}

/// Says whether the model opened and its network ran.
pub fn model(bytes: &[u8]) -> bool {
    let mut bytes = bytes.to_vec();
    let one = |width| Matrix::sparse(vec![0, 1], vec![0], vec![1.0], width).unwrap();
    seal(&mut bytes);
    match Model::from_bytes(&bytes, "input") {
        Ok(Model::Classifier { classifier, .. }) if classifier.width() < 1 << 16 => {
            for rows in
                [one(classifier.width()), Matrix::dense(vec![0.5; classifier.width()], classifier.width()).unwrap()]
            {
                assert_eq!(classifier.predict(&rows, Monitor::default()).unwrap().len(), 1);
            }
            classifier.classes().iter().for_each(|class| _ = class.is_bounded());
            let _ = classifier.explain(&one(classifier.width()), 0, 3);
        }
        Ok(Model::Ranker { ranker, .. }) if ranker.width() < 1 << 16 => {
            assert_eq!(ranker.predict(&one(ranker.width()), Monitor::default()).unwrap().len(), 1)
        }
        Ok(Model::Tagger { tagger, .. }) if tagger.width() < 1 << 16 => {
            assert_eq!(tagger.predict(&one(tagger.width()), &[1], Monitor::default()).unwrap().len(), 1)
        }
        Ok(model) if model.box_classes().is_some() => {
            let image =
                polycone_vision::Image::new(48, 40, 1, &Vec::from_iter((0..1920).map(|at| (at * 7 % 251) as u8)));
            let detect = || model.detect(&image.unwrap(), &DetectOptions::all(), Monitor::default());
            match &model {
                // Templates on a network would go looking for its file.
                Model::Detector(own) if own.params().backbone.is_some() && own.search() == Search::Templates => {}
                // A network that a model holds is checked when it first runs, and may be refused then.
                Model::Detector(own) if own.search() == Search::OnePass => return detect().is_ok(),
                Model::Defects(_) => return detect().is_ok(),
                _ => _ = detect().unwrap(),
            }
        }
        Ok(Model::Liblinear(model)) => assert_eq!(model.predict(&one(1)).unwrap().len(), 1),
        _ => {}
    }
    false
}

/// A folder with one image, `one.pgm`, and a VOC file for it.
pub fn scratch() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("one.pgm"), [&b"P5 8 8 255\n"[..], &[0; 64]].concat()).unwrap();
    let object =
        "<object><name>crate</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></object>";
    std::fs::write(folder.path().join("one.xml"), format!("<annotation>{object}</annotation>")).unwrap();
    std::fs::write(folder.path().join("classes.txt"), "crate\ndrum\n").unwrap();
    folder
}

/// Reads the bytes as every format of annotation, as a split's list, and as results.
pub fn boxes(bytes: &[u8], folder: &Path) {
    let file = folder.join("one.txt");
    let mut options = DatasetOptions::default();
    std::fs::write(&file, bytes).unwrap();
    let truth = options.open(folder.join("one.xml"), Monitor::default()).unwrap();
    if let Ok(found) = polycone_io::results::read(&file, &truth, Monitor::default()) {
        let photos = truth.photos();
        let _ = (
            voc::score(photos, &found, 0.0),
            coco::score(photos, &found),
            fddb::score(photos, &found),
            uiuc::curve(photos, &found),
        );
    }
    for format in BoxFormat::NAMES.iter().map(|name| name.parse().unwrap()) {
        options.format = Some(format);
        let input = if format == BoxFormat::Yolo { folder.join("classes.txt") } else { file.clone() };
        if let Ok(dataset) = options.open(input, Monitor::default()) {
            assert!(
                dataset.photos().iter().flat_map(|photo| &photo.objects).all(|object| object.rect.shorter() >= 0.0)
            );
        }
    }
    // A YAML file may name any folder as a split, so only those that stay inside the scratch folder are tried.
    if !bytes.iter().any(|byte| b"/\\".contains(byte)) && !bytes.windows(2).any(|pair| pair == b"..") {
        std::fs::write(folder.join("set.yaml"), bytes).unwrap();
        options.format = Some(BoxFormat::Yolo);
        let _ = options.open(folder.join("set.yaml"), Monitor::default());
    }
    options.format = None;
    options.split = file.to_str().map(String::from);
    let _ = options.open(folder.join("one.xml"), Monitor::default());
}
