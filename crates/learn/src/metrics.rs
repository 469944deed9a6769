//! Measures of how well scores separate rows. Each takes `(score, is it a hit)` pairs; equal scores count as one step.

/// The cumulative `(hits, others)` after each distinct score, from the highest down.
fn steps(scored: impl IntoIterator<Item = (f32, [f64; 2])>) -> Vec<[f64; 2]> {
    let mut scored: Vec<_> = scored.into_iter().collect();
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut sums = [0.0; 2];
    let step = |ties: &[(f32, [f64; 2])]| {
        ties.iter().for_each(|(_, counts)| sums = [sums[0] + counts[0], sums[1] + counts[1]]);
        sums
    };
    scored.chunk_by(|a, b| a.0 == b.0).map(step).collect()
}

fn sides((score, hit): (f32, bool)) -> (f32, [f64; 2]) {
    (score, [f64::from(hit), f64::from(!hit)])
}

/// The area under hits against others, by trapezoids.
fn area(steps: &[[f64; 2]]) -> f64 {
    let before = std::iter::once(&[0.0; 2]).chain(steps);
    steps.iter().zip(before).map(|(now, before)| (now[1] - before[1]) * (now[0] + before[0]) / 2.0).sum()
}

/// Average precision without interpolation, as scikit-learn defines it; `None` without hits.
pub fn average_precision(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let steps = steps(scored.into_iter().map(sides));
    let hits = steps.last().map(|last| last[0]).filter(|&hits| hits > 0.0)?;
    let before = std::iter::once(&[0.0; 2]).chain(&steps);
    Some(
        steps.iter().zip(before).map(|(now, before)| (now[0] - before[0]) * now[0] / (now[0] + now[1])).sum::<f64>()
            / hits,
    )
}

/// The area under the ROC curve; `None` unless there are both hits and others.
pub fn auroc(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let steps = steps(scored.into_iter().map(sides));
    let pairs = steps.last().map(|last| last[0] * last[1]).filter(|&pairs| pairs > 0.0)?;
    Some(area(&steps) / pairs)
}

/// The open-set classification rate (Dhamija, Günther and Boult, 2018): the area under the share of known rows that are
/// accepted *and* right, against the share of unknown rows accepted. `known` pairs a best score with being right.
pub fn oscr(known: &[(f32, bool)], unknown: &[f32]) -> Option<f64> {
    let right = known.iter().map(|&(score, right)| (score, [f64::from(right), 0.0]));
    let steps = steps(right.chain(unknown.iter().map(|&score| (score, [0.0, 1.0]))));
    (!known.is_empty() && !unknown.is_empty()).then(|| area(&steps) / (known.len() * unknown.len()) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_cases_worked_by_hand() {
        let scored = [(0.9, true), (0.8, false), (0.5, true), (0.5, false), (0.1, true)];
        assert!((average_precision(scored).unwrap() - (1.0 + 0.5 + 0.6) / 3.0).abs() < 1e-12);
        assert!((auroc(scored).unwrap() - 2.5 / 6.0).abs() < 1e-12);
        assert_eq!(oscr(&[(0.9, true), (0.7, false), (0.2, true)], &[0.8, 0.1]), Some(0.5));
        assert_eq!((average_precision([(1.0, false)]), auroc([(1.0, true)]), oscr(&[], &[1.0])), (None, None, None));
    }
}
