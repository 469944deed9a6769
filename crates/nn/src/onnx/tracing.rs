//! Writing a graph whose every shape is fixed, for runtimes that take no other.
//!
//! An operator that does not depend on the input is run as it is added, and its results become constants in its place. The
//! others' shapes come from a rule, or else from a run on zeros.

use super::proto::{self, DataType};
use super::shapes::result_shape;
use std::collections::{HashMap, HashSet};

/// What these give has a shape that depends on values.
const DYNAMIC: [&str; 3] = ["NonZero", "NonMaxSuppression", "Range"];
/// So does what these give, on their inputs after the first.
const SHAPED_BY_FURTHER_INPUTS: [&str; 6] = ["Reshape", "Expand", "Slice", "TopK", "Pad", "Resize"];
/// These do nothing where they leave the shape and the type as they are.
const ONLY_RESHAPING: [&str; 5] = ["Reshape", "Expand", "Slice", "Pad", "Cast"];
const GIVING_BOOLEANS: [&str; 7] = ["Greater", "GreaterOrEqual", "Less", "Equal", "And", "Or", "Not"];
const GIVING_INTEGERS: [&str; 3] = ["Shape", "ArgMax", "NonZero"];

/// What is known of a graph's values.
#[derive(Default)]
pub struct Trace {
    /// The type and the shape of each, and the bytes of those that are constant.
    values: HashMap<String, proto::Tensor>,
    /// Those that depend on the input.
    variables: HashSet<String>,
    /// For a value that is only another under a new name, that other.
    aliases: HashMap<String, String>,
}

fn result_type(node: &proto::Node, position: usize, inputs: &[&proto::Tensor]) -> i32 {
    match node.op_type.as_str() {
        "Cast" => node.attribute[0].i.unwrap_or_default() as i32,
        "Where" => inputs[1].data_type,
        "QuantizeLinear" => inputs[2].data_type,
        "DequantizeLinear" => DataType::Float as i32,
        "TopK" if position == 1 => DataType::Int64 as i32,
        operator if GIVING_BOOLEANS.contains(&operator) => DataType::Bool as i32,
        operator if GIVING_INTEGERS.contains(&operator) => DataType::Int64 as i32,
        _ => inputs[0].data_type,
    }
}

fn bytes_per_value(data_type: i32) -> usize {
    let sizes = [(DataType::Float, size_of::<f32>()), (DataType::Int64, size_of::<i64>())];
    sizes.into_iter().find(|&(own, _)| own as i32 == data_type).map_or(1, |(_, bytes)| bytes)
}

impl Trace {
    pub fn add_constant(&mut self, constant: proto::Tensor) {
        // Weights in int8 are to stay so in the file.
        self.variables.extend((constant.data_type == DataType::Int8 as i32).then(|| constant.name.clone()));
        self.values.insert(constant.name.clone(), constant);
    }

    pub fn add_variable(&mut self, variable: proto::Tensor) {
        self.variables.insert(variable.name.clone());
        self.values.insert(variable.name.clone(), proto::Tensor { raw_data: Vec::new(), ..variable });
    }

    fn value(&self, name: &str) -> &proto::Tensor {
        &self.values[self.aliases.get(name).map_or(name, String::as_str)]
    }

    pub fn shape(&self, name: &str) -> Vec<usize> {
        self.value(name).dims.iter().map(|&side| side as usize).collect()
    }

    /// The values of a constant of floats or booleans.
    pub fn known(&self, name: &str) -> Option<Vec<f32>> {
        let proto::Tensor { data_type, raw_data, name, .. } = self.value(name);
        (!self.variables.contains(name)).then(|| match bytes_per_value(*data_type) {
            1 => raw_data.iter().map(|&byte| byte.into()).collect(),
            _ => raw_data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        })
    }

    /// The node as it is to be written, or `None` if it is not needed.
    ///
    /// # Panics
    /// If a shape depends on the input's values, or the inputs do not suit the operator.
    pub fn add_node(&mut self, mut node: proto::Node, operator_set: i64) -> Option<proto::Node> {
        let operator = &node.op_type.clone()[..];
        node.input.iter_mut().filter(|name| !name.is_empty()).for_each(|name| *name = self.value(name).name.clone());
        if operator == "Concat" && node.input.iter().any(|name| !self.value(name).dims.contains(&0)) {
            node.input.retain(|name| !self.value(name).dims.contains(&0));
        }
        let varies = |names: &[String]| names.iter().any(|name| self.variables.contains(name));
        let is_dynamic = DYNAMIC.contains(&operator) && varies(&node.input)
            || SHAPED_BY_FURTHER_INPUTS.contains(&operator) && varies(&node.input[1..]);
        assert!(!is_dynamic, "{} has no fixed shape", node.name);

        let inputs = Vec::from_iter(node.input.iter().filter(|name| !name.is_empty()).map(|name| self.value(name)));
        let is_constant = operator == "Shape" || !varies(&node.input);
        let types = Vec::from_iter((0..node.output.len()).map(|position| result_type(&node, position, &inputs)));
        let shapes = Vec::from_iter(inputs.iter().map(|own| &own.dims[..]));
        let results = match result_shape(&node, &shapes).filter(|_| !is_constant) {
            Some(dims) => {
                vec![proto::Tensor { dims, data_type: types[0], name: node.output[0].clone(), raw_data: Vec::new() }]
            }
            None => run(&node, &inputs, &types, operator_set),
        };
        let changes_nothing = operator == "Concat" && inputs.len() == 1
            || ONLY_RESHAPING.contains(&operator)
                && (&results[0].dims, types[0]) == (&inputs[0].dims, inputs[0].data_type);
        if changes_nothing {
            self.aliases.insert(node.output.remove(0), node.input.remove(0));
            return None;
        }
        results
            .into_iter()
            .for_each(|result| if is_constant { self.add_constant(result) } else { self.add_variable(result) });
        (!is_constant).then_some(node)
    }

    /// The `graph` with its constants, and without what no output needs.
    pub fn finish(mut self, mut graph: proto::Graph) -> proto::Graph {
        let mut needed = HashSet::<String>::from_iter(graph.output.iter().map(|output| output.name.clone()));
        graph.node.reverse();
        graph.node.retain(|node| {
            let is_needed = node.output.iter().any(|name| needed.contains(name));
            needed.extend(node.input.iter().filter(|_| is_needed).cloned());
            is_needed
        });
        graph.node.reverse();
        // Constants of the same content are stored once, under the first one's name.
        let mut by_content = HashMap::new();
        let mut renamed = HashMap::<String, String>::new();
        for name in graph.node.iter_mut().flat_map(|node| &mut node.input) {
            if let Some(constant) = self.values.remove(name).filter(|own| !own.raw_data.is_empty()) {
                let key = (constant.data_type, constant.dims.clone(), constant.raw_data.clone());
                let first = by_content.entry(key).or_insert_with(|| {
                    let name = constant.name.clone();
                    graph.initializer.push(constant);
                    name
                });
                renamed.insert(name.clone(), first.clone());
            }
            renamed.get(name).into_iter().for_each(|first| name.clone_from(first));
        }
        graph
    }
}

/// The results of one node, which have these `types`.
#[cfg(feature = "runtime")]
fn run(node: &proto::Node, inputs: &[&proto::Tensor], types: &[i32], operator_set: i64) -> Vec<proto::Tensor> {
    use prost::Message;
    use rten::Value;
    use rten_tensor::prelude::*;

    let mut initializer = Vec::<proto::Tensor>::new();
    for &input in inputs {
        if initializer.iter().all(|earlier| earlier.name != input.name) {
            let bytes = input.dims.iter().product::<i64>() as usize * bytes_per_value(input.data_type);
            let mut filled = input.clone();
            filled.raw_data.resize(bytes, 0);
            initializer.push(filled);
        }
    }
    let output = node.output.iter().zip(types).map(|(name, &own)| proto::ValueInfo::of_any_shape(name, own)).collect();
    let graph = proto::Graph { node: vec![node.clone()], initializer, output, ..Default::default() };
    let file = proto::Model::of(graph, operator_set).encode_to_vec();
    let mut options = rten::ModelOptions::with_all_ops();
    let model = options.enable_optimization(false).load(file).unwrap_or_else(|cause| panic!("{}: {cause}", node.name));
    let values =
        model.run(Vec::new(), model.output_ids(), None).unwrap_or_else(|cause| panic!("{}: {cause}", node.name));
    let result = |((value, name), &data_type): ((Value, &String), &i32)| {
        let dims = value.shape().iter().map(|&side| side as i64).collect();
        // It keeps booleans and 64-bit integers in 32 bits.
        let raw_data = match value {
            Value::FloatTensor(own) => bytemuck::cast_slice(&own.into_data()).to_vec(),
            Value::Int32Tensor(own) if data_type == DataType::Bool as i32 => {
                own.iter().map(|&own| u8::from(own != 0)).collect()
            }
            Value::Int32Tensor(own) => own.iter().flat_map(|&own| i64::from(own).to_le_bytes()).collect(),
            _ => Vec::new(),
        };
        proto::Tensor { dims, data_type, name: name.clone(), raw_data }
    };
    values.into_iter().zip(&node.output).zip(types).map(result).collect()
}

#[cfg(not(feature = "runtime"))]
fn run(_: &proto::Node, _: &[&proto::Tensor], _: &[i32], _: i64) -> Vec<proto::Tensor> {
    unreachable!("without a runtime, no graph is traced")
}

#[cfg(all(test, feature = "runtime"))]
mod tests {
    use super::*;

    #[test]
    fn the_rules_for_shapes_agree_with_the_runtime() {
        const OPERATOR_SET: i64 = 18;
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..20 {
            let [a, b, c, d] = [(); 4].map(|()| rng.i64(1..5));
            let window = vec![("kernel_shape", vec![3, 2]), ("strides", vec![a, b]), ("pads", vec![1, 0, 0, 1])];
            let image = vec![1, 2, 4 + c, 4 + d];
            for (operator, shapes, attributes) in [
                ("Softmax", vec![vec![a, b]], vec![]),
                ("Add", vec![vec![b, 1], vec![a, 1, c]], vec![]),
                ("Max", vec![vec![], vec![a, 1], vec![b]], vec![]),
                ("MatMul", vec![vec![a, b, c], vec![c, d]], vec![]),
                ("Transpose", vec![vec![a, b, c]], vec![("perm", vec![2, 0, 1])]),
                ("Conv", vec![image.clone(), vec![c, 2, 3, 2]], window.clone()),
                ("MaxPool", vec![image], window),
            ] {
                let tensor = |(k, dims): (usize, &Vec<i64>)| proto::Tensor {
                    dims: dims.clone(),
                    data_type: DataType::Float as i32,
                    name: k.to_string(),
                    raw_data: Vec::new(),
                };
                let attribute = |(name, ints): (&str, Vec<i64>)| proto::Attribute {
                    name: name.into(),
                    ints,
                    r#type: proto::AttributeType::Ints as i32,
                    ..Default::default()
                };
                let inputs = Vec::from_iter(shapes.iter().enumerate().map(tensor));
                let node = proto::Node {
                    op_type: operator.into(),
                    input: inputs.iter().map(|own| own.name.clone()).collect(),
                    output: vec!["result".into()],
                    attribute: attributes.into_iter().map(attribute).collect(),
                    ..Default::default()
                };
                let mut results = run(&node, &Vec::from_iter(&inputs), &[DataType::Float as i32], OPERATOR_SET);
                let by_rule = result_shape(&node, &Vec::from_iter(shapes.iter().map(Vec::as_slice)));
                assert_eq!(by_rule, Some(results.remove(0).dims), "{operator} of {shapes:?}");
            }
        }
    }
}
