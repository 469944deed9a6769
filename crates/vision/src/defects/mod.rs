//! Finding defects from good photos alone.
//!
//! `describe` turns a photo into a frozen network's cells. A cell is odd if it lies far from the `cones` that enclose
//! the good photos' cells or, where parts are aligned, from what its own place usually shows (`places`). `calibrate`
//! puts both distances on one scale, by good photos that were held out, and the result is a `heat_map`.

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
pub use cones::{Cones, SLOPE};
pub use describe::{Describer, Tiling};
pub use heat_map::{HeatMap, LABEL, SMOOTHING};
pub use model::{DefectModel, OddPhoto, Record};
pub use params::DefectParams;
pub use places::Places;
