//! Four bytes in each 32-bit lane, and the sums of their products.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16, u16x32};

/// The bytes in a lane.
pub const QUAD: usize = 4;
/// The largest signed byte. With an eighth bit, AVX2's sums of pairs of products would saturate.
pub const MAX_SIGNED: f32 = 63.0;
const BYTE: u32 = u8::BITS;

/// The lowest bytes of four vectors' lanes, side by side.
#[inline(always)]
pub fn interleaved<S: Simd>([a, b, c, d]: [i32x16<S>; QUAD]) -> i32x16<S> {
    let mask = i32::from(u8::MAX);
    let low = (a & mask) | (b << BYTE);
    let high = (c & mask) | (d << BYTE);
    (low & i32::from(u16::MAX)) | (high << u16::BITS)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, i32x8, i32x16};
    use std::arch::x86_64::{_mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_set1_epi16, _mm512_dpbusd_epi32};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn by_avx512(avx512: Avx512, operands: [[i32; 16]; 3]) -> [i32; 16] {
            let [sums, unsigned, signed] = operands;
            let load = |lanes| i32x16::load_array(avx512, lanes).into();
            i32x16::simd_from(avx512, _mm512_dpbusd_epi32(load(sums), load(unsigned), load(signed))).into()
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn by_avx2(avx2: Avx2, operands: [[i32; 16]; 3]) -> [i32; 16] {
            let [sums, unsigned, signed] = operands;
            let (unsigned, signed) =
                (i32x16::load_array(avx2, unsigned).split(), i32x16::load_array(avx2, signed).split());
            let products = |unsigned: i32x8<Avx2>, signed: i32x8<Avx2>| {
                let pairs = _mm256_maddubs_epi16(unsigned.into(), signed.into());
                i32x8::simd_from(avx2, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
            };
            (i32x16::load_array(avx2, sums) + products(unsigned.0, signed.0).combine(products(unsigned.1, signed.1)))
                .into()
        }
    );
}

/// Adds to each lane of `sums` the four products of its `unsigned` and its `signed` bytes.
#[inline(always)]
pub fn add_products<S: Simd>(simd: S, sums: i32x16<S>, unsigned: i32x16<S>, signed: i32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    {
        let operands = [sums.into(), unsigned.into(), signed.into()];
        match simd.level() {
            fearless_simd::Level::Avx512(avx512) => return i32x16::load_array(simd, x86::by_avx512(avx512, operands)),
            fearless_simd::Level::Avx2(avx2) => return i32x16::load_array(simd, x86::by_avx2(avx2, operands)),
            _ => {}
        }
    }
    let (unsigned, signed): (u16x32<S>, i16x32<S>) = (unsigned.bitcast(), signed.bitcast());
    let low: i16x32<S> = (unsigned & u16x32::splat(simd, u8::MAX.into())).bitcast();
    let high: i16x32<S> = (unsigned >> BYTE).bitcast();
    sums + low.pairwise_dot_product((signed << BYTE) >> BYTE) + high.pairwise_dot_product(signed >> BYTE)
}
