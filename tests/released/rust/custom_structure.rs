use polycone::structured::{Psi, Structure, StructuredParams};
use polycone::{Monitor, Result};

const LENGTH: usize = 30;

struct Step;

fn psi(signal: &[f32], step: usize) -> [f32; 2] {
    [signal[step..].iter().sum(), (LENGTH - step) as f32]
}

fn search(signal: &[f32], w: &[f32], bonus: impl Fn(usize) -> f32) -> usize {
    let value = |&step: &usize| psi(signal, step)[0] * w[0] + psi(signal, step)[1] * w[1] + bonus(step);
    (0..LENGTH).max_by(|a, b| value(a).total_cmp(&value(b))).unwrap_or(0)
}

impl Structure for Step {
    type Input = Vec<f32>;
    type Output = usize;

    fn dim(&self) -> usize {
        2
    }

    fn features(&self, signal: &Vec<f32>, step: &usize, out: &mut Psi) -> Result<()> {
        out.add_slice(0, &psi(signal, *step));
        Ok(())
    }

    fn loss(&self, truth: &usize, step: &usize) -> Result<f64> {
        Ok(truth.abs_diff(*step) as f64)
    }

    fn best(&self, signal: &Vec<f32>, w: &[f32]) -> Result<usize> {
        Ok(search(signal, w, |_| 0.0))
    }

    fn most_violated(&self, signal: &Vec<f32>, truth: &usize, w: &[f32]) -> Result<usize> {
        Ok(search(signal, w, |step| truth.abs_diff(step) as f32))
    }
}

fn main() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut sample = |step: usize| ((0..LENGTH).map(|at| f32::from(at >= step) + 1.2 * rng.f32()).collect(), step);
    let samples: Vec<(Vec<f32>, usize)> = (0..200).map(|k| sample(3 + k % 24)).collect();
    let (train, test) = samples.split_at(100);

    let model = StructuredParams::default().fit(&Step, train, Monitor::default())?;
    let mut error = 0;
    for (signal, step) in test {
        error += model.predict(&Step, signal)?.abs_diff(*step);
    }
    println!("weights {:?}; on new signals the step is off by {} on average", model.weights(), error as f64 / 100.0);
    assert!(error < 50);
    Ok(())
}
