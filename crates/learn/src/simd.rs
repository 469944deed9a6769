//! Run-time choice of vector instructions, shared by the kernels of every crate.

use fearless_simd::Level;
use std::sync::LazyLock;

/// The best instruction set of this processor; the target's baseline if `POLYCONE_SIMD` is `baseline`.
#[inline]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("POLYCONE_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        _ => Level::new(),
    });
    *LEVEL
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
