//! The mean of the weights through one sweep of dual coordinate descent.
//!
//! Every step shakes the weights of the features that most rows share. The dual objective hardly notices, but the primal one
//! does, and the gap stalls. The mean is free of that noise, and any weights serve for the primal side of the gap.

use crate::kernels;

/// Weighted sums of the descent's `z` and `s` at even intervals, the later ones counting for more.
#[derive(Default)]
pub struct Trail {
    z: Vec<f32>,
    s: f64,
    points: f32,
    weight: f32,
    work: usize,
}

impl Trail {
    /// Counts the work of reading a row, and adds a point once that has paid for one.
    pub fn follow(&mut self, work: usize, z: &[f32], s: f64) {
        self.work += work;
        if self.work >= (2 * z.len()).max(1 << 14) {
            if self.points == 0.0 {
                self.z.clear();
                self.z.resize(z.len(), 0.0);
            }
            (self.work, self.points) = (0, self.points + 1.0);
            let weight = self.points * self.points;
            kernels::add(z, weight, &mut self.z);
            (self.s, self.weight) = (self.s + f64::from(weight) * s, self.weight + weight);
        }
    }

    pub fn restart(&mut self) {
        (self.s, self.points, self.weight) = (0.0, 0.0, 0.0);
    }

    /// The mean of `z − s·centre`, if there are points enough to be worth averaging.
    pub fn mean(&self, centre: &[f32]) -> Option<Vec<f32>> {
        let (share, s) = (1.0 / self.weight, self.s as f32);
        (self.points >= 4.0).then(|| self.z.iter().zip(centre).map(|(z, m)| share * (z - s * m)).collect())
    }
}
