//! What every step of training reads and none changes.

use super::plan::Plan;
use super::pyramids::Pyramids;
use crate::detect::DetectorParams;
use polycone_learn::Monitor;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub params: &'a DetectorParams,
    pub plan: &'a Plan,
    pub pyramids: &'a Pyramids<'a>,
    /// The feature map's permutation of channels under mirroring.
    pub mirror: &'a [usize],
    /// For each class, the number of training images whose objects it has room for.
    pub intake: &'a [usize],
    pub monitor: Monitor<'a>,
}

impl Context<'_> {
    /// For the piece of the work that lies between these shares of it.
    pub fn part(self, shares: std::ops::Range<f64>) -> Self {
        Self { monitor: self.monitor.part(shares), ..self }
    }
}
