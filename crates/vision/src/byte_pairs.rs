//! Pairing bytes, and summing their products in pairs. x86 has instructions for that, and `fearless_simd` none.

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, i16x16, u8x32, u16x16};

/// For each pair of neighbours, the sum of their products with their `weights`, which must fit in 16 bits.
#[inline(always)]
pub fn pair_products<S: Simd>(bytes: u8x32<S>, weights: i8x32<S>) -> i16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = bytes.simd.level().as_avx2() {
        return i16x16::load_array(bytes.simd, by_instruction(avx2, bytes.into(), weights.into()));
    }
    let bytes: u16x16<S> = bytes.bitcast();
    let weights: i16x16<S> = weights.bitcast();
    (bytes & 0xff).bitcast::<i16x16<S>>() * ((weights << 8) >> 8) + (bytes >> 8).bitcast::<i16x16<S>>() * (weights >> 8)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn by_instruction(avx2: Avx2, bytes: [u8; 32], weights: [i8; 32]) -> [i16; 16] {
        let [bytes, weights] = [u8x32::load_array(avx2, bytes).into(), i8x32::load_array(avx2, weights).into()];
        i16x16::simd_from(avx2, std::arch::x86_64::_mm256_maddubs_epi16(bytes, weights)).into()
    }
);

/// Each byte beside the other vector's at the same place. The pairs come in whatever order is quickest.
#[inline(always)]
pub fn paired<S: Simd>(first: u8x32<S>, second: u8x32<S>) -> [u8x32<S>; 2] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = first.simd.level().as_avx2() {
        let [low, high] = paired_in_halves(avx2, first.into(), second.into());
        return [u8x32::load_array(first.simd, low), u8x32::load_array(first.simd, high)];
    }
    first.interleave(second).into()
}

/// Puts a byte for each pair of [`paired`] in the place that the pair came from.
#[inline(always)]
pub fn unpaired<S: Simd>([low, high]: [u16x16<S>; 2]) -> u8x32<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = low.simd.level().as_avx2() {
        return u8x32::load_array(low.simd, unpaired_in_halves(avx2, low.into(), high.into()));
    }
    low.relaxed_narrow(high)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn paired_in_halves(avx2: Avx2, first: [u8; 32], second: [u8; 32]) -> [[u8; 32]; 2] {
        let [first, second] = [u8x32::load_array(avx2, first).into(), u8x32::load_array(avx2, second).into()];
        let low = u8x32::simd_from(avx2, std::arch::x86_64::_mm256_unpacklo_epi8(first, second));
        let high = u8x32::simd_from(avx2, std::arch::x86_64::_mm256_unpackhi_epi8(first, second));
        [low.into(), high.into()]
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn unpaired_in_halves(avx2: Avx2, low: [u16; 16], high: [u16; 16]) -> [u8; 32] {
        let [low, high] = [u16x16::load_array(avx2, low).into(), u16x16::load_array(avx2, high).into()];
        u8x32::simd_from(avx2, std::arch::x86_64::_mm256_packus_epi16(low, high)).into()
    }
);
