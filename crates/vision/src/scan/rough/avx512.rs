//! The first stage for AVX-512, where one instruction multiplies bytes and adds the products to 32-bit sums.

use super::{BLOCK, Rough, WIDE_LANES};
use fearless_simd::prelude::*;
use fearless_simd::{i8x64, i32x16, u8x64};
use std::arch::x86_64::{_mm512_dpbusd_epi32, _mm512_max_epu8, _mm512_setzero_si512};

fearless_simd::kernel!(
    pub fn score_windows(
        avx512: Avx512,
        bytes: &[u8],
        cols: usize,
        channels: usize,
        rough: &Rough,
        firsts: &[usize],
        scores: &mut [f32],
    ) {
        let length = rough.stride / 2;
        let [linear, bend] = [&rough.linear, &rough.bend].map(|all| all.as_flattened().as_chunks::<WIDE_LANES>().0);
        let vertex = rough.vertex.as_flattened().as_chunks::<WIDE_LANES>().0;
        let cells = |bytes| u8x64::load_array_ref(avx512, bytes).into();
        let weights = |bytes| i8x64::load_array_ref(avx512, bytes).into();
        for (firsts, scores) in firsts.chunks(BLOCK).zip(scores.chunks_mut(BLOCK)) {
            let mut starts = [0; BLOCK];
            for (start, &first) in starts.iter_mut().zip(firsts) {
                *start = first * channels;
            }
            let mut sums = [_mm512_setzero_si512(); BLOCK];
            for (y, linear) in linear.chunks_exact(length).enumerate() {
                let bytes = &bytes[y * cols * channels..];
                let mut windows = [&[][..]; BLOCK];
                for (window, start) in windows.iter_mut().zip(starts) {
                    *window = &bytes[start..start + length * WIDE_LANES].as_chunks().0[..length];
                }
                if bend.is_empty() {
                    for j in 0..length {
                        for k in 0..BLOCK {
                            sums[k] = _mm512_dpbusd_epi32(sums[k], cells(&windows[k][j]), weights(&linear[j]));
                        }
                    }
                    continue;
                }
                let bend = &bend[y * length..][..length];
                let vertex = &vertex[y * length..][..length];
                for j in 0..length {
                    for k in 0..BLOCK {
                        let x = cells(&windows[k][j]);
                        let bent = _mm512_max_epu8(x, cells(&vertex[j]));
                        sums[k] = _mm512_dpbusd_epi32(sums[k], x, weights(&linear[j]));
                        sums[k] = _mm512_dpbusd_epi32(sums[k], bent, weights(&bend[j]));
                    }
                }
            }
            for (score, sum) in scores.iter_mut().zip(sums) {
                *score = i32x16::simd_from(avx512, sum).reduce_sum() as f32 * rough.step + rough.constant;
            }
        }
    }
);
