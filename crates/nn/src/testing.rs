//! Tiny networks with random weights, and the tests that every architecture must pass.

use crate::checkpoint::{Checkpoint, serialize};
use crate::{CellGrid, Network, Output, architectures};
use fearless_simd::Level;
use safetensors::Dtype;
use std::sync::Arc;

/// Each int8 layer adds a relative error of 1% to 2%, and a test's network has about fifteen.
pub const INT8_TOLERANCE: f32 = 0.08;
const OUTPUTS: [Output; 6] =
    [Output::Embedding, Output::Cells, Output::Objects, Output::Shapes, Output::Textures, Output::Depths];

/// The instruction sets at which kernels are tested, from the best to plain code.
pub fn instruction_sets() -> [Level; 4] {
    [Level::new(), polycone_simd::without_avx512(), Level::baseline(), Level::fallback()]
}

/// The names and shapes of a checkpoint's tensors.
#[derive(Clone, Default)]
pub struct Shapes(Vec<(String, Vec<usize>)>);

impl Shapes {
    /// Adds the tensor `NAME.PART` for each of the `parts`.
    pub fn add(&mut self, name: &str, parts: &[&str], shape: &[usize]) {
        self.0
            .extend(parts.iter().map(|part| (format!("{name}.{part}").trim_start_matches('.').into(), shape.to_vec())));
    }

    /// Vectors are positive, as variances must be. Other tensors keep the size of their inputs.
    pub fn random_file(&self) -> Arc<[u8]> {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut tensor = |(name, shape): &(String, Vec<usize>)| {
            let inputs = shape[1..].iter().product::<usize>() as f32;
            let (low, high) = if shape.len() == 1 { (0.2, 0.8) } else { (-2.0 / inputs.sqrt(), 2.0 / inputs.sqrt()) };
            let values = (0..shape.iter().product()).map(|_| low + (high - low) * rng.f32());
            (name.clone(), Dtype::F32, shape.clone(), values.flat_map(f32::to_le_bytes).collect())
        };
        serialize(&Vec::from_iter(self.0.iter().map(&mut tensor))).unwrap().into()
    }

    /// Checks that the file `is_refused` with any one tensor in a wrong shape.
    pub fn check_refusals(&self, is_refused: impl Fn(Arc<[u8]>) -> bool) {
        for (position, (name, shape)) in self.0.iter().enumerate() {
            let mut wrong = self.clone();
            wrong.0[position].1[shape.len() - 1] += 1;
            assert!(is_refused(wrong.random_file()), "{name}");
        }
    }
}

pub fn noise(size: [usize; 2]) -> CellGrid {
    let mut rng = fastrand::Rng::with_seed(1);
    CellGrid { size, channels: 3, values: (0..size[0] * size[1] * 3).map(|_| f32::from(rng.u8(..))).collect() }
}

pub fn assert_near(found: &CellGrid, expected: &CellGrid, tolerance: f32) {
    assert_eq!((found.size, found.channels), (expected.size, expected.channels));
    let error: f32 = found.values.iter().zip(&expected.values).map(|(a, b)| (a - b).powi(2)).sum();
    let relative = (error / expected.values.iter().map(|value| value * value).sum::<f32>()).sqrt();
    assert!(relative < tolerance, "{relative}");
}

/// Holds an architecture's int8 form and its graphs to its floats, and tries it with each tensor in a wrong shape.
pub fn check_architecture(shapes: &Shapes) {
    let file = shapes.random_file();
    Network::check_all_used(Arc::clone(&file)).unwrap();
    let checkpoint = Checkpoint::new(Arc::clone(&file)).unwrap();
    architectures::load(&checkpoint).unwrap();
    let quantized = checkpoint.quantized().unwrap();
    assert!(quantized.len() < file.len() * 2 / 3);
    let [floats, int8] = [file, quantized.into()].map(|file| Network::new(file).unwrap());
    let stride = floats.stride().unwrap();

    for (output, grid) in OUTPUTS.into_iter().flat_map(|output| [(output, [1, 1]), (output, [5, 3])]) {
        let pixels = noise(grid.map(|cells| cells * stride));
        let expected = floats.run(pixels.clone(), output).unwrap();
        assert_eq!(expected.size, if output == Output::Embedding { [1, 1] } else { grid });
        assert_near(&int8.run(pixels.clone(), output).unwrap(), &expected, INT8_TOLERANCE);
        #[cfg(feature = "runtime")]
        for (network, tolerance) in [(&floats, 1e-5), (&int8, INT8_TOLERANCE)] {
            let planes = crate::onnx::evaluate(|graph| network.in_graph(graph.grid(&pixels), output).unwrap());
            assert_near(&CellGrid::from_planes(&planes, expected.size), &expected, tolerance);
        }
    }

    shapes.check_refusals(|file| Network::new(file).is_err());
}
