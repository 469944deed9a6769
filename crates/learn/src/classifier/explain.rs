//! A classifier's scores as formulas, and the features that pushed a row outside.

use super::{Class, Classifier, Discrimination, Neighbours, ThresholdGroup};
use crate::methods::{Formula, Union};
use crate::rows::Subset;
use crate::scaling::scale_row;
use crate::{Monitor, Result, Rows, SortByFloat, refuse, require, stats, unit_rows};
use serde::Serialize;

/// A whole classifier, in the order in which a row passes through it.
pub struct Form<'a> {
    /// The most that a row is divided by, if it is brought to length 1.
    pub length_limit: Option<f32>,
    /// What the columns are multiplied by; empty without scaling.
    pub factors: &'a [f32],
    /// The unions of each class. It scores the least of them, less what its neighbours take off.
    pub classes: Vec<Vec<Union>>,
    /// For each class, any rows or means whose distance is taken off its score.
    pub neighbours: Vec<Option<&'a Neighbours>>,
    /// The sets of classes whose scores are then shifted together.
    pub threshold_groups: Vec<ThresholdGroup>,
    /// Any discriminant, and the positions of the classes among which it then shares out the best score.
    pub discrimination: Option<(&'a Discrimination, Vec<usize>)>,
    /// Whether the scores of a row of zeros are then lowered, until the best is at most
    /// [`BLANK_SCORE`](super::BLANK_SCORE).
    pub lowers_blanks: bool,
}

impl<'a> Form<'a> {
    /// A classifier's scores as formulas. Kernel machines, slabs and the additive map have none.
    pub fn of(model: &'a Classifier) -> Result<Self> {
        Ok(Form {
            length_limit: model.length_limit,
            factors: &model.factors,
            classes: model.classes.iter().map(|class| model.unions(class)).collect::<Result<_>>()?,
            neighbours: model.classes.iter().map(|class| class.neighbours.as_ref()).collect(),
            threshold_groups: model.threshold_groups(),
            discrimination: model.discrimination.as_ref().map(|own| (own, own.members(model))),
            lowers_blanks: model.treats_blanks_as_unknown(),
        })
    }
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
    /// Its part of what the score lost. The parts of all features add up to the most that its cone can score minus
    /// the row's score.
    pub cost: f32,
}

impl Classifier {
    /// A class's unions, with its offset added.
    fn unions(&self, class: &Class) -> Result<Vec<Union>> {
        let Some(mut unions) = class.scorer.unions(self.width) else {
            refuse!(Data, "this takes a linear or cone classifier, and the method is {}", self.params.method());
        };
        for formula in unions.iter_mut().flat_map(|union| &mut union.formulas) {
            formula.bias += class.offset;
        }
        Ok(unions)
    }

    /// A typical row, to fill missing values from: the mean of the cones' vertices, with each class weighted by its
    /// rows. `None` for a model without cones.
    pub fn usual_row(&self) -> Option<Vec<f32>> {
        let Form { factors, classes, .. } = Form::of(self).ok()?;
        let all_rows: f64 = self.classes.iter().map(|class| class.rows).sum();
        let mut usual = vec![0.0; self.width];
        for (class, unions) in self.classes.iter().zip(&classes) {
            let formulas = Vec::from_iter(unions.iter().flat_map(|union| &union.formulas));
            for Formula { vertex, .. } in &formulas {
                let share = (class.rows / all_rows) as f32 / formulas.len() as f32;
                crate::kernels::add(Some(vertex).filter(|vertex| !vertex.is_empty())?, share, &mut usual);
            }
        }
        usual.iter_mut().zip(factors).for_each(|(value, factor)| *value /= factor);
        // Rows of unit length have lost the size that a usual value would need.
        self.length_limit.is_none().then_some(usual)
    }

    /// Row `i`'s nearest class, and the `most` features that lower its score for that class most, the costliest first.
    pub fn explain(&self, rows: &dyn Rows, i: usize, most: usize) -> Result<(usize, Vec<Reason>)> {
        require!(i < rows.len(), Data, "there is no row {}", i + 1);
        let class = stats::argmax(&self.border_scores(&Subset::new(rows, vec![i]), Monitor::default())?);
        let mut read = Vec::new();
        let row = rows.row(i, &mut read);
        let values = row.to_dense(self.width);
        let length = self.length_limit.map_or(1.0, |limit| unit_rows::divisor(row, limit));
        let mut scaled = scale_row(row, &self.factors, &mut Vec::new()).to_dense(self.width);
        scaled.iter_mut().for_each(|value| *value /= length);

        let unions = self.unions(&self.classes[class])?;
        let mut parts = Vec::from_iter(unions.iter().map(|union| union.costs(&scaled)));
        parts.sort_rising(|(_, top, costs)| top - costs.iter().sum::<f32>());
        let (Formula { vertex, .. }, top, mut costs) = parts.swap_remove(0);
        if let Some(neighbours) = &self.classes[class].neighbours {
            neighbours.add_costs(&scaled, &mut costs);
        }
        let score = top - costs.iter().sum::<f32>();
        let group = self.threshold_groups().into_iter().find(|group| group.members.contains(&class));
        let stretch = group.map_or(1.0, |group| group.stretch(top, score, self.classes[class].threshold));

        let reason = |(feature, &cost): (usize, &f32)| {
            let usual = length * vertex.get(feature).unwrap_or(&0.0) / self.factors.get(feature).unwrap_or(&1.0);
            Reason { feature, value: values[feature], usual, cost: stretch * cost }
        };
        let mut reasons: Vec<Reason> = costs.iter().enumerate().map(reason).collect();
        reasons.sort_falling(|reason| reason.cost);
        reasons.truncate(most);
        Ok((class, reasons))
    }
}
