//! The time zones in pandas' own metadata, which is the only place where fastparquet saves them.

use serde_json::Value;
use std::collections::HashMap;

pub const METADATA_KEY: &str = "pandas";

/// Each zoned column's zone, by the column's name.
pub fn zones(json: &str) -> HashMap<String, String> {
    let metadata: Value = serde_json::from_str(json).unwrap_or_default();
    let zone =
        |column: &Value| Some((column["name"].as_str()?.into(), column["metadata"]["timezone"].as_str()?.into()));
    metadata["columns"].as_array().into_iter().flatten().filter_map(zone).collect()
}
