//! The real binary, run as users run it.

mod cases;
mod classifier;
mod datasets;
mod detector;
mod real_data;
mod support;
mod tables;
