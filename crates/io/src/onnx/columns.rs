//! A table's encoding as the start of a graph.

use polycone_learn::columns::coding::{Coding, Meaning, Rule, key};
use polycone_learn::columns::encoding::Encoding;
use polycone_learn::columns::frame::MISSING;
use polycone_learn::columns::value::ANSWERS;
use polycone_nn::onnx::{Attribute, DataType, Graph, Side};
use std::collections::BTreeSet;

const BY_COLUMN: [(&str, Attribute<'_>); 1] = [("axis", Attribute::Int(1))];

/// `X` is in double precision if single precision would have under a hundred values in some column's range.
const MIN_STEPS: f64 = 100.0;

/// The features, and the positions of the columns that the two inputs take.
pub struct Inputs {
    pub features: String,
    /// Columns that are all zero in a row without any value; none if the model does not reject such a row.
    pub presence: Vec<String>,
    pub numbers: Vec<usize>,
    pub words: Vec<usize>,
}

fn cast(graph: &Graph, values: &str, to: DataType) -> String {
    graph.op_with("Cast", &[values], &[("to", Attribute::Int(to as i64))])
}

fn double(graph: &Graph, value: f64) -> String {
    graph.constant(DataType::Double, &[], value.to_le_bytes().into())
}

pub fn side_by_side(graph: &Graph, parts: &[String]) -> String {
    graph.op_with("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &BY_COLUMN)
}

/// The `values` less the `origin`, which is taken off before they lose any precision.
fn counted_from(graph: &Graph, values: &str, origin: f64) -> String {
    let exact = graph.op("Sub", &[&cast(graph, values, DataType::Double), &double(graph, origin)]);
    cast(graph, &exact, DataType::Float)
}

fn filled(graph: &Graph, values: &str, fills: &[f32]) -> [String; 2] {
    let is_missing = graph.op("IsNaN", &[values]);
    let fills = graph.floats(&[fills.len()], fills);
    [graph.op("Where", &[&is_missing, &fills, values]), is_missing]
}

/// The features before the mark of a missing cell, and whether the cell is missing.
fn own_features(graph: &Graph, coding: &Coding, column: &str) -> (Vec<String>, String) {
    let (origin, fill) = match &coding.rule {
        Rule::Number(rule) => (rule.origin, rule.fill),
        Rule::Date(rule) => (rule.range[0], (rule.fill - rule.range[0]) as f32),
        _ => (0.0, 0.0),
    };
    let [value, is_missing] = filled(graph, &counted_from(graph, column, origin), &[fill]);
    let Rule::Date(rule) = &coding.rule else { return (vec![value], is_missing) };
    let [first, last] = rule.range.map(|day| graph.floats(&[], &[(day - origin) as f32]));
    let mut features = vec![graph.op("Clip", &[&value, &first, &last])];
    for &cycle in &rule.cycles {
        let length = graph.floats(&[], &[cycle as f32]);
        let turned = graph.op_with("Mod", &[&value, &length], &[("fmod", Attribute::Int(1))]);
        let phase = graph.op_by("Add", &turned, &[], &[(origin % cycle) as f32]);
        let angle = graph.op_by("Mul", &phase, &[], &[(std::f64::consts::TAU / cycle) as f32]);
        features.extend(["Cos", "Sin"].map(|operator| graph.op(operator, &[&angle])));
    }
    (features, is_missing)
}

fn needs_doubles(coding: &Coding) -> bool {
    let [least, greatest] = match &coding.rule {
        Rule::Number(rule) if rule.origin != 0.0 => {
            rule.range.unwrap_or_default().map(|end| rule.origin + f64::from(end))
        }
        Rule::Date(rule) if rule.is_exact => rule.range,
        _ => return false,
    };
    let step = f64::from(f32::EPSILON) * least.abs().max(greatest.abs());
    least < greatest && greatest - least < MIN_STEPS * step
}

/// ONNX compares text exactly, so each word is listed as it was written, in lower and upper case, and capitalised.
/// A number is listed without its padding too, and as a float.
fn spellings(coding: &Coding, missing: &[String]) -> Vec<String> {
    let mut words: Vec<&str> =
        MISSING.into_iter().chain(missing.iter().map(String::as_str)).chain(["NaN", "NaT"]).collect();
    words.extend(coding.listed_words());
    if matches!(coding.rule, Rule::YesNo { .. }) {
        words.extend(ANSWERS.as_flattened().iter().chain(&["1.0", "0.0"]));
    }
    let cases = |word: &str| {
        let lower = word.to_lowercase();
        let mut letters = lower.chars();
        let capitalised = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        [word.to_string(), word.to_uppercase(), capitalised, lower]
    };
    let written = || coding.listed_words().into_iter().chain(coding.spellings.iter().map(String::as_str));
    // Reading a table trims its cells, which `a, b` has a space in.
    let padded = written().flat_map(|word| [word.into(), format!(" {word}"), format!("{word} ")]);
    let numbers = written().filter(|word| word.parse::<f64>().is_ok()).flat_map(|word| [key(word), key(word) + ".0"]);
    words.into_iter().flat_map(cases).chain(padded).chain(numbers).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Each word is looked up, and picks a row of a table of features. The second value is 0 for a missing word, or else 1.
fn word_features(graph: &Graph, coding: &Coding, encoding: &Encoding, column: &str) -> [String; 2] {
    let meaning_of = coding.interpreter(&encoding.missing);
    let keys = spellings(coding, &encoding.missing);
    let mut meanings = vec![coding.unlisted_meaning()];
    let mut row_of = |word: &String| {
        let meaning = meaning_of(word.trim());
        let row = meanings.iter().position(|&known| known == meaning).unwrap_or(meanings.len());
        if row == meanings.len() {
            meanings.push(meaning);
        }
        row as i64
    };
    let rows: Vec<i64> = keys.iter().map(&mut row_of).collect();
    let mut table = vec![0.0; meanings.len() * coding.width()];
    for (features, &meaning) in table.chunks_mut(coding.width()).zip(&meanings) {
        coding.write_word(meaning, encoding.unseen_weight(), features);
    }
    let row = graph.look_up(column, &keys, &rows);
    let table = graph.floats(&[meanings.len(), coding.width()], &table);
    let picked = graph.op("Gather", &[&table, &row]);
    let are_present = Vec::from_iter(meanings.iter().map(|&meaning| f32::from(meaning != Meaning::Missing)));
    let presence = graph.op("Gather", &[&graph.floats(&[meanings.len()], &are_present), &row]);
    [graph.op_with("Flatten", &[&picked], &BY_COLUMN), presence]
}

/// Declares `X` for the numbers and dates, and `words` for the other columns that are used.
pub fn encode(graph: &Graph, encoding: &Encoding) -> Inputs {
    let used = (0..encoding.codings.len()).filter(|&position| encoding.codings[position].is_used());
    let (words, numbers): (Vec<usize>, Vec<usize>) =
        used.partition(|&position| encoding.codings[position].is_of_words());
    let precision = if encoding.codings.iter().any(needs_doubles) { DataType::Double } else { DataType::Float };
    for (name, data_type, columns) in [("X", precision, &numbers), ("words", DataType::String, &words)] {
        if !columns.is_empty() {
            graph.input_of(name, data_type, &[Side::Free("rows"), Side::Fixed(columns.len())]);
        }
    }
    let (features, is_missing, mut presence) = if encoding.is_plain() {
        let fill = |coding: &Coding| if let Rule::Number(rule) = &coding.rule { rule.fill } else { 0.0 };
        let [features, is_missing] = filled(graph, "X", &Vec::from_iter(encoding.codings.iter().map(fill)));
        (features, vec![is_missing], Vec::new())
    } else {
        column_by_column(graph, encoding, &numbers, &words)
    };
    if encoding.rejects_empty_rows {
        presence.extend(is_missing.iter().map(|own| cast(graph, &graph.op("Not", &[own]), DataType::Float)));
    } else {
        presence.clear();
    }
    Inputs { features, presence, numbers, words }
}

/// The features, whether each number is missing, and the presence of each word.
fn column_by_column(
    graph: &Graph,
    encoding: &Encoding,
    numbers: &[usize],
    words: &[usize],
) -> (String, Vec<String>, Vec<String>) {
    let mut parts = Vec::new();
    let mut are_missing = Vec::new();
    let mut presence = Vec::new();
    for (position, coding) in encoding.codings.iter().enumerate().filter(|(_, coding)| coding.is_used()) {
        let (input, columns) = if coding.is_of_words() { ("words", words) } else { ("X", numbers) };
        let place = graph.ints(&[columns.partition_point(|&other| other < position) as i64]);
        let column = graph.op_with("Gather", &[input, &place], &BY_COLUMN);
        if coding.is_of_words() {
            let [features, is_present] = word_features(graph, coding, encoding, &column);
            parts.push(features);
            presence.push(is_present);
        } else {
            let (features, is_missing) = own_features(graph, coding, &column);
            parts.extend(features);
            parts.extend(coding.marks_missing().then(|| cast(graph, &is_missing, DataType::Float)));
            are_missing.push(is_missing);
        }
    }
    (side_by_side(graph, &parts), are_missing, presence)
}
