//! When each frame is shown.

use std::sync::mpsc::Receiver;
use std::time::Duration;

/// Timestamps count microseconds.
const TICKS_PER_SECOND: f64 = 1e6;
/// A timestamp is sent before its frame. If it has not come this long after, no more are waited for.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// A frame rate, as a ratio of frames to seconds.
#[derive(Clone, Copy)]
pub struct FrameRate {
    pub(super) frames: usize,
    pub(super) seconds: usize,
}

impl FrameRate {
    /// What `ffmpeg` assumes of a stream that states none.
    pub(super) const UNSTATED: Self = Self { frames: 25, seconds: 1 };

    /// The seconds from the first frame to this one, if they come steadily.
    pub(super) fn time_of(self, frame: usize) -> f64 {
        frame as f64 * self.seconds as f64 / self.frames as f64
    }

    /// A camera that knows no rate of its own states that of its clock, which is far higher than any frames come.
    pub(super) fn of_camera(self) -> Self {
        const MAX_FRAMES_PER_SECOND: f64 = 240.0;
        if self.time_of(1) * MAX_FRAMES_PER_SECOND < 1.0 { Self::UNSTATED } else { self }
    }

    /// The rate of one frame in every so many.
    pub fn of_every(self, step: usize) -> Self {
        Self { seconds: self.seconds.saturating_mul(step), ..self }
    }
}

/// Gives each frame its time: by its timestamp, or else by the stated rate.
pub(super) struct Clock {
    pub rate: FrameRate,
    /// One for each frame; `None` where the frame has none.
    pub timestamps: Option<Receiver<Option<i64>>>,
    /// The timestamp that stands for 0 s.
    origin: Option<f64>,
    /// The time of the last frame.
    last: Option<f64>,
}

impl Clock {
    pub fn new(rate: FrameRate) -> Self {
        Self { rate, timestamps: None, origin: None, last: None }
    }

    /// The seconds from the first frame to the next, whose number is `frame`. They never go back, as the timestamps of
    /// joined recordings do.
    pub fn tick(&mut self, frame: usize) -> f64 {
        let Some(timestamps) = &self.timestamps else { return self.rate.time_of(frame) };
        let mut time = self.last.map_or(0.0, |last| last + self.rate.time_of(1));
        match timestamps.recv_timeout(MAX_WAIT) {
            Ok(Some(timestamp)) => {
                let ticks = timestamp as f64;
                let stated = self.origin.map(|origin| (ticks - origin) / TICKS_PER_SECOND);
                match stated.filter(|&stated| Some(stated) > self.last) {
                    Some(stated) => time = stated,
                    None => self.origin = Some(ticks - (time * TICKS_PER_SECOND).round()),
                }
            }
            Ok(None) => {}
            // An ended channel answers at once.
            Err(_) => self.timestamps = Some(std::sync::mpsc::channel().1),
        }
        *self.last.insert(time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_start_at_zero_and_go_on_over_a_missing_or_restarted_timestamp() {
        let (sender, timestamps) = std::sync::mpsc::channel();
        for milliseconds in [Some(1400), Some(1500), None, Some(2400), Some(0), Some(500)] {
            sender.send(milliseconds.map(|milliseconds: i64| 1000 * milliseconds)).unwrap();
        }
        drop(sender);
        let mut clock = Clock { timestamps: Some(timestamps), ..Clock::new(FrameRate { frames: 4, seconds: 1 }) };
        assert_eq!(Vec::from_iter((0..7).map(|frame| clock.tick(frame))), [0.0, 0.1, 0.35, 1.0, 1.25, 1.75, 2.0]);
    }
}
