//! Format 1 of how a table's columns became features.

use crate::tables;
use polycone_learn::tensor;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Schema {
    width: usize,
    names: Vec<String>,
    label_name: Option<String>,
    label_position: Option<usize>,
    zero_based: Option<bool>,
    #[serde(with = "tensor")]
    used: Vec<u32>,
}

impl From<tables::Schema> for Schema {
    fn from(schema: tables::Schema) -> Self {
        let tables::Schema { width, names, label_name, label_position, zero_based, used } = schema;
        Self { width, names, label_name, label_position, zero_based, used }
    }
}

impl From<Schema> for tables::Schema {
    fn from(stored: Schema) -> Self {
        let Schema { width, names, label_name, label_position, zero_based, used } = stored;
        Self { width, names, label_name, label_position, zero_based, used }
    }
}
