//! The real binary, run as users run it.

mod borders;
mod cases;
mod classifier;
mod columns;
mod converting;
mod datasets;
mod defects;
mod detector;
mod held_out;
mod hub;
mod labelling_tools;
mod limits;
mod nothing_lost;
mod one_pass;
mod photos;
mod privacy;
mod real_data;
mod released;
mod saved_models;
mod scoring;
mod structured;
mod support;
mod surface;
mod tables;
