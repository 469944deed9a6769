//! What the rest of the library needs to know about a method.

use super::AnyLift;
use super::binary::{Binary, Path};
use super::data::Data;
use super::params::{ClassifierParams, Vertex};
use crate::lift::Frame;
use crate::solver::Loss;
use crate::{Matrix, Result, Rows, refuse};

/// A method. Only [`fit`](Definition::fit) and [`settings`](Definition::settings) have to be written.
pub(crate) trait Definition: Sync {
    /// Fits one class against the rest, once for each of the rising `cs`.
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path>;

    /// The optional settings that it uses. Giving any other is an error.
    fn settings(&self) -> &'static [Setting];

    /// The loss where none is given.
    fn default_loss(&self) -> Loss {
        Loss::Hinge
    }

    /// Whether it can learn a class without rows of any other.
    fn learns_from_one_class(&self) -> bool {
        false
    }

    /// Whether, between two classes, one's scorer is the other's negated. Then only one is fitted.
    fn is_antisymmetric(&self) -> bool {
        false
    }

    /// Whether turning and shifting all rows alike leaves the scores as they are. Then a few very wide rows can be
    /// searched in their own span.
    fn sees_only_distances(&self, _params: &ClassifierParams) -> bool {
        false
    }

    /// Whether it reads [`Binary::spread`].
    fn uses_spread(&self, params: &ClassifierParams) -> bool {
        params.compact || params.vertex == Vertex::Refined
    }

    /// Whether it cuts a class into groups. Its rows are then put in an order set by their content, so that the
    /// order of the input does not matter.
    fn clusters_rows(&self) -> bool {
        false
    }

    /// The rows as its solver reads them, where a costly map is better applied once for all classes.
    fn map_rows(&self, _rows: &dyn Rows) -> Result<Option<MappedRows>> {
        Ok(None)
    }

    /// The values of C worth trying on this data.
    fn c_range(&self, _params: &ClassifierParams, data: &Data<'_>) -> CRange {
        let unit = 1.0 / (data.spread() * data.mean_row_weight());
        if data.costs.is_some() {
            CRange { steps: &[0.03, 0.3, 3.0], unit, preferred: 1 }
        } else {
            CRange { steps: &[0.01, 0.1, 1.0, 10.0, 100.0], unit, preferred: 2 }
        }
    }

    /// Whether C means something else for a class that has no negatives, so that it cannot be carried over to one.
    fn c_depends_on_negatives(&self) -> bool {
        false
    }

    /// Whether it has a setting besides C that `params` leave to be chosen.
    fn has_open_setting(&self, _params: &ClassifierParams) -> bool {
        false
    }

    /// `params` with each value worth trying for that setting, in order of preference.
    fn candidates(&self, params: &ClassifierParams, _data: &Data<'_>) -> Vec<ClassifierParams> {
        vec![params.clone()]
    }

    /// The search gives up after this many candidates in a row that do not win.
    fn patience(&self, _params: &ClassifierParams) -> usize {
        usize::MAX
    }

    /// Whether its scores stay low where no negative showed that they should. Otherwise the search has to see how it
    /// treats a class that it was not shown.
    fn closes_by_itself(&self) -> bool {
        false
    }

    /// The search trains on no more than about this many rows.
    fn max_search_rows(&self) -> usize {
        usize::MAX
    }

    /// A class's parts in joint training, taggers and rankers. A method that lists [`Setting::Costs`] has these.
    fn joint_parts(&self, binary: &Binary<'_>) -> Result<Vec<JointPart>> {
        refuse!(Setting, "{} cannot train classes jointly", binary.params.method())
    }

    /// Its lift about a class's mean, if it can be trained on rows that are split among machines.
    fn sharded_lift(&self, _mean: &[f32]) -> Option<AnyLift> {
        None
    }
}

/// The settings that only some methods use. `Display` names each in a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub(crate) enum Setting {
    #[strum(to_string = "the number of cones")]
    Cones,
    #[strum(to_string = "the weight of neighbours")]
    Neighbours,
    #[strum(to_string = "a discriminant")]
    Discriminant,
    #[strum(to_string = "compactness")]
    Compact,
    #[strum(to_string = "the vertex")]
    Vertex,
    #[strum(to_string = "a cost matrix, or a set of transformations,")]
    Costs,
    #[strum(to_string = "nu")]
    Nu,
    #[strum(to_string = "the reward, the ridge or the stochastic solver")]
    OneClassProgram,
    #[strum(to_string = "the kernel")]
    Kernel,
    #[strum(to_string = "the squared hinge")]
    SquaredHinge,
    #[strum(to_string = "a separate C for each side")]
    CForEachSide,
}

/// Rising values of C: `unit` times each of the `steps`. The unit follows the data's scale and weight, so that the
/// same steps suit any data.
pub(crate) struct CRange {
    pub steps: &'static [f64],
    pub unit: f64,
    /// The position of the step that is taken unless another is clearly better.
    pub preferred: usize,
}

/// Rows that have been through a lift.
pub(crate) struct MappedRows {
    pub rows: Matrix<'static>,
    pub lift: AnyLift,
}

/// One of the scores whose best is a class's score in joint training.
pub(crate) struct JointPart {
    /// It applies to the rows after `frame`, if there is one.
    pub lift: AnyLift,
    pub frame: Option<Frame>,
    /// The weights that its own are drawn towards.
    pub prior: Vec<f32>,
    /// The rows of the class that are tied to it.
    pub members: Vec<usize>,
    /// The rows that set its scale.
    pub nearby: Vec<usize>,
}

impl JointPart {
    /// The one part of a class whose method has a single, fixed lift.
    pub fn only(lift: AnyLift, binary: &Binary<'_>) -> Vec<Self> {
        let prior = vec![0.0; lift.get().dim()];
        let nearby = (0..binary.rows.len()).collect();
        vec![Self { lift, frame: None, prior, members: binary.members(), nearby }]
    }
}
