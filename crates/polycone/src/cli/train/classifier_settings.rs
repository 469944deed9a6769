//! The settings of `polycone train classifier`.

use crate::solver::Loss;
use crate::{ClassWeights, ClassifierParams, Kernel, Method, Scale, Vertex};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// cone, epcc, pcc, ellipsoid, oc-epcc, svm, additive, ksvm, svdd, gepsvm, bfhc or 1-vs-set [default: cone, or a compact
    /// ellipsoid where features outnumber rows and it does better]
    #[arg(long)]
    method: Option<Method>,
    /// The share of known-class rows to accept [default: 0.95]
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
    /// auto, none or standard [default: auto]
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
    /// cone: the most cones a class
    #[arg(long, value_name = "K")]
    cones: Option<usize>,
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

fn class_weights(text: &str) -> Result<ClassWeights, String> {
    let pair =
        |pair: &str| pair.rsplit_once('=').and_then(|(class, weight)| Some((class.to_string(), weight.parse().ok()?)));
    match text {
        "balanced" => Ok(ClassWeights::Balanced),
        _ => text
            .split(',')
            .map(pair)
            .collect::<Option<_>>()
            .map(ClassWeights::Given)
            .ok_or("give `balanced` or CLASS=WEIGHT,…".into()),
    }
}

impl Settings {
    pub fn params(&self) -> ClassifierParams {
        let mut p = ClassifierParams::default();
        (p.method, p.scale, p.vertex) = (self.method, self.scale.unwrap_or(p.scale), self.vertex.unwrap_or(p.vertex));
        (p.accept, p.probabilities) = (self.accept.or(p.accept).filter(|_| !self.closed_set), self.probabilities);
        (p.c, p.c_positive, p.c_negative, p.loss) = (self.c, self.c_positive, self.c_negative, self.loss);
        (p.cones, p.compact, p.kernel, p.gamma) = (self.cones, self.compact, self.kernel, self.gamma);
        (p.nu, p.reward, p.ridge, p.stochastic) = (self.nu, self.reward, !self.no_ridge, self.stochastic);
        (p.tolerance, p.max_passes) = (self.tol.unwrap_or(p.tolerance), self.max_passes.unwrap_or(p.max_passes));
        (p.background, p.rescaling) = (self.background.clone(), self.rescaling.unwrap_or(p.rescaling));
        (p.class_weights, p.seed) = (self.class_weights.clone().unwrap_or_default(), self.seed.unwrap_or(p.seed));
        p
    }
}
