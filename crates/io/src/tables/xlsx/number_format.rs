//! What a cell's number format (ECMA-376, part 1, §18.8.31) says of its value: its unit, or that it is a code.
//!
//! A number is written as the sheet shows it, but is never rounded, and a negative one always starts with a minus sign.

use polycone_learn::columns::units::{self, PERCENT, PERCENT_PER_UNIT};
use polycone_learn::columns::value::Value;

/// Excel keeps this many digits, so any beyond them come from multiplying by 100.
const SIGNIFICANT_DIGITS: usize = 15;
/// Excel's limit on a format's length.
const MAX_CODE_BYTES: usize = 255;
const PLACEHOLDERS: [char; 3] = ['0', '#', '?'];
const DIGITS_PER_GROUP: usize = 3;
/// The built-in formats that show the currency of the reader's own country, which the file does not name.
pub const LOCAL_CURRENCY_IDS: [u32; 6] = [5, 6, 7, 8, 42, 44];

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// A digit's placeholder, a mark, or a letter of a date or of an exponent.
    Symbol(char),
    Literal(char),
}

/// The tokens of the last section for positive numbers. Conditions choose among sections by size, and the last has the
/// most digits.
fn tokens(code: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut has_condition = false;
    let mut letters = code.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ';' if has_condition => (tokens, has_condition) = (Vec::new(), false),
            ';' => break,
            '"' => tokens.extend(letters.by_ref().take_while(|&next| next != '"').map(Token::Literal)),
            '\\' => tokens.extend(letters.next().map(Token::Literal)),
            // Padding.
            '_' | '*' => _ = letters.next(),
            '[' => {
                let inside: String = letters.by_ref().take_while(|&next| next != ']').collect();
                has_condition |= inside.starts_with(['<', '>', '=']);
                // `[$€-407]` is a currency and a country.
                let currency = inside.strip_prefix('$').and_then(|rest| rest.split('-').next());
                tokens.extend(currency.unwrap_or("").chars().map(Token::Literal));
            }
            _ if letter.is_ascii_alphabetic() || "0#?.,%/@".contains(letter) => tokens.push(Token::Symbol(letter)),
            _ => tokens.push(Token::Literal(letter)),
        }
    }
    tokens
}

fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|&(Token::Symbol(letter) | Token::Literal(letter))| letter).collect()
}

fn is_placeholder(token: &Token) -> bool {
    matches!(token, Token::Symbol(letter) if PLACEHOLDERS.contains(letter))
}

#[derive(Clone, Default)]
pub struct NumberFormat {
    prefix: String,
    /// From the first digit's placeholder to the decimal point.
    whole: Vec<Token>,
    decimals: usize,
    suffix: String,
    is_percent: bool,
    /// Whether it shows more than a plain number does.
    has_meaning: bool,
    /// Whether it has the letters of a date or a time.
    pub is_of_time: bool,
    pub has_clock: bool,
}

impl NumberFormat {
    pub fn new(code: &str) -> Self {
        if code.len() > MAX_CODE_BYTES {
            return Self::default();
        }
        let tokens = tokens(&code.replace("General", "0"));
        let has_any = |symbols: &str| symbols.chars().any(|symbol| tokens.contains(&Token::Symbol(symbol)));
        let plain = Self { is_of_time: has_any("dmyhsDMYHS"), has_clock: has_any("hsHS"), ..Self::default() };
        let (Some(first), Some(last)) =
            (tokens.iter().position(is_placeholder), tokens.iter().rposition(is_placeholder))
        else {
            return plain;
        };
        let is_in_thousands = tokens.get(last + 1) == Some(&Token::Symbol(','));
        if plain.is_of_time || is_in_thousands || has_any("Ee/") {
            return plain;
        }
        let mut sides = tokens[first..=last].split(|&token| token == Token::Symbol('.'));
        let format = Self {
            prefix: text_of(&tokens[..first]).trim_start().into(),
            whole: sides.next().unwrap_or_default().into(),
            decimals: sides.flatten().filter(|&&token| token == Token::Symbol('0')).count(),
            suffix: text_of(&tokens[last + 1..]).trim_start_matches('.').trim_end().into(),
            is_percent: has_any(PERCENT),
            ..Self::default()
        };
        let example = format!("{}1{}", format.prefix, format.suffix);
        let has_unit = units::split(&example).is_some_and(|parts| !parts.unit.is_empty() && !parts.is_negative);
        if has_unit || format.is_code() { Self { has_meaning: true, ..format } } else { plain }
    }

    /// Whether it pads with zeros, or sets text before or among the digits, as identifiers have it.
    fn is_code(&self) -> bool {
        let zeros = self.whole.iter().filter(|&&token| token == Token::Symbol('0')).count();
        let splits_digits = self.whole.iter().any(|token| matches!(token, Token::Literal(letter) if *letter != ' '));
        // A word and a space, as in `Week 5`, only say what is counted.
        let has_letters = self.prefix.contains(char::is_alphabetic) && !self.prefix.ends_with(' ');
        let is_amount = self.decimals > 0 || self.whole.contains(&Token::Symbol(','));
        zeros > 1 || splits_digits || (has_letters && !is_amount)
    }

    /// The same format, unless it makes a number look like text, as `"S"0` and `000-0000` do.
    pub fn unless_text(self) -> Self {
        if Value::quantity_in(&self.show(1.0)).is_some() { self } else { Self { has_meaning: false, ..self } }
    }

    /// Fills the placeholders from the right.
    fn whole_part(&self, digits: &str) -> String {
        let is_grouped = self.whole.contains(&Token::Symbol(','));
        let mut unused = digits.chars().rev().peekable();
        let mut reversed = Vec::new();
        for &token in self.whole.iter().rev() {
            match token {
                Token::Symbol('0') => reversed.push(unused.next().unwrap_or('0')),
                Token::Symbol(',') => {}
                Token::Symbol(_) => reversed.extend(unused.next()),
                Token::Literal(letter) => reversed.push(letter),
            }
        }
        reversed.extend(unused);
        if is_grouped {
            reversed = Vec::from_iter(reversed.chunks(DIGITS_PER_GROUP)).join(&',');
        }
        reversed.into_iter().rev().collect::<String>().trim_start().into()
    }

    pub fn show(&self, value: f64) -> String {
        if !self.has_meaning || !value.is_finite() {
            return value.to_string();
        }
        let rounded = |size: f64| format!("{size:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(size);
        let size = if self.is_percent { rounded(PERCENT_PER_UNIT * value.abs()) } else { value.abs() }.to_string();
        let (whole, fraction) = size.split_once('.').unwrap_or((&size, ""));
        let sign = if value < 0.0 { "-" } else { "" };
        let point = if fraction.is_empty() && self.decimals == 0 { "" } else { "." };
        let Self { prefix, decimals, suffix, .. } = self;
        format!("{sign}{prefix}{}{point}{fraction:0<decimals$}{suffix}", self.whole_part(whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_can_be_left_a_number() {
        for (code, shown) in [("\"S\"0", "7"), ("000\\-0000", "7"), ("000", "007"), ("0\"%\"", "7%")] {
            assert_eq!(NumberFormat::new(code).unless_text().show(7.0), shown, "{code}");
        }
    }

    #[test]
    fn units_and_padding_are_shown_and_nothing_is_rounded() {
        for (code, value, shown) in [
            ("0%", 0.07, "7%"),
            ("0.0%", -0.36495, "-36.495%"),
            ("0\"%\"", 36.0, "36%"),
            ("\"$\"#,##0.00_);[Red]\\(\"$\"#,##0.00\\)", -2495.5, "-$2,495.50"),
            ("_-* #,##0.00\\ [$€-407]_-;\\-* #,##0.00\\ [$€-407]_-", 5.0, "5.00 €"),
            ("[$CHF]\\ #,##0", 1_234_567.0, "CHF 1,234,567"),
            ("General\" mm\"", 40.6, "40.6 mm"),
            ("\"Week \"0", 5.0, "5"),
            ("\"Gs\"#,##0", 1500.0, "1500"),
            ("00000", 158.0, "00158"),
            ("000\\-0000", 12_345.0, "001-2345"),
            ("\"ID-\"0000", 7.0, "ID-0007"),
            ("[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", 2_125_551_234.0, "(212) 555-1234"),
            ("#,##0.00;(#,##0.00)", -1234.0, "-1234"),
            ("0.0,\"k\"", 1500.0, "1500"),
            ("0.00E+00", 1500.0, "1500"),
            ("0.0\" kilometres\"", 1.25, "1.25"),
            ("General", 0.5, "0.5"),
        ] {
            assert_eq!(NumberFormat::new(code).show(value), shown, "{code}");
        }
    }
}
