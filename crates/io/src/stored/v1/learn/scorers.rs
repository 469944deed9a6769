//! The functions from a row to a score that classifiers, rankers and taggers are made of.

use super::shared::Axes;
use crate::stored::tensor;
use polycone_learn::baselines::{self, Kernel};
use polycone_learn::lift::{self, Lift as _, Norm};
use polycone_learn::methods;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scorer {
    Lifted(Lifted),
    Cones(Vec<OrientedCone>),
    Outlined { outline: OrientedCone, cones: Vec<OrientedCone> },
    Lesser(Box<[Scorer; 2]>),
    Kernel(Machine),
}

impl From<methods::Scorer> for Scorer {
    fn from(scorer: methods::Scorer) -> Self {
        match scorer {
            methods::Scorer::Lifted(lifted) => Self::Lifted(lifted.into()),
            methods::Scorer::Cones(cones) => Self::Cones(cones.into_iter().map(Into::into).collect()),
            methods::Scorer::Outlined(outline, cones) => {
                Self::Outlined { outline: outline.into(), cones: cones.into_iter().map(Into::into).collect() }
            }
            methods::Scorer::Lesser(both) => Self::Lesser(Box::new(both.map(Into::into))),
            methods::Scorer::Kernel(machine) => Self::Kernel(machine.into()),
        }
    }
}

impl From<Scorer> for methods::Scorer {
    fn from(stored: Scorer) -> Self {
        match stored {
            Scorer::Lifted(lifted) => Self::Lifted(lifted.into()),
            Scorer::Cones(cones) => Self::Cones(cones.into_iter().map(Into::into).collect()),
            Scorer::Outlined { outline, cones } => {
                Self::Outlined(outline.into(), cones.into_iter().map(Into::into).collect())
            }
            Scorer::Lesser(both) => Self::Lesser(Box::new(both.map(Into::into))),
            Scorer::Kernel(machine) => Self::Kernel(machine.into()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Lifted {
    lift: Lift,
    #[serde(with = "tensor")]
    weights: Vec<f32>,
    bias: f32,
    sparse_shift: f32,
    slab: Option<Slab>,
}

#[derive(Serialize, Deserialize)]
struct Slab {
    low: f32,
    high: f32,
}

impl From<methods::Lifted> for Lifted {
    fn from(lifted: methods::Lifted) -> Self {
        let methods::Lifted { lift, weights, bias, sparse_shift, slab } = lifted;
        let slab = slab.map(|baselines::Slab { low, high }| Slab { low, high });
        Self { lift: lift.into(), weights, bias, sparse_shift, slab }
    }
}

impl From<Lifted> for methods::Lifted {
    fn from(stored: Lifted) -> Self {
        let Lifted { lift, weights, bias, sparse_shift, slab } = stored;
        let slab = slab.map(|Slab { low, high }| baselines::Slab { low, high });
        Self { lift: lift.into(), weights, bias, sparse_shift, slab }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Lift {
    Linear {
        width: usize,
        #[serde(with = "tensor")]
        centre: Vec<f32>,
    },
    NormCone {
        norm: Norm,
        #[serde(with = "tensor")]
        vertex: Vec<f32>,
        /// It follows from the norm and the vertex, and is worked out afresh on reading.
        vertex_size: f64,
        floor: Option<f32>,
    },
    ExtendedCone {
        #[serde(with = "tensor")]
        vertex: Vec<f32>,
        floor: Option<f32>,
    },
    Additive {
        width: usize,
        order: usize,
    },
}

impl From<methods::AnyLift> for Lift {
    fn from(lift: methods::AnyLift) -> Self {
        match lift {
            methods::AnyLift::Linear(linear) => Self::Linear { width: linear.dim(), centre: linear.centre().to_vec() },
            methods::AnyLift::NormCone(cone) => Self::NormCone {
                norm: cone.norm(),
                vertex: cone.vertex().to_vec(),
                vertex_size: cone.vertex_size(),
                floor: cone.floor(),
            },
            methods::AnyLift::ExtendedCone(cone) => {
                Self::ExtendedCone { vertex: cone.vertex().to_vec(), floor: cone.floor() }
            }
            methods::AnyLift::Additive(lift::Additive { width, order }) => Self::Additive { width, order },
        }
    }
}

impl From<Lift> for methods::AnyLift {
    fn from(stored: Lift) -> Self {
        match stored {
            Lift::Linear { width, centre } => Self::Linear(lift::Linear::from_parts(width, centre)),
            Lift::NormCone { norm, vertex, floor, .. } => Self::NormCone(lift::NormCone::new(norm, vertex, floor)),
            Lift::ExtendedCone { vertex, floor } => Self::ExtendedCone(lift::ExtendedCone::new(vertex, floor)),
            Lift::Additive { width, order } => Self::Additive(lift::Additive { width, order }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct OrientedCone {
    frame: Frame,
    #[serde(with = "tensor")]
    weights: Vec<f32>,
    bias: f32,
}

#[derive(Serialize, Deserialize)]
struct Frame {
    #[serde(with = "tensor")]
    columns: Vec<u32>,
    axes: Axes,
    radius: f32,
}

impl From<methods::OrientedCone> for OrientedCone {
    fn from(cone: methods::OrientedCone) -> Self {
        let lift::Frame { columns, axes, radius } = Arc::unwrap_or_clone(cone.frame);
        Self { frame: Frame { columns, axes: axes.into(), radius }, weights: cone.weights, bias: cone.bias }
    }
}

impl From<OrientedCone> for methods::OrientedCone {
    fn from(stored: OrientedCone) -> Self {
        let Frame { columns, axes, radius } = stored.frame;
        let frame = Arc::new(lift::Frame { columns, axes: axes.into(), radius });
        Self { frame, weights: stored.weights, bias: stored.bias }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    kernel: Kernel,
    gamma: f32,
    sphere: bool,
    width: usize,
    #[serde(default, with = "tensor", skip_serializing_if = "Vec::is_empty")]
    origin: Vec<f32>,
    #[serde(with = "tensor")]
    values: Vec<f32>,
    #[serde(with = "tensor")]
    columns: Vec<u32>,
    #[serde(with = "tensor")]
    starts: Vec<u32>,
    #[serde(with = "tensor")]
    coefficients: Vec<f32>,
    bias: f32,
}

impl From<baselines::Machine> for Machine {
    fn from(machine: baselines::Machine) -> Self {
        let baselines::Machine { kernel, gamma, sphere, width, origin, values, columns, starts, coefficients, bias } =
            machine;
        Self { kernel, gamma, sphere, width, origin, values, columns, starts, coefficients, bias }
    }
}

impl From<Machine> for baselines::Machine {
    fn from(stored: Machine) -> Self {
        let Machine { kernel, gamma, sphere, width, origin, values, columns, starts, coefficients, bias } = stored;
        Self { kernel, gamma, sphere, width, origin, values, columns, starts, coefficients, bias }
    }
}
