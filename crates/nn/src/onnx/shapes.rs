//! The shapes of the results of the operators that do most of a graph's work, by ONNX's rules.

use super::proto;

const KEEPING_SHAPE: [&str; 14] = [
    "Abs",
    "Cast",
    "Clip",
    "DequantizeLinear",
    "Erf",
    "Exp",
    "Floor",
    "Identity",
    "LayerNormalization",
    "QuantizeLinear",
    "Relu",
    "Sigmoid",
    "Softmax",
    "Sqrt",
];
const BROADCASTING: [&str; 11] = ["Add", "Sub", "Mul", "Div", "Sum", "Min", "Max", "Where", "Greater", "Less", "Equal"];
/// The rule for a sliding window holds where it has no other attributes.
const WINDOW_ATTRIBUTES: [&str; 4] = ["kernel_shape", "strides", "pads", "count_include_pad"];

fn broadcast(a: &[i64], b: &[i64]) -> Option<Vec<i64>> {
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let padded = std::iter::repeat_n(&1, longer.len() - shorter.len()).chain(shorter);
    let side = |(&a, &b): (&i64, &i64)| if a == 1 { Some(b) } else { (b == 1 || a == b).then_some(a) };
    longer.iter().zip(padded).map(side).collect()
}

fn of_product(a: &[i64], b: &[i64]) -> Option<Vec<i64>> {
    let (a_batch, &[rows, a_depth]) = a.split_last_chunk()?;
    let (b_batch, &[b_depth, columns]) = b.split_last_chunk()?;
    (a_depth == b_depth).then_some([broadcast(a_batch, b_batch)?, vec![rows, columns]].concat())
}

fn integers<'a>(node: &'a proto::Node, name: &str) -> Option<&'a [i64]> {
    node.attribute.iter().find(|own| own.name == name).map(|own| &own.ints[..])
}

fn of_windows(node: &proto::Node, input: &[i64], channels: i64) -> Option<Vec<i64>> {
    let &[batch, _, height, width] = input else { return None };
    let sides = integers(node, "kernel_shape")?;
    let strides = integers(node, "strides").unwrap_or(&[1; 2]);
    let pads = integers(node, "pads").unwrap_or(&[0; 4]);
    let room = [0, 1].map(|k| [height, width][k] + pads[k] + pads[k + 2] - sides[k]);
    let is_plain = node.attribute.iter().all(|own| WINDOW_ATTRIBUTES.contains(&own.name.as_str()));
    (is_plain && room.iter().all(|&own| own >= 0))
        .then(|| vec![batch, channels, room[0] / strides[0] + 1, room[1] / strides[1] + 1])
}

/// That of the one result of a `node` whose inputs have these `shapes`; `None` if it takes a run to find out.
pub fn result_shape(node: &proto::Node, shapes: &[&[i64]]) -> Option<Vec<i64>> {
    let first = *shapes.first().filter(|_| node.output.len() == 1)?;
    match node.op_type.as_str() {
        operator if KEEPING_SHAPE.contains(&operator) => Some(first.into()),
        operator if BROADCASTING.contains(&operator) => {
            shapes.iter().try_fold(Vec::new(), |shape, own| broadcast(&shape, own))
        }
        "MatMul" => of_product(first, shapes[1]),
        "Transpose" => Some(integers(node, "perm")?.iter().map(|&axis| first[axis as usize]).collect()),
        "Conv" => of_windows(node, first, shapes[1][0]),
        "MaxPool" | "AveragePool" => of_windows(node, first, first[1]),
        _ => None,
    }
}
