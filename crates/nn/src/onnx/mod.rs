//! Writing ONNX graphs, from stock operators with named nodes.

#[cfg(feature = "runtime")]
mod evaluate;
mod graph;
mod grids;
mod loops;
mod proto;
mod shapes;
mod tensor;
mod tracing;

#[cfg(feature = "runtime")]
pub use evaluate::{evaluate, max_difference};
pub use graph::{Attribute, Graph, Side};
pub use grids::Filter;
pub use proto::{DataType, Property};
pub use tensor::{Operand, Tensor};
