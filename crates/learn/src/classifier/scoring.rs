//! From rows to scores in which 0 is the threshold, and moving the thresholds.

pub use super::predictions::BLANK_SCORE;
use super::predictions::lower_as_blank;
use super::{Classifier, ClassifierParams, Predictions, neighbours};
use crate::methods::score_rows;
use crate::rows::for_each_row;
use crate::unit_rows::unit_rows;
use crate::{Error, Monitor, Result, Rows, require};

/// How much faster than elsewhere a score changes near its threshold. See [`ThresholdGroup`].
pub const THRESHOLD_STEEPNESS: f32 = 4.0;

/// Classes whose scores are shifted together, so that the best of them is 0 on its own threshold.
///
/// To take off that class's threshold would do, but would rank a loose class's marginal rows above a tight class's
/// typical ones. So what is taken off runs from the highest threshold, for a score well under its own, to the
/// lowest, for one well over it.
pub struct ThresholdGroup {
    /// The classes' positions.
    pub members: Vec<usize>,
    /// Each member's threshold.
    pub thresholds: Vec<f32>,
    /// The lowest threshold.
    pub lowest: f32,
    /// The highest threshold.
    pub highest: f32,
}

impl ThresholdGroup {
    /// What is taken off where the `best` is a member's score, which has this `threshold`.
    fn shift_at(&self, best: f32, threshold: f32) -> f32 {
        (threshold - (THRESHOLD_STEEPNESS - 1.0) * (best - threshold)).max(self.lowest).min(self.highest)
    }

    /// By what factor the shift stretches the way between two scores of a member that has this `threshold`.
    pub(super) fn stretch(&self, from: f32, to: f32, threshold: f32) -> f32 {
        let gain = self.shift_at(to, threshold) - self.shift_at(from, threshold);
        if gain == 0.0 { 1.0 } else { 1.0 + gain / (from - to) }
    }

    fn shift(&self, scores: &mut [f32]) {
        let own = |member: usize| scores[self.members[member]];
        let best = (1..self.members.len()).fold(0, |best, member| if own(member) > own(best) { member } else { best });
        let shift = self.shift_at(own(best), self.thresholds[best]);
        for &class in &self.members {
            scores[class] = (scores[class] - shift).max(f32::MIN);
        }
    }
}

impl Classifier {
    /// Scores every row for every class, in parallel.
    pub fn predict(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Predictions> {
        let mut scores = self.border_scores(rows, monitor)?;
        if let Some(discrimination) = &self.discrimination {
            discrimination.share_out(self, rows, &mut scores, monitor)?;
        }
        if self.treats_blanks_as_unknown() {
            self.lower_blanks(rows, &mut scores);
        }
        Ok(Predictions {
            classes: self.classes.iter().map(|class| class.name.clone()).collect(),
            scores,
            rejects: self.params.accept.is_some(),
            inverse_temperature: self.inverse_temperature,
            prior_shifts: self.classes.iter().map(|class| class.prior_shift).collect(),
            costs: self.params.costs.clone(),
        })
    }

    /// The scores before any discriminant has its say.
    pub(super) fn border_scores(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        Error::check_width(self.width, rows.width())?;
        let mut scores = match self.length_limit.filter(|_| !rows.is_empty()) {
            Some(limit) => self.unshifted_scores(&*unit_rows(rows, limit)?, monitor)?,
            None => self.unshifted_scores(rows, monitor)?,
        };
        for group in self.threshold_groups() {
            scores.chunks_mut(self.classes.len()).for_each(|row| group.shift(row));
        }
        Ok(scores)
    }

    fn unshifted_scores(&self, rows: &dyn Rows, monitor: Monitor<'_>) -> Result<Vec<f32>> {
        let mut scores = score_rows(self.classes.iter().map(|class| &class.scorer), rows, &self.factors, monitor)?;
        let neighbours = Vec::from_iter(self.classes.iter().map(|class| class.neighbours.as_ref()));
        if neighbours.iter().any(Option::is_some) {
            let costs = neighbours::costs(&neighbours, rows, &self.factors, monitor)?;
            scores.iter_mut().zip(costs).for_each(|(score, cost)| *score -= cost);
        }
        for (score, class) in scores.iter_mut().zip(self.classes.iter().cycle()) {
            *score += class.offset;
        }
        Ok(scores)
    }

    pub(super) fn treats_blanks_as_unknown(&self) -> bool {
        self.rejects_blanks && self.params.accept.is_some()
    }

    fn lower_blanks(&self, rows: &dyn Rows, scores: &mut [f32]) {
        let classes = self.classes.len();
        for_each_row(rows, |i, x| {
            if x.is_blank() {
                lower_as_blank(&mut scores[i * classes..][..classes]);
            }
        });
    }

    /// The positions of each conformal set's classes, leaving out any that the model lacks.
    fn conformal_members(&self) -> Vec<Vec<usize>> {
        self.conformal_sets.iter().map(|set| self.positions_of(&set.classes)).collect()
    }

    /// Each conformal set, and each class that is in none.
    pub(super) fn threshold_groups(&self) -> Vec<ThresholdGroup> {
        let mut sets = self.conformal_members();
        let mut is_alone = vec![true; self.classes.len()];
        sets.iter().flatten().for_each(|&class| is_alone[class] = false);
        sets.extend((0..self.classes.len()).filter(|&class| is_alone[class]).map(|class| vec![class]));
        let group = |members: Vec<usize>| {
            let thresholds = Vec::from_iter(members.iter().map(|&class| self.classes[class].threshold));
            let lowest = thresholds.iter().copied().fold(f32::INFINITY, f32::min);
            let highest = thresholds.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            ThresholdGroup { members, thresholds, lowest, highest }
        };
        sets.into_iter().map(group).collect()
    }

    /// Whether each stored conformal set is whole, and names classes of its own.
    pub(super) fn conformal_sets_fit(&self) -> bool {
        let mut members = self.conformal_members().concat();
        members.sort_unstable();
        members.dedup();
        let named: usize = self.conformal_sets.iter().map(|set| set.classes.len()).sum();
        members.len() == named && self.conformal_sets.iter().all(|set| set.is_consistent())
    }

    /// A copy that accepts the `share` of each known class's rows. Only the thresholds move.
    pub fn accepting(&self, share: f64, monitor: Monitor<'_>) -> Result<Self> {
        let params = ClassifierParams { accept: Some(share), ..self.params.clone() };
        params.check()?;
        let conformal_members = self.conformal_members();
        require!(
            conformal_members.concat().len() == self.classes.len(),
            Data,
            "it holds no scores of held-out rows to move its thresholds by; train it again with that share"
        );
        let mut model = Self { params, ..self.clone() };
        for (set, members) in self.conformal_sets.iter().zip(conformal_members) {
            for (class, threshold) in members.into_iter().zip(set.thresholds(share, monitor)) {
                model.classes[class].threshold = threshold;
            }
        }
        Ok(model)
    }
}
