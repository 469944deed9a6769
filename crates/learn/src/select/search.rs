//! Picking the best of some candidates, given their held-out errors.

use crate::Result;

/// A candidate with its held-out error. Lower is better, so a figure of merit such as AP goes in negated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial<T> {
    /// What was tried.
    pub candidate: T,
    /// How badly it did; infinity if it could not be measured.
    pub error: f64,
}

/// How much lower than the best so far an error must be to win. Held-out errors are noisy, and the margin keeps
/// the noise from overturning the order of preference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    /// A share of the best error.
    pub share: f64,
    /// An amount on top of that.
    pub amount: f64,
}

impl Margin {
    /// Any lower error wins; of equal ones the first does.
    pub const NONE: Self = Self { share: 0.0, amount: 0.0 };

    /// Lower by more than this share of the best error.
    pub const fn share(share: f64) -> Self {
        Self { share, amount: 0.0 }
    }

    /// Lower by more than this amount.
    pub const fn amount(amount: f64) -> Self {
        Self { share: 0.0, amount }
    }

    fn separates(self, error: f64, best: f64) -> bool {
        error < (1.0 - self.share) * best - self.amount
    }
}

/// The best trial so far.
#[derive(Clone, Debug)]
pub struct Best<T>(Trial<T>);

impl<T> Best<T> {
    /// Starts with the candidate that is preferred most.
    pub fn new(mut first: Trial<T>) -> Self {
        // Nothing compares lower than NaN, so it could never be replaced.
        if first.error.is_nan() {
            first.error = f64::INFINITY;
        }
        Self(first)
    }

    /// Keeps `trial` if it wins by `margin`, and says whether it did.
    pub fn challenge(&mut self, trial: Trial<T>, margin: Margin) -> bool {
        let wins = margin.separates(trial.error, self.0.error);
        if wins {
            self.0 = trial;
        }
        wins
    }

    /// The winner so far.
    pub fn get(&self) -> &Trial<T> {
        &self.0
    }

    /// The winner.
    pub fn into_trial(self) -> Trial<T> {
        self.0
    }
}

/// The winner among trials that are already measured, in order of preference; `None` if there are none.
pub fn best_of<T>(trials: impl IntoIterator<Item = Trial<T>>, margin: Margin) -> Option<Trial<T>> {
    let mut trials = trials.into_iter();
    let mut best = Best::new(trials.next()?);
    for trial in trials {
        best.challenge(trial, margin);
    }
    Some(best.into_trial())
}

/// When a [`walk`] gives up on the rest of its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It tries every value.
    Never,
    /// At the first error above this multiple of the best. Past the best C, solves get slower and errors only grow.
    AboveBestTimes(f64),
}

/// Measures the `error` of each of `cs` in turn until told to `stop`, and gives the first with the least.
///
/// # Panics
/// If `cs` is empty.
pub fn walk(cs: &[f64], stop: Stop, mut error: impl FnMut(f64) -> Result<f64>) -> Result<Trial<f64>> {
    let mut best = Best::new(Trial { candidate: cs[0], error: error(cs[0])? });
    for &c in &cs[1..] {
        let trial = Trial { candidate: c, error: error(c)? };
        if matches!(stop, Stop::AboveBestTimes(factor) if trial.error > factor * best.get().error) {
            break;
        }
        best.challenge(trial, Margin::NONE);
    }
    Ok(best.into_trial())
}

/// The values of C to try: the `given` one alone, or else the `usual` ones to two digits. Those are plenty, and a
/// value that prints short can be given back as a setting.
pub fn c_path(given: Option<f64>, usual: impl IntoIterator<Item = f64>) -> Vec<f64> {
    match given {
        Some(c) => vec![c],
        None => usual.into_iter().map(two_digits).collect(),
    }
}

/// Also holds the value inside the range that settings allow.
fn two_digits(value: f64) -> f64 {
    format!("{:.1e}", value.clamp(1e-29, 1e29)).parse().unwrap_or(1.0)
}

/// The trials of a rising path in order of preference: the one at `preferred`, then by distance from it, lower first.
pub fn outwards_from<T>(preferred: usize, path: Vec<T>) -> impl Iterator<Item = T> {
    let mut numbered: Vec<(usize, T)> = path.into_iter().enumerate().collect();
    numbered.sort_by_key(|(step, _)| step.abs_diff(preferred));
    numbered.into_iter().map(|(_, trial)| trial)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn winner(errors: &[f64], margin: Margin) -> Option<usize> {
        let trials = errors.iter().enumerate().map(|(candidate, &error)| Trial { candidate, error });
        best_of(trials, margin).map(|best| best.candidate)
    }

    #[test]
    fn a_later_candidate_must_win_by_the_margin() {
        assert_eq!(winner(&[0.5, 0.4, 0.4], Margin::NONE), Some(1));
        assert_eq!(winner(&[0.5, 0.46], Margin::share(0.1)), Some(0));
        assert_eq!(winner(&[0.5, 0.46, 0.44], Margin::share(0.1)), Some(2));
        assert_eq!(winner(&[-0.8, -0.805], Margin::amount(0.01)), Some(0));
        assert_eq!(winner(&[-0.8, -0.82], Margin::amount(0.01)), Some(1));
        assert_eq!(winner(&[], Margin::NONE), None);
    }

    #[test]
    fn an_unmeasured_candidate_loses_to_any_measured_one() {
        assert_eq!(winner(&[f64::INFINITY, f64::INFINITY], Margin::amount(0.01)), Some(0));
        assert_eq!(winner(&[f64::INFINITY, 9.0], Margin::amount(0.01)), Some(1));
        assert_eq!(winner(&[f64::NAN, 9.0, f64::NAN], Margin::NONE), Some(1));
    }

    #[test]
    fn a_walk_passes_small_rises_and_stops_at_a_large_one() {
        let errors = [0.5, 0.51, 0.4, 0.6, 0.1];
        let cs = [0.0, 1.0, 2.0, 3.0, 4.0];
        let walked = |stop| walk(&cs, stop, |c| Ok(errors[c as usize])).unwrap();
        assert_eq!(walked(Stop::AboveBestTimes(1.03)), Trial { candidate: 2.0, error: 0.4 });
        assert_eq!(walked(Stop::Never), Trial { candidate: 4.0, error: 0.1 });
    }

    #[test]
    fn paths_are_rounded_unless_given() {
        assert_eq!(c_path(None, [0.012345, 678.9]), [0.012, 680.0]);
        assert_eq!(c_path(Some(0.012345), [1.0, 2.0]), [0.012345]);
    }

    #[test]
    fn preference_spreads_outwards() {
        assert_eq!(Vec::from_iter(outwards_from(2, vec![0, 1, 2, 3, 4])), [2, 1, 3, 0, 4]);
    }
}
