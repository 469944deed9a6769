//! The formats of boxes that are not read, each with a way to convert it.

use std::fmt;

/// A format that is known by sight.
#[derive(Clone, Copy)]
pub struct UnsupportedFormat {
    name: &'static str,
    /// What Datumaro, CVAT's converter, calls it.
    in_datumaro: Option<&'static str>,
}

const fn foreign(name: &'static str, in_datumaro: Option<&'static str>) -> UnsupportedFormat {
    UnsupportedFormat { name, in_datumaro }
}

/// A file is in a format if it has all the words.
const BY_KEYWORDS: [(&[&str], UnsupportedFormat); 11] = [
    (&["shape_attributes"], foreign("VGG Image Annotator", None)),
    (&["\"_via_"], foreign("VGG Image Annotator", None)),
    (&["\"coordinates\"", "\"label\"", "\"annotation"], foreign("Create ML", None)),
    (&["\"classtitle\""], foreign("Supervisely", None)),
    (&["\"asset\"", "\"regions\""], foreign("VoTT", Some("vott_json"))),
    (&["\"box2d\""], foreign("Scalabel", None)),
    (&["\"data_row\"", "\"projects\""], foreign("Labelbox", None)),
    (&["\"schema_ref\"", "darwin"], foreign("Darwin", None)),
    (&["\"dm_format_version\""], foreign("Datumaro", Some("datumaro"))),
    (&["\"categories\"", "\"labels\"", "\"parent\""], foreign("Datumaro", Some("datumaro"))),
    (&["imageid", "labelname", "xmin"], foreign("Open Images", Some("open_images"))),
];

/// The format of a file of this `kind` and `name` that starts with `text`, all in lower case.
pub fn of(kind: &str, name: &str, text: &str) -> Option<UnsupportedFormat> {
    let first_row = text.lines().find(|line| !line.trim().is_empty() && !line.contains(':')).unwrap_or_default();
    let are_numbers: Vec<bool> = first_row.split_whitespace().map(|word| word.parse::<f64>().is_ok()).collect();
    let all = |are_numbers: &[bool]| are_numbers.iter().all(|&is_number| is_number);
    match (kind, &are_numbers[..]) {
        ("tfrecord" | "record", _) => Some(foreign("TFRecord", Some("tf_detection_api"))),
        ("txt", _) if name.starts_with("wider_face") => Some(foreign("WIDER FACE", Some("wider_face"))),
        ("txt", _) if name == "_annotations.txt" => Some(foreign("YOLO Keras", None)),
        ("txt", [false, rest @ ..]) if matches!(rest.len(), 14 | 15) && all(rest) => {
            Some(foreign("KITTI", Some("kitti_detection")))
        }
        ("txt", [corners @ .., false, true]) if corners.len() == 8 && all(corners) => {
            Some(foreign("DOTA", Some("dota")))
        }
        // COCO and LabelMe files may carry any other tool's words along.
        _ if text.contains("\"file_name\"") || text.contains("\"shapes\"") => None,
        ("json" | "ndjson" | "csv", _) => {
            BY_KEYWORDS.iter().find(|(words, _)| words.iter().all(|word| text.contains(word))).map(|known| known.1)
        }
        _ => None,
    }
}

impl fmt::Display for UnsupportedFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it is in the {} format, which is not read; ", self.name)?;
        match self.in_datumaro {
            Some(name) => write!(formatter, "convert it, as with `datum convert -i FOLDER -if {name} -f coco -o NEW`"),
            None => write!(formatter, "export the labels again as COCO, VOC or YOLO, from the tool that made them"),
        }
    }
}
