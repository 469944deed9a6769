//! Keeping the results that were used last, within a number of bytes.

use hashlink::LinkedHashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

struct Kept<K, V> {
    /// Each with its bytes, the last used at the back.
    values: LinkedHashMap<K, (Arc<V>, usize)>,
    bytes: usize,
}

/// A cache that threads share.
pub struct Recent<K, V> {
    max_bytes: usize,
    kept: Mutex<Kept<K, V>>,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// An empty one.
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, kept: Mutex::new(Kept { values: LinkedHashMap::new(), bytes: 0 }) }
    }

    /// Nothing is locked while a value is made, so two threads may both make it. The last is kept whatever its size.
    pub fn get_or_make<E>(
        &self,
        key: K,
        bytes_of: impl Fn(&V) -> usize,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        let lock = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((value, _)) = lock().values.to_back(&key) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        let bytes = bytes_of(&value);
        let mut kept = lock();
        let replaced = kept.values.insert(key, (Arc::clone(&value), bytes));
        kept.bytes = kept.bytes + bytes - replaced.map_or(0, |(_, bytes)| bytes);
        while kept.bytes > self.max_bytes
            && kept.values.len() > 1
            && let Some((_, (_, bytes))) = kept.values.pop_front()
        {
            kept.bytes -= bytes;
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let recent = Recent::new(20);
        let mut made = Vec::new();
        for key in [1, 2, 1, 3, 1, 2] {
            let make = || {
                made.push(key);
                Ok::<_, ()>(key)
            };
            assert_eq!(*recent.get_or_make(key, |_| 10, make).unwrap(), key);
        }
        assert_eq!(made, [1, 2, 3, 2]);
    }
}
