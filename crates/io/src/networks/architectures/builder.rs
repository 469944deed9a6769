//! A graph that takes its weights from a safetensors file.

use super::positions::Positions;
use crate::onnx::graph::{Attribute, DataType, Graph, Side};
use safetensors::{Dtype, SafeTensors};
use std::cell::RefCell;
use std::collections::HashSet;

pub type Built<T> = Result<T, String>;

/// A graph, and what running it takes.
pub struct Blueprint {
    pub onnx: Vec<u8>,
    /// The shorter side that a photo is resized to, before its middle is cut out.
    pub resize: usize,
    pub stride: usize,
    /// A transformer's position embeddings, which are an input because they depend on the image's size.
    pub positions: Option<Positions>,
    /// The tensors of the file that have no place in the graph, in order.
    pub unread: Vec<String>,
}

/// The outputs that a graph may have beside its cells: the layers before and after them.
pub const OTHER_LAYERS: [&str; 2] = ["finer", "coarser"];

pub struct Builder<'a> {
    tensors: SafeTensors<'a>,
    /// The names of those that the graph has taken.
    read: RefCell<HashSet<String>>,
    pub graph: Graph,
}

impl<'a> Builder<'a> {
    pub fn new(bytes: &'a [u8]) -> Built<Self> {
        let tensors = SafeTensors::deserialize(bytes)
            .map_err(|cause| format!("it is not a safetensors file, or is damaged: {cause}"))?;
        Ok(Self { tensors, read: RefCell::default(), graph: Graph::default() })
    }

    pub fn pixels(&mut self) -> String {
        self.graph.input("pixels", &[Side::Fixed(1), Side::Fixed(3), Side::Free("height"), Side::Free("width")])
    }

    /// The ONNX file.
    pub fn finish(self, cells: &str, embedding: &str) -> Vec<u8> {
        let grid = [Side::Fixed(1), Side::Free("channels"), Side::Free("rows"), Side::Free("cols")];
        let vector = [Side::Fixed(1), Side::Free("length"), Side::Fixed(1), Side::Fixed(1)];
        self.graph.output(cells, "cells", DataType::Float, &grid);
        self.graph.output(embedding, "embedding", DataType::Float, &vector);
        self.graph.finish(&[])
    }

    /// The names of the tensors that have not been asked for.
    pub fn unread(&self) -> Vec<String> {
        let read = self.read.borrow();
        let mut unread: Vec<String> =
            self.tensors.names().into_iter().filter(|name| !read.contains(*name)).map(String::from).collect();
        unread.sort();
        unread
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.tensor(name).is_ok()
    }

    /// What a transformer's layers are called, in order.
    pub fn layer_names(&self) -> Vec<String> {
        let names = (0..).map(|layer| format!("encoder.layer.{layer}"));
        names.take_while(|name| self.has(&format!("{name}.norm1.weight"))).collect()
    }

    pub fn tensor<const RANK: usize>(&self, name: &str) -> Built<([usize; RANK], Vec<f32>)> {
        let tensor = self.tensors.tensor(name).map_err(|_| format!("the tensor {name} is missing"))?;
        self.read.borrow_mut().insert(name.into());
        let shape = tensor
            .shape()
            .try_into()
            .ok()
            .filter(|shape: &[usize; RANK]| tensor.dtype() == Dtype::F32 && !shape.contains(&0));
        let values = tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
        Ok((shape.ok_or(format!("the tensor {name} is not float32 in {RANK} dimensions"))?, values))
    }

    pub fn signed_bytes(&self, name: &str) -> Built<Vec<i8>> {
        let tensor = self.tensors.tensor(name).ok().filter(|tensor| tensor.dtype() == Dtype::I8);
        Ok(bytemuck::cast_slice(tensor.ok_or(format!("the tensor {name} is missing, or is not int8"))?.data()).to_vec())
    }

    /// Makes a layer an output, beside the cells.
    pub fn offer(&mut self, layer: &str, name: &str) {
        let grid = [Side::Fixed(1), Side::Free("depth"), Side::Free("down"), Side::Free("across")];
        self.graph.output(layer, name, DataType::Float, &grid);
    }

    pub fn vector(&mut self, name: &str) -> Built<String> {
        self.tensor::<1>(name).map(|(shape, values)| self.graph.floats(&shape, &values))
    }

    pub fn reshape(&mut self, x: &str, shape: &[i64]) -> String {
        let shape = self.graph.ints(shape);
        self.graph.op("Reshape", &[x, &shape])
    }

    pub fn transpose(&mut self, x: &str, order: &[i64]) -> String {
        self.graph.op_with("Transpose", &[x], &[("perm", Attribute::Ints(order))])
    }
}
