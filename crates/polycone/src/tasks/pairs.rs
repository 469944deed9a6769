//! Serialising a list of pairs.

use serde::{Serialize, Serializer};

/// Writes pairs as an object, in their order.
pub(super) fn as_object<S: Serializer, K: Serialize, V: Serialize>(
    pairs: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
