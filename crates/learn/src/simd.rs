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

/// Declares `name(args)`, compiled once an instruction set, and `name::at(level, args)`, through which tests reach
/// each of them. The body sees the instruction set's token under the name between the bars.
#[macro_export]
macro_rules! kernel {
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $type:ty),* $(,)?) $(-> $out:ty)? = |$simd:ident| $body:block) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name($($arg: $type),*) $(-> $out)? {
            $name::at($crate::simd::level(), $($arg),*)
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
