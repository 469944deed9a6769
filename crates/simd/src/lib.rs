//! Run-time choice of vector instructions, shared by the kernels of every crate.

use fearless_simd::{Level, Simd};
use std::sync::LazyLock;

/// The best instruction set of this processor, or the lesser one that `POLYCONE_SIMD` names: `avx2` or `baseline`.
#[inline]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("POLYCONE_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        Ok("avx2") => without_avx512(),
        _ => Level::new(),
    });
    *LEVEL
}

/// The best instruction set, but AVX2 in place of AVX-512.
pub fn without_avx512() -> Level {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = Level::new().as_avx2() {
        return Level::Avx2(avx2);
    }
    Level::new()
}

/// Whether sixteen floats take one register, as with AVX-512. A kernel then has room for more sums at once, and needs
/// them, or each step would wait on the one before.
#[inline(always)]
pub fn has_wide_registers<S: Simd>(_: S) -> bool {
    size_of::<S::f32s>() == size_of::<[f32; 16]>()
}

/// Asks the processor to start loading the first page of `values`; its own prefetcher follows on from there.
#[inline]
#[allow(unsafe_code)]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const LINE_BYTES: usize = 64;
        const PAGE_BYTES: usize = 4096;
        for line in values.chunks(LINE_BYTES / size_of::<T>()).take(PAGE_BYTES / LINE_BYTES) {
            // SAFETY: SSE is part of every x86-64 processor, and a prefetch neither reads nor writes observably.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

/// Declares `name(args)`, compiled once an instruction set, and `name::at(level, args)`, through which tests reach
/// each of them. The body sees the instruction set's token under the name between the bars.
#[macro_export]
macro_rules! kernel {
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $out:ty)? = |$simd:ident| $body:block) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name($($arg: $type),*) $(-> $out)? {
            $name::at($crate::level(), $($arg),*)
        }

        mod $name {
            use super::*;

            pub(super) fn at(level: fearless_simd::Level, $($arg: $type),*) $(-> $out)? {
                #[inline(always)]
                fn body<S: fearless_simd::Simd>($simd: S, $($arg: $type),*) $(-> $out)? $body
                fearless_simd::dispatch!(level, simd => body(simd, $($arg),*))
            }
        }
    };
}
