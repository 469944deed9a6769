//! Finding defects from good photos alone.
//!
//! `describe` turns a photo into a frozen network's cells. A cell is odd if it lies far from the `cones` that enclose
//! the good photos' cells or, where parts are aligned, from what its own place usually shows (`places`). `calibrate`
//! puts both distances on one scale, by good photos that were held out, and the result is a `heat_map`.
//!
//! Scoring a frozen network's cells against those of good photos follows PatchCore (Roth and others, 2022), and doing so
//! place by place follows PaDiM (Defard and others, 2021). A union of cones stands in for PatchCore's memory bank, so a
//! model holds no cell of a photo, and its size does not grow with their number.

mod alignment;
mod calibrate;
mod cones;
mod describe;
mod heat_map;
mod model;
mod params;
mod places;
mod sample;
mod train;

pub use calibrate::{Calibration, Gauge};
pub use cones::Cones;
pub use describe::Describer;
pub use heat_map::{HeatMap, LABEL};
pub use model::{DefectModel, DefectParts, OddPhoto, Record};
pub use params::DefectParams;
pub use places::Places;
