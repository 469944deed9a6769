//! The product of unsigned and signed bytes, summed in pairs. x86 has an instruction for it, and `fearless_simd` none.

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
