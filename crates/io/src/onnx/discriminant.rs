//! From a classifier's features to its discriminant's logits.

use polycone_learn::discriminant::{DIM, Discriminant, Forest, LearnedCones, MIN_SHARE, Space, TIP};
use polycone_nn::onnx::Tensor;

/// A column of each row's highest value.
pub fn highest(rows: Tensor<'_>) -> Tensor<'_> {
    rows.graph.tensor(&rows.graph.across("ReduceMax", &rows.name()))
}

/// A point is the sum of each stretch of each curve, times the share of it that the row has passed.
fn embed<'g>(x: Tensor<'g>, Space { knots, points }: &Space) -> Option<Tensor<'g>> {
    let graph = x.graph;
    let stretches = knots.spans().enumerate().flat_map(|(column, span)| span.skip(1).map(move |end| (column, end)));
    let (columns, ends): (Vec<usize>, Vec<usize>) = stretches.unzip();
    if ends.is_empty() {
        return None;
    }
    let starts = Vec::from_iter(ends.iter().map(|end| knots.values[end - 1]));
    let lengths = Vec::from_iter(ends.iter().zip(&starts).map(|(&end, start)| knots.values[end] - start));
    let step = |&end: &usize| (end * DIM..(end + 1) * DIM).map(|at| points[at] - points[at - DIM]);
    let steps = graph.array(&[ends.len(), DIM], &Vec::from_iter(ends.iter().flat_map(step)));
    let passed = (x.gather(1, graph.positions(columns)) - graph.list(&starts)) / graph.list(&lengths);
    Some(passed.clamp(0.0, 1.0).matmul(steps))
}

fn of_cones<'g>(x: Tensor<'g>, LearnedCones { space, vertices }: &LearnedCones) -> Tensor<'g> {
    let graph = x.graph;
    let count = vertices.masses().len();
    let classes = vertices.counts().len();
    let z = embed(x, space).unwrap_or_else(|| graph.array(&[1, DIM], &[0.0; DIM]));
    let points = graph.array(&[count, DIM], vertices.points());
    let norms = (z * z).sum(1) + (points * points).sum(1).transpose(&[1, 0]);
    let squared = norms - 2.0 * z.matmul(points.transpose(&[1, 0]));
    let closeness = 0.0 - (squared.relu() + TIP).sqrt();

    let owners =
        vertices.counts().iter().enumerate().flat_map(|(class, &own)| std::iter::repeat_n(class, own as usize));
    let mut masses = vec![0.0; count * classes];
    for ((row, class), &mass) in masses.chunks_mut(classes).zip(owners).zip(vertices.masses()) {
        row[class] = mass;
    }
    let odds = (closeness - highest(closeness)).exp().matmul(graph.array(&[count, classes], &masses));
    (odds / odds.sum(1) + MIN_SHARE).ln()
}

/// All trees take a step down at once.
fn of_forest<'g>(x: Tensor<'g>, forest: &Forest, classes: usize) -> Tensor<'g> {
    let graph = x.graph;
    let each_tree = |stride: usize, first: usize| (0..forest.trees()).map(move |tree| tree * stride + first);
    let columns = graph.positions(forest.columns.iter().map(|&column| column as usize));
    let thresholds = graph.list(&forest.thresholds);
    let roots = graph.positions(each_tree(forest.nodes(), 0));
    let mut places = x.gather(1, columns.gather(0, roots)).above(thresholds.gather(0, roots)).int();
    for level in 1..forest.depth {
        let nodes = places + graph.positions(each_tree(forest.nodes(), (1 << level) - 1));
        let is_above = x.gather_each(1, columns.gather(0, nodes)).above(thresholds.gather(0, nodes));
        places = places + places + is_above.int();
    }
    let leaves = graph.array(&[forest.leaves.len() / classes, classes], &forest.leaves);
    let reached = leaves.gather(0, places + graph.positions(each_tree(forest.nodes() + 1, 0)));
    reached.sum(1).reshape(&[-1, classes as i64])
}

/// A row of logits for each row of `x`.
pub fn logits<'g>(x: Tensor<'g>, discriminant: &Discriminant) -> Tensor<'g> {
    let classes = discriminant.biases.len();
    let of_cones = discriminant.cones.iter().map(|cones| of_cones(x, cones) * discriminant.cones_weight);
    let of_forests = discriminant.forests.iter().map(|forest| of_forest(x, forest, classes));
    of_cones.chain(of_forests).fold(x.graph.array(&[1, classes], &discriminant.biases), |sum, part| sum + part)
}
