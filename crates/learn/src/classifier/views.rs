//! The scalings that the search may choose among, and the weights that it may give to neighbours.

use super::neighbours;
use super::selection::Selection;
use crate::methods::{ClassifierParams, Data, NARROW, Setting, only_reject};
use crate::scaling::{self, Scale};
use crate::{Result, Rows, require, unit_rows};

/// The weights of neighbours in a narrow table, in order of preference, and the weight in a wide one.
const NEIGHBOUR_WEIGHTS: [f64; 2] = [2.5, 0.5];
const WIDE_NEIGHBOUR_WEIGHT: f64 = 0.3;
/// Round a lone class's narrow rows, the cones count for more.
const ONE_CLASS_NEIGHBOUR_WEIGHT: f64 = 1.5;
/// Fewer columns than this are hardly ever pixels.
const MIN_PIXELS: usize = 64;

/// What is done to a row before it is scored.
#[derive(Clone)]
pub struct RowScaling {
    pub scale: Scale,
    /// What each column is multiplied by; empty unless columns are scaled.
    pub factors: Vec<f32>,
    /// The most that a row is divided by, if rows are brought to length 1.
    pub length_limit: Option<f32>,
}

impl RowScaling {
    const NONE: Self = Self { scale: Scale::None, factors: Vec::new(), length_limit: None };

    /// Those that `scale` allows, the preferred one first.
    pub fn allowed(scale: Scale, data: &Data<'_>, counts: &[f32]) -> Vec<Self> {
        let rows = data.rows;
        let of_rows = || Self { scale: Scale::Unit, length_limit: Some(unit_rows::length_limit(rows)), ..Self::NONE };
        let of_columns_by = |scale| {
            let (scale, factors) = scaling::factors_for(scale, rows, counts);
            Self { scale, factors, length_limit: None }
        };
        let of_columns = || of_columns_by(scale);
        match scale {
            Scale::None => vec![Self::NONE],
            Scale::Unit => vec![of_rows()],
            Scale::Standard | Scale::Numbers | Scale::MinRange => vec![of_columns()],
            Scale::Auto if unit_rows::are_embeddings(rows) => vec![of_rows(), Self::NONE],
            Scale::Auto if !data.has_negatives() && rows.width() < MIN_PIXELS => vec![of_columns()],
            // Folds hold only known rows, so they cannot show what leaving such columns unscaled costs in rejection.
            Scale::Auto if scaling::one_column_hides_others(rows, rows.width() < MIN_PIXELS) => {
                vec![of_columns(), of_columns_by(Scale::MinRange)]
            }
            Scale::Auto if !scaling::have_common_unit(rows) => vec![of_columns(), Self::NONE],
            // Among many pixels some are nearly always blank. Magnifying those spoils rejection.
            Scale::Auto if rows.width() > NARROW => vec![Self::NONE],
            Scale::Auto => vec![Self::NONE, of_columns()],
        }
    }

    /// `None` if the rows stay as they are.
    pub fn apply<'a>(&self, rows: &'a dyn Rows) -> Result<Option<Box<dyn Rows + 'a>>> {
        match self.length_limit {
            Some(limit) => Ok(Some(unit_rows::unit_rows(rows, limit)?)),
            None if self.factors.is_empty() => Ok(None),
            None => scaling::scale_rows(rows, &self.factors).map(Some),
        }
    }
}

/// The weights of neighbours that `params` allow, the preferred one first; none if the model is to have no neighbours.
pub fn neighbour_weights(params: &ClassifierParams, data: &Data<'_>, selection: &Selection) -> Result<Vec<f64>> {
    let width = data.rows.width();
    let most = neighbours::MAX_COLUMNS;
    if params.uses_neighbours() {
        require!(width <= most, Setting, "neighbours take at most {most} features, and there are {width}");
        return Ok(Vec::from_iter(params.neighbours));
    }
    let is_open = params.neighbours.is_none() && params.cones.is_none() && params.costs.is_none();
    let is_of_use = width <= most && !selection.is_contested();
    if !is_open || !is_of_use || !params.method().uses(Setting::Neighbours) {
        return Ok(Vec::new());
    }
    Ok(if width > NARROW {
        vec![WIDE_NEIGHBOUR_WEIGHT]
    } else if !data.has_negatives() {
        vec![ONE_CLASS_NEIGHBOUR_WEIGHT]
    } else if only_reject(params, data) {
        NEIGHBOUR_WEIGHTS[..1].to_vec()
    } else {
        NEIGHBOUR_WEIGHTS.to_vec()
    })
}
