//! The methods: the shapes that can be fitted to a class.
//!
//! A method is a file with a [`Definition`], a variant of [`Method`], and a line in [`Method::definition`]. One that
//! brings a new lift also adds it to [`AnyLift`]. Nothing outside this folder asks which method it is dealing with.

mod additive;
mod aligned;
mod bfhc;
mod binary;
mod checks;
mod cone;
mod data;
mod definition;
mod formula;
mod gepsvm;
mod kernel_machines;
mod model_lift;
mod oc_epcc;
mod one_vs_set;
mod params;
mod refine;
mod scorer;
mod svm;
mod weights;

pub(crate) use binary::{Binary, Fitted, Path};
pub(crate) use cone::{NARROW, affordable_cones, halves, only_reject};
pub(crate) use data::{Data, spread_of_classes};
pub(crate) use definition::{CRange, Definition, JointPart, Setting};
pub use formula::{Direction, Formula, Union};
pub use model_lift::ModelLift;
pub use params::{ClassWeights, ClassifierParams, Vertex};
pub(crate) use scorer::score_rows;
pub use scorer::{Lifted, OrientedCone, Scorer};
pub use weights::Weights;

use crate::lift::{Additive, ExtendedCone, Linear, NormCone};

/// The shape fitted to each class. `docs/methods.md` states each one's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// A union of compact cones along the class's own axes: the default.
    Cone,
    /// The extended polyhedral conic classifier.
    Epcc,
    /// The polyhedral conic classifier.
    Pcc,
    /// The cone of the Euclidean norm.
    Ellipsoid,
    /// One-class EPCC, which needs no negatives.
    OcEpcc,
    /// The linear SVM.
    Svm,
    /// A linear SVM on the explicit map of the χ² kernel.
    Additive,
    /// The kernel SVM.
    Ksvm,
    /// Support vector data description: a sphere round the positives.
    Svdd,
    /// The generalised eigenvalue proximal SVM.
    Gepsvm,
    /// The one-sided best-fitting hyperplane classifier.
    Bfhc,
    /// The 1-vs-Set machine: a linear SVM with two thresholds.
    #[strum(serialize = "1-vs-set")]
    OneVsSet,
}
crate::impl_names!(Method, "method");

impl Method {
    pub(crate) fn definition(self) -> &'static dyn Definition {
        match self {
            Method::Cone => &cone::Cone,
            Method::Epcc => &aligned::Aligned::Epcc,
            Method::Pcc => &aligned::Aligned::Pcc,
            Method::Ellipsoid => &aligned::Aligned::Ellipsoid,
            Method::OcEpcc => &oc_epcc::OcEpcc,
            Method::Svm => &svm::Svm,
            Method::Additive => &additive::AdditiveSvm,
            Method::Ksvm => &kernel_machines::KernelSvm,
            Method::Svdd => &kernel_machines::Svdd,
            Method::Gepsvm => &gepsvm::Gepsvm,
            Method::Bfhc => &bfhc::Bfhc,
            Method::OneVsSet => &one_vs_set::OneVsSet,
        }
    }
}

/// One of the lifts that a trained model can hold.
#[derive(Clone, Debug)]
pub enum AnyLift {
    /// The row itself.
    Linear(Linear),
    /// PCC's, or the ellipsoid's.
    NormCone(NormCone),
    /// EPCC's.
    ExtendedCone(ExtendedCone),
    /// The χ² kernel's.
    Additive(Additive),
}

impl AnyLift {
    /// The lift, whichever it is.
    pub fn get(&self) -> &dyn ModelLift {
        match self {
            AnyLift::Linear(lift) => lift,
            AnyLift::NormCone(lift) => lift,
            AnyLift::ExtendedCone(lift) => lift,
            AnyLift::Additive(lift) => lift,
        }
    }
}
