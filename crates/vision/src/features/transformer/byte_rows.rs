//! Rounding tokens to bytes, each with a scale of its own.

use polycone_learn::kernel;
use rten_simd::SimdOp;
use rten_vecmath::MinMax;

const LARGEST_INPUT: f32 = u8::MAX as f32;
/// Adding this to a float from 0 to 255 leaves it, rounded, in the lowest byte.
const ROUNDER: f32 = (1 << 23) as f32;

kernel! {
    /// Sets `bytes` to `values·factor + zero`, rounded.
    fn round_to_bytes(values: &[f32], factor: f32, zero: f32, bytes: &mut [u8]) = |_simd| {
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = ((value * factor + zero).clamp(0.0, LARGEST_INPUT) + ROUNDER).to_bits() as u8;
        }
    }
}

/// Tokens as bytes: a value is `scale·(byte − zero)`.
pub struct ByteRows {
    pub bytes: Vec<u8>,
    pub scales: Vec<f32>,
    pub zeros: Vec<u8>,
}

impl ByteRows {
    pub fn new(values: &[f32], width: usize) -> Self {
        let mut rows = Self { bytes: vec![0; values.len()], scales: Vec::new(), zeros: Vec::new() };
        for (values, bytes) in values.chunks(width).zip(rows.bytes.chunks_mut(width)) {
            let (least, most) = MinMax::new(values).dispatch();
            let least = least.min(0.0);
            let range = (most.max(0.0) - least).max(f32::EPSILON);
            let factor = LARGEST_INPUT / range;
            let zero = (-least * factor).round_ties_even();
            round_to_bytes(values, factor, zero, bytes);
            rows.scales.push(range / LARGEST_INPUT);
            rows.zeros.push(zero as u8);
        }
        rows
    }
}
