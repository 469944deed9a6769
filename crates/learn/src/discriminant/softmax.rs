//! From logits to probabilities, for many rows at once.

use rten_simd::SimdUnaryOp;

/// Lower powers of e are as good as zero, and would soon be subnormal, which is slow.
pub(super) const MIN_EXPONENT: f32 = -30.0;

/// Raises e to each value.
pub(super) fn exponentiate(values: &mut [f32]) {
    rten_vecmath::Exp {}.map_mut(values);
}

/// Replaces each row of logits by its softmax.
pub(super) fn to_probabilities(logits: &mut [f32], classes: usize) {
    for row in logits.chunks_exact_mut(classes) {
        let highest = row.iter().fold(f32::MIN, |highest, &logit| if logit > highest { logit } else { highest });
        row.iter_mut().for_each(|logit| *logit = (*logit - highest).max(MIN_EXPONENT));
    }
    exponentiate(logits);
    for row in logits.chunks_exact_mut(classes) {
        let scale = 1.0 / row.iter().sum::<f32>();
        row.iter_mut().for_each(|odds| *odds *= scale);
    }
}
