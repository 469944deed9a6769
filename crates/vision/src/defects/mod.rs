//! Finding defects from good photos alone.
//!
//! `describe` turns a photo into a frozen network's cells, at several depths. A cell is odd if it lies far from the `cones`
//! that enclose the good photos' cells or, where parts are aligned, from what its own place usually shows (`places`). A
//! photo is odd too if its `inventory` is. `calibrate` puts all distances on one scale, by good photos that were held out,
//! and the result is a `heat_map`.
//!
//! Scoring a frozen network's cells against those of good photos follows PatchCore (Roth and others, 2022), and doing so
//! place by place follows PaDiM (Defard and others, 2021). A union of cones stands in for PatchCore's memory bank, so a
//! model holds no cell of a photo, and its size does not grow with their number.

mod alignment;
mod calibrate;
mod changes;
mod cones;
mod describe;
mod heat_map;
mod inventory;
mod job;
mod model;
mod params;
mod places;
mod region;
mod sample;
mod shapes;
mod threshold;
mod train;
mod turns;

pub use calibrate::{Calibration, Gauge, Scale};
pub use cones::Cones;
pub use describe::Describer;
pub use heat_map::{HeatMap, LABEL};
pub use inventory::{Inventory, Kinds, UsualCounts};
pub use model::{DefectModel, DefectParts, OddPhoto, Record};
pub use params::DefectParams;
pub use places::Places;
pub use region::Region;
pub use shapes::Shapes;
pub use turns::Turns;
