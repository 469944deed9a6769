//! A class's precision against its recall, and its errors against the threshold. Each passes through the figures of the table.

use super::chart::{Axis, Chart, DIVISIONS, Line, Mark};
use super::page::percent;
use polycone_vision::metrics::Curve;

/// The threshold goes down until there are so many false alarms for each object. Many more would flatten the misses.
const FALSE_ALARMS_PER_OBJECT: usize = 2;

/// The envelope, whose area is the AP, as steps.
pub fn precision_and_recall(curve: &Curve, threshold: f64) -> Chart {
    let mut points = Vec::new();
    let mut recall = 0.0;
    for (point, _) in curve.envelope().iter().zip(&curve.outcomes).filter(|(_, outcome)| outcome.is_hit) {
        points.extend([[recall, point.precision], [point.recall, point.precision]]);
        recall = point.recall;
    }
    points.push([recall, 0.0]);
    let counts = curve.at(threshold);
    Chart {
        x_axis: Axis { name: "recall", low: 0.0, high: 1.0 },
        y_axis: Axis { name: "precision", low: 0.0, high: 1.0 },
        lines: vec![Line { name: format!("AP {}", percent(curve.ap())), points }],
        mark: counts.recall().zip(counts.precision()).map(|(recall, precision)| Mark::Point([recall, precision])),
    }
}

pub fn errors_by_threshold(curve: &Curve, threshold: f64) -> Chart {
    let mut false_scores = curve.outcomes.iter().filter(|outcome| !outcome.is_hit);
    let lowest = false_scores.nth(FALSE_ALARMS_PER_OBJECT * curve.positives).or(curve.outcomes.last());
    let [low, high] = [lowest, curve.outcomes.first()].map(|outcome| outcome.map_or(threshold, |own| own.score));
    let x_axis = Axis { name: "threshold", low: low.min(threshold), high: high.max(threshold).floor() + 1.0 };

    let mut lines = [vec![[x_axis.high, curve.positives as f64]], vec![[x_axis.high, 0.0]]];
    for outcome in curve.outcomes.iter().take_while(|outcome| outcome.score >= x_axis.low) {
        let (points, step) = if outcome.is_hit { (&mut lines[0], -1.0) } else { (&mut lines[1], 1.0) };
        let [_, count] = points[points.len() - 1];
        points.extend([[outcome.score, count], [outcome.score, count + step]]);
    }
    lines.iter_mut().for_each(|points| points.push([x_axis.low, points[points.len() - 1][1]]));

    let most = curve.at(x_axis.low).false_alarms.max(curve.positives);
    let counts = curve.at(threshold);
    let names = [format!("missed: {}", counts.misses), format!("false alarms: {}", counts.false_alarms)];
    Chart {
        x_axis,
        y_axis: Axis { name: "count", low: 0.0, high: most.next_multiple_of(DIVISIONS) as f64 },
        lines: names.into_iter().zip(lines).map(|(name, points)| Line { name, points }).collect(),
        mark: Some(Mark::Threshold(threshold)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use polycone_vision::metrics::voc;
    use polycone_vision::{Detection, Object, Photo};

    /// Twenty objects, sixty false alarms above the threshold, and thousands under it.
    fn curve() -> Curve {
        let rect = |k: u32| [10.0 * f64::from(k), 0.0, 9.0, 9.0];
        let photo = Photo::new("", [999; 2], (0..20).map(|k| Object::new(Some("cat".into()), rect(k))).collect());
        let hits = (0..18).map(|k| Detection::new("cat", rect(k), 2.0 - f64::from(k) / 8.0));
        let false_alarms = (0..30_000).map(|k| Detection::new("cat", rect(99), 0.595 - f64::from(k) / 100.0));
        voc::curve(&[photo], &[hits.chain(false_alarms).collect()], "cat")
    }

    #[test]
    fn false_alarms_are_drawn_at_their_number() {
        let Chart { y_axis, lines, .. } = errors_by_threshold(&curve(), 0.0);
        assert!(lines.iter().flat_map(|line| &line.points).all(|point| point[1] <= y_axis.high));
        let at_threshold = |line: &Line| line.points.iter().rfind(|point| point[0] >= 0.0).unwrap()[1];
        assert_eq!([&lines[0], &lines[1]].map(at_threshold), [3.0, 60.0]);
    }

    #[test]
    fn the_drawn_curve_has_the_area_of_the_ap() {
        let chart = precision_and_recall(&curve(), 0.0);
        let shares = chart.visible_points(&chart.lines[0]);
        let area: f64 = shares.windows(2).map(|pair| (pair[1][0] - pair[0][0]) * pair[0][1].midpoint(pair[1][1])).sum();
        assert!((area - curve().ap()).abs() < 0.002, "{area} and {}", curve().ap());
    }
}
