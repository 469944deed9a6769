//! A graph's values as things to calculate with, so that a formula reads as it would in NumPy.
//!
//! An axis counts from the last where it is negative. Numbers are floats unless a method says otherwise.

#![allow(missing_docs, reason = "an undocumented method is the NumPy function of its name")]

use super::graph::{Attribute, Graph, NAME_START, Side};
use super::proto::DataType;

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

impl<'g> Operand<'g> for f64 {
    fn in_graph(self, graph: &'g Graph) -> Tensor<'g> {
        (self as f32).in_graph(graph)
    }
}

impl Graph {
    /// The value of this name.
    pub fn tensor(&self, name: &str) -> Tensor<'_> {
        match name.strip_prefix(NAME_START).and_then(|number| number.parse().ok()) {
            Some(number) => Tensor { graph: self, number },
            None => self.tensor(&self.op("Identity", &[name])),
        }
    }

    pub fn array(&self, shape: &[usize], values: &[f32]) -> Tensor<'_> {
        self.tensor(&self.floats(shape, values))
    }

    pub fn pair(&self, values: [f64; 2]) -> Tensor<'_> {
        self.list(&values.map(|value| value as f32))
    }

    pub fn list(&self, values: &[f32]) -> Tensor<'_> {
        self.array(&[values.len()], values)
    }

    /// A list of 64-bit integers.
    pub fn integers(&self, values: &[i64]) -> Tensor<'_> {
        self.tensor(&self.ints(values))
    }

    /// The same, from positions or sizes.
    pub fn positions(&self, values: impl IntoIterator<Item = usize>) -> Tensor<'_> {
        self.integers(&Vec::from_iter(values.into_iter().map(|value| value as i64)))
    }

    pub fn int8(&self, shape: &[usize], values: &[i8]) -> Tensor<'_> {
        self.tensor(&self.constant(DataType::Int8, shape, bytemuck::cast_slice(values).to_vec()))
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

        impl<'g> std::ops::$operator<Tensor<'g>> for f32 {
            type Output = Tensor<'g>;

            fn $method(self, other: Tensor<'g>) -> Tensor<'g> {
                self.in_graph(other.graph).with(stringify!($operator), other)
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
elementwise!(abs "Abs", sqrt "Sqrt", relu "Relu", exp "Exp", ln "Log", erf "Erf", negated "Not");
elementwise!(round "Round", floor "Floor", ceil "Ceil");

macro_rules! pairwise {
    ($($method:ident $operator:literal),+) => {
        impl<'g> Tensor<'g> {$(
            pub fn $method(self, other: impl Operand<'g>) -> Self {
                self.with($operator, other)
            }
        )+}
    };
}
pairwise!(max "Max", min "Min", matmul "MatMul", and "And", or "Or");
pairwise!(above "Greater", below "Less", at_least "GreaterOrEqual", equals "Equal");

// Each leaves its axis with a length of 1.
macro_rules! reductions {
    ($($method:ident $operator:literal),+) => {
        impl Tensor<'_> {$(
            pub fn $method(self, axis: i64) -> Self {
                self.with($operator, self.graph.integers(&[axis]))
            }
        )+}
    };
}
reductions!(sum "ReduceSum", product "ReduceProd", largest "ReduceMax", smallest "ReduceMin");

impl<'g> Tensor<'g> {
    pub fn name(self) -> String {
        format!("{NAME_START}{}", self.number)
    }

    /// Any operator with so many results, whose first input this is.
    pub fn apply_for<const N: usize>(
        self,
        operator: &str,
        others: &[Self],
        with: &[(&str, Attribute<'_>)],
    ) -> [Self; N] {
        let inputs: Vec<String> = [self].iter().chain(others).map(|tensor| tensor.name()).collect();
        let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
        let results = [(); N].map(|()| self.graph.new_name());
        self.graph.add_node(operator, &inputs, &results.each_ref().map(String::as_str), with);
        results.map(|name| self.graph.tensor(&name))
    }

    /// The same, with one result.
    pub fn apply(self, operator: &str, others: &[Self], with: &[(&str, Attribute<'_>)]) -> Self {
        let [result] = self.apply_for(operator, others, with);
        result
    }

    fn with(self, operator: &str, other: impl Operand<'g>) -> Self {
        self.apply(operator, &[other.in_graph(self.graph)], &[])
    }

    pub fn output(self, name: &str, data_type: DataType, shape: &[Side]) {
        self.graph.output(&self.name(), name, data_type, shape);
    }

    pub fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Self {
        self.max(low).min(high)
    }

    /// `clamp` between constants, as one operator.
    pub fn clip(self, low: f32, high: f32) -> Self {
        self.apply("Clip", &[low, high].map(|limit| limit.in_graph(self.graph)), &[])
    }

    /// In a graph of fixed shapes, its floats or booleans if they do not depend on the input.
    pub fn known(self) -> Option<Vec<f32>> {
        self.graph.trace.as_ref()?.borrow().known(&self.name())
    }

    /// `round` takes halves to the even side.
    pub fn round_half_up(self) -> Self {
        (self + 0.5).floor()
    }

    pub fn remainder(self, divisor: impl Operand<'g>) -> Self {
        self - (self / divisor).floor() * divisor
    }

    /// `yes` where this holds, and `no` elsewhere.
    pub fn select(self, yes: Self, no: Self) -> Self {
        match self.known().as_deref() {
            Some(&[holds]) => {
                if holds > 0.0 {
                    yes
                } else {
                    no
                }
            }
            _ => self.apply("Where", &[yes, no], &[]),
        }
    }

    pub fn int(self) -> Self {
        self.cast(DataType::Int64)
    }

    /// Its one value, without any axis.
    pub fn scalar(self) -> Self {
        self.reshape(&[])
    }

    /// Its side along an axis, which counts from the first, as a list of one float.
    pub fn length(self, axis: i64) -> Self {
        self.sides(axis..axis + 1).float()
    }

    /// The whole numbers from 0 up to its one value.
    pub fn range(self) -> Self {
        self.graph.array(&[], &[0.0]).apply("Range", &[self.scalar(), self.graph.array(&[], &[1.0])], &[])
    }

    /// One of its shape.
    pub fn filled_with(self, value: f32) -> Self {
        self.graph.array(&[], &[value]).expand(self.shape())
    }

    /// A matrix with its rows as columns.
    pub fn flipped(self) -> Self {
        self.transpose(&[1, 0])
    }

    /// The entry at this position of the last axis, which stays.
    pub fn entry(self, position: i64) -> Self {
        self.slice(-1, position..position + 1)
    }

    /// The row whose number is the one value of `position`.
    pub fn row(self, position: Self) -> Self {
        self.gather(0, position.int().scalar())
    }

    /// What lies from one list of positions up to another, along these axes.
    pub fn between(self, axes: &[i64], from: Self, to: Self) -> Self {
        self.apply("Slice", &[from.int(), to.int(), self.graph.integers(axes)], &[])
    }

    /// The rows for which `is_kept` holds.
    pub fn keep(self, is_kept: Self) -> Self {
        self.gather(0, is_kept.reshape(&[-1]).apply("NonZero", &[], &[]).reshape(&[-1]))
    }

    /// The positions of its `count` highest values, in falling order.
    pub fn highest_first(self, count: Self) -> Self {
        let [_, positions] = self.reshape(&[-1]).apply_for("TopK", &[count.int()], &[]);
        positions
    }

    pub fn cast(self, to: DataType) -> Self {
        self.graph.tensor(&self.graph.cast(&self.name(), to))
    }

    pub fn float(self) -> Self {
        self.cast(DataType::Float)
    }

    /// All its sides, as integers.
    pub fn shape(self) -> Self {
        self.apply("Shape", &[], &[])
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

    /// All but the last along an axis, and all but the first.
    pub fn neighbours(self, axis: i64) -> [Self; 2] {
        [(0, -1), (1, i64::MAX)].map(|(start, end)| self.slice(axis, start..end))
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

    pub fn argmax(self, axis: i64) -> Self {
        self.apply("ArgMax", &[], &[("axis", Attribute::Int(axis))])
    }

    pub fn squared_norm(self, axis: i64) -> Self {
        (self * self).sum(axis)
    }

    /// Zeros stay as they are.
    pub fn unit_length(self, axis: i64) -> Self {
        self / self.squared_norm(axis).sqrt().max(f32::MIN_POSITIVE)
    }
}
