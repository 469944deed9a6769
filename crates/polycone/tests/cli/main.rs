//! The real binary, run as users run it.

mod cases;
mod classifier;
mod columns;
mod datasets;
mod defects;
mod detector;
mod hub;
mod labelling_tools;
mod limits;
mod nothing_lost;
mod one_pass;
mod photos;
mod real_data;
mod saved_models;
mod structured;
mod support;
mod surface;
mod tables;
