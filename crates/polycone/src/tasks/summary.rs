//! What a model is, and how its training ended.

use super::outline::{Outline, decimals};
use crate::Method;
use crate::io::Schema;
use crate::solver::Report;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// What a model is: its settings, its classes, and how its training ended. It serialises as its facts.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    facts: Map<String, Value>,
    pub(super) outline: Outline,
}

impl Summary {
    /// By name. Which there are depends on the `kind`.
    pub fn facts(&self) -> &Map<String, Value> {
        &self.facts
    }

    /// The main ones, in words and tables.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    pub(super) fn set(&mut self, name: &str, fact: impl Serialize) {
        self.facts.insert(name.into(), json!(fact));
    }

    /// For a model of tables.
    pub(super) fn add_columns(&mut self, schema: &Schema) {
        self.set("features", schema.width());
        self.set("columns", schema.names());
        self.set("encoding", schema.column_uses());
        self.outline.column_uses(&schema.column_uses());
    }

    /// For a model with one solver.
    pub(super) fn add_ending(&mut self, report: Report) {
        self.facts.extend(ending_facts(report));
        let [objective, gap] = ending_cells(report);
        self.outline.line(format!("objective {objective}, gap {gap}"));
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

/// The objective and the gap.
pub(super) fn ending_cells(report: Report) -> [String; 2] {
    let remark = if report.converged { "" } else { " (stopped short)" };
    [decimals(report.objective, 4), decimals(report.gap, 4) + remark]
}

/// The main settings of a ranker or a tagger.
pub(super) fn method_and_c(method: Option<Method>, c: Option<f64>) -> String {
    format!("{}, C {}", method.map_or(String::new(), |method| method.to_string()), c.unwrap_or(1.0))
}
