//! Split-conformal thresholds, which accept a wanted share of each class's rows (class-conditional, as in Vovk,
//! "Conditional validity of inductive conformal predictors", 2012).
//!
//! A row goes to its best class first, and is then held against that class's threshold. So no threshold changes which
//! class is best. Two departures: the scores come from cross-validation, and a class with few of them borrows from
//! the others.

use super::calibrate::HeldOut;
use crate::rows::{gather, thin};
use crate::{Monitor, Note, stats};

/// Keeps a product that should be a whole number from falling just short of it.
const ROUNDING: f64 = 1e-9;
/// A threshold is lowered by this share, so that the row which set it passes whichever kernel scores it.
const THRESHOLD_SLACK: f32 = 1e-5;
/// With too few rows to show the tail, the threshold lies under the lowest by this share of its way to the median.
const UNSEEN_TAIL: f32 = 0.5;
/// This many held-out rows of a class fix its share to within a point.
const MAX_ROWS_PER_CLASS: usize = 2000;
/// With this many held-out rows, a class's own median counts as much as that of all classes.
const ROWS_TO_TRUST_MEDIAN: f32 = 10.0;
/// A class with fewer held-out rows is small. Where so many are, their thresholds are shrunk, and each may then fall short
/// of the share by so many standard deviations. Fewer have nothing to gain from one another (James and Stein, 1961).
const ROWS_TO_TRUST_TAIL: usize = 100;
const MIN_CLASSES_TO_SHRINK: usize = 4;
const CHANCE_DEVIATIONS: f64 = 3.0;

/// The calibration set of classes that were trained together: their scores on held-out rows.
#[derive(Clone, Debug)]
pub struct ConformalSet {
    /// The classes' names.
    pub classes: Vec<String>,
    /// For each class, some of its held-out rows.
    pub rows: Vec<ClassScores>,
}

/// Held-out rows of one class.
#[derive(Clone, Debug, Default)]
pub struct ClassScores {
    /// Each row's best class, as a position in the set's classes.
    pub answers: Vec<u32>,
    /// Each row's score for its best class.
    pub scores: Vec<f32>,
    /// How many training rows each row stands for.
    pub counts: Vec<f32>,
}

/// Scores, each with how many rows it stands for.
type Counted = Vec<(f32, f32)>;

/// How many held-out rows it takes to guarantee that the share `accept` of new ones passes.
fn rows_needed(accept: f64) -> u64 {
    (accept / (1.0 - accept) - ROUNDING).ceil() as u64
}

/// What a new row reaches with probability `accept`, if there are enough `scores` to say. Of `n`, it is the
/// `⌊(n + 1)(1 − accept)⌋`-th lowest.
fn conformal_quantile(mut scores: Counted, accept: f64) -> Option<f32> {
    let n = scores.len() as f64;
    let rank = ((n + 1.0) * (1.0 - accept) + ROUNDING).floor();
    (rank >= 1.0 && n > 0.0).then(|| stats::quantile(&mut scores, (rank - 0.5) / n))
}

/// An estimate of the conformal quantile from too few `scores`; 0 from none.
fn extrapolated_quantile(mut scores: Counted) -> f32 {
    let lowest = stats::quantile(&mut scores, 0.0);
    let median = stats::quantile(&mut scores, 0.5);
    lowest - UNSEEN_TAIL * (median - lowest)
}

/// Draws each of the classes' `own` thresholds towards the `shared` one, by the share of its deviation that its sampling
/// variance explains (Efron and Morris, "Data analysis using Stein's estimator and its generalizations", 1975).
fn shrunk(own: &[f32], variances: &[f32], shared: f32) -> Vec<f32> {
    let excess = |(own, variance): (&f32, &f32)| f64::from((own - shared).powi(2) - variance);
    let between = stats::average(own.iter().zip(variances).map(excess)).unwrap_or(0.0).max(0.0) as f32;
    let shrink =
        |(own, variance): (&f32, &f32)| shared + (own - shared) * between / (between + variance).max(f32::MIN_POSITIVE);
    own.iter().zip(variances).map(shrink).collect()
}

impl ClassScores {
    fn counted(&self) -> Counted {
        self.scores.iter().copied().zip(self.counts.iter().copied()).collect()
    }

    /// Each row's best class and its score.
    fn best(&self) -> impl Iterator<Item = (usize, f32)> {
        self.answers.iter().map(|&answer| answer as usize).zip(self.scores.iter().copied())
    }

    /// Its median score, drawn towards the `common` one if it has few rows.
    fn median(&self, common: f32) -> f32 {
        let own = stats::quantile(&mut self.counted(), 0.5);
        common + (own - common) * self.trust_in_median()
    }

    /// What its own median counts, beside that of all classes.
    fn trust_in_median(&self) -> f32 {
        let rows = self.scores.len() as f32;
        rows / (rows + ROWS_TO_TRUST_MEDIAN)
    }

    /// By how much each row's best score is above the level of the class that gave it.
    fn margins(&self, levels: &[f32]) -> Counted {
        self.best().zip(&self.counts).map(|((answer, score), &count)| (score - levels[answer], count)).collect()
    }

    /// Whether it has too few rows to show its own tail well.
    fn is_small(&self) -> bool {
        self.scores.len() < ROWS_TO_TRUST_TAIL
    }

    /// Lowers the thresholds that its rows meet until the share `accept` of them passes. Of too few rows to guarantee
    /// that, one may fail.
    fn ensure_coverage(&self, thresholds: &mut [f32], accept: f64) {
        let mut margins = self.margins(thresholds);
        let min_margin = conformal_quantile(margins.clone(), accept);
        let min_margin = min_margin.unwrap_or_else(|| stats::quantile(&mut margins, 1.5 / self.scores.len() as f64));
        for ((answer, score), (margin, _)) in self.best().zip(self.margins(thresholds)) {
            if margin >= min_margin {
                thresholds[answer] = thresholds[answer].min(score);
            }
        }
    }
}

/// The standard deviation of the share of so many `rows` that pass, if each does with probability `accept`.
fn deviation_of_share(accept: f64, rows: f64) -> f64 {
    (accept * (1.0 - accept) / rows.max(1.0)).sqrt()
}

impl ConformalSet {
    /// `classes` name the columns of `held_out`.
    pub(super) fn new(classes: Vec<String>, held_out: &HeldOut) -> Self {
        let mut by_class: Vec<Vec<_>> = classes.iter().map(|_| Vec::new()).collect();
        held_out.known().for_each(|row| by_class[row.truth].push(row));
        let mut rows = vec![ClassScores::default(); classes.len()];
        for (kept_scores, class) in rows.iter_mut().zip(&by_class) {
            let kept = thin(class, MAX_ROWS_PER_CLASS);
            let stands_for = class.len() as f32 / kept.len() as f32;
            for row in kept {
                kept_scores.answers.push(row.answer() as u32);
                kept_scores.scores.push(row.scores[row.answer()]);
                kept_scores.counts.push(row.count * stands_for);
            }
        }
        Self { classes, rows }
    }

    /// Each class's threshold.
    pub(super) fn thresholds(&self, accept: f64, monitor: Monitor<'_>) -> Vec<f32> {
        let all: Counted = self.rows.iter().flat_map(ClassScores::counted).collect();
        let needed = rows_needed(accept);
        let thresholds = if all.len() as u64 >= needed.max(1) {
            let is_rare = |(_, rows): &(&String, &ClassScores)| (rows.scores.len() as u64) < needed;
            let rare = self.classes.iter().zip(&self.rows).filter(is_rare);
            let classes: Vec<String> = rare.map(|(name, _)| name.clone()).collect();
            if !classes.is_empty() {
                monitor.notify(Note::RareClasses { classes, accept, needed });
            }
            self.own_thresholds(all, accept)
        } else {
            monitor.notify(Note::RoughThreshold { accept, held_out: all.len(), needed });
            vec![extrapolated_quantile(all); self.classes.len()]
        };
        thresholds.into_iter().map(|score| score - THRESHOLD_SLACK * score.abs().max(1.0)).collect()
    }

    /// A threshold is a class's median score and a tail under it. A few rows show the first. A class with too few to
    /// show the second takes the tail of all classes.
    fn own_thresholds(&self, mut all: Counted, accept: f64) -> Vec<f32> {
        let common_median = stats::quantile(&mut all, 0.5);
        let medians: Vec<f32> = self.rows.iter().map(|rows| rows.median(common_median)).collect();
        let common_tail = conformal_quantile(self.margins(&medians), accept).unwrap_or(0.0);
        let tail = |rows: &ClassScores| conformal_quantile(rows.margins(&medians), accept).unwrap_or(common_tail);
        let mut thresholds = Vec::from_iter(self.rows.iter().zip(&medians).map(|(rows, median)| median + tail(rows)));

        let small = Vec::from_iter((0..self.rows.len()).filter(|&class| self.rows[class].is_small()));
        let shrinks = small.len() >= MIN_CLASSES_TO_SHRINK;
        if shrinks {
            self.shrink(&small, &medians, &mut thresholds, accept);
        }
        for rows in &self.rows {
            let by_chance = CHANCE_DEVIATIONS * deviation_of_share(accept, rows.scores.len() as f64);
            rows.ensure_coverage(&mut thresholds, if shrinks && rows.is_small() { accept - by_chance } else { accept });
        }
        thresholds
    }

    /// Draws the `small` classes' thresholds towards the one that they would share, and then moves them together until
    /// the share holds over all their rows.
    fn shrink(&self, small: &[usize], medians: &[f32], thresholds: &mut [f32], accept: f64) {
        let quantile_over = |levels: &[f32]| {
            let margins = small.iter().flat_map(|&class| self.rows[class].margins(levels));
            conformal_quantile(margins.collect(), accept)
        };
        let Some(shared) = quantile_over(&vec![0.0; thresholds.len()]) else { return };
        let variances = gather(&self.sampling_variances(medians, accept), small);
        for (&class, threshold) in small.iter().zip(shrunk(&gather(thresholds, small), &variances, shared)) {
            thresholds[class] = threshold;
        }
        let surplus = quantile_over(thresholds).unwrap_or(0.0);
        small.iter().for_each(|&class| thresholds[class] += surplus);
    }

    /// Every row's margin over the `levels`.
    fn margins(&self, levels: &[f32]) -> Counted {
        self.rows.iter().flat_map(|rows| rows.margins(levels)).collect()
    }

    /// The variance that chance alone gives each class's own threshold. A quantile's is that of the share, over the
    /// squared density of the scores there. Where the lowest rows go to other classes, the median's is added, since the
    /// tail is then measured from their medians and laid off from its own.
    fn sampling_variances(&self, medians: &[f32], accept: f64) -> Vec<f32> {
        let mut margins = self.margins(medians);
        let mut per_share = |share: f64| {
            let reach = 0.5 * share.min(1.0 - share);
            let [low, high] = [-reach, reach].map(|step| stats::quantile(&mut margins, 1.0 - share + step));
            f64::from(high - low) / (2.0 * reach)
        };
        let [at_tail, at_median] = [per_share(accept), per_share(0.5)];
        let strays = self.share_of_strays(medians, stats::quantile(&mut margins, 1.0 - accept));
        let variance = |rows: &ClassScores| {
            let count = rows.scores.len() as f64;
            let of_tail = at_tail * deviation_of_share(accept, count);
            let of_median = at_median * deviation_of_share(0.5, count) * f64::from(rows.trust_in_median());
            (of_tail.powi(2) + strays * of_median.powi(2)) as f32
        };
        self.rows.iter().map(variance).collect()
    }

    /// Of the rows whose margin over the `levels` is at most `tail`, the share that go to another class than their own.
    fn share_of_strays(&self, levels: &[f32], tail: f32) -> f64 {
        let rows = self.rows.iter().enumerate().flat_map(|(class, rows)| rows.best().map(move |best| (class, best)));
        let lowest = rows.filter(|&(_, (answer, score))| score - levels[answer] <= tail);
        stats::average(lowest.map(|(class, (answer, _))| f64::from(answer != class))).unwrap_or(0.0)
    }

    /// Whether the lengths and positions of a stored set agree.
    pub(super) fn is_consistent(&self) -> bool {
        let fits = |ClassScores { answers, scores, counts }: &ClassScores| {
            let names_a_class = answers.iter().all(|&answer| (answer as usize) < self.classes.len());
            names_a_class && answers.len() == scores.len() && counts.len() == scores.len()
        };
        !self.classes.is_empty() && self.rows.len() == self.classes.len() && self.rows.iter().all(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_classes_that_are_alike_get_about_one_threshold() {
        let mut rng = fastrand::Rng::with_seed(0);
        let class = |class: u32| {
            let scores = Vec::from_iter((0..40).map(|_| rng.f32()));
            let answers = scores.iter().map(|&score| if score < 0.1 { rng.u32(..50) } else { class }).collect();
            ClassScores { answers, scores, counts: vec![1.0; 40] }
        };
        let set = ConformalSet { classes: vec![String::new(); 50], rows: (0..50).map(class).collect() };
        let thresholds = set.thresholds(0.95, Monitor::default());
        let middle = [0.25, 0.75].map(|q| stats::plain_quantile(thresholds.iter().copied(), q));
        assert!(middle.iter().all(|threshold| (threshold - 0.05).abs() < 0.015), "{middle:?}");
    }

    #[test]
    fn every_class_keeps_its_share_whichever_classes_its_rows_go_to() {
        let mut rng = fastrand::Rng::with_seed(0);
        for accept in [0.5, 0.9, 0.95] {
            let class = |(class, count): (usize, usize)| ClassScores {
                answers: (0..count).map(|_| if rng.f32() < 0.7 { class as u32 } else { rng.u32(..3) }).collect(),
                scores: (0..count).map(|_| rng.f32() - class as f32).collect(),
                counts: vec![1.0; count],
            };
            let rows = [900, 200, 25].into_iter().enumerate().map(class).collect();
            let set = ConformalSet { classes: ["a", "b", "c"].map(String::from).to_vec(), rows };
            let thresholds = set.thresholds(accept, Monitor::default());
            for rows in &set.rows {
                let passed = rows.best().filter(|&(answer, score)| score >= thresholds[answer]).count();
                assert!(passed as f64 >= accept * rows.scores.len() as f64, "{passed} of {}", rows.scores.len());
            }
        }
    }
}
