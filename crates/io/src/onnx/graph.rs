//! Building an ONNX graph, one operator at a time. Values are known by their names.

use super::proto::{self, AttributeType};
use prost::Message;

pub use proto::DataType;

/// The oldest versions that have every operator used here; `LayerNormalization` is the newest.
const OPERATOR_SET: i64 = 17;
const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATOR_SET: i64 = 2;
const IR_VERSION: i64 = 8;
const PRODUCER: &str = "polycone";

/// An operator's setting.
pub enum Attribute<'a> {
    Int(i64),
    Ints(&'a [i64]),
    Strings(&'a [String]),
    #[cfg(feature = "networks")]
    Float(f32),
}

impl Attribute<'_> {
    fn named(&self, name: &str) -> proto::Attribute {
        let of_type = |r#type| proto::Attribute { name: name.into(), r#type: r#type as i32, ..Default::default() };
        match *self {
            Attribute::Int(value) => proto::Attribute { i: Some(value), ..of_type(AttributeType::Int) },
            Attribute::Ints(values) => proto::Attribute { ints: values.into(), ..of_type(AttributeType::Ints) },
            Attribute::Strings(values) => {
                proto::Attribute { strings: values.into(), ..of_type(AttributeType::Strings) }
            }
            #[cfg(feature = "networks")]
            Attribute::Float(value) => proto::Attribute { f: Some(value), ..of_type(AttributeType::Float) },
        }
    }
}

/// A side of an input or output.
pub enum Side {
    Fixed(usize),
    /// One that may have any size, with its name.
    Free(&'static str),
}

fn declaration(name: &str, data_type: DataType, shape: &[Side]) -> proto::ValueInfo {
    let size = |side: &Side| match *side {
        Side::Fixed(size) => proto::Size::Value(size as i64),
        Side::Free(name) => proto::Size::Param(name.into()),
    };
    let dim = shape.iter().map(|side| proto::Dimension { value: Some(size(side)) }).collect();
    let tensor_type = proto::TensorType { elem_type: data_type as i32, shape: proto::Shape { dim } };
    proto::ValueInfo { name: name.into(), r#type: proto::Type { tensor_type } }
}

#[derive(Default)]
pub struct Graph {
    proto: proto::Graph,
    value_count: usize,
}

impl Graph {
    fn new_name(&mut self) -> String {
        self.value_count += 1;
        format!("v{}", self.value_count)
    }

    fn constant(&mut self, data_type: DataType, shape: &[usize], raw_data: Vec<u8>) -> String {
        let name = self.new_name();
        let dims = shape.iter().map(|&side| side as i64).collect();
        self.proto.initializer.push(proto::Tensor { dims, data_type: data_type as i32, name: name.clone(), raw_data });
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(DataType::Float, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        self.constant(DataType::Int64, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Declares an input of floats.
    pub fn input(&mut self, name: &str, shape: &[Side]) -> String {
        self.input_of(name, DataType::Float, shape)
    }

    pub fn input_of(&mut self, name: &str, data_type: DataType, shape: &[Side]) -> String {
        self.proto.input.push(declaration(name, data_type, shape));
        name.into()
    }

    /// For each of the `words`, the one of the `values` whose key it is, or else 0.
    pub fn look_up(&mut self, words: &str, keys: &[String], values: &[i64]) -> String {
        let table = [
            ("keys_strings", Attribute::Strings(keys)),
            ("values_int64s", Attribute::Ints(values)),
            ("default_int64", Attribute::Int(0)),
        ];
        let result = self.op_with("LabelEncoder", &[words], &table);
        self.proto.node.last_mut().expect("it was just added").domain = ML_DOMAIN.into();
        result
    }

    /// Makes `value` an output.
    pub fn output(&mut self, value: &str, name: &str, data_type: DataType, shape: &[Side]) {
        self.add_node("Identity", &[value], name, &[]);
        self.proto.output.push(declaration(name, data_type, shape));
    }

    fn add_node(&mut self, operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, Attribute<'_>)]) {
        self.proto.node.push(proto::Node {
            input: inputs.iter().map(|input| input.to_string()).collect(),
            output: vec![output.into()],
            op_type: operator.into(),
            domain: String::new(),
            attribute: attributes.iter().map(|(name, value)| value.named(name)).collect(),
        });
    }

    /// Adds an operator, and returns the name of its result.
    pub fn op_with(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, Attribute<'_>)]) -> String {
        let result = self.new_name();
        self.add_node(operator, inputs, &result, attributes);
        result
    }

    pub fn op(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.op_with(operator, inputs, &[])
    }

    /// An operator on `value` and a constant.
    pub fn op_by(&mut self, operator: &str, value: &str, shape: &[usize], constant: &[f32]) -> String {
        let constant = self.floats(shape, constant);
        self.op(operator, &[value, &constant])
    }

    /// The model file.
    pub fn finish(self, metadata: &[(&str, String)]) -> Vec<u8> {
        let property = |(key, value): &(&str, String)| proto::Property { key: key.to_string(), value: value.clone() };
        let mut opset_import = vec![proto::OperatorSet { domain: String::new(), version: OPERATOR_SET }];
        if self.proto.node.iter().any(|node| node.domain == ML_DOMAIN) {
            opset_import.push(proto::OperatorSet { domain: ML_DOMAIN.into(), version: ML_OPERATOR_SET });
        }
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: PRODUCER.into(),
            graph: proto::Graph { name: PRODUCER.into(), ..self.proto },
            opset_import,
            metadata_props: metadata.iter().map(property).collect(),
        };
        model.encode_to_vec()
    }
}
