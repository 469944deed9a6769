// What the release's manual names in its prose, used as it says.

use polycone::io::{Cells, Column, Schema};
use polycone::structured::{Structure, StructuredParams};
use polycone::tasks::{self, DefectRecipe, Label, Labelling, NamedModel, Train};
use polycone::vision::{DefectParams, ImageSource, Photo};
use polycone::{ClassifierParams, Labels, Matrix, Monitor, Orbits, Rows};

/// columns.md and structured.md.
fn main() -> tasks::Result<()> {
    let columns = [Column::new("height", 0, Cells::Numbers(vec![1.0, 2.0, 8.0, 9.0]), None)];
    let (schema, rows) = Schema::learn(&columns, &[])?;
    assert_eq!(schema.encode(&columns)?, rows);

    let orbits = Orbits::new(Matrix::dense((0..80).map(|i| i as f32).collect::<Vec<_>>(), 1)?, 2)?;
    let labels: Labels = (0..orbits.len()).map(|i| if i < 20 { "low" } else { "high" }).collect();
    ClassifierParams::default().fit(&orbits, &labels, None, Monitor::default())?;
    Ok(())
}

/// structured.md.
#[expect(dead_code, reason = "it only has to compile")]
fn equivariant<S: Structure>(structure: &S, orbits: &[Vec<(S::Input, S::Output)>]) -> polycone::Result<()> {
    StructuredParams::default().fit_equivariant(structure, orbits, Monitor::default()).map(drop)
}

/// defects.md.
#[expect(dead_code, reason = "it only has to compile")]
fn defects(photos: &[Photo], images: &dyn ImageSource, monitor: Monitor<'_>) -> tasks::Result<()> {
    Train::new("good").run(&DefectRecipe::default(), monitor)?;
    DefectParams::default().fit(&polycone::io::open_backbone("dinov2")?, photos, images, monitor)?;
    Ok(())
}

/// labelling.md.
#[expect(dead_code, reason = "it only has to compile")]
fn labelling(monitor: Monitor<'_>) -> tasks::Result<()> {
    let labelling: Labelling = Label::new("photos").open(monitor)?;
    let photo = labelling.queue()?[0];
    let mut edit = labelling.sheet(photo)?.labels;
    edit.boxes = labelling.suggestions(photo)?;
    edit.finished = true;
    labelling.edit(photo, edit)?;
    labelling.save_model(monitor).map(drop)
}

/// python.md: the command's jobs are in `tasks`.
#[expect(dead_code, reason = "it only has to compile")]
fn jobs(monitor: Monitor<'_>) -> tasks::Result<()> {
    let model = NamedModel::open("model.polycone", None)?.accepting(0.99, monitor)?;
    model.predict(&tasks::Predict::new("new.csv"), monitor, |_| Ok(()))?;
    model.detect(&tasks::Detect::new("photos"), monitor, |_| Ok(()))?;
    model.evaluate(&tasks::Evaluate::new("test.csv"), monitor)?;
    model.export("model.onnx", monitor)?;
    tasks::Score::new("photos", "found.jsonl").run(monitor)?;
    tasks::Inspect::new("photos").run(monitor)?;
    tasks::Convert::new("photos", "coco".parse()?, "photos.json").run(monitor)?;
    tasks::Embed::new("photos", "hog", "X.npy").run(monitor)?;
    tasks::write_samples("demo")
}
