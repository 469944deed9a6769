//! Where a box should be next: a Kalman filter of constant velocity along each axis (Kalman, 1960). Lengths that are
//! constants here are shares of the box's side, and times are frames.

use crate::Rect;

/// The deviations of a found box's centre, and of a frame's change of speed. That is so much, and this share of the speed.
const POSITION_NOISE: f64 = 0.07;
const ACCELERATION: f64 = 0.008;
const SWERVE: f64 = 0.25;
/// That of a new track's speed is so many times the usual speed of the others, but within these limits.
const FIRST_SPEED_FACTOR: f64 = 2.0;
const FIRST_SPEEDS: [f64; 2] = [0.04, 0.4];
/// An object that is slower than this stands still.
const STILL: f64 = 0.02;
/// That of the logarithm of a side.
const SIZE_NOISE: f64 = 0.15;
/// The sides move this share of the way to each new box's.
const SIZE_GAIN: f64 = 0.4;
/// Errors follow Student's t with so many degrees of freedom, since objects do swerve and boxes do jump.
const DEGREES: f64 = 4.0;
/// A box may lie this far from where it is expected, and two deviations more, but never further than the second.
const REACH: f64 = 1.0;
const MAX_REACH: f64 = 2.5;
/// A thin box's short side counts as at least this share of its long one.
const MIN_ASPECT: f64 = 0.5;

/// A position and a speed in pixels, and their covariances in squared sides.
#[derive(Clone, Copy)]
struct Axis {
    position: f64,
    speed: f64,
    position_variance: f64,
    covariance: f64,
    speed_variance: f64,
}

impl Axis {
    fn predict(&mut self, frames: f64, acceleration: f64) {
        let noise = acceleration.powi(2) * frames;
        self.position += frames * self.speed;
        self.position_variance += frames * (2.0 * self.covariance + frames * (self.speed_variance + noise / 3.0));
        self.covariance += frames * (self.speed_variance + noise / 2.0);
        self.speed_variance += noise;
    }

    /// That of the next box's centre.
    fn variance(&self) -> f64 {
        self.position_variance + POSITION_NOISE.powi(2)
    }

    fn correct(&mut self, position: f64) {
        let [position_gain, speed_gain] = [self.position_variance, self.covariance].map(|own| own / self.variance());
        let error = position - self.position;
        self.position += position_gain * error;
        self.speed += speed_gain * error;
        self.speed_variance -= speed_gain * self.covariance;
        self.position_variance *= 1.0 - position_gain;
        self.covariance *= 1.0 - position_gain;
    }
}

pub struct Motion {
    axes: [Axis; 2],
    sides: [f64; 2],
}

/// The negative log-likelihood of two errors whose squares add up to so many variances.
fn student_cost(squares: f64) -> f64 {
    (DEGREES / 2.0 + 1.0) * (squares / DEGREES).ln_1p()
}

impl Motion {
    /// Among objects that have this `usual_speed`, if that is known.
    pub fn at(rect: Rect, usual_speed: Option<f64>) -> Self {
        let [least, most] = FIRST_SPEEDS;
        let first_speed = usual_speed.map_or(most, |speed| (FIRST_SPEED_FACTOR * speed).clamp(least, most));
        let axis = |position| Axis {
            position,
            speed: 0.0,
            position_variance: POSITION_NOISE.powi(2),
            covariance: 0.0,
            speed_variance: first_speed.powi(2),
        };
        Self { axes: rect.centre().map(axis), sides: [rect.w, rect.h] }
    }

    /// Goes on by so many `frames`, in which the whole scene has moved by this `shift`.
    pub fn predict(&mut self, frames: f64, shift: [f64; 2]) {
        let acceleration = ACCELERATION + SWERVE * self.speed();
        for (axis, shift) in self.axes.iter_mut().zip(shift) {
            axis.predict(frames, acceleration);
            axis.position += shift;
        }
    }

    /// Apart from the camera's.
    pub fn speed(&self) -> f64 {
        self.axes[0].speed.hypot(self.axes[1].speed) / (self.sides[0] * self.sides[1]).sqrt().max(1.0)
    }

    /// Whether it has gone out of an image of this `size` by itself. What the camera has left behind may come back.
    pub fn has_left(&self, size: [usize; 2]) -> bool {
        let expected = Rect::around(self.axes.map(|axis| axis.position), self.sides[0], self.sides[1]);
        self.speed() > STILL && expected.clipped(size).area() == 0.0
    }

    /// How unlikely it is to be at `rect`; `None` if that is out of reach.
    pub fn cost(&self, rect: Rect) -> Option<f64> {
        let shortest = MIN_ASPECT * self.sides[0].max(self.sides[1]);
        let offsets = [0, 1].map(|k| (rect.centre()[k] - self.axes[k].position) / self.sides[k].max(shortest));
        let squared_offset = offsets[0].powi(2) + offsets[1].powi(2);
        let variance = self.axes[0].variance();
        (squared_offset <= (REACH + 2.0 * variance.sqrt()).min(MAX_REACH).powi(2)).then(|| {
            let growth = [rect.w / self.sides[0], rect.h / self.sides[1]].map(|ratio| ratio.ln() / SIZE_NOISE);
            // A track that is unsure of its place explains any box less well.
            let for_doubt = (variance / POSITION_NOISE.powi(2)).ln() / 2.0;
            student_cost(squared_offset / variance) + student_cost(growth[0].powi(2) + growth[1].powi(2)) + for_doubt
        })
    }

    pub fn correct(&mut self, rect: Rect) {
        self.axes.iter_mut().zip(rect.centre()).for_each(|(axis, position)| axis.correct(position));
        self.sides.iter_mut().zip([rect.w, rect.h]).for_each(|(side, new)| *side += SIZE_GAIN * (new - *side));
    }
}
