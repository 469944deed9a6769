//! The axis-aligned cones of Cevikalp and Triggs (CVPR 2017, §2 and §4). Throughout, `u = x − c` for the vertex `c`.
//!
//! The paper leaves compactness to chance. Here a cone with a *floor* keeps its slope at least that far above its tilt,
//! so that the score falls without limit in every direction.

use super::Lift;
use crate::{Row, kernels};

/// EPCC: `φ(x) = −[u, |u|]`, with weights `[w, γ]`. Bounded exactly when every `|wⱼ| < γⱼ`.
#[derive(Clone, Debug)]
pub struct ExtendedCone {
    vertex: Vec<f32>,
    floor: Option<f32>,
}

impl ExtendedCone {
    /// A cone at `vertex`. With a `floor`, its weights keep `γⱼ − |wⱼ| ≥ floor`.
    pub fn new(vertex: Vec<f32>, floor: Option<f32>) -> Self {
        Self { vertex, floor }
    }

    /// The vertex `c`.
    pub fn vertex(&self) -> &[f32] {
        &self.vertex
    }

    /// The least margin of the slope over the tilt, if the cone is kept compact.
    pub fn floor(&self) -> Option<f32> {
        self.floor
    }

    /// Whether these weights accept a bounded region, whatever the threshold.
    pub fn is_bounded(&self, weights: &[f32]) -> bool {
        let (tilt, slope) = weights.split_at(self.vertex.len());
        tilt.iter().zip(slope).all(|(w, gamma)| w.abs() < *gamma)
    }

    /// `|xⱼ − cⱼ| − |cⱼ|`, which is zero where `xⱼ` is.
    #[inline]
    fn bend(&self, j: usize, x: f32) -> f32 {
        let c = self.vertex[j];
        (x - c).abs() - c.abs()
    }
}

impl Lift for ExtendedCone {
    fn dim(&self) -> usize {
        2 * self.vertex.len()
    }

    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32 {
        let (tilt, slope) = w.split_at(self.vertex.len());
        -match x {
            Row::Dense(x) => kernels::cone_dot(x, &self.vertex, tilt, slope),
            Row::Sparse(columns, x) => {
                let term = |(&j, &x): (&u32, &f32)| x * tilt[j as usize] + self.bend(j as usize, x) * slope[j as usize];
                columns.iter().zip(x).map(term).sum()
            }
        }
    }

    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]) {
        let (tilt, slope) = w.split_at_mut(self.vertex.len());
        match x {
            Row::Dense(x) => kernels::cone_add(x, &self.vertex, -scale, tilt, slope),
            Row::Sparse(columns, x) => {
                for (&j, &x) in columns.iter().zip(x) {
                    tilt[j as usize] -= scale * x;
                    slope[j as usize] -= scale * self.bend(j as usize, x);
                }
            }
        }
    }

    fn squared_norm(&self, x: Row<'_>) -> f32 {
        match x {
            Row::Dense(x) => 2.0 * kernels::squared_distance(x, &self.vertex),
            Row::Sparse(..) => x.entries().map(|(j, x)| x * x + self.bend(j, x).powi(2)).sum(),
        }
    }

    fn omitted(&self) -> Option<Vec<f32>> {
        Some(self.vertex.iter().copied().chain(self.vertex.iter().map(|c| -c.abs())).collect())
    }

    fn is_constrained(&self) -> bool {
        self.floor.is_some()
    }

    /// `γ + w` and `γ − w` are the slopes on the two sides of the vertex. They are a rotation of `(w, γ)`, so clamping
    /// them is the exact projection.
    fn project(&self, w: &mut [f32]) {
        let Some(floor) = self.floor else { return };
        let (tilt, slope) = w.split_at_mut(self.vertex.len());
        for (w, gamma) in tilt.iter_mut().zip(slope) {
            let right = (*gamma + *w).max(floor);
            let left = (*gamma - *w).max(floor);
            *w = 0.5 * (right - left);
            *gamma = (0.5 * (right + left)).max(above(w.abs(), floor));
        }
    }
}

/// `tilt + floor`, strictly above `tilt` for a positive floor even where the sum rounds down to it.
#[inline]
fn above(tilt: f32, floor: f32) -> f32 {
    // 1 for a positive floor and 0 for none, without a branch that would keep the loops from being vectorised.
    let has_floor = floor.min(f32::MIN_POSITIVE) / f32::MIN_POSITIVE;
    tilt + floor.max(has_floor * tilt * f32::EPSILON)
}

/// The norm of a [`NormCone`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Norm {
    /// The paper's PCC.
    L1,
    /// The ellipsoid of the paper's conclusion.
    L2,
}
crate::impl_names!(Norm, "norm");

/// `φ(x) = −[u, ‖u‖]`, with weights `[w, γ]`. Bounded exactly when the dual norm of `w` is below `γ`.
#[derive(Clone, Debug)]
pub struct NormCone {
    norm: Norm,
    vertex: Vec<f32>,
    /// `‖c‖₁` or `‖c‖₂²`, from which a sparse row's norm is reached through its entries alone.
    vertex_size: f64,
    floor: Option<f32>,
}

impl NormCone {
    /// A cone at `vertex`. With a `floor`, its weights keep `γ − ‖w‖* ≥ floor`.
    pub fn new(norm: Norm, vertex: Vec<f32>, floor: Option<f32>) -> Self {
        let vertex_size = vertex.iter().map(|&c| Self::term(norm, c)).sum();
        Self { norm, vertex, vertex_size, floor }
    }

    /// The vertex `c`.
    pub fn vertex(&self) -> &[f32] {
        &self.vertex
    }

    /// `‖c‖₁` or `‖c‖₂²`, by the norm.
    pub fn vertex_size(&self) -> f64 {
        self.vertex_size
    }

    /// The norm.
    pub fn norm(&self) -> Norm {
        self.norm
    }

    /// The least margin of the slope over the tilt, if the cone is kept compact.
    pub fn floor(&self) -> Option<f32> {
        self.floor
    }

    /// Whether these weights accept a bounded region, whatever the threshold.
    pub fn is_bounded(&self, weights: &[f32]) -> bool {
        self.dual_norm(&weights[..self.vertex.len()]) < weights[self.vertex.len()]
    }

    fn term(norm: Norm, u: f32) -> f64 {
        match norm {
            Norm::L1 => f64::from(u.abs()),
            Norm::L2 => f64::from(u).powi(2),
        }
    }

    fn dual_norm(&self, tilt: &[f32]) -> f32 {
        match self.norm {
            Norm::L1 => tilt.iter().fold(0.0, |most, w| w.abs().max(most)),
            Norm::L2 => kernels::dot(tilt, tilt).sqrt(),
        }
    }

    /// `‖x − c‖`.
    fn distance(&self, x: Row<'_>) -> f32 {
        match (x, self.norm) {
            (Row::Dense(x), Norm::L1) => kernels::l1_distance(x, &self.vertex),
            (Row::Dense(x), Norm::L2) => kernels::squared_distance(x, &self.vertex).sqrt(),
            (Row::Sparse(..), Norm::L1) => self.sum_of_terms(x),
            (Row::Sparse(..), Norm::L2) => self.expanded_distance(x, x.dot(&self.vertex)),
        }
    }

    /// `‖x − c‖₂` from the `product` `x·c`, which is quick, unless so much cancels that single precision would not do.
    fn expanded_distance(&self, x: Row<'_>, product: f32) -> f32 {
        const MIN_SHARE_LEFT: f32 = 0.1;
        let vertex_size = self.vertex_size as f32;
        let squared = vertex_size + x.squared_norm() - 2.0 * product;
        if squared > MIN_SHARE_LEFT * vertex_size { squared.sqrt() } else { self.sum_of_terms(x).sqrt() }
    }

    /// `‖x − c‖₁` or `‖x − c‖₂²`, from the entries of a sparse row alone.
    fn sum_of_terms(&self, x: Row<'_>) -> f32 {
        let term = |u| Self::term(self.norm, u);
        let change = |(j, x): (usize, f32)| term(x - self.vertex[j]) - term(self.vertex[j]);
        (self.vertex_size + x.entries().map(change).sum::<f64>()).max(0.0) as f32
    }
}

impl Lift for NormCone {
    fn dim(&self) -> usize {
        self.vertex.len() + 1
    }

    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32 {
        let (linear, distance) = match (x, self.norm) {
            (Row::Dense(values), _) => (kernels::centred_dot(values, &self.vertex, w), self.distance(x)),
            (Row::Sparse(..), Norm::L1) => (x.dot(w), self.distance(x)),
            (Row::Sparse(columns, values), Norm::L2) => {
                let [product, linear] = kernels::sparse_dots(columns, values, [&self.vertex, w]);
                (linear, self.expanded_distance(x, product))
            }
        };
        -(linear + w[self.vertex.len()] * distance)
    }

    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]) {
        match x {
            Row::Dense(x) => kernels::centred_add(x, &self.vertex, -scale, w),
            Row::Sparse(..) => x.add_to(-scale, w),
        }
        w[self.vertex.len()] -= scale * self.distance(x);
    }

    fn squared_norm(&self, x: Row<'_>) -> f32 {
        let linear = match x {
            Row::Dense(x) => kernels::squared_distance(x, &self.vertex),
            Row::Sparse(..) => x.squared_norm(),
        };
        linear + self.distance(x).powi(2)
    }

    fn omitted(&self) -> Option<Vec<f32>> {
        Some(self.vertex.iter().copied().chain([0.0]).collect())
    }

    /// `‖u‖₁²` is up to the width times `‖u‖₂²`.
    fn outsize_feature(&self) -> Option<usize> {
        (self.norm == Norm::L1).then_some(self.vertex.len())
    }

    fn is_constrained(&self) -> bool {
        self.floor.is_some()
    }

    fn project(&self, w: &mut [f32]) {
        let Some(floor) = self.floor else { return };
        let (tilt, slope) = w.split_at_mut(self.vertex.len());
        let size = self.dual_norm(tilt);
        let height = slope[0] - floor;
        if size > height {
            match self.norm {
                Norm::L1 => {
                    let level = clipping_level(tilt, height).max(0.0);
                    tilt.iter_mut().for_each(|w| *w = w.clamp(-level, level));
                }
                Norm::L2 => {
                    let shrink = if size > -height { 0.5 * (size + height) / size } else { 0.0 };
                    tilt.iter_mut().for_each(|w| *w *= shrink);
                }
            }
        }
        slope[0] = slope[0].max(above(self.dual_norm(tilt), floor));
    }
}

/// The `t` with `t − height = Σ (|wⱼ| − t)₊`. Each step averages the weights still above `t`; `t` only rises.
fn clipping_level(tilt: &[f32], height: f32) -> f32 {
    let mut level = height;
    loop {
        let mut sum = f64::from(height);
        let mut count = 1.0;
        for size in tilt.iter().map(|w| w.abs()).filter(|&size| size > level) {
            sum += f64::from(size);
            count += 1.0;
        }
        let next = (sum / count) as f32;
        if next <= level || next.is_nan() {
            return level;
        }
        level = next;
    }
}
