//! What training has to tell the user, short of failing.

use crate::progress::Notice;

/// A note from training a model on rows.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Note {
    /// Two labels differ only in letter case, spacing or the spelling of a number.
    #[error("{first:?} and {second:?} are different classes")]
    #[non_exhaustive]
    LookalikeLabels {
        /// The one that sorts first.
        first: String,
        /// The other.
        second: String,
    },
    /// The labels are many different numbers.
    #[error("the label looks like a measurement, yet each of its {values} numbers is taken for a class of its own")]
    #[non_exhaustive]
    LabelLikeMeasurement {
        /// How many.
        values: usize,
    },
    /// A class has so few rows that its cone's vertex gives them away.
    #[error(
        "the model shows the rows of {}: a class of one or two rows cannot be kept as a mean of several",
        some_of(classes)
    )]
    #[non_exhaustive]
    RowsShown {
        /// Their names.
        classes: Vec<String>,
    },
    /// A solver ran out of work before it met its tolerance.
    #[error(
        "{}the solver stopped short{}; scale the features, lower C or allow more passes",
        class.as_ref().map_or(String::new(), |class| format!("class {class:?}: ")),
        gap.map_or(String::new(), |gap| format!(" with a gap of {gap:.3}"))
    )]
    #[non_exhaustive]
    SolverStoppedShort {
        /// The class that it was fitting, where each has its own solver.
        class: Option<String>,
        /// The relative duality gap that it reached, if it has one.
        gap: Option<f64>,
    },
    /// Too few rows could be held out to promise the share of known rows that is accepted.
    #[error(
        "too few rows to set a threshold that accepts {accept} of known rows: {held_out} could be held out and it \
         takes {needed}; the threshold is a rough guess"
    )]
    #[non_exhaustive]
    RoughThreshold {
        /// The share that was asked for.
        accept: f64,
        /// The rows that were held out.
        held_out: usize,
        /// The rows that it takes.
        needed: u64,
    },
    /// Some classes have too few rows to promise the share of them that is accepted.
    #[error(
        "too few rows of {} to promise that {accept} of each class is accepted: it takes {needed} held-out rows",
        some_of(classes)
    )]
    #[non_exhaustive]
    RareClasses {
        /// Their names.
        classes: Vec<String>,
        /// The share that was asked for.
        accept: f64,
        /// The rows that it takes.
        needed: u64,
    },
    /// A class was added to a model without rows of any other class.
    #[error("the new class saw no other, and may take over one that is like it; include some rows of the old classes")]
    NewClassWithoutNegatives,
    /// The rows, as the solver gets them, are too close together for single precision.
    #[error("the values differ by too little to learn from; let them be scaled, or give them in a smaller unit")]
    ValuesTooSmall,
    /// A structured problem says that its maximisation is not exact.
    #[error("the maximisation is not exact, so the duality gap is approximate")]
    InexactMaximisation,
}

fn some_of(classes: &[String]) -> String {
    const NAMED: usize = 3;
    let named = Vec::from_iter(classes.iter().take(NAMED).map(|name| format!("{name:?}"))).join(", ");
    if classes.len() > NAMED { format!("{named} and {} more", classes.len() - NAMED) } else { named }
}

impl Notice for Note {
    fn solver_stopped_short(&self) -> bool {
        matches!(self, Note::SolverStoppedShort { .. })
    }
}
