//! What a model is, and how its training ended.

use crate::io::Schema;
use crate::solver::Report;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// What a model is: its settings, its classes, and how its training ended. It serialises as its facts.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    facts: Map<String, Value>,
}

impl Summary {
    /// Its facts by name, as `polycone inspect` prints them in JSON. Which there are depends on the `kind`.
    pub fn facts(&self) -> &Map<String, Value> {
        &self.facts
    }

    pub(super) fn set(&mut self, name: &str, fact: impl Serialize) {
        self.facts.insert(name.into(), json!(fact));
    }

    /// For a model of tables.
    pub(super) fn add_columns(&mut self, schema: &Schema) {
        self.set("features", schema.width());
        self.set("columns", schema.names());
        self.set("encoding", schema.column_uses());
    }

    /// For a model with one solver.
    pub(super) fn add_ending(&mut self, report: Report) {
        self.facts.extend(ending_facts(report));
    }
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.facts.serialize(serializer)
    }
}

fn ending_facts(report: Report) -> [(String, Value); 3] {
    let facts =
        [("objective", json!(report.objective)), ("gap", json!(report.gap)), ("converged", json!(report.converged))];
    facts.map(|(name, fact)| (name.into(), fact))
}

/// A class's facts, and how its solver ended.
pub(super) fn with_ending(mut facts: Value, report: Report) -> Value {
    for (name, fact) in ending_facts(report) {
        facts[name] = fact;
    }
    facts
}
