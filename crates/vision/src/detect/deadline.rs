//! The time that training may take.

use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Deadline {
    started: Instant,
    seconds: Option<f64>,
}

impl Deadline {
    /// So many seconds from now, or never.
    pub fn after(seconds: Option<f64>) -> Self {
        Self { started: Instant::now(), seconds }
    }

    pub fn has_spent(self, share: f64) -> bool {
        self.seconds.is_some_and(|seconds| self.started.elapsed().as_secs_f64() > share * seconds)
    }

    pub fn seconds_left(self) -> Option<f64> {
        self.seconds.map(|seconds| (seconds - self.started.elapsed().as_secs_f64()).max(0.0))
    }
}
