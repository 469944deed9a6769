//! Times a defect model without its network's passes, and writes the cells out for a peer. `benchmarks/defects.py` runs it.
//!
//! Its arguments are a model, the folder in the MVTec layout that it was trained on, and a folder to write to.

use anyhow::{Result, bail};
use polycone::Monitor;
use polycone::io::{Model, read_image};
use polycone::vision::{DefectModel, Photo};
use polycone_io::defect_sets::{self, DefectPhoto, Purpose};
use polycone_vision::features::CellGrid;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::time::Instant;

const REPEATS: usize = 3;

/// Each photo's cells, which are also written to `output` as floats.
fn cells_of(model: &DefectModel, photos: &[DefectPhoto], output: &Path) -> Result<Vec<CellGrid>> {
    let describe =
        |photo: &DefectPhoto| Ok(model.parts().describer.describe(&read_image(&photo.file)?, Monitor::default())?);
    let cells: Vec<CellGrid> = photos.par_iter().map(describe).collect::<Result<_>>()?;
    let values = cells.iter().flat_map(|grid| &grid.values);
    std::fs::write(output, Vec::from_iter(values.flat_map(|value| value.to_le_bytes())))?;
    Ok(cells)
}

fn least_seconds<T>(work: impl Fn() -> polycone::Result<T>) -> Result<f64> {
    let mut least = f64::MAX;
    for _ in 0..REPEATS {
        let start = Instant::now();
        std::hint::black_box(work()?);
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least)
}

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).filter(|word| word != "--bench").map(PathBuf::from).collect();
    let [model, data, output] = &paths[..] else { bail!("give a model, its data and a folder to write to") };
    let Model::Defects(model) = Model::load(model)? else { bail!("the model does not find defects") };
    let monitor = Monitor::default();
    let train = defect_sets::open(data, None, Purpose::Training, monitor)?;
    let test = defect_sets::open(data, None, Purpose::Testing, monitor)?;
    let train_cells = cells_of(&model, &train, &output.join("train"))?;
    let test_cells = cells_of(&model, &test, &output.join("test"))?;

    let grid = model.grid();
    let photos = Vec::from_iter(train.iter().map(|photo| Photo::new(&photo.name, grid, Vec::new())));
    let known = |photo: usize| Ok(train_cells[photo].clone());
    let record = &model.parts().record;
    let copies = polycone_learn::select::Groups::singletons(photos.len());
    let fit = || {
        model.params().fit_cells(
            &record.network,
            &model.parts().describer,
            &photos,
            &copies,
            record.alignment,
            &known,
            monitor,
        )
    };
    let score = |cells: &CellGrid| Ok(model.heat_map_of_cells(cells, grid)?.score());
    let facts = serde_json::json!({
        "shape": [grid[1], grid[0], train_cells[0].channels],
        "is_bad": Vec::from_iter(test.iter().map(|photo| photo.defect.is_some())),
        "fit_seconds": least_seconds(fit)?,
        "score_seconds": least_seconds(|| test_cells.par_iter().map(score).collect::<polycone::Result<Vec<f64>>>())?,
    });
    println!("{facts}");
    Ok(())
}
