//! Building an ONNX graph, one operator at a time. Values are known by their names.

use super::proto::{self, AttributeType, DataType};
use super::tracing::Trace;
use prost::Message;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

/// The versions of a classifier's graph. Models of photos need a later operator set.
const OPERATOR_SET: i64 = 17;
const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATOR_SET: i64 = 2;
/// The first version with an antialiased `Resize`. From it on, reductions take their axes as an input.
const TENSORS_OPERATOR_SET: i64 = 18;
/// A value is called this and its number.
pub(super) const NAME_START: &str = "v";
const PRODUCER: &str = "polycone";

/// An operator's setting.
#[derive(Clone)]
#[allow(missing_docs, reason = "ONNX's own names")]
pub enum Attribute<'a> {
    Int(i64),
    Ints(&'a [i64]),
    Strings(&'a [String]),
    Float(f32),
    Text(&'a str),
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
            Attribute::Float(value) => proto::Attribute { f: Some(value), ..of_type(AttributeType::Float) },
            Attribute::Text(text) => proto::Attribute { s: Some(text.into()), ..of_type(AttributeType::String) },
            Attribute::Graph(body) => proto::Attribute { g: Some(body.clone()), ..of_type(AttributeType::Graph) },
        }
    }
}

/// A side of an input or output.
pub enum Side {
    /// One of this size.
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

/// A graph that is being built.
pub struct Graph {
    /// The nodes, inputs and outputs: those of the innermost subgraph, while one is being built.
    proto: RefCell<proto::Graph>,
    /// All belong to the outermost graph.
    constants: RefCell<Vec<proto::Tensor>>,
    /// Their positions by a checksum of their content, so that none is stored twice.
    by_checksum: RefCell<HashMap<u32, usize>>,
    value_count: Cell<usize>,
    /// What the names of new nodes start with.
    scope: RefCell<String>,
    operator_set: i64,
    /// If every shape is fixed, what is known of the values. It then holds the constants.
    pub(super) trace: Option<RefCell<Trace>>,
    /// Whether layers with int8 weights round their inputs to int8 too.
    pub is_quantized: bool,
}

impl Default for Graph {
    fn default() -> Self {
        Self::with_operator_set(OPERATOR_SET)
    }
}

impl Graph {
    fn with_operator_set(operator_set: i64) -> Self {
        let (proto, constants, by_checksum, value_count, scope) = Default::default();
        Self { proto, constants, by_checksum, value_count, scope, operator_set, trace: None, is_quantized: false }
    }

    /// An empty graph that [`Tensor`](super::Tensor)s can be added to.
    pub fn of_tensors() -> Self {
        Self::with_operator_set(TENSORS_OPERATOR_SET)
    }

    /// The same, in which every shape is fixed and loops are unrolled; `None` in a build without a runtime.
    pub fn of_fixed_shapes() -> Option<Self> {
        cfg!(feature = "runtime").then(|| Self {
            trace: Some(RefCell::default()),
            is_quantized: true,
            ..Self::of_tensors()
        })
    }

    /// Whether every shape is fixed. Then no shape may depend on the input's values.
    pub fn is_fixed(&self) -> bool {
        self.trace.is_some()
    }

    /// Puts `name` before the names of the nodes that `build` adds, so that a profile or a viewer shows what they are.
    pub fn in_scope<T>(&self, name: &str, build: impl FnOnce() -> T) -> T {
        let outer_length = self.scope.borrow().len();
        self.scope.borrow_mut().extend([name, "/"]);
        let built = build();
        self.scope.borrow_mut().truncate(outer_length);
        built
    }

    pub(super) fn new_name(&self) -> String {
        self.value_count.set(self.value_count.get() + 1);
        format!("{NAME_START}{}", self.value_count.get())
    }

    /// Adds a constant from its little-endian bytes, and returns its name.
    pub fn constant(&self, data_type: DataType, shape: &[usize], raw_data: Vec<u8>) -> String {
        let dims: Vec<i64> = shape.iter().map(|&side| side as i64).collect();
        let data_type = data_type as i32;
        if let Some(trace) = &self.trace {
            let name = self.new_name();
            trace.borrow_mut().add_constant(proto::Tensor { dims, data_type, name: name.clone(), raw_data });
            return name;
        }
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

    /// Adds a constant of floats.
    pub fn floats(&self, shape: &[usize], values: &[f32]) -> String {
        self.constant(DataType::Float, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Adds a constant list of 64-bit integers.
    pub fn ints(&self, values: &[i64]) -> String {
        self.constant(DataType::Int64, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Declares an input of floats.
    pub fn input(&self, name: &str, shape: &[Side]) -> String {
        self.input_of(name, DataType::Float, shape)
    }

    /// Declares an input of any type.
    pub fn input_of(&self, name: &str, data_type: DataType, shape: &[Side]) -> String {
        if let Some(trace) = &self.trace {
            let dims = shape.iter().map(|side| if let Side::Fixed(size) = side { *size as i64 } else { 1 }).collect();
            trace.borrow_mut().add_variable(proto::Tensor {
                dims,
                data_type: data_type as i32,
                name: name.into(),
                raw_data: Vec::new(),
            });
        }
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

    /// Makes `value` an output. If every shape is fixed, it is declared with its own.
    pub fn output(&self, value: &str, name: &str, data_type: DataType, shape: &[Side]) {
        self.add_node("Identity", &[value], &[name], &[]);
        let own =
            self.trace.as_ref().map(|trace| Vec::from_iter(trace.borrow().shape(value).into_iter().map(Side::Fixed)));
        self.proto.borrow_mut().output.push(declaration(name, data_type, own.as_deref().unwrap_or(shape)));
    }

    pub(super) fn add_node(
        &self,
        operator: &str,
        inputs: &[&str],
        outputs: &[&str],
        attributes: &[(&str, Attribute<'_>)],
    ) {
        let node = proto::Node {
            input: inputs.iter().map(|input| input.to_string()).collect(),
            output: outputs.iter().map(|output| output.to_string()).collect(),
            name: format!("{}{operator}_{}", self.scope.borrow(), outputs[0]),
            op_type: operator.into(),
            domain: String::new(),
            attribute: attributes.iter().map(|(name, value)| value.named(name)).collect(),
        };
        let written = match &self.trace {
            Some(trace) => trace.borrow_mut().add_node(node, self.operator_set),
            None => Some(node),
        };
        self.proto.borrow_mut().node.extend(written);
    }

    /// Adds an operator, and returns the name of its result.
    pub fn op_with(&self, operator: &str, inputs: &[&str], attributes: &[(&str, Attribute<'_>)]) -> String {
        let result = self.new_name();
        self.add_node(operator, inputs, &[&result], attributes);
        result
    }

    /// Adds an operator without attributes.
    pub fn op(&self, operator: &str, inputs: &[&str]) -> String {
        self.op_with(operator, inputs, &[])
    }

    /// Adds a cast.
    pub fn cast(&self, value: &str, to: DataType) -> String {
        self.op_with("Cast", &[value], &[("to", Attribute::Int(to as i64))])
    }

    /// Adds a reduction of each row to one value, in the form that the operator set asks for.
    pub fn across(&self, operator: &str, rows: &str) -> String {
        if self.operator_set >= TENSORS_OPERATOR_SET {
            return self.op(operator, &[rows, &self.ints(&[1])]);
        }
        self.op_with(operator, &[rows], &[("axes", Attribute::Ints(&[1]))])
    }

    /// An operator on `value` and a constant.
    pub fn op_by(&self, operator: &str, value: &str, shape: &[usize], constant: &[f32]) -> String {
        let constant = self.floats(shape, constant);
        self.op(operator, &[value, &constant])
    }

    /// The model file.
    pub fn finish(&self, metadata: &[(&str, String)]) -> Vec<u8> {
        let property = |(key, value): &(&str, String)| proto::Property { key: key.to_string(), value: value.clone() };
        let mut graph = proto::Graph { name: PRODUCER.into(), initializer: self.constants.take(), ..self.proto.take() };
        if let Some(trace) = &self.trace {
            graph = trace.take().finish(graph);
        }
        // onnxruntime warns of each constant that nothing uses.
        let used = HashSet::<String>::from_iter(inputs_in(&graph));
        graph.initializer.retain(|constant| used.contains(&constant.name));
        let mut model = proto::Model::of(graph, self.operator_set);
        if model.graph.node.iter().any(|node| node.domain == ML_DOMAIN) {
            model.opset_import.push(proto::OperatorSet { domain: ML_DOMAIN.into(), version: ML_OPERATOR_SET });
        }
        model.producer_name = PRODUCER.into();
        model.metadata_props = metadata.iter().map(property).collect();
        model.encode_to_vec()
    }
}

impl Graph {
    /// What `build` adds, as a graph of its own. It may use the values from before.
    pub(super) fn subgraph<E>(&self, build: impl FnOnce() -> Result<(), E>) -> Result<proto::Graph, E> {
        let outer = self.proto.replace(proto::Graph { name: self.new_name(), ..Default::default() });
        let built = build();
        let inner = self.proto.replace(outer);
        built.map(|()| inner)
    }

    /// Declares an input of any shape, which only a subgraph may have.
    pub(super) fn inner_input(&self, data_type: DataType) -> String {
        let name = self.new_name();
        self.proto.borrow_mut().input.push(of_any_shape(&name, data_type));
        name
    }

    /// Likewise for an output.
    pub(super) fn inner_output(&self, value: &str, data_type: DataType) {
        let name = self.op("Identity", &[value]);
        self.proto.borrow_mut().output.push(of_any_shape(&name, data_type));
    }
}

/// Those of every node, in subgraphs too.
fn inputs_in(graph: &proto::Graph) -> Vec<String> {
    let inner =
        graph.node.iter().flat_map(|node| &node.attribute).flat_map(|attribute| &attribute.g).flat_map(inputs_in);
    graph.node.iter().flat_map(|node| node.input.clone()).chain(inner).collect()
}

fn of_any_shape(name: &str, data_type: DataType) -> proto::ValueInfo {
    // A loop's number and its condition are single values.
    match data_type {
        DataType::Float => proto::ValueInfo::of_any_shape(name, data_type as i32),
        _ => declaration(name, data_type, &[]),
    }
}
