//! Building an ONNX graph, one operator at a time. Values are known by their names.

use super::proto::{self, AttributeType};
use prost::Message;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub use proto::DataType;

/// The oldest versions that have every operator used here; `LayerNormalization` is the newest.
const OPERATOR_SET: i64 = 17;
const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATOR_SET: i64 = 2;
const IR_VERSION: i64 = 8;
/// A value is called this and its number.
pub const NAME_START: &str = "v";
const PRODUCER: &str = "polycone";

/// An operator's setting.
#[derive(Clone)]
pub enum Attribute<'a> {
    Int(i64),
    Ints(&'a [i64]),
    Strings(&'a [String]),
    #[cfg(feature = "networks")]
    Float(f32),
    #[cfg(feature = "networks")]
    Text(&'a str),
    #[cfg(feature = "networks")]
    Graph(&'a proto::Graph),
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
            #[cfg(feature = "networks")]
            Attribute::Graph(body) => proto::Attribute { g: Some(body.clone()), ..of_type(AttributeType::Graph) },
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
    let tensor_type = proto::TensorType { elem_type: data_type as i32, shape: Some(proto::Shape { dim }) };
    proto::ValueInfo { name: name.into(), r#type: proto::Type { tensor_type } }
}

/// A graph that is being built. Its clones add to the same one.
#[derive(Clone)]
pub struct Graph {
    /// The nodes, inputs and outputs: those of the innermost subgraph, while one is being built.
    proto: Rc<RefCell<proto::Graph>>,
    /// All belong to the outermost graph.
    constants: Rc<RefCell<Vec<proto::Tensor>>>,
    /// Their positions by a checksum of their content, so that none is stored twice.
    by_checksum: Rc<RefCell<HashMap<u32, usize>>>,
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
        let (proto, constants, by_checksum, value_count) = Default::default();
        Self { proto, constants, by_checksum, value_count, operator_set }
    }

    pub fn new_name(&self) -> String {
        self.value_count.set(self.value_count.get() + 1);
        format!("{NAME_START}{}", self.value_count.get())
    }

    pub fn constant(&self, data_type: DataType, shape: &[usize], raw_data: Vec<u8>) -> String {
        let dims: Vec<i64> = shape.iter().map(|&side| side as i64).collect();
        let data_type = data_type as i32;
        let checksum = crc32fast::hash(&raw_data) ^ crc32fast::hash(bytemuck::cast_slice(&dims));
        let mut constants = self.constants.borrow_mut();
        let position = *self.by_checksum.borrow_mut().entry(checksum).or_insert(constants.len());
        let is_same = |own: &&proto::Tensor| own.data_type == data_type && own.dims == dims && own.raw_data == raw_data;
        if let Some(same) = constants.get(position).filter(is_same) {
            return same.name.clone();
        }
        let name = self.new_name();
        constants.push(proto::Tensor { dims, data_type, name: name.clone(), raw_data });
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
            graph: proto::Graph { name: PRODUCER.into(), initializer: self.constants.take(), ..graph },
            opset_import,
            metadata_props: metadata.iter().map(property).collect(),
        };
        model.encode_to_vec()
    }
}

#[cfg(feature = "networks")]
impl Graph {
    /// What `build` adds, as a graph of its own. It may use the values from before.
    pub fn subgraph<E>(&self, build: impl FnOnce() -> Result<(), E>) -> Result<proto::Graph, E> {
        let outer = self.proto.replace(proto::Graph { name: self.new_name(), ..Default::default() });
        let built = build();
        let inner = self.proto.replace(outer);
        built.map(|()| inner)
    }

    /// Declares an input of any shape, which only a subgraph may have.
    pub fn inner_input(&self, data_type: DataType) -> String {
        let name = self.new_name();
        self.proto.borrow_mut().input.push(of_any_shape(&name, data_type));
        name
    }

    /// Likewise for an output.
    pub fn inner_output(&self, value: &str, data_type: DataType) {
        let name = self.op("Identity", &[value]);
        self.proto.borrow_mut().output.push(of_any_shape(&name, data_type));
    }
}

#[cfg(feature = "networks")]
fn of_any_shape(name: &str, data_type: DataType) -> proto::ValueInfo {
    let mut declared = declaration(name, data_type, &[]);
    // A loop's number and its condition are single values.
    if matches!(data_type, DataType::Float) {
        declared.r#type.tensor_type.shape = None;
    }
    declared
}
