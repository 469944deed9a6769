//! Building an ONNX graph, one operator at a time. Values are known by their names.

use super::proto::{self, AttributeType};
use prost::Message;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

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
    #[cfg(feature = "networks")]
    Text(&'a str),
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
            #[cfg(feature = "networks")]
            Attribute::Text(text) => proto::Attribute { s: Some(text.into()), ..of_type(AttributeType::String) },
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

/// A graph that is being built. Its clones add to the same one.
#[derive(Clone)]
pub struct Graph {
    proto: Rc<RefCell<proto::Graph>>,
    value_count: Rc<Cell<usize>>,
    operator_set: i64,
}

impl Default for Graph {
    fn default() -> Self {
        Self::with_operator_set(OPERATOR_SET)
    }
}

impl Graph {
    pub fn with_operator_set(operator_set: i64) -> Self {
        Self { proto: Rc::default(), value_count: Rc::default(), operator_set }
    }

    /// What the value with this number is called.
    pub fn name_of(number: usize) -> String {
        format!("v{number}")
    }

    /// The number of the latest value.
    pub fn latest(&self) -> usize {
        self.value_count.get()
    }

    pub fn new_name(&self) -> String {
        self.value_count.set(self.latest() + 1);
        Self::name_of(self.latest())
    }

    pub fn constant(&self, data_type: DataType, shape: &[usize], raw_data: Vec<u8>) -> String {
        let name = self.new_name();
        let dims = shape.iter().map(|&side| side as i64).collect();
        let tensor = proto::Tensor { dims, data_type: data_type as i32, name: name.clone(), raw_data };
        self.proto.borrow_mut().initializer.push(tensor);
        name
    }

    pub fn floats(&self, shape: &[usize], values: &[f32]) -> String {
        self.constant(DataType::Float, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn ints(&self, values: &[i64]) -> String {
        self.constant(DataType::Int64, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Declares an input of floats.
    pub fn input(&self, name: &str, shape: &[Side]) -> String {
        self.input_of(name, DataType::Float, shape)
    }

    pub fn input_of(&self, name: &str, data_type: DataType, shape: &[Side]) -> String {
        self.proto.borrow_mut().input.push(declaration(name, data_type, shape));
        name.into()
    }

    /// For each of the `words`, the one of the `values` whose key it is, or else 0.
    pub fn look_up(&self, words: &str, keys: &[String], values: &[i64]) -> String {
        let table = [
            ("keys_strings", Attribute::Strings(keys)),
            ("values_int64s", Attribute::Ints(values)),
            ("default_int64", Attribute::Int(0)),
        ];
        let result = self.op_with("LabelEncoder", &[words], &table);
        self.proto.borrow_mut().node.last_mut().expect("it was just added").domain = ML_DOMAIN.into();
        result
    }

    /// Makes `value` an output.
    pub fn output(&self, value: &str, name: &str, data_type: DataType, shape: &[Side]) {
        self.add_node("Identity", &[value], &[name], &[]);
        self.proto.borrow_mut().output.push(declaration(name, data_type, shape));
    }

    pub fn add_node(&self, operator: &str, inputs: &[&str], outputs: &[&str], attributes: &[(&str, Attribute<'_>)]) {
        self.proto.borrow_mut().node.push(proto::Node {
            input: inputs.iter().map(|input| input.to_string()).collect(),
            output: outputs.iter().map(|output| output.to_string()).collect(),
            op_type: operator.into(),
            domain: String::new(),
            attribute: attributes.iter().map(|(name, value)| value.named(name)).collect(),
        });
    }

    /// Adds an operator, and returns the name of its result.
    pub fn op_with(&self, operator: &str, inputs: &[&str], attributes: &[(&str, Attribute<'_>)]) -> String {
        let result = self.new_name();
        self.add_node(operator, inputs, &[&result], attributes);
        result
    }

    pub fn op(&self, operator: &str, inputs: &[&str]) -> String {
        self.op_with(operator, inputs, &[])
    }

    /// An operator on `value` and a constant.
    pub fn op_by(&self, operator: &str, value: &str, shape: &[usize], constant: &[f32]) -> String {
        let constant = self.floats(shape, constant);
        self.op(operator, &[value, &constant])
    }

    /// The model file.
    pub fn finish(&self, metadata: &[(&str, String)]) -> Vec<u8> {
        let property = |(key, value): &(&str, String)| proto::Property { key: key.to_string(), value: value.clone() };
        let mut opset_import = vec![proto::OperatorSet { domain: String::new(), version: self.operator_set }];
        let graph = self.proto.take();
        if graph.node.iter().any(|node| node.domain == ML_DOMAIN) {
            opset_import.push(proto::OperatorSet { domain: ML_DOMAIN.into(), version: ML_OPERATOR_SET });
        }
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: PRODUCER.into(),
            graph: proto::Graph { name: PRODUCER.into(), ..graph },
            opset_import,
            metadata_props: metadata.iter().map(property).collect(),
        };
        model.encode_to_vec()
    }
}
