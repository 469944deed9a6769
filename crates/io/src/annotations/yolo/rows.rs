//! The rows of a label file.

use crate::annotations::entry::Entry;
use crate::annotations::ignored::IGNORE_LABEL;
use crate::annotations::shapes::{self, Shape};
use crate::error::{At, ensure};
use crate::{Result, numerals, text};
use polycone_learn::columns::numerals::{LoneComma, is_number};
use polycone_vision::{Object, Photo, Rect};
use std::collections::HashMap;

/// No class has a higher number.
pub const MAX_CLASSES: usize = 100_000;
/// The range that values may have: a little beyond the image, for rounding.
const RANGE: std::ops::RangeInclusive<f64> = -0.01..=1.01;
/// A box is written to twelve places, and a polygon's many points to eight.
const STEPS_OF_BOX: f64 = 1e12;
const STEPS_OF_POINT: f64 = 1e8;
/// A centre and a size.
const BOX_VALUES: usize = 4;
/// A keypoint's flag says that it is unlabelled, hidden or, with this, seen.
const VISIBLE: f64 = 2.0;

/// By the classes' numbers, some of which may stand for nothing.
pub type Names = Vec<Option<String>>;

/// What Ultralytics calls a class that has no name.
pub fn numbered(class: usize) -> String {
    format!("class_{class}")
}

/// What follows the box in a row for pose.
#[derive(Clone, Copy)]
pub struct Keypoints {
    pub count: usize,
    pub have_flags: bool,
}

impl Keypoints {
    fn width(self) -> usize {
        2 + usize::from(self.have_flags)
    }

    /// The keypoint layout of a row that has a visibility flag that no polygon could have.
    fn shown_by(row: &[f64]) -> Option<Self> {
        let (points, []) = row.get(1 + BOX_VALUES..)?.as_chunks::<3>() else { return None };
        let are_flagged = points.iter().all(|[_, _, flag]| [0.0, 1.0, VISIBLE].contains(flag));
        let is_plain = are_flagged && points.iter().any(|[_, _, flag]| *flag == VISIBLE);
        is_plain.then_some(Self { count: points.len(), have_flags: true })
    }

    /// The labelled ones, called by their positions.
    fn parts(self, values: &[f64]) -> Vec<(String, [f64; 2])> {
        let is_labelled = |point: &[f64]| point.get(2).map_or(point[0] > 0.0 || point[1] > 0.0, |&flag| flag > 0.0);
        let points = values.chunks_exact(self.width()).enumerate().filter(|(_, point)| is_labelled(point));
        points.map(|(position, point)| (position.to_string(), [point[0], point[1]])).collect()
    }
}

/// What a file's rows showed, besides their boxes.
#[derive(Default)]
pub struct Rows {
    /// The first line with a value after its box that was dropped.
    pub sixth_value: Option<usize>,
    /// One more than the highest class.
    pub class_count: usize,
}

/// A row's values, which spaces should part. Some tools write commas or semicolons.
fn words(line: &str) -> Vec<&str> {
    let spaced: Vec<&str> = line.split_whitespace().collect();
    let commas_part = spaced.len() <= BOX_VALUES || spaced.iter().any(|word| word.ends_with(','));
    let separator = match line.contains(';') {
        true => ';',
        false if commas_part => ',',
        false => return spaced,
    };
    spaced.into_iter().flat_map(|word| word.split(separator)).filter(|word| !word.is_empty()).collect()
}

fn lines(content: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let rows = text::lines(content).filter(|(_, line)| !line.starts_with('#'));
    rows.map(|(number, line)| (number, words(line))).filter(|(_, words)| !words.is_empty())
}

/// Whether the text starts as a label file does.
pub fn starts_with_row(start: &str) -> bool {
    // The last word may have been cut short.
    lines(start)
        .next()
        .is_some_and(|(_, words)| words.len() > BOX_VALUES && words[..=BOX_VALUES].iter().all(|word| is_number(word)))
}

/// Adds a label file's boxes to its `entry`.
pub fn read(content: &str, names: Option<&Names>, keypoints: Option<Keypoints>, entry: &mut Entry) -> Result<Rows> {
    let path = entry.file.clone();
    let cells = lines(content).flat_map(|(number, words)| words.into_iter().map(move |word| (number, word)));
    let mark = numerals::decimal_mark(cells, LoneComma::IsDecimal, &path)?;
    let parse = |(line, words): (usize, Vec<&str>)| {
        let values = words.into_iter().map(|word| numerals::number(mark, word, "a value", At::line(&path, line)));
        Ok((line, values.collect::<Result<Vec<f64>>>()?))
    };
    let mut parsed: Vec<(usize, Vec<f64>)> = Vec::new();
    for line in lines(content) {
        parsed.extend(entry.attempt(parse(line))?);
    }
    let keypoints = keypoints.or_else(|| parsed.iter().find_map(|(_, row)| Keypoints::shown_by(row)));

    let mut rows = Rows::default();
    for (line, row) in parsed {
        let at = At::line(&path, line);
        let Some((class, name)) = entry.attempt(class_of(row[0], names, at))? else { continue };
        rows.class_count = rows.class_count.max(class + 1);
        let mut values = &row[1..];
        if values.len() == BOX_VALUES + keypoints.map_or(0, |own| own.count * own.width()) + 1 {
            rows.sixth_value.get_or_insert(line);
            values = &values[..values.len() - 1];
        }
        if let Some(object) = entry.attempt(object(name, values, keypoints, at))? {
            entry.add(object, at.line, "the box");
        }
    }
    Ok(rows)
}

fn class_of(value: f64, names: Option<&Names>, at: At<'_>) -> Result<(usize, String)> {
    let number = Some(value as usize).filter(|&number| number as f64 == value && number <= MAX_CLASSES);
    let name = |number: usize| names.map_or_else(|| Some(numbered(number)), |names| names.get(number)?.clone());
    number.zip(number.and_then(name)).ok_or_else(|| at.error(format!("class {value} has no name")))
}

fn object(name: String, values: &[f64], keypoints: Option<Keypoints>, at: At<'_>) -> Result<Object> {
    let count = 1 + values.len();
    let (outline, parts) = match (keypoints, values.split_at_checked(BOX_VALUES)) {
        (Some(keypoints), Some((outline, points))) if !points.is_empty() => {
            let wanted = keypoints.count;
            let fits = points.len() == wanted * keypoints.width();
            ensure!(fits, at, "the row has {count} values, which is not a class, a box and {wanted} keypoints");
            (outline, keypoints.parts(points))
        }
        _ => (values, Vec::new()),
    };
    for value in outline {
        let rule = "values must be fractions of the image, not pixels";
        ensure!(RANGE.contains(value), at, "{value} is not between 0 and 1; {rule}");
    }
    let shape = match outline.as_chunks() {
        (&[centre, [w, h]], []) => Some(Rect::around(centre, w, h).into()),
        (polygon, []) if polygon.len() >= 3 => Some(Shape::polygon(polygon.iter().copied())),
        _ => None,
    };
    let miscounted =
        || at.error(format!("the row has {count} values; it needs a class and four, or a polygon's pairs"));
    let mut object = Shape::into_object(shape.ok_or_else(miscounted)?, Some(name));
    object.parts = parts;
    Ok(object)
}

/// A photo's label file, and how many of its boxes had to be cut to the image to stay in range. If the set
/// `has_segments`, every row is a polygon.
pub fn to_text(photo: &Photo, numbers: &HashMap<&str, usize>, has_segments: bool) -> (String, usize) {
    let [width, height] = photo.size.map(|side| side as f64);
    let mut cut = 0;
    let fractions = |rect: Rect| [rect.centre()[0] / width, rect.centre()[1] / height, rect.w / width, rect.h / height];
    let row = |object: &Object| {
        let points = has_segments.then(|| {
            object.outline.as_ref().map_or_else(|| shapes::corners(object.rect).into(), |own| own.to_polygon())
        });
        let mut values = match points {
            Some(points) => points.into_iter().flat_map(|[x, y]| [x / width, y / height]).collect(),
            None => fractions(object.rect).to_vec(),
        };
        if !values.iter().all(|value| RANGE.contains(value)) {
            cut += 1;
            let clamped = values.iter().map(|value| value.clamp(0.0, 1.0));
            values = if has_segments { clamped.collect() } else { fractions(object.rect.clipped(photo.size)).into() };
        }
        let steps = if has_segments { STEPS_OF_POINT } else { STEPS_OF_BOX };
        let values: String = values.iter().map(|value| format!(" {}", (value * steps).round() / steps)).collect();
        let reserved = numbers.get(IGNORE_LABEL).filter(|_| object.ignore && object.label.is_none());
        format!("{}{values}\n", reserved.unwrap_or_else(|| &numbers[object.class()]))
    };
    (photo.objects.iter().map(row).collect(), cut)
}
