//! The mean of the weights through the last sweeps of dual coordinate descent.
//!
//! Every step shakes the weights of the features that most rows share. The dual objective hardly notices, but the
//! primal one does, and the gap stalls. The mean is free of that noise, and any weights serve for the primal side.

use crate::kernels;

/// A point is taken when the values read since the last are this many times the weights, so that it costs little.
const WORK_PER_WEIGHT: usize = 2;
/// With few weights, points would come so close together that they shared their noise.
const MIN_WORK: usize = 1 << 14;
/// Fewer points than this are no better than the last weights.
const MIN_POINTS: f32 = 4.0;
/// Short sweeps share one mean, until it has so many points.
const ENOUGH_POINTS: f32 = 30.0;

/// Weighted sums of the descent's `z` and `s` at even intervals, the later ones counting for more.
#[derive(Default)]
pub struct RunningMean {
    z: Vec<f32>,
    s: f64,
    points: f32,
    total_weight: f32,
    work_since_point: usize,
}

impl RunningMean {
    /// Counts the `work` of reading a row, and takes a point once that has paid for one.
    pub fn observe(&mut self, work: usize, z: &[f32], s: f64) {
        self.work_since_point += work;
        if self.work_since_point >= (WORK_PER_WEIGHT * z.len()).max(MIN_WORK) {
            self.work_since_point = 0;
            self.add_point(z, s);
        }
    }

    fn add_point(&mut self, z: &[f32], s: f64) {
        if self.points == 0.0 {
            self.z.clear();
            self.z.resize(z.len(), 0.0);
        }
        self.points += 1.0;
        let weight = self.points * self.points;
        kernels::add(z, weight, &mut self.z);
        self.s += f64::from(weight) * s;
        self.total_weight += weight;
    }

    /// Starts afresh, unless there are still few points.
    pub fn begin_sweep(&mut self) {
        if self.points >= ENOUGH_POINTS {
            self.restart();
        }
    }

    pub fn restart(&mut self) {
        self.s = 0.0;
        self.points = 0.0;
        self.total_weight = 0.0;
    }

    /// The mean of `z − s·centre`, if there are points enough to be worth averaging.
    pub fn weights(&self, centre: &[f32]) -> Option<Vec<f32>> {
        let share = 1.0 / self.total_weight;
        let s = self.s as f32;
        (self.points >= MIN_POINTS).then(|| self.z.iter().zip(centre).map(|(z, m)| share * (z - s * m)).collect())
    }
}
