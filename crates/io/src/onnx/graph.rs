//! Writing ONNX graphs: the few protocol-buffer messages that it takes, at operator set 17.

/// A message under construction.
#[derive(Clone, Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 128 {
            self.0.push(value as u8 | 128);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn int(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value as u64)
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend_from_slice(bytes.as_ref());
        message
    }
}

/// ONNX's numbers for the types of element.
pub const FLOAT: i64 = 1;
pub const INT64: i64 = 7;

/// An operator's setting.
pub enum Attribute<'a> {
    Int(i64),
    Ints(&'a [i64]),
    #[cfg(feature = "networks")]
    Float(f32),
}

/// A side of an input or output: a size, or the name of one that varies.
pub type Side<'a> = Result<usize, &'a str>;

#[derive(Default)]
pub struct Graph {
    message: Message,
    names: usize,
}

impl Graph {
    fn push(&mut self, field: u64, message: Message) {
        self.message = std::mem::take(&mut self.message).bytes(field, message.0);
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn constant(&mut self, kind: i64, shape: &[usize], data: Vec<u8>) -> String {
        let name = self.name();
        self.push(
            5,
            shape
                .iter()
                .fold(Message::default(), |tensor, &side| tensor.int(1, side as i64))
                .int(2, kind)
                .bytes(8, &name)
                .bytes(9, data),
        );
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(FLOAT, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        self.constant(INT64, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    fn declare(&mut self, field: u64, name: &str, kind: i64, shape: &[Side<'_>]) {
        let side = |side: &Side<'_>| {
            side.map_or_else(|name| Message::default().bytes(2, name), |size| Message::default().int(1, size as i64))
        };
        let shape = shape.iter().fold(Message::default(), |shape, each| shape.bytes(1, side(each).0));
        let tensor = Message::default().int(1, kind).bytes(2, shape.0);
        self.push(field, Message::default().bytes(1, name).bytes(2, Message::default().bytes(1, tensor.0).0));
    }

    /// Declares an input of floats.
    pub fn input(&mut self, name: &str, shape: &[Side<'_>]) -> String {
        self.declare(11, name, FLOAT, shape);
        name.into()
    }

    /// Makes `value` an output.
    pub fn output(&mut self, value: &str, name: &str, kind: i64, shape: &[Side<'_>]) {
        self.push(1, Message::default().bytes(1, value).bytes(2, name).bytes(4, "Identity"));
        self.declare(12, name, kind, shape);
    }

    /// Adds an operator, and returns the name of its result.
    pub fn with(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, Attribute<'_>)]) -> String {
        let name = self.name();
        let node = inputs
            .iter()
            .fold(Message::default(), |node, input| node.bytes(1, input))
            .bytes(2, &name)
            .bytes(4, operator);
        let attribute = |(name, value): &(&str, Attribute<'_>)| {
            let named = Message::default().bytes(1, name);
            match value {
                Attribute::Int(value) => named.int(3, *value).int(20, 2),
                Attribute::Ints(values) => values.iter().fold(named, |named, &value| named.int(8, value)).int(20, 7),
                #[cfg(feature = "networks")]
                Attribute::Float(value) => {
                    Message([named.varint(2 << 3 | 5).0, value.to_le_bytes().into()].concat()).int(20, 1)
                }
            }
        };
        self.push(1, attributes.iter().fold(node, |node, each| node.bytes(5, attribute(each).0)));
        name
    }

    pub fn op(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.with(operator, inputs, &[])
    }

    /// An operator on `value` and a constant.
    pub fn by(&mut self, operator: &str, value: &str, shape: &[usize], constant: &[f32]) -> String {
        let constant = self.floats(shape, constant);
        self.op(operator, &[value, &constant])
    }

    /// The model file.
    pub fn finish(self, metadata: &[(&str, String)]) -> Vec<u8> {
        let model = Message::default().int(1, 8).bytes(2, "polycone").bytes(7, self.message.bytes(2, "polycone").0);
        let model = model.bytes(8, Message::default().bytes(1, "").int(2, 17).0);
        metadata
            .iter()
            .fold(model, |model, (key, value)| model.bytes(14, Message::default().bytes(1, key).bytes(2, value).0))
            .0
    }
}
