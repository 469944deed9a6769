//! A classifier's scores as explicit formulas: for exporting them, and for saying what pushed a row outside.

use super::scaling::scale_row;
use super::scorer::{Lifted, OrientedCone, Scorer, StoredLift, score_rows};
use super::{Class, Classifier};
use crate::lift::{Lift, Norm};
use crate::rows::Subset;

use crate::{Error, Monitor, Result, Rows, kernels, require, stats};
use serde::Serialize;

/// One principal axis of an oriented cone.
pub struct Direction {
    /// The unit vector.
    pub axis: Vec<f32>,
    /// What a unit along it costs, and a unit against it.
    pub slopes: [f32; 2],
}

/// With `u = x − vertex`: `bias − tilt·u − slopes·|u| − Σ directions − residual·‖u off the directions‖ − distance·‖u‖`.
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
    /// With the class's threshold taken off.
    pub bias: f32,
}

/// A whole classifier: a class scores the best of its formulas, on the columns times the factors.
pub struct Form<'a> {
    /// Empty without scaling.
    pub factors: &'a [f32],
    /// The formulas of each class.
    pub classes: Vec<Vec<Formula>>,
}

/// Something that lowered a row's score.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The feature's position, from 0.
    pub feature: usize,
    /// Its value in the row.
    pub value: f32,
    /// Its value at the cone's vertex; 0 for a linear score.
    pub usual: f32,
    /// Its part of what the score lost. The parts of all features add up to the score at the vertex minus the row's.
    pub cost: f32,
}

impl Formula {
    fn of_cone(cone: &OrientedCone, width: usize) -> Self {
        let (vertex, axes, radius) = cone.frame.geometry(width);
        let (rank, weight) = (axes.len(), |k: usize| cone.weights[k] / radius);
        let directions = axes
            .into_iter()
            .enumerate()
            .map(|(k, axis)| Direction { axis, slopes: [weight(k), weight(rank + k)] })
            .collect();
        Self {
            vertex,
            directions,
            residual: weight(2 * rank),
            distance: weight(2 * rank + 1),
            bias: cone.bias,
            ..Self::default()
        }
    }

    fn of_lifted(Lifted { lift, weights, bias, slab, .. }: &Lifted, width: usize) -> Option<Self> {
        let (tilt, rest) = weights.split_at_checked(width).filter(|_| slab.is_none())?;
        let cone =
            |vertex: &[f32]| Self { vertex: vertex.to_vec(), tilt: tilt.to_vec(), bias: *bias, ..Self::default() };
        Some(match lift {
            StoredLift::Linear(lift) => {
                let vertex = lift.omitted().map_or(Vec::new(), |omitted| omitted.iter().map(|value| -value).collect());
                Self { tilt: tilt.iter().map(|w| -w).collect(), ..cone(&vertex) }
            }
            StoredLift::ExtendedCone(lift) => Self { slopes: rest.to_vec(), ..cone(lift.vertex()) },
            StoredLift::NormCone(lift) if lift.norm() == Norm::L1 => {
                Self { slopes: vec![rest[0]; width], ..cone(lift.vertex()) }
            }
            StoredLift::NormCone(lift) => Self { distance: rest[0], ..cone(lift.vertex()) },
            StoredLift::Additive(_) => return None,
        })
    }

    /// Each feature's part of what `x` loses. Every term grows in proportion along a ray from the vertex, so by Euler's
    /// theorem the loss is exactly `u` times its gradient.
    fn costs(&self, x: &[f32]) -> Vec<f32> {
        let mut u = x.to_vec();
        kernels::add(&self.vertex, -1.0, &mut u);
        let (mut gradient, mut off) = (vec![0.0; u.len()], u.clone());
        kernels::add(&self.tilt, 1.0, &mut gradient);
        gradient
            .iter_mut()
            .zip(self.slopes.iter().zip(&u))
            .for_each(|(gradient, (slope, u))| *gradient += slope * u.signum());
        for Direction { axis, slopes } in &self.directions {
            let along = kernels::dot(axis, &u);
            kernels::add(axis, if along > 0.0 { slopes[0] } else { -slopes[1] }, &mut gradient);
            kernels::add(axis, -along, &mut off);
        }
        for (vector, weight) in [(&off, self.residual), (&u, self.distance)] {
            kernels::add(
                vector,
                weight / kernels::dot(vector, vector).sqrt().max(1e-3 * kernels::dot(&u, &u).sqrt()).max(1e-30),
                &mut gradient,
            );
        }
        gradient.iter().zip(&u).map(|(gradient, u)| gradient * u).collect()
    }
}

impl Classifier {
    fn formulas(&self, class: &Class) -> Result<Vec<Formula>> {
        let formulas = match &class.scorer {
            Scorer::Cones(cones) => Some(cones.iter().map(|cone| Formula::of_cone(cone, self.width)).collect()),
            Scorer::Lifted(lifted) => Formula::of_lifted(lifted, self.width).map(|formula| vec![formula]),
            Scorer::Kernel(_) => None,
        };
        let refusal = || {
            Error::Data(format!("this takes a linear or cone classifier, and the method is {}", self.params.method()))
        };
        let mut formulas: Vec<Formula> = formulas.ok_or_else(refusal)?;
        formulas.iter_mut().for_each(|formula| formula.bias -= class.threshold);
        Ok(formulas)
    }

    /// The scores as formulas. Kernel machines, slabs and the additive map have none.
    #[doc(hidden)]
    pub fn form(&self) -> Result<Form<'_>> {
        Ok(Form {
            factors: &self.factors,
            classes: self.classes.iter().map(|class| self.formulas(class)).collect::<Result<_>>()?,
        })
    }

    /// Row `i`'s nearest class, and the `most` features that lower its score for that class most, the costliest first.
    pub fn explain(&self, rows: &dyn Rows, i: usize, most: usize) -> Result<(usize, Vec<Reason>)> {
        require!(i < rows.len(), Data, "there is no row {}", i + 1);
        Error::check_width(self.width, rows.width())?;
        let scorers: Vec<&Scorer> = self.classes.iter().map(|class| &class.scorer).collect();
        let mut scores = score_rows(&scorers, &Subset::new(rows, vec![i]), &self.factors, Monitor::default())?;
        scores.iter_mut().zip(&self.classes).for_each(|(score, class)| *score -= class.threshold);
        let (class, mut buffers) = (stats::argmax(&scores), (Vec::new(), Vec::new()));
        let row = rows.row(i, &mut buffers.0);
        let (raw, x) = (row.to_dense(self.width), scale_row(row, &self.factors, &mut buffers.1).to_dense(self.width));
        let formulas = self.formulas(&self.classes[class])?;
        let costs: Vec<Vec<f32>> = formulas.iter().map(|formula| formula.costs(&x)).collect();
        let nearest = stats::argmax(
            &formulas
                .iter()
                .zip(&costs)
                .map(|(formula, costs)| formula.bias - costs.iter().sum::<f32>())
                .collect::<Vec<_>>(),
        );
        let usual = |j: usize| formulas[nearest].vertex.get(j).unwrap_or(&0.0) / self.factors.get(j).unwrap_or(&1.0);
        let mut reasons: Vec<Reason> = costs[nearest]
            .iter()
            .enumerate()
            .map(|(j, &cost)| Reason { feature: j, value: raw[j], usual: usual(j), cost })
            .collect();
        reasons.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        reasons.truncate(most);
        Ok((class, reasons))
    }
}
