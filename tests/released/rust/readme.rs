use polycone::{ClassifierParams, Labels, Matrix, Monitor};

fn main() -> polycone::Result<()> {
    let rows = Matrix::dense((0..60).map(|i| (i % 2 * 100 + i % 23) as f32).collect::<Vec<_>>(), 1)?;
    let labels: Labels = (0..60).map(|i| ["short", "long"][i % 2]).collect();
    let model = ClassifierParams::default().fit(&rows, &labels, None, Monitor::default())?;
    let answers = model.predict(&Matrix::dense(vec![110.0, 900.0], 1)?, Monitor::default())?;
    assert_eq!((answers.label(0), answers.label(1)), (Some("long"), None));
    Ok(())
}
