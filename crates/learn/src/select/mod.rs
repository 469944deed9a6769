//! Choosing C, or any other setting, on held-out data.
//!
//! A search has three steps: [`Folds`] holds some samples out, [`c_path`] lists the values to try, and [`walk`] or
//! [`best_of`] picks among them. Candidates always come in order of preference, and a later one wins only if it is
//! better by a [`Margin`]. What a candidate's error is, and how it is trained, is the caller's business.

mod folds;
mod groups;
mod near_copies;
mod search;

pub use folds::{Folds, Split, folds_to_run};
pub use groups::{Groups, Link};
pub use near_copies::near_copies;
pub use search::{Best, Margin, Stop, Trial, best_of, c_path, outwards_from, walk};
