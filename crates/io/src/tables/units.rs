//! Numbers that are written with their unit, as in `40.6 mm`, `12%` and `$1,200`.

use crate::numerals::Mark;

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];
/// What is longer is more likely a word of a phrase.
const LONGEST_UNIT: usize = 8;

/// The cell's number and its unit, which may be empty.
pub fn split(cell: &str) -> (&str, &str) {
    if let Some(number) = cell.strip_prefix(CURRENCIES) {
        return (number.trim_start(), &cell[..cell.len() - number.len()]);
    }
    let end = cell.rfind(|letter: char| letter.is_ascii_digit()).map_or(cell.len(), |last| last + 1);
    (&cell[..end], cell[end..].trim_start())
}

/// The unit that over half of these distinct cells have after or before a number.
pub fn shared_by<'a>(cells: &[&'a str], mark: Mark) -> Option<&'a str> {
    let unit_of = |cell: &&'a str| {
        let (number, unit) = split(cell);
        let is_unit = (1..=LONGEST_UNIT).contains(&unit.chars().count()) && !unit.starts_with(['+', '-', '.', ')']);
        (is_unit && mark.parse::<f32>(number).is_some()).then_some(unit)
    };
    let first = cells.iter().find_map(unit_of)?;
    let count = cells.iter().filter(|cell| unit_of(cell) == Some(first)).count();
    (count > 1 && 2 * count > cells.len()).then_some(first)
}

/// The cell without `unit`. Any other unit stays, and keeps it from being read as a number.
pub fn without<'a>(cell: &'a str, unit: &str) -> &'a str {
    let (number, own) = split(cell);
    if own == unit { number } else { cell }
}
