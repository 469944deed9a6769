//! A score as an explicit formula: for exporting it, and for saying what pushed a row outside.

use crate::kernels;

/// A length under this share of the row's whole distance is rounding noise, and has no direction.
const MIN_SHARE_OF_DISTANCE: f32 = 1e-3;
/// Stands for a length of zero.
const MIN_LENGTH: f32 = 1e-30;

/// One principal axis of an oriented cone.
pub struct Direction {
    /// The unit vector.
    pub axis: Vec<f32>,
    /// What a unit along it costs, and a unit against it.
    pub slopes: [f32; 2],
}

/// With `u = x − vertex`, the score
/// `bias − tilt·u − slopes·|u| − Σ directions − residual·‖u off the directions‖ − distance·‖u‖`.
#[derive(Default)]
pub struct Formula {
    /// Empty for a linear score.
    pub vertex: Vec<f32>,
    /// Empty if there is none.
    pub tilt: Vec<f32>,
    /// Empty if there are none.
    pub slopes: Vec<f32>,
    /// The principal axes.
    pub directions: Vec<Direction>,
    /// The weight on what the axes leave.
    pub residual: f32,
    /// The weight on the whole distance.
    pub distance: f32,
    /// The score at the vertex.
    pub bias: f32,
}

impl Formula {
    /// Each feature's part of what `x` loses. Every term grows in proportion along a ray from the vertex, so by
    /// Euler's theorem the loss is exactly `u` times its gradient.
    pub(crate) fn costs(&self, x: &[f32]) -> Vec<f32> {
        let mut u = x.to_vec();
        kernels::add(&self.vertex, -1.0, &mut u);

        let mut gradient = vec![0.0; u.len()];
        kernels::add(&self.tilt, 1.0, &mut gradient);
        for (j, slope) in self.slopes.iter().enumerate() {
            gradient[j] += slope * u[j].signum();
        }
        let mut off_the_axes = u.clone();
        for Direction { axis, slopes: [ahead, behind] } in &self.directions {
            let along = kernels::dot(axis, &u);
            kernels::add(axis, if along > 0.0 { *ahead } else { -behind }, &mut gradient);
            kernels::add(axis, -along, &mut off_the_axes);
        }
        let min_length = (MIN_SHARE_OF_DISTANCE * kernels::norm(&u)).max(MIN_LENGTH);
        for (vector, weight) in [(&off_the_axes, self.residual), (&u, self.distance)] {
            kernels::add(vector, weight / kernels::norm(vector).max(min_length), &mut gradient);
        }
        gradient.iter().zip(&u).map(|(gradient, u)| gradient * u).collect()
    }
}

/// The score of the best of some formulas, plus that of any outline.
pub struct Union {
    /// The formulas.
    pub formulas: Vec<Formula>,
    /// What is added to their best.
    pub outline: Option<Formula>,
}

impl Union {
    /// The formula that is best for `x`, the most that it and the outline can score, and each feature's part of what `x`
    /// loses from that.
    pub(crate) fn costs(&self, x: &[f32]) -> (&Formula, f32, Vec<f32>) {
        let mut costs = Vec::from_iter(self.formulas.iter().map(|formula| formula.costs(x)));
        let score = |(formula, costs): (&Formula, &Vec<f32>)| formula.bias - costs.iter().sum::<f32>();
        let best = crate::stats::argmax(&Vec::from_iter(self.formulas.iter().zip(&costs).map(score)));
        let mut costs = costs.swap_remove(best);
        let mut top = self.formulas[best].bias;
        if let Some(outline) = &self.outline {
            kernels::add(&outline.costs(x), 1.0, &mut costs);
            top += outline.bias;
        }
        (&self.formulas[best], top, costs)
    }
}
