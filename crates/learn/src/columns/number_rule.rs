//! A column of numbers, in the unit that it had in training.

use super::error::{ColumnError, quoted};
use super::frame::{Cells, Column, Words, unusable};
use super::note::ColumnFinding;
use super::numerals::Mark;
use super::quantities::{Quantities, amount_in};
use super::units::{self, DAYS, PERCENT, PERCENT_PER_UNIT};
use super::value::Value;
use crate::{Remedy, stats};
use std::borrow::Cow;

/// Numbers that are this many times larger than their range keep under ten bits of their differences in single
/// precision, and are counted from their median.
const MAX_SIZE_OVER_RANGE: f64 = (1 << 14) as f64;
/// A constant that was calculated varies by these shares of its size, which must not be taken for differences. Large
/// numbers differ by less than the second share on purpose, but then by at least the third amount.
const DOUBLE_ROUNDING: f64 = 8.0 * f64::EPSILON;
const SINGLE_ROUNDING: f64 = 4.0 * f32::EPSILON as f64;
const MIN_MEANT_DIFFERENCE: f64 = 0.01;
/// From here on, single precision skips whole numbers.
pub const MAX_EXACT_SINGLE: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// New numbers are only taken for a hundred times as much if they then stay under this multiple of training's largest.
const MAX_EXCESS: f64 = 1.5;
/// Without training's range, only a median above this shows that its plain numbers were no fractions.
const MAX_FRACTION: f64 = 10.0;
/// Training's plain numbers were days if new durations are within this factor of them. Hours would be 24 times more.
const MAX_DAYS_RATIO: f64 = 12.0;

/// The feature is the number less the `origin`, with the median for a missing one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NumberRule {
    /// The median feature.
    pub fill: f32,
    /// What is written beside the number.
    pub unit: String,
    /// Zero, unless the numbers differ by too little for their size.
    pub origin: f64,
    /// The least and the greatest feature in training. The first models do not have it.
    pub range: Option<[f32; 2]>,
    /// Whether the numbers had their unit and a decimal comma.
    pub has_decimal_comma: bool,
}

/// The least and the greatest of the values that are not NaN.
pub fn min_max(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let widen = |[least, greatest]: [f64; 2], value: f64| [least.min(value), greatest.max(value)];
    let [least, greatest] = values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen);
    (least <= greatest).then_some([least, greatest])
}

fn max_magnitude([least, greatest]: [f64; 2]) -> f64 {
    least.abs().max(greatest.abs())
}

/// Whether single precision would blur the differences between numbers with this least and greatest value.
pub fn needs_origin(range @ [least, greatest]: [f64; 2]) -> bool {
    let [size, width] = [max_magnitude(range), greatest - least];
    let is_rounding =
        width <= DOUBLE_ROUNDING * size || (width <= SINGLE_ROUNDING * size && width < MIN_MEANT_DIFFERENCE);
    !is_rounding && size > MAX_SIZE_OVER_RANGE * width
}

/// Whether a column that starts with these `values` is sure to do without double precision.
pub fn fits_single_precision(values: impl IntoIterator<Item = f64>) -> bool {
    min_max(values).is_some_and(|range @ [least, greatest]| {
        max_magnitude(range) < MAX_EXACT_SINGLE && max_magnitude(range) <= MAX_SIZE_OVER_RANGE * (greatest - least)
    })
}

/// The upper median of the values that are not NaN.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut known: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    let middle = known.len() / 2;
    (!known.is_empty()).then(|| *known.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The median size of the values that are not zero.
fn median_magnitude(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    median(values.into_iter().map(f64::abs).filter(|&size| size > 0.0))
}

/// How many times larger the one is than the other.
fn ratio(a: f64, b: f64) -> f64 {
    (a / b).max(b / a)
}

/// Whether a hundred times the `size` is nearer to the `usual` one than it is itself.
fn is_nearer_in_percent(size: f64, usual: f64) -> bool {
    ratio(PERCENT_PER_UNIT * size, usual) < ratio(size, usual)
}

/// A cell's number, and whether it was written with a unit.
#[derive(Clone, Copy)]
struct Amount {
    value: f64,
    has_unit: bool,
}

fn values_of(amounts: &[Amount], has_unit: bool) -> impl Iterator<Item = f64> + Clone {
    amounts.iter().filter(move |amount| amount.has_unit == has_unit).map(|amount| amount.value)
}

/// Each row's amount in the `unit`, with NaN for a missing one. Any other unit is refused.
fn amounts(
    column: &Column,
    words: &Words,
    quantities: &Quantities<'_>,
    unit: &str,
) -> Result<Vec<Amount>, ColumnError> {
    let has_numbers = quantities.filled().any(|value| value.quantity().is_some());
    let plain = |value: f64| Ok(Amount { value, has_unit: false });
    let read = |(&value, cell): (&Value<'_>, &String)| match (value, amount_in(value, unit)) {
        (Value::Missing, _) => plain(f64::NAN),
        (Value::Number { amount, unit: "" }, _) => plain(amount),
        // A column of ones and zeros may come back as True and False.
        (Value::Bool(is_yes), _) if !has_numbers => plain(is_yes.into()),
        (_, Some(value)) => Ok(Amount { value, has_unit: true }),
        (Value::Number { .. } | Value::Duration(_), _) if !unit.is_empty() => {
            Err(format!("is {}, and its unit is {}", quoted(cell), quoted(unit)))
        }
        _ => Err(format!("is {}, which is not a number", quoted(cell))),
    };
    let distinct: Vec<_> = quantities.values.iter().zip(&words.distinct).map(read).collect();
    words.by_row(&distinct).map_err(|(row, cause)| column.error(row, &cause, Remedy::GiveColumnKind))
}

/// A unit that new cells may have although training's had none: a format that shows it is lost in many a file.
fn adopted_unit<'a>(quantities: &Quantities<'a>) -> Option<&'a str> {
    let unit = quantities.likeliest_unit()?;
    let is_everywhere = || quantities.filled().all(|value| amount_in(value, unit).is_some());
    let is_unit = units::is_money_or_percent(unit) || quantities.shared_unit().is_some() || is_everywhere();
    (is_unit && !units::is_multiplier(unit)).then_some(unit)
}

impl NumberRule {
    /// `None` if the column is empty.
    pub fn fit(column: &Column, missing: &[String]) -> Result<Option<Self>, ColumnError> {
        let mut rule = Self::default();
        let mut values = match &column.cells {
            Cells::Words(words) => {
                let quantities = Quantities::new(column, words, Mark::Point, missing);
                let is_of_times = quantities.filled().all(|value| matches!(value, Value::Time(_)));
                rule.unit = quantities.shared_unit().or(is_of_times.then_some(DAYS)).unwrap_or_default().into();
                rule.has_decimal_comma = !rule.unit.is_empty() && quantities.mark == Mark::Comma;
                rule.in_own_unit(&amounts(column, words, &quantities, &rule.unit)?, column, &mut Vec::new())
            }
            cells => cells.to_doubles(),
        };
        blank_missing_numbers(&mut values, missing);
        let Some(range) = min_max(values.iter().copied()) else { return Ok(None) };
        if needs_origin(range) {
            rule.origin = median(values.iter().copied()).unwrap_or_default();
        }
        let features = rule.features(&values);
        refuse_unusable(column, &features)?;
        rule.fill = stats::plain_quantile(features.into_iter().filter(|value| !value.is_nan()), 0.5);
        rule.range = Some(range.map(|end| (end - rule.origin) as f32));
        Ok(Some(rule))
    }

    fn features(&self, values: &[f64]) -> Vec<f32> {
        values.iter().map(|value| (value - self.origin) as f32).collect()
    }

    /// Each row's feature, with NaN for a missing one.
    pub fn read<'a>(
        &self,
        column: &'a Column,
        missing: &[String],
        notes: &mut Vec<ColumnFinding>,
    ) -> Result<Cow<'a, [f32]>, ColumnError> {
        let is_as_written = self.origin == 0.0 && self.unit != PERCENT && missing.is_empty();
        let features = match &column.cells {
            Cells::Numbers(values) if is_as_written => Cow::Borrowed(&values[..]),
            Cells::Doubles(values) if is_as_written => self.features(values).into(),
            _ => self.features(&self.values(column, missing, notes)?).into(),
        };
        refuse_unusable(column, &features)?;
        Ok(features)
    }

    fn values(
        &self,
        column: &Column,
        missing: &[String],
        notes: &mut Vec<ColumnFinding>,
    ) -> Result<Vec<f64>, ColumnError> {
        // The first models compared the user's words for a missing value only with text.
        let missing_numbers = if self.range.is_some() { missing } else { &[] };
        let Cells::Words(words) = &column.cells else {
            let mut values = column.cells.to_doubles();
            blank_missing_numbers(&mut values, missing_numbers);
            let amounts: Vec<_> = values.into_iter().map(|value| Amount { value, has_unit: false }).collect();
            return Ok(self.in_own_unit(&amounts, column, notes));
        };
        let usual_mark = if self.has_decimal_comma { Mark::Comma } else { Mark::Point };
        let quantities = Quantities::new(column, words, usual_mark, missing);
        let mut values = match self.unit.is_empty().then(|| adopted_unit(&quantities)).flatten() {
            Some(unit) => self.without_unit(&amounts(column, words, &quantities, unit)?, unit, column, notes)?,
            None => self.in_own_unit(&amounts(column, words, &quantities, &self.unit)?, column, notes),
        };
        blank_missing_numbers(&mut values, missing_numbers);
        Ok(values)
    }

    /// The typical and the largest size of training's numbers.
    fn sizes(&self) -> Option<[f64; 2]> {
        let largest = max_magnitude(self.range?.map(|end| f64::from(end) + self.origin));
        let median = (f64::from(self.fill) + self.origin).abs();
        Some([if median > 0.0 { median } else { largest / 2.0 }, largest])
    }

    /// Whether training's numbers were a hundred times these `values`.
    fn counted_in_percent(&self, values: impl Iterator<Item = f64> + Clone) -> bool {
        let (Some(size), Some([usual, largest])) = (median_magnitude(values.clone()), self.sizes()) else {
            return false;
        };
        let has_fractions = values.into_iter().any(|value| value.fract().abs() > 0.0);
        let fits_as_it_is = self.range.is_some_and(|[least, _]| size >= f64::from(least) + self.origin);
        let fits_in_percent = PERCENT_PER_UNIT * size <= MAX_EXCESS * largest;
        is_nearer_in_percent(size, usual) && fits_in_percent && (has_fractions || !fits_as_it_is)
    }

    /// In a column of percentages, a plain 0.36 may be 36%: that is how spreadsheets hand it to other programs. The
    /// column's own percentages settle it, or else training's.
    fn in_own_unit(&self, amounts: &[Amount], column: &Column, notes: &mut Vec<ColumnFinding>) -> Vec<f64> {
        let plain = values_of(amounts, false);
        let are_fractions = self.unit == PERCENT
            && match [false, true].map(|has_unit| median_magnitude(values_of(amounts, has_unit))) {
                [Some(size), Some(usual)] => is_nearer_in_percent(size, usual) && size < MAX_EXCESS,
                _ => self.counted_in_percent(plain),
            };
        if are_fractions {
            notes.push(ColumnFinding::FractionsAsPercent { column: column.title() });
        }
        let factor = if are_fractions { PERCENT_PER_UNIT } else { 1.0 };
        amounts.iter().map(|amount| if amount.has_unit { amount.value } else { factor * amount.value }).collect()
    }

    /// Amounts in a `unit` that training's numbers did not have. 36% is 0.36 unless those were more like 36.
    fn without_unit(
        &self,
        amounts: &[Amount],
        unit: &str,
        column: &Column,
        notes: &mut Vec<ColumnFinding>,
    ) -> Result<Vec<f64>, ColumnError> {
        let size = median_magnitude(values_of(amounts, true));
        if let (DAYS, Some(size), Some([usual, _])) = (unit, size, self.sizes())
            && ratio(size, usual) > MAX_DAYS_RATIO
        {
            let row = amounts.iter().position(|amount| amount.has_unit).unwrap_or(0);
            return Err(column.error(row, "is a duration, and in training had plain numbers in some other unit", None));
        }
        let fractions = values_of(amounts, true).map(|value| value / PERCENT_PER_UNIT);
        let median = f64::from(self.fill).abs();
        let were_fractions = || match self.range {
            Some(_) => !self.counted_in_percent(fractions),
            None => {
                median <= MAX_FRACTION || size.is_none_or(|size| !is_nearer_in_percent(size / PERCENT_PER_UNIT, median))
            }
        };
        let is_divided = unit == PERCENT && were_fractions();
        notes.push(if is_divided {
            ColumnFinding::PercentAsFractions { column: column.title() }
        } else {
            ColumnFinding::UnitDropped { column: column.title(), unit: quoted(unit) }
        });
        let divisor = if is_divided { PERCENT_PER_UNIT } else { 1.0 };
        Ok(amounts.iter().map(|amount| if amount.has_unit { amount.value / divisor } else { amount.value }).collect())
    }

    /// The number that a `feature` stands for.
    pub fn format_value(&self, feature: f32) -> String {
        if self.origin == 0.0 { feature.to_string() } else { (self.origin + f64::from(feature)).to_string() }
    }

    /// What is done with the column, in a few words.
    pub fn treatment(&self) -> String {
        match self.unit.as_str() {
            _ if self.origin != 0.0 => format!("counted from {}", self.origin),
            "" => "used as it is".into(),
            DAYS => "used in days".into(),
            unit => format!("used without its {unit:?}"),
        }
    }
}

/// Makes NaN of the numbers that are among the user's words for a `missing` value, however they are spelled.
fn blank_missing_numbers(values: &mut [f64], missing: &[String]) {
    for number in missing.iter().filter_map(|word| word.parse::<f64>().ok()) {
        let rounded = f64::from(number as f32);
        let is_missing = |value: f64| value == number || (number.abs() < MAX_EXACT_SINGLE && value == rounded);
        values.iter_mut().filter(|value| is_missing(**value)).for_each(|value| *value = f64::NAN);
    }
}

fn refuse_unusable(column: &Column, features: &[f32]) -> Result<(), ColumnError> {
    let flaw = |(row, &value): (usize, &f32)| Some((row, unusable(value).filter(|_| !value.is_nan())?));
    match features.iter().enumerate().find_map(flaw) {
        Some((row, cause)) => Err(column.error(row, cause, Remedy::GiveColumnKind)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_differences_need_an_origin_and_rounding_does_not() {
        for range in [[4e9, 4e9 + 1.0], [1.79e9, 1.79e9 + 0.5], [48.8566, 48.8567], [-1e14 - 1.0, -1e14]] {
            assert!(needs_origin(range), "{range:?}");
        }
        for range in [[0.3, 0.1 + 0.2], [0.999_999_94, 1.000_000_12], [7.0, 7.0], [0.0, 0.0], [2020.0, 2021.0]] {
            assert!(!needs_origin(range), "{range:?}");
        }
    }
}
