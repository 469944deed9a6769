//! How far a whole run has come, and how long the rest will take.

use std::time::Duration;

/// Before this share has been worked through, the time left would be a wild guess.
const MIN_SHARE_FOR_ESTIMATE: f64 = 0.02;

#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// The share of the run that is finished, or was skipped.
    pub finished: f64,
    /// The share that took time.
    worked: f64,
}

impl Pace {
    /// A stage begins at this share. Whatever lay before it was not needed.
    pub fn skip_to(&mut self, share: f64) {
        self.finished = self.finished.max(share);
    }

    pub fn work_to(&mut self, share: f64) {
        self.worked += (share - self.finished).max(0.0);
        self.skip_to(share);
    }

    pub fn time_left(self, elapsed: Duration) -> Option<Duration> {
        (self.worked >= MIN_SHARE_FOR_ESTIMATE).then(|| elapsed.mul_f64((1.0 - self.finished).max(0.0) / self.worked))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_skipped_does_not_count_as_speed() {
        let mut pace = Pace::default();
        assert_eq!(pace.time_left(Duration::from_secs(1)), None);
        pace.work_to(0.125);
        pace.skip_to(0.5);
        pace.work_to(0.625);
        assert_eq!(pace.time_left(Duration::from_secs(20)), Some(Duration::from_secs(30)));
    }
}
