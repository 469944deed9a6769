//! A head that is written once, over [`Layers`]: to run, to learn by reverse-mode differentiation, and to export.

use super::{Conv, relu, relu_backward};
use crate::CellGrid;
use crate::kernels::vectors;
use crate::onnx::Tensor;
use std::ops::Range;

/// A head's convolutions, in the order of their weights.
#[derive(Clone, Copy)]
pub struct Convs<'a>(pub &'a [Conv]);

impl Convs<'_> {
    /// The number of all their weights.
    pub fn weights(self) -> usize {
        self.0.iter().map(|conv| conv.weights()).sum()
    }

    /// Where those of one are.
    pub fn range(self, layer: usize) -> Range<usize> {
        Convs(&self.0[..layer]).weights()..Convs(&self.0[..=layer]).weights()
    }

    /// PyTorch's initial weights.
    pub fn random(self, rng: &mut fastrand::Rng) -> Vec<f32> {
        let mut weights = Vec::new();
        for conv in self.0 {
            weights.extend((0..conv.weights()).map(|_| (2.0 * rng.f32() - 1.0) / (conv.fan_in() as f32).sqrt()));
        }
        weights
    }
}

/// What a head is made of.
pub trait Layers {
    /// What flows between them.
    type Grid: Copy;

    /// The convolution at this position among the head's.
    fn conv(&mut self, layer: usize, x: Self::Grid) -> Self::Grid;
    /// Without the negative values.
    fn relu(&mut self, x: Self::Grid) -> Self::Grid;
    /// The sum of two of one shape.
    fn add(&mut self, first: Self::Grid, second: Self::Grid) -> Self::Grid;
    /// See [`CellGrid::depth_to_space`].
    fn depth_to_space(&mut self, x: Self::Grid) -> Self::Grid;
}

/// Layers that add their operators to a graph.
pub struct InGraph<'a, 'g> {
    convs: Convs<'a>,
    weights: &'a [f32],
    graph: std::marker::PhantomData<Tensor<'g>>,
}

impl<'a> InGraph<'a, '_> {
    /// For a head with these weights.
    pub fn new(convs: Convs<'a>, weights: &'a [f32]) -> Self {
        Self { convs, weights, graph: std::marker::PhantomData }
    }
}

impl<'g> Layers for InGraph<'_, 'g> {
    type Grid = Tensor<'g>;

    fn conv(&mut self, layer: usize, x: Tensor<'g>) -> Tensor<'g> {
        self.convs.0[layer].in_graph(&self.weights[self.convs.range(layer)], x)
    }

    fn relu(&mut self, x: Tensor<'g>) -> Tensor<'g> {
        x.relu()
    }

    fn add(&mut self, first: Tensor<'g>, second: Tensor<'g>) -> Tensor<'g> {
        first + second
    }

    fn depth_to_space(&mut self, x: Tensor<'g>) -> Tensor<'g> {
        x.depth_to_space(2)
    }
}

/// A grid on a [`Tape`].
#[derive(Clone, Copy)]
pub struct Recorded(usize);

/// How a grid came about.
#[derive(Clone, Copy)]
enum Step {
    Input,
    Conv(usize, Recorded),
    Relu(Recorded),
    Add(Recorded, Recorded),
    DepthToSpace(Recorded),
}

/// Layers that compute their results, and keep them for the gradient.
pub struct Tape<'a> {
    convs: Convs<'a>,
    weights: &'a [f32],
    steps: Vec<(Step, CellGrid)>,
}

impl<'a> Tape<'a> {
    /// For a head with these weights.
    pub fn new(convs: Convs<'a>, weights: &'a [f32]) -> Self {
        Self { convs, weights, steps: Vec::new() }
    }

    fn record(&mut self, step: Step, grid: CellGrid) -> Recorded {
        self.steps.push((step, grid));
        Recorded(self.steps.len() - 1)
    }

    /// A grid that needs no gradient.
    pub fn input(&mut self, grid: CellGrid) -> Recorded {
        self.record(Step::Input, grid)
    }

    /// The values of a grid.
    pub fn get(&self, grid: Recorded) -> &CellGrid {
        &self.steps[grid.0].1
    }

    /// Adds the gradient at the weights to `sums`, from the `gradient` at one `output`.
    pub fn backward(&self, output: Recorded, gradient: CellGrid, sums: &mut [f32]) {
        let mut gradients = vec![None; output.0];
        gradients.push(Some(gradient));
        for (step, grid) in self.steps[..=output.0].iter().rev() {
            let Some(gradient): Option<CellGrid> = gradients.pop().flatten() else { continue };
            let mut pass_to = |input: Recorded, part: CellGrid| match &mut gradients[input.0] {
                Some(sum) => vectors::add(&part.values, 1.0, &mut sum.values),
                none => *none = Some(part),
            };
            match *step {
                Step::Input => {}
                Step::Conv(layer, x) => {
                    let (conv, own) = (self.convs.0[layer], self.convs.range(layer));
                    conv.add_weight_gradient(self.get(x), &gradient, &mut sums[own.clone()]);
                    if !matches!(self.steps[x.0].0, Step::Input) {
                        pass_to(x, conv.input_gradient(&self.weights[own], &gradient));
                    }
                }
                Step::Relu(x) => pass_to(x, relu_backward(grid, gradient)),
                Step::Add(first, second) => {
                    pass_to(first, gradient.clone());
                    pass_to(second, gradient);
                }
                Step::DepthToSpace(x) => pass_to(x, gradient.space_to_depth()),
            }
        }
    }
}

impl Layers for Tape<'_> {
    type Grid = Recorded;

    fn conv(&mut self, layer: usize, x: Recorded) -> Recorded {
        let y = self.convs.0[layer].forward(&self.weights[self.convs.range(layer)], self.get(x));
        self.record(Step::Conv(layer, x), y)
    }

    fn relu(&mut self, x: Recorded) -> Recorded {
        self.record(Step::Relu(x), relu(self.get(x).clone()))
    }

    fn add(&mut self, first: Recorded, second: Recorded) -> Recorded {
        let mut sums = self.get(first).clone();
        vectors::add(&self.get(second).values, 1.0, &mut sums.values);
        self.record(Step::Add(first, second), sums)
    }

    fn depth_to_space(&mut self, x: Recorded) -> Recorded {
        self.record(Step::DepthToSpace(x), self.get(x).depth_to_space())
    }
}
