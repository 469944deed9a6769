//! Buffers whose vectors do not straddle the cache's lines. That makes a kernel a few percent faster.

use std::ops::{Deref, DerefMut};

/// The bytes in a line of the cache.
const LINE: usize = 64;

/// A slice of its own, of which one chosen value starts a line.
pub struct Aligned<T> {
    values: Vec<T>,
    /// The values before the slice.
    skipped: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// So many zeros. The one at `first` starts a line.
    pub fn zeros(count: usize, first: usize) -> Self {
        let mut values = vec![T::default(); count + LINE];
        let skipped = values[first..].as_ptr().align_offset(LINE).min(LINE);
        values.truncate(skipped + count);
        Self { values, skipped }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.skipped..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.skipped..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chosen_value_starts_a_line() {
        for (count, first) in [(1, 0), (100, 1), (37, 36)] {
            let values = Aligned::<i16>::zeros(count, first);
            assert_eq!(*values, vec![0; count]);
            assert_eq!(values[first..].as_ptr().addr() % LINE, 0);
        }
    }
}
