//! From a classifier's features to its scores.

use super::discriminant::{highest, logits};
use polycone_learn::classifier::{
    BLANK_SCORE, Classifier, Discrimination, Form, Formula, MIN_BEST_SCORE, Neighbours, THRESHOLD_STEEPNESS,
    ThresholdGroup, Union,
};
use polycone_learn::nearest::StoredRows;
use polycone_learn::unit_rows::MIN_LENGTH;
use polycone_nn::onnx::{Attribute, Graph};

/// The squared length is shrunk by this share before the axes' part is taken from it, as the library does, so that
/// rounding leaves no residual for a row that lies along them.
const ROUNDING_ALLOWANCE: f32 = 1e-5;

/// A column of one formula's scores.
fn score(graph: &Graph, x: &str, width: usize, formula: &Formula) -> String {
    let u = if formula.vertex.is_empty() { x.into() } else { graph.op_by("Sub", x, &[width], &formula.vertex) };
    let squared = graph.across("ReduceSumSquare", &u);
    let rank = formula.directions.len();
    let mut terms: Vec<(String, Vec<f32>)> =
        vec![(u.clone(), formula.tilt.clone()), (graph.op("Abs", &[&u]), formula.slopes.clone())];
    let mut off_axes = graph.op_by("Mul", &squared, &[], &[1.0 - ROUNDING_ALLOWANCE]);
    if rank > 0 {
        let table: Vec<f32> = (0..width * rank).map(|at| formula.directions[at % rank].axis[at / rank]).collect();
        let ahead = graph.op_by("MatMul", &u, &[width, rank], &table);
        let behind = graph.op("Neg", &[&ahead]);
        let along = graph.across("ReduceSumSquare", &ahead);
        off_axes = graph.op("Sub", &[&off_axes, &along]);
        for (side, value) in [ahead, behind].iter().enumerate() {
            terms.push((
                graph.op("Relu", &[value]),
                formula.directions.iter().map(|direction| direction.slopes[side]).collect(),
            ));
        }
    }
    for (value, weight) in [(graph.op("Relu", &[&off_axes]), formula.residual), (squared, formula.distance)] {
        terms.extend((weight != 0.0).then(|| (graph.op("Sqrt", &[&value]), vec![weight])));
    }
    let mut total = graph.floats(&[], &[formula.bias]);
    for (value, weights) in terms.iter().filter(|(_, weights)| !weights.is_empty()) {
        let cost = graph.op_by("MatMul", value, &[weights.len(), 1], weights);
        total = graph.op("Sub", &[&total, &cost]);
    }
    total
}

fn position_of_highest(graph: &Graph, rows: &str, keep_dimensions: bool) -> String {
    let attributes = [("axis", Attribute::Int(1)), ("keepdims", Attribute::Int(keep_dimensions.into()))];
    graph.op_with("ArgMax", &[rows], &attributes)
}

fn side_by_side<'a>(graph: &Graph, columns: impl IntoIterator<Item = &'a String>) -> String {
    let columns = Vec::from_iter(columns.into_iter().map(String::as_str));
    graph.op_with("Concat", &columns, &[("axis", Attribute::Int(1))])
}

/// A column of the distances to the nearest of the `rows`, which is found as the library finds it.
fn nearest_distance(graph: &Graph, x: &str, rows: &StoredRows) -> String {
    let width = rows.width();
    let centred = Vec::from_iter(rows.values().iter().zip(rows.mean().iter().cycle()).map(|(x, mean)| x - mean));
    let half_norm = |row: &[f32]| 0.5 * row.iter().map(|value| value * value).sum::<f32>();
    let half_norms = Vec::from_iter(centred.chunks(width).map(half_norm));
    let stored = graph.floats(&[rows.count(), width], &centred);
    let u = graph.op_by("Sub", x, &[width], rows.mean());
    let products = graph.op_with("Gemm", &[&u, &stored], &[("transB", Attribute::Int(1))]);
    let closeness = graph.op_by("Sub", &products, &[rows.count()], &half_norms);
    let position = position_of_highest(graph, &closeness, false);
    let nearest = graph.op("Gather", &[&stored, &position]);
    let gap = graph.op("Sub", &[&u, &nearest]);
    graph.across("ReduceL2", &gap)
}

fn neighbour_cost(graph: &Graph, x: &str, Neighbours { sets, slope, adds_sets, .. }: &Neighbours) -> String {
    let distances = Vec::from_iter(sets.iter().map(|set| nearest_distance(graph, x, set)));
    let distance =
        graph.op(if *adds_sets { "Sum" } else { "Max" }, &Vec::from_iter(distances.iter().map(String::as_str)));
    graph.op_by("Mul", &distance, &[], &[*slope])
}

fn scaled(graph: &Graph, features: &str, form: &Form<'_>) -> String {
    if let Some(limit) = form.length_limit {
        let length = graph.across("ReduceL2", features);
        let limited = graph.op_by("Min", &length, &[], &[limit]);
        let divisor = graph.op_by("Max", &limited, &[], &[MIN_LENGTH]);
        graph.op("Div", &[features, &divisor])
    } else if form.factors.is_empty() {
        features.into()
    } else {
        graph.op_by("Mul", features, &[form.factors.len()], form.factors)
    }
}

/// A column of what the `scores` of the `group` lose.
fn shift(graph: &Graph, scores: &str, group: &ThresholdGroup) -> String {
    let thresholds = graph.floats(&[group.members.len()], &group.thresholds);
    let best_class = position_of_highest(graph, scores, true);
    let threshold = graph.op("Gather", &[&thresholds, &best_class]);
    let best = graph.across("ReduceMax", scores);
    let lead = graph.op("Sub", &[&best, &threshold]);
    let gain = graph.op_by("Mul", &lead, &[], &[THRESHOLD_STEEPNESS - 1.0]);
    let unlimited = graph.op("Sub", &[&threshold, &gain]);
    let raised = graph.op_by("Max", &unlimited, &[], &[group.lowest]);
    graph.op_by("Min", &raised, &[], &[group.highest])
}

/// The `scores`, lowered so far that the rows whose `features` are all zero are rejected.
pub fn with_blanks_lowered(graph: &Graph, features: &str, scores: &str) -> String {
    let size = graph.across("ReduceL1", features);
    let is_blank = graph.op_by("Equal", &size, &[], &[0.0]);
    let best = graph.across("ReduceMax", scores);
    let lead = graph.op_by("Sub", &best, &[], &[BLANK_SCORE]);
    let excess = graph.op("Relu", &[&lead]);
    let lowered = graph.op("Sub", &[scores, &excess]);
    graph.op("Where", &[&is_blank, &lowered, scores])
}

/// A column of one union's scores.
fn union_score(graph: &Graph, x: &str, width: usize, Union { formulas, outline }: &Union) -> String {
    let scores = Vec::from_iter(formulas.iter().map(|formula| score(graph, x, width, formula)));
    let best = graph.op("Max", &Vec::from_iter(scores.iter().map(String::as_str)));
    outline.iter().fold(best, |best, outline| graph.op("Add", &[&best, &score(graph, x, width, outline)]))
}

/// Gives the best of the `members`' scores to the likeliest of them, and puts the others behind by their logits.
fn share_out(graph: &Graph, features: &str, own: &Discrimination, members: &[usize], columns: &mut [String]) {
    let together = graph.tensor(&side_by_side(graph, members.iter().map(|&class| &columns[class])));
    let best = highest(together).max(MIN_BEST_SCORE);
    let excess = (best - together - own.reach()).clamp(0.0, -MIN_BEST_SCORE) * best.above(-own.reach()).float();
    let logits = logits(graph.tensor(features), &own.discriminant) - excess / own.temperature;
    let scores = best + own.temperature * (logits - highest(logits));
    for (&class, place) in members.iter().zip(0..) {
        columns[class] = scores.slice(1, place..place + 1).name();
    }
}

/// A column for each class.
pub fn of_classes(graph: &Graph, features: &str, classifier: &Classifier, form: &Form<'_>) -> String {
    let x = scaled(graph, features, form);
    let mut columns = Vec::new();
    for (neighbours, unions) in form.neighbours.iter().zip(&form.classes) {
        let scores = Vec::from_iter(unions.iter().map(|union| union_score(graph, &x, classifier.width(), union)));
        let mut best = graph.op("Min", &Vec::from_iter(scores.iter().map(String::as_str)));
        if let Some(neighbours) = neighbours {
            let cost = neighbour_cost(graph, &x, neighbours);
            best = graph.op("Sub", &[&best, &cost]);
        }
        columns.push(best);
    }
    for group in &form.threshold_groups {
        let together = side_by_side(graph, group.members.iter().map(|&class| &columns[class]));
        let shift = shift(graph, &together, group);
        for &class in &group.members {
            columns[class] = graph.op("Sub", &[&columns[class], &shift]);
        }
    }
    if let Some((discrimination, members)) = &form.discrimination {
        share_out(graph, features, discrimination, members, &mut columns);
    }
    let scores = side_by_side(graph, &columns);
    if form.lowers_blanks { with_blanks_lowered(graph, features, &scores) } else { scores }
}
