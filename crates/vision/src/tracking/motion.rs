//! Where a box should be next: a Kalman filter of constant velocity along each axis (Kalman, 1960). Lengths that are
//! constants here are shares of the box's side, and times are frames.

use crate::Rect;

/// The deviation of a found box's centre is so much, and this share of the error of its side, since a box that takes in a
/// neighbour or loses a limb is also off centre.
const POSITION_NOISE: f64 = 0.08;
const MISFIT_NOISE: f64 = 0.3;
/// That of a frame's change of speed is so much, and this share of the speed.
const ACCELERATION: f64 = 0.005;
const SWERVE: f64 = 0.25;
/// That of a new track's speed is so many times the usual speed of the others, but within these limits.
const FIRST_SPEED_FACTOR: f64 = 2.0;
const FIRST_SPEEDS: [f64; 2] = [0.04, 0.4];
/// That of the logarithm of a side.
const SIZE_NOISE: f64 = 0.25;
/// The sides move at least this share of the way to each new box's.
const SIZE_GAIN: f64 = 0.2;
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

    /// By a measured `position` whose variance is this `noise`.
    fn correct(&mut self, position: f64, noise: f64) {
        let variance = self.position_variance + noise;
        let [position_gain, speed_gain] = [self.position_variance, self.covariance].map(|own| own / variance);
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

    pub fn predict(&mut self, frames: f64) {
        let acceleration = ACCELERATION + SWERVE * self.speed();
        self.axes.iter_mut().for_each(|axis| axis.predict(frames, acceleration));
    }

    /// Moves with the whole scene.
    pub fn shift(&mut self, shift: [f64; 2]) {
        self.axes.iter_mut().zip(shift).for_each(|(axis, shift)| axis.position += shift);
    }

    /// Apart from the camera's.
    pub fn speed(&self) -> f64 {
        self.axes[0].speed.hypot(self.axes[1].speed) / (self.sides[0] * self.sides[1]).sqrt().max(1.0)
    }

    /// The length that errors along an `axis` are shares of.
    fn unit(&self, axis: usize) -> f64 {
        self.sides[axis].max(MIN_ASPECT * self.sides[1 - axis])
    }

    /// The variance of the centre of `rect` along each axis, if that is a box of this object.
    fn noises(&self, rect: Rect) -> [f64; 2] {
        let misfits = [0, 1].map(|k| ([rect.w, rect.h][k] - self.sides[k]) / self.unit(k));
        misfits.map(|misfit| POSITION_NOISE.powi(2) + (MISFIT_NOISE * misfit).powi(2))
    }

    /// How unlikely it is to be at `rect`; `None` if that is out of reach.
    pub fn cost(&self, rect: Rect) -> Option<f64> {
        let squares = [0, 1].map(|k| ((rect.centre()[k] - self.axes[k].position) / self.unit(k)).powi(2));
        let variances = self.axes.map(|axis| axis.position_variance);
        let variance = variances[0].midpoint(variances[1]) + POSITION_NOISE.powi(2);
        (squares[0] + squares[1] <= (REACH + 2.0 * variance.sqrt()).min(MAX_REACH).powi(2)).then(|| {
            let noises = self.noises(rect);
            let for_place = student_cost((0..2).map(|k| squares[k] / (variances[k] + noises[k])).sum());
            let growth = [rect.w / self.sides[0], rect.h / self.sides[1]].map(|ratio| ratio.ln() / SIZE_NOISE);
            let for_size = student_cost(growth[0].powi(2) + growth[1].powi(2));
            // A track that is unsure of its place explains any box less well.
            let for_doubt = (variance / POSITION_NOISE.powi(2)).ln() / 2.0;
            for_place + for_size + for_doubt
        })
    }

    /// By a new box, which is this `share` of all that it has had.
    pub fn correct(&mut self, rect: Rect, share: f64) {
        let noises = self.noises(rect);
        (0..2).for_each(|k| self.axes[k].correct(rect.centre()[k], noises[k]));
        let gain = share.max(SIZE_GAIN);
        self.sides.iter_mut().zip([rect.w, rect.h]).for_each(|(side, new)| *side += gain * (new - *side));
    }
}
