//! The top level of a YAML file, as text. Working on the parser's events keeps a class called `no` or `007` as it is
//! written, and never expands an alias.

use crate::Result;
use crate::error::{At, ensure};
use std::collections::HashMap;
use std::path::Path;
use yaml_rust2::parser::{Event, Parser};

const MAX_DEPTH: usize = 100;

/// What lies under one key.
#[derive(Default)]
pub struct Field {
    pub scalars: Vec<String>,
    /// Whether the scalars alternate as keys and values.
    pub is_mapping: bool,
}

/// By their keys, in lower case.
pub type Fields = HashMap<String, Field>;

pub fn top_level(content: &str, path: &Path) -> Result<Fields> {
    let mut parser = Parser::new_from_str(content);
    let mut fields = Fields::new();
    let mut depth = 0;
    let mut key: Option<String> = None;
    loop {
        let (event, marker) = parser.next_token().map_err(|error| {
            At::line(path, error.marker().line()).error(format!("it is not valid YAML: {}", error.info()))
        })?;
        let at = At::line(path, marker.line());
        let field = key.clone().map(|key| fields.entry(key).or_default());
        match (event, field) {
            (Event::StreamEnd, _) => return Ok(fields),
            (Event::Scalar(text, ..), None) => {
                key = Some(text.to_lowercase());
                continue;
            }
            (Event::Scalar(text, ..), Some(field)) => field.scalars.push(text),
            (Event::MappingStart(..), Some(field)) => {
                field.is_mapping = true;
                depth += 1;
            }
            (Event::MappingStart(..) | Event::SequenceStart(..), _) => depth += 1,
            (Event::MappingEnd | Event::SequenceEnd, _) => depth -= 1,
            (Event::Alias(_), _) => return Err(at.error("YAML aliases are not read; write the value out")),
            _ => {}
        }
        ensure!(depth <= MAX_DEPTH, at, "it is nested more than {MAX_DEPTH} deep");
        if depth <= 1 {
            key = None;
        }
    }
}
