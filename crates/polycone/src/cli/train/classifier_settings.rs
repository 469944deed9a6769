//! The settings of `polycone train classifier`.

use super::set;
use crate::solver::Loss;
use crate::{ClassWeights, ClassifierParams, Kernel, Method, Scale, Vertex};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// cone, epcc, pcc, ellipsoid, oc-epcc, svm, additive, ksvm, svdd, gepsvm, bfhc or 1-vs-set [default: cone, or a
    /// compact ellipsoid where features outnumber rows and it does better]
    #[arg(long)]
    method: Option<Method>,
    /// The share of each known class's rows to accept [default: 0.95]
    #[arg(long, value_name = "SHARE")]
    accept: Option<f64>,
    /// Never answer "unknown", and give raw decision values
    #[arg(long, conflicts_with = "accept")]
    closed_set: bool,
    /// The cost of a margin error
    #[arg(short = 'C', value_name = "X", allow_negative_numbers = true)]
    c: Option<f64>,
    /// C for a class's own rows
    #[arg(long, value_name = "X")]
    c_positive: Option<f64>,
    /// C for the other classes' rows
    #[arg(long, value_name = "X")]
    c_negative: Option<f64>,
    /// auto, none, standard, numbers (standard but for columns of 0 and 1), min-range (stretches narrow columns) or
    /// unit (rows of length 1) [default: auto]
    #[arg(long)]
    scale: Option<Scale>,
    /// hinge or squared-hinge [default: squared-hinge for cone, else hinge]
    #[arg(long)]
    loss: Option<Loss>,
    /// `balanced`, or a list such as cat=2,dog=0.5
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weights, allow_hyphen_values = true)]
    class_weights: Option<ClassWeights>,
    /// Labels whose rows serve only as negatives, and get no class
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    background: Vec<String>,
    /// How --costs enter: slack (the default) or margin
    #[arg(long, requires = "costs")]
    rescaling: Option<crate::structured::Rescaling>,
    /// Calibrate probabilities even if nothing else needs held-out folds
    #[arg(long)]
    probabilities: bool,
    /// cone: the most cones per class
    #[arg(long, value_name = "K")]
    cones: Option<usize>,
    /// cone: keep training rows in the model, and give the distance to a class's nearest one this weight; with 0 there are
    /// no neighbours [default: means of groups of rows, or 0 with --cones]
    #[arg(long, value_name = "X")]
    neighbours: Option<f64>,
    /// cone: with --neighbours, still keep means of groups of rows in place of the rows
    #[arg(long)]
    means: bool,
    /// cone: let a learned space and boosted trees name the class, and the cones only reject [default: if that does
    /// better, and neither -C nor --cones is given]
    #[arg(long, value_name = "true|false")]
    discriminant: Option<bool>,
    /// Force each class's region to be bounded; cone's always is
    #[arg(long)]
    compact: bool,
    /// mean, median, medoid or refined [default: mean]
    #[arg(long)]
    vertex: Option<Vertex>,
    /// One-class: the reward for steep slopes, as a share of the rows' mean distance from the vertex
    #[arg(long, value_name = "X")]
    nu: Option<f64>,
    /// oc-epcc: the paper's s, in place of --nu
    #[arg(long, value_name = "S")]
    reward: Option<f64>,
    /// oc-epcc: leave the slopes unpenalised, as the paper does
    #[arg(long)]
    no_ridge: bool,
    /// oc-epcc: solve by the paper's Algorithm 1
    #[arg(long)]
    stochastic: bool,
    /// ksvm and svdd: rbf, poly2 or linear
    #[arg(long)]
    kernel: Option<Kernel>,
    /// The kernel's gamma
    #[arg(long, value_name = "X")]
    gamma: Option<f64>,
    /// The relative duality gap at which to stop [default: 0.01]
    #[arg(long, value_name = "GAP")]
    tol: Option<f64>,
    /// The most work a solver does, in passes over the rows [default: 2000]
    #[arg(long, value_name = "N")]
    max_passes: Option<usize>,
    /// Seeds folds, clustering and the solvers [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn class_weights(text: &str) -> Result<ClassWeights, &'static str> {
    if text == "balanced" {
        return Ok(ClassWeights::Balanced);
    }
    let class_and_weight = |pair: &str| {
        let (class, weight) = pair.rsplit_once('=')?;
        Some((class.to_string(), weight.parse().ok()?))
    };
    let weights: Option<_> = text.split(',').map(class_and_weight).collect();
    weights.map(ClassWeights::Given).ok_or("give `balanced` or CLASS=WEIGHT,…")
}

impl Settings {
    pub fn params(self) -> ClassifierParams {
        let mut params = ClassifierParams::default();
        params.method = self.method;
        params.c = self.c;
        params.c_positive = self.c_positive;
        params.c_negative = self.c_negative;
        params.loss = self.loss;
        params.background = self.background;
        params.probabilities = self.probabilities;
        params.cones = self.cones;
        params.neighbours = self.neighbours;
        params.means = self.means;
        params.discriminant = self.discriminant;
        params.compact = self.compact;
        params.nu = self.nu;
        params.reward = self.reward;
        params.stochastic = self.stochastic;
        params.kernel = self.kernel;
        params.gamma = self.gamma;
        set(&mut params.scale, self.scale);
        set(&mut params.class_weights, self.class_weights);
        set(&mut params.rescaling, self.rescaling);
        set(&mut params.vertex, self.vertex);
        set(&mut params.tolerance, self.tol);
        set(&mut params.max_passes, self.max_passes);
        set(&mut params.seed, self.seed);
        params.ridge = !self.no_ridge;
        params.accept = if self.closed_set { None } else { self.accept.or(params.accept) };
        params
    }
}
