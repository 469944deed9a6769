//! Format 1 of how a table's columns became features.
//!
//! The order of a column's features is part of the format too. `learn/src/columns/coding.rs` states it.

use crate::stored::tensor;
use polycone_learn::columns::date_rule::DateRule;
use polycone_learn::columns::dates::DateOrder;
use polycone_learn::columns::number_rule::NumberRule;
use polycone_learn::columns::{self, ColumnKind, coding, encoding};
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoding: Option<Encoding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    set_aside: Vec<usize>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl From<columns::Schema> for Schema {
    fn from(schema: columns::Schema) -> Self {
        let columns::Schema { width, names, label_name, label_position, zero_based, used, encoding, set_aside } =
            schema;
        Self {
            width,
            names,
            label_name,
            label_position,
            zero_based,
            used,
            encoding: encoding.map(Into::into),
            set_aside,
        }
    }
}

impl From<Schema> for columns::Schema {
    fn from(stored: Schema) -> Self {
        let Schema { width, names, label_name, label_position, zero_based, used, encoding, set_aside } = stored;
        Self {
            width,
            names,
            label_name,
            label_position,
            zero_based,
            used,
            encoding: encoding.map(Into::into),
            set_aside,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Encoding {
    columns: Vec<Column>,
    missing: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    rejects_empty_rows: bool,
}

impl From<encoding::Encoding> for Encoding {
    fn from(encoding::Encoding { codings, missing, rejects_empty_rows }: encoding::Encoding) -> Self {
        let column =
            |coding::Coding { kind, missing, rule, spellings }| Column { kind, missing, rule: rule.into(), spellings };
        Self { columns: codings.into_iter().map(column).collect(), missing, rejects_empty_rows }
    }
}

impl From<Encoding> for encoding::Encoding {
    fn from(Encoding { columns, missing, rejects_empty_rows }: Encoding) -> Self {
        let coding =
            |Column { kind, missing, rule, spellings }| coding::Coding { kind, missing, rule: rule.into(), spellings };
        Self { codings: columns.into_iter().map(coding).collect(), missing, rejects_empty_rows }
    }
}

#[derive(Serialize, Deserialize)]
struct Column {
    kind: ColumnKind,
    missing: usize,
    rule: Rule,
    #[serde(default, skip_serializing_if = "is_default")]
    spellings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    LeftOut,
    Number {
        fill: f32,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        unit: String,
        #[serde(default, skip_serializing_if = "is_default")]
        origin: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        range: Option<[f32; 2]>,
        #[serde(default, skip_serializing_if = "is_default")]
        has_decimal_comma: bool,
    },
    YesNo {
        fill: f32,
    },
    /// `rare` is `None` where any other word is a rare one.
    Category {
        levels: Vec<String>,
        rare: Option<Vec<String>>,
    },
    Date {
        day_first: Option<bool>,
        range: [f64; 2],
        fill: f64,
        cycles: Vec<f64>,
        #[serde(default, skip_serializing_if = "is_default")]
        is_exact: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        offset: Option<i32>,
    },
}

impl From<coding::Rule> for Rule {
    fn from(rule: coding::Rule) -> Self {
        match rule {
            coding::Rule::LeftOut => Self::LeftOut,
            coding::Rule::Number(NumberRule { fill, unit, origin, range, has_decimal_comma }) => {
                Self::Number { fill, unit, origin, range, has_decimal_comma }
            }
            coding::Rule::YesNo { fill } => Self::YesNo { fill },
            coding::Rule::Category { levels, rare: coding::Rare::Listed(rare) } => {
                Self::Category { levels, rare: Some(rare) }
            }
            coding::Rule::Category { levels, rare: coding::Rare::Countless } => Self::Category { levels, rare: None },
            coding::Rule::Date(DateRule { order, range, fill, cycles, is_exact, offset }) => Self::Date {
                day_first: order.map(|order| order == DateOrder::DayFirst),
                range,
                fill,
                cycles,
                is_exact,
                offset,
            },
        }
    }
}

impl From<Rule> for coding::Rule {
    fn from(stored: Rule) -> Self {
        match stored {
            Rule::LeftOut => Self::LeftOut,
            Rule::Number { fill, unit, origin, range, has_decimal_comma } => {
                Self::Number(NumberRule { fill, unit, origin, range, has_decimal_comma })
            }
            Rule::YesNo { fill } => Self::YesNo { fill },
            Rule::Category { levels, rare } => {
                Self::Category { levels, rare: rare.map_or(coding::Rare::Countless, coding::Rare::Listed) }
            }
            Rule::Date { day_first, range, fill, cycles, is_exact, offset } => {
                let order =
                    day_first.map(|day_first| if day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst });
                Self::Date(DateRule { order, range, fill, cycles, is_exact, offset })
            }
        }
    }
}
