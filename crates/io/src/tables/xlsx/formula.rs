//! Calculating the formulas that a program wrote without their values.
//!
//! Only arithmetic on the sheet's own numbers is known, by recursive descent with Excel's precedence: negation, `%`, `^`,
//! `*` and `/`, `+` and `-`. `IF` chooses between two numbers by a comparison.

use polycone_learn::columns::units::PERCENT_PER_UNIT;
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// A cell's row and column, from 0.
pub type Position = [u32; 2];

/// Excel's limit on nesting, which here counts the cells that a formula goes through too.
const MAX_DEPTH: usize = 64;
const LETTERS: u32 = 26;
/// Each with the outcomes for which it holds. The longer symbols come first.
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<>", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];
/// Excel compares 15 significant digits, so numbers that differ by this share of their size are equal.
const MAX_ROUNDING: f64 = 1e-15;

/// What a formula finds in another cell.
pub enum Operand {
    Number(f64),
    Empty,
    Text,
}

/// The sheet that a formula refers to. `None` means that a value cannot be had.
pub trait Operands {
    fn at(&mut self, position: Position, depth: usize) -> Option<Operand>;
    /// The filled cells of a range.
    fn within(&mut self, corners: [Position; 2]) -> Option<Vec<Position>>;
}

struct Parser<'a> {
    rest: &'a str,
    sheet: &'a mut dyn Operands,
    depth: usize,
}

/// The formula's value, with NaN for an error such as a division by zero. `None` if it is more than arithmetic.
pub fn calculate(formula: &str, sheet: &mut dyn Operands, depth: usize) -> Option<f64> {
    let mut parser = Parser { rest: formula, sheet, depth };
    parser.take("=");
    let value = parser.sum()?;
    parser.rest.trim().is_empty().then_some(if value.is_finite() { value } else { f64::NAN })
}

fn apply(function: &str, values: &[f64]) -> Option<f64> {
    let total = || values.iter().sum::<f64>();
    let value = match (function.to_ascii_uppercase().as_str(), values) {
        ("SUM", _) => total(),
        ("AVERAGE", _) => total() / values.len() as f64,
        ("PRODUCT", [_, ..]) => values.iter().product(),
        ("MIN", _) => values.iter().copied().reduce(f64::min).unwrap_or(0.0),
        ("MAX", _) => values.iter().copied().reduce(f64::max).unwrap_or(0.0),
        ("ABS", [x]) => x.abs(),
        ("SQRT", [x]) => x.sqrt(),
        ("EXP", [x]) => x.exp(),
        ("LN", [x]) => x.ln(),
        ("LOG10", [x]) => x.log10(),
        ("INT", [x]) => x.floor(),
        ("POWER", [x, y]) => x.powf(*y),
        ("MOD", [x, y]) => x - y * (x / y).floor(),
        ("ROUND", [x, digits]) => {
            let scale = 10_f64.powf(digits.trunc());
            // Excel rounds the decimal number, in which 1.005 is a tie.
            (x * scale * (1.0 + f64::EPSILON)).round() / scale
        }
        _ => return None,
    };
    Some(if values.iter().any(|value| value.is_nan()) { f64::NAN } else { value })
}

impl<'a> Parser<'a> {
    fn take(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_wanted: fn(&char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|letter| !is_wanted(&letter)).unwrap_or(self.rest.len()));
        taken
    }

    /// What `parse` gives. If that is nothing, nothing is taken.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.rest;
        self.rest = start.trim_start();
        let parsed = parse(self);
        if parsed.is_none() {
            self.rest = start;
        }
        parsed
    }

    fn sum(&mut self) -> Option<f64> {
        self.depth += 1;
        let mut value = if self.depth <= MAX_DEPTH { self.product()? } else { return None };
        loop {
            if self.take("+") {
                value += self.product()?;
            } else if self.take("-") {
                value -= self.product()?;
            } else {
                self.depth -= 1;
                return Some(value);
            }
        }
    }

    fn product(&mut self) -> Option<f64> {
        let mut value = self.power()?;
        loop {
            if self.take("*") {
                value *= self.power()?;
            } else if self.take("/") {
                value /= self.power()?;
            } else {
                return Some(value);
            }
        }
    }

    fn power(&mut self) -> Option<f64> {
        let mut value = self.signed()?;
        while self.take("^") {
            value = value.powf(self.signed()?);
        }
        Some(value)
    }

    fn signed(&mut self) -> Option<f64> {
        self.take("+");
        let sign = if self.take("-") { -1.0 } else { 1.0 };
        let value = sign * self.operand()?;
        Some(if self.take("%") { value / PERCENT_PER_UNIT } else { value })
    }

    fn operand(&mut self) -> Option<f64> {
        if self.take("(") {
            return self.sum().filter(|_| self.take(")"));
        }
        let call =
            |parser: &mut Self| Some(parser.take_while(char::is_ascii_alphanumeric)).filter(|_| parser.take("("));
        if let Some(function) = self.attempt(call) {
            return if function.eq_ignore_ascii_case("IF") {
                self.choice()
            } else {
                apply(function, &self.arguments()?)
            };
        }
        if let Some(position) = self.attempt(Self::reference) {
            return match self.sheet.at(position, self.depth)? {
                Operand::Number(value) => Some(value),
                Operand::Empty => Some(0.0),
                Operand::Text => None,
            };
        }
        let rest = self.rest.trim_start();
        let (value, length) = fast_float2::parse_partial(rest).ok()?;
        self.rest = &rest[length..];
        Some(value)
    }

    /// The rest of `IF(A1>0,1,0)`. An error counts only in the comparison, or in the number that is chosen.
    fn choice(&mut self) -> Option<f64> {
        let left = self.sum()?;
        let (_, holds) = COMPARISONS.into_iter().find(|(symbol, _)| self.take(symbol))?;
        let right = self.sum().filter(|_| self.take(","))?;
        let if_true = self.sum().filter(|_| self.take(","))?;
        let if_false = self.sum().filter(|_| self.take(")"))?;
        let is_rounding = (left - right).abs() <= MAX_ROUNDING * left.abs();
        let order = if is_rounding { Some(Equal) } else { left.partial_cmp(&right) };
        Some(order.map_or(f64::NAN, |order| if holds.contains(&order) { if_true } else { if_false }))
    }

    /// `B2` or `$B$2`.
    fn reference(&mut self) -> Option<Position> {
        self.take("$");
        let add = |column: u32, letter: u8| {
            column.checked_mul(LETTERS)?.checked_add(u32::from(letter.to_ascii_uppercase() - b'A') + 1)
        };
        let column = self.take_while(char::is_ascii_alphabetic).bytes().try_fold(0, add)?;
        self.take("$");
        let row: u32 = self.take_while(char::is_ascii_digit).parse().ok()?;
        Some([row.checked_sub(1)?, column.checked_sub(1)?])
    }

    /// A range, or a cell that is a whole argument.
    fn range(&mut self) -> Option<[Position; 2]> {
        let first = self.reference()?;
        let last = if self.take(":") { self.reference()? } else { first };
        self.rest.trim_start().starts_with([',', ')']).then_some([first, last])
    }

    /// The numbers up to the closing bracket. Those of a range leave out its text and its empty cells.
    fn arguments(&mut self) -> Option<Vec<f64>> {
        let mut values = Vec::new();
        loop {
            match self.attempt(Self::range) {
                Some(corners) => {
                    for position in self.sheet.within(corners)? {
                        if let Operand::Number(value) = self.sheet.at(position, self.depth)? {
                            values.push(value);
                        }
                    }
                }
                None => values.push(self.sum()?),
            }
            if !self.take(",") {
                return self.take(")").then_some(values);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One row: 2, 3, a word and an empty cell.
    struct Row;

    impl Operands for Row {
        fn at(&mut self, [_, column]: Position, _: usize) -> Option<Operand> {
            Some(match column {
                0 | 1 => Operand::Number(f64::from(column) + 2.0),
                2 => Operand::Text,
                _ => Operand::Empty,
            })
        }

        fn within(&mut self, [first, last]: [Position; 2]) -> Option<Vec<Position>> {
            Some((first[1]..=last[1]).map(|column| [0, column]).collect())
        }
    }

    #[test]
    fn arithmetic_is_excels_and_anything_else_is_refused() {
        for (formula, value) in [
            ("A1+$B$1*2", 8.0),
            ("= (A1 + b1) / 2 - D1", 2.5),
            ("-A1^2", 4.0),
            ("2^3^2", 64.0),
            ("50%*1E+1", 5.0),
            ("AVERAGE(A1:D1)", 2.5),
            ("SUM(A1:B1,C1,MAX(A1*2,B1))", 9.0),
            ("IF(D1=0,5,A1/D1)+IF(A1>=B1,10,IF(0.1+0.2<>0.3,100,1))", 6.0),
            ("ROUND(1.005,2)", 1.01),
            ("LOG10(100)+MOD(-1,B1)", 4.0),
        ] {
            assert_eq!(calculate(formula, &mut Row, 0), Some(value), "{formula}");
        }
        assert!(calculate("A1/D1", &mut Row, 0).is_some_and(f64::is_nan));
        for formula in
            ["C1+1", "Sheet2!A1", "A1&B1", "IF(A1>1,C1,0)", "IF(A1>1,1)", "(A1", "A1:B1", "", &"(".repeat(9999)]
        {
            assert_eq!(calculate(formula, &mut Row, 0), None, "{formula}");
        }
    }
}
