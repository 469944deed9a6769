use polycone::solver::{Lift, Linear, Problem};
use polycone::{Matrix, Monitor, Row, Rows};

/// `φ(x) = −[x, ‖x‖∞]`, a cone with its vertex at the origin.
struct MaxNorm {
    width: usize,
}

fn max_norm(x: Row<'_>) -> f32 {
    x.values().iter().fold(0.0, |most, value| value.abs().max(most))
}

impl Lift for MaxNorm {
    fn dim(&self) -> usize {
        self.width + 1
    }

    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32 {
        -(x.dot(w) + w[self.width] * max_norm(x))
    }

    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]) {
        x.add_to(-scale, w);
        w[self.width] -= scale * max_norm(x);
    }

    fn squared_norm(&self, x: Row<'_>) -> f32 {
        x.squared_norm() + max_norm(x).powi(2)
    }
}

fn main() -> polycone::Result<()> {
    // A grid of points, of which those in a central square are the positives.
    let points: Vec<f32> = (0..441).flat_map(|i| [i % 21, i / 21].map(|step| (step - 10) as f32 / 5.0)).collect();
    let rows = Matrix::dense(points, 2)?;
    let positive: Vec<bool> = (0..rows.len()).map(|i| max_norm(rows.get(i)) < 1.1).collect();
    let costs = vec![1.0; rows.len()];

    let mistakes = |name: &str, lift: &dyn Lift| -> polycone::Result<usize> {
        let found = Problem::new(&rows, lift, &positive, &costs).solve(Monitor::default())?;
        let wrong = (0..rows.len())
            .filter(|&i| (lift.dot(rows.get(i), &found.weights) + found.bias > 0.0) != positive[i])
            .count();
        println!("{name}: objective {:.2}, {wrong} mistakes", found.report.objective);
        Ok(wrong)
    };
    assert!(mistakes("a plane", &Linear::new(2))? > 100);
    assert_eq!(mistakes("the max-norm cone", &MaxNorm { width: 2 })?, 0);
    Ok(())
}
