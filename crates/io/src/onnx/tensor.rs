//! A graph's values as things to calculate with, so that a formula reads as it would in NumPy.
//!
//! An axis counts from the last where it is negative. Numbers are floats unless a method says otherwise.

use super::graph::{Attribute, DataType, Graph, Side};

/// The first version with an antialiased `Resize`. From it on, reductions take their axes as an input.
const OPERATOR_SET: i64 = 18;

/// A value in a graph.
#[derive(Clone, Copy)]
pub struct Tensor<'g> {
    pub graph: &'g Graph,
    number: usize,
}

/// A tensor, or a number that becomes one.
pub trait Operand<'g>: Copy {
    fn in_graph(self, graph: &'g Graph) -> Tensor<'g>;
}

impl<'g> Operand<'g> for Tensor<'g> {
    fn in_graph(self, _: &'g Graph) -> Tensor<'g> {
        self
    }
}

impl<'g> Operand<'g> for f32 {
    fn in_graph(self, graph: &'g Graph) -> Tensor<'g> {
        graph.array(&[], &[self])
    }
}

impl Graph {
    /// An empty graph that [`Tensor`]s can be added to.
    pub fn of_tensors() -> Self {
        Self::with_operator_set(OPERATOR_SET)
    }

    /// The value that was added last.
    fn newest(&self) -> Tensor<'_> {
        Tensor { graph: self, number: self.latest() }
    }

    /// The value of this name.
    pub fn tensor(&self, name: &str) -> Tensor<'_> {
        self.op("Identity", &[name]);
        self.newest()
    }

    pub fn array(&self, shape: &[usize], values: &[f32]) -> Tensor<'_> {
        self.floats(shape, values);
        self.newest()
    }

    pub fn list(&self, values: &[f32]) -> Tensor<'_> {
        self.array(&[values.len()], values)
    }

    /// A list of 64-bit integers.
    pub fn integers(&self, values: &[i64]) -> Tensor<'_> {
        self.ints(values);
        self.newest()
    }

    /// The same, from positions or sizes.
    pub fn positions(&self, values: impl IntoIterator<Item = usize>) -> Tensor<'_> {
        self.integers(&Vec::from_iter(values.into_iter().map(|value| value as i64)))
    }

    pub fn signed_bytes(&self, shape: &[usize], values: &[i8]) -> Tensor<'_> {
        self.constant(DataType::SignedByte, shape, bytemuck::cast_slice(values).to_vec());
        self.newest()
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),+) => {$(
        impl<'g, T: Operand<'g>> std::ops::$operator<T> for Tensor<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(stringify!($operator), other)
            }
        }
    )+};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

macro_rules! elementwise {
    ($($method:ident $operator:literal),+) => {
        impl Tensor<'_> {$(
            pub fn $method(self) -> Self {
                self.apply($operator, &[], &[])
            }
        )+}
    };
}
elementwise!(abs "Abs", round "Round", sqrt "Sqrt", relu "Relu");

impl<'g> Tensor<'g> {
    pub fn name(self) -> String {
        Graph::name_of(self.number)
    }

    /// Any operator with one result, whose first input this is.
    pub fn apply(self, operator: &str, others: &[Self], attributes: &[(&str, Attribute<'_>)]) -> Self {
        let names: Vec<String> = [self].iter().chain(others).map(|tensor| tensor.name()).collect();
        self.graph.op_with(operator, &Vec::from_iter(names.iter().map(String::as_str)), attributes);
        self.graph.newest()
    }

    fn with(self, operator: &str, other: impl Operand<'g>) -> Self {
        self.apply(operator, &[other.in_graph(self.graph)], &[])
    }

    pub fn output(self, name: &str, data_type: DataType, shape: &[Side]) {
        self.graph.output(&self.name(), name, data_type, shape);
    }

    pub fn max(self, other: impl Operand<'g>) -> Self {
        self.with("Max", other)
    }

    pub fn min(self, other: impl Operand<'g>) -> Self {
        self.with("Min", other)
    }

    pub fn clamp(self, least: impl Operand<'g>, most: impl Operand<'g>) -> Self {
        self.max(least).min(most)
    }

    pub fn matmul(self, other: Self) -> Self {
        self.with("MatMul", other)
    }

    pub fn cast(self, to: DataType) -> Self {
        self.apply("Cast", &[], &[("to", Attribute::Int(to as i64))])
    }

    pub fn float(self) -> Self {
        self.cast(DataType::Float)
    }

    /// Its sides along these axes, as integers.
    pub fn sides(self, axes: std::ops::Range<i64>) -> Self {
        self.apply("Shape", &[], &[("start", Attribute::Int(axes.start)), ("end", Attribute::Int(axes.end))])
    }

    /// A side of 0 stays as it is, and one of −1 takes what is left.
    pub fn reshape(self, shape: &[i64]) -> Self {
        self.reshape_to(self.graph.integers(shape))
    }

    pub fn reshape_to(self, shape: Self) -> Self {
        self.with("Reshape", shape)
    }

    /// With new axes of length 1.
    pub fn unsqueeze(self, axes: &[i64]) -> Self {
        self.with("Unsqueeze", self.graph.integers(axes))
    }

    /// Repeated to fill a shape.
    pub fn expand(self, shape: Self) -> Self {
        self.with("Expand", shape)
    }

    pub fn transpose(self, order: &[i64]) -> Self {
        self.apply("Transpose", &[], &[("perm", Attribute::Ints(order))])
    }

    pub fn slice(self, axis: i64, range: std::ops::Range<i64>) -> Self {
        self.apply("Slice", &[range.start, range.end, axis].map(|value| self.graph.integers(&[value])), &[])
    }

    pub fn gather(self, axis: i64, positions: Self) -> Self {
        self.apply("Gather", &[positions], &[("axis", Attribute::Int(axis))])
    }

    /// From each run along `axis`, the entries at that run's own `positions`.
    pub fn gather_each(self, axis: i64, positions: Self) -> Self {
        self.apply("GatherElements", &[positions], &[("axis", Attribute::Int(axis))])
    }

    /// There must be some `parts`.
    pub fn concat(axis: i64, parts: &[Self]) -> Self {
        parts[0].apply("Concat", &parts[1..], &[("axis", Attribute::Int(axis))])
    }

    /// Like the other reductions, it leaves the axis with a length of 1.
    pub fn sum(self, axis: i64) -> Self {
        self.with("ReduceSum", self.graph.integers(&[axis]))
    }

    pub fn largest(self, axis: i64) -> Self {
        self.with("ReduceMax", self.graph.integers(&[axis]))
    }

    pub fn smallest(self, axis: i64) -> Self {
        self.with("ReduceMin", self.graph.integers(&[axis]))
    }

    pub fn argmin(self, axis: i64) -> Self {
        self.apply("ArgMin", &[], &[("axis", Attribute::Int(axis))])
    }

    pub fn squared_norm(self, axis: i64) -> Self {
        (self * self).sum(axis)
    }

    /// Zeros stay as they are.
    pub fn unit_length(self, axis: i64) -> Self {
        self / self.squared_norm(axis).sqrt().max(f32::MIN_POSITIVE)
    }

    /// With its last two of four axes resized to the integer `sides`.
    pub fn resize(self, sides: Self, filter: Filter) -> Self {
        let attributes: &[_] = match filter {
            Filter::Bilinear => &[("mode", Attribute::Text("linear"))],
            Filter::TorchBicubic => &[("mode", Attribute::Text("cubic"))],
            Filter::PillowBicubic => &[
                ("mode", Attribute::Text("cubic")),
                ("cubic_coeff_a", Attribute::Float(-0.5)),
                ("antialias", Attribute::Int(1)),
                ("exclude_outside", Attribute::Int(1)),
            ],
        };
        let shape = Self::concat(0, &[self.sides(0..2), sides]);
        self.graph.op_with("Resize", &[&self.name(), "", "", &shape.name()], attributes);
        self.graph.newest()
    }
}

/// How to resize.
#[derive(Clone, Copy)]
pub enum Filter {
    Bilinear,
    TorchBicubic,
    /// Antialiased.
    PillowBicubic,
}
