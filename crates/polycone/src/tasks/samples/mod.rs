//! Small data sets to try polycone on.

mod boards;
mod canvas;
mod scenes;

use super::error::Result;
use super::paths::write_file;
use std::path::Path;

const DIGITS: &str = include_str!("../../../assets/digits.csv");
const ASTRONAUT: &[u8] = include_bytes!("../../../assets/astronaut.jpg");
const TINY_NETWORK: &[u8] = include_bytes!("../../../assets/tiny.onnx");

/// One row of digits in this many is kept for testing.
const TEST_EVERY: usize = 3;
const TRAINING_SCENES: u64 = 30;
const NEW_SCENES: u64 = 6;

/// Writes these into an existing folder:
///
/// - `digits-train.csv` and `digits-test.csv`: the UCI optical digits, by E. Alpaydin and C. Kaynak (CC BY 4.0);
/// - `train/` and `new/`: 30 and 6 drawn scenes of traffic cones among clutter, with their boxes;
/// - `boards/`: drawn circuit boards, good and bad, in the MVTec layout;
/// - `tiny.onnx`: a network with random weights, which is enough for drawings and needs no download;
/// - `astronaut.jpg`: NASA's public-domain portrait of Eileen Collins.
pub fn write_samples(folder: impl AsRef<Path>) -> Result<()> {
    let folder = folder.as_ref();
    for (name, is_test) in [("digits-train.csv", false), ("digits-test.csv", true)] {
        let belongs = |row: usize| row == 0 || row.is_multiple_of(TEST_EVERY) == is_test;
        let lines = DIGITS.split_inclusive('\n').enumerate().filter(|(row, _)| belongs(*row));
        write_file(folder.join(name), lines.map(|(_, line)| line).collect::<String>().as_bytes())?;
    }
    scenes::write(&folder.join("train"), 0..TRAINING_SCENES)?;
    scenes::write(&folder.join("new"), TRAINING_SCENES..TRAINING_SCENES + NEW_SCENES)?;
    boards::write(&folder.join("boards"))?;
    write_file(folder.join("tiny.onnx"), TINY_NETWORK)?;
    write_file(folder.join("astronaut.jpg"), ASTRONAUT)
}
