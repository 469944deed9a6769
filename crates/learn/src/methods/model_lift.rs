//! What a trained model asks of its lift, beyond what a solver does.

use super::formula::Formula;
use crate::lift::{Additive, ExtendedCone, Lift, Linear, Norm, NormCone};

/// A lift that a model can hold.
pub trait ModelLift: Lift {
    /// Whether it is whole, as read from a file, and takes rows of this width.
    fn takes(&self, width: usize) -> bool;

    /// Whether it is a cone's.
    fn is_cone(&self) -> bool {
        false
    }

    /// Whether these weights provably accept a bounded region, whatever the threshold.
    fn is_bounded_by(&self, _weights: &[f32]) -> bool {
        false
    }

    /// Its score under these weights, without a bias. A lift that has none cannot be exported or explained.
    fn formula(&self, _weights: &[f32]) -> Option<Formula> {
        None
    }
}

impl ModelLift for Linear {
    fn takes(&self, width: usize) -> bool {
        self.dim() == width && (self.centre().is_empty() || self.centre().len() == width)
    }

    fn formula(&self, weights: &[f32]) -> Option<Formula> {
        let tilt = weights.iter().map(|weight| -weight).collect();
        Some(Formula { vertex: self.centre().to_vec(), tilt, ..Formula::default() })
    }
}

impl ModelLift for ExtendedCone {
    fn takes(&self, width: usize) -> bool {
        self.vertex().len() == width
    }

    fn is_cone(&self) -> bool {
        true
    }

    fn is_bounded_by(&self, weights: &[f32]) -> bool {
        self.is_bounded(weights)
    }

    fn formula(&self, weights: &[f32]) -> Option<Formula> {
        let vertex = self.vertex().to_vec();
        let (tilt, slopes) = weights.split_at(vertex.len());
        Some(Formula { vertex, tilt: tilt.to_vec(), slopes: slopes.to_vec(), ..Formula::default() })
    }
}

impl ModelLift for NormCone {
    fn takes(&self, width: usize) -> bool {
        self.vertex().len() == width
    }

    fn is_cone(&self) -> bool {
        true
    }

    fn is_bounded_by(&self, weights: &[f32]) -> bool {
        self.is_bounded(weights)
    }

    fn formula(&self, weights: &[f32]) -> Option<Formula> {
        let (&slope, tilt) = weights.split_last()?;
        let tilted = Formula { vertex: self.vertex().to_vec(), tilt: tilt.to_vec(), ..Formula::default() };
        Some(match self.norm() {
            Norm::L1 => Formula { slopes: vec![slope; tilt.len()], ..tilted },
            Norm::L2 => Formula { distance: slope, ..tilted },
        })
    }
}

impl ModelLift for Additive {
    fn takes(&self, width: usize) -> bool {
        self.width == width && Additive::ORDERS.contains(&self.order)
    }
}
