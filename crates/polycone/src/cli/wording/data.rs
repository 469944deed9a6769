//! What a table or a set of labelled photos holds.

use super::fact::{Fact, percent};
use super::models::{is_complete_number, print_column_uses, print_learned, print_model};
use super::table::{print_line, print_table, row};
use crate::Labels;
use crate::cli::hints::with_hint;
use crate::io::BoxFormat;
use crate::tasks::Inspection;
use crate::vision::{Object, Photo};
use std::io::Result;

/// With more classes, the label column is probably the wrong one, and listing them all would not help.
const MAX_CLASSES_SHOWN: usize = 200;

/// The main facts, and what looks wrong.
pub fn print_inspection(inspection: &Inspection) -> Result<()> {
    if let Some((format, splits, photos)) = inspection.as_boxes() {
        print_boxes(format, splits, photos)?;
    } else {
        let facts = serde_json::to_value(inspection)?;
        match Fact(&facts).get("kind").text() {
            "table" => print_rows(Fact(&facts))?,
            "photos" => print_class_folders(Fact(&facts))?,
            _ => {
                print_model(Fact(&facts))?;
                print_learned(Fact(&facts))?;
            }
        }
    }
    inspection
        .suspects()
        .try_for_each(|suspect| print_line(format!("suspect: {}", with_hint(suspect, suspect.remedy()))))
}

fn print_rows(table: Fact<'_>) -> Result<()> {
    let [rows, features, nonzero] = ["rows", "features", "nonzero"].map(|key| table.get(key).count());
    let classes = table.get("classes").entries();
    let queries = table.get("queries").known().map_or(String::new(), |count| format!(", {count} queries"));
    print_line(format!(
        "{}: {rows} rows, {features} features, {} classes{queries}",
        table.get("format"),
        classes.len()
    ))?;
    if table.get("encoding").items().iter().all(is_complete_number)
        && let [least, greatest] = table.get("range").items()[..]
    {
        let density = percent(nonzero as f64 / (rows * features) as f64);
        print_line(format!("values from {} to {}; {density} are not zero", least.single(), greatest.single()))?;
    }
    print_column_uses(table.get("encoding"))?;
    if classes.is_empty() {
        return Ok(());
    }
    let counts = classes.iter().take(MAX_CLASSES_SHOWN).map(|(class, rows)| row![class, rows]);
    print_table(&["class", "rows"], counts.collect())
}

fn print_class_folders(folders: Fact<'_>) -> Result<()> {
    let classes = folders.get("classes").entries();
    print_line(format!("photos of {} classes, without boxes", classes.len()))?;
    print_table(&["class", "photos"], classes.iter().map(|(class, photos)| row![class, photos]).collect())
}

fn print_boxes(format: BoxFormat, splits: &[String], photos: &[Photo]) -> Result<()> {
    let objects: Vec<&Object> = photos.iter().flat_map(|photo| &photo.objects).collect();
    let bare = photos.iter().filter(|photo| photo.objects.is_empty()).count();
    print_line(format!("{format}: {} photos ({bare} without boxes), {} boxes", photos.len(), objects.len()))?;
    if !splits.is_empty() {
        print_line(format!("splits: {}", splits.join(", ")))?;
    }
    let labels: Labels = objects.iter().map(|object| object.class()).collect();
    let cells = |class: &String| {
        let members: Vec<&Object> = objects.iter().copied().filter(|object| object.class() == class).collect();
        row![
            class,
            members.len(),
            members.iter().filter(|object| object.ignore).count(),
            spread(&members, |object| object.rect.w, 0),
            spread(&members, |object| object.rect.h, 0),
            spread(&members, |object| object.rect.w / object.rect.h, 2),
        ]
    };
    let header = ["class", "boxes", "ignored", "width min / median / max", "height", "width ÷ height"];
    print_table(&header, labels.classes().iter().map(cells).collect())
}

/// The least, the median and the greatest `measure` of some objects, to so many decimals.
fn spread(objects: &[&Object], measure: fn(&Object) -> f64, digits: usize) -> String {
    let mut values: Vec<f64> = objects.iter().map(|object| measure(object)).collect();
    values.sort_by(f64::total_cmp);
    let last = values.len() - 1;
    [0, last / 2, last].map(|rank| format!("{:.digits$}", values[rank])).join(" / ")
}
