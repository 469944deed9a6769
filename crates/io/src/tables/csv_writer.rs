//! Writing CSV.

use polycone_learn::columns::numerals::is_number;
use polycone_learn::columns::units;

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// Without it, Excel takes UTF-8 for the system's own encoding.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Rows of cells, separated by commas.
pub struct CsvText(csv::Writer<Vec<u8>>);

impl Default for CsvText {
    fn default() -> Self {
        Self::after(Vec::new())
    }
}

impl CsvText {
    pub fn add_row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        let cells: Vec<S> = cells.into_iter().collect();
        self.0.write_record(cells.iter().map(|cell| cell.as_ref())).expect("writing to memory cannot fail");
    }

    /// Adds a row on a single line, so that an error's line is its row.
    pub fn add_line(&mut self, cells: &[String]) {
        self.add_row(cells.iter().map(|cell| cell.replace(['\n', '\r'], " ")));
    }

    /// Lines that are no rows.
    pub fn add_blank_lines(&mut self, count: usize) {
        if count > 0 {
            let mut bytes = std::mem::take(self).into_bytes();
            bytes.resize(bytes.len() + count, b'\n');
            *self = Self::after(bytes);
        }
    }

    fn after(bytes: Vec<u8>) -> Self {
        Self(csv::WriterBuilder::new().flexible(true).from_writer(bytes))
    }

    fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect("writing to memory cannot fail")
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.into_bytes()).expect("every cell was text")
    }
}

/// Whether a spreadsheet takes the cell for a number, as it does `-$5` and `-5%`.
fn is_amount(cell: &str) -> bool {
    is_number(cell)
        || units::split(cell).is_some_and(|parts| is_number(parts.digits) && units::is_money_or_percent(parts.unit))
}

/// A CSV file in which no cell can run as a formula.
#[derive(Default)]
pub struct SpreadsheetText(CsvText);

impl SpreadsheetText {
    /// A cell that would be a formula gets an apostrophe before it.
    pub fn add_row(&mut self, cells: &[String]) {
        let is_formula = |cell: &str| cell.trim_start_matches(' ').starts_with(FORMULA_STARTS) && !is_amount(cell);
        self.0.add_row(cells.iter().map(|cell| if is_formula(cell) { format!("'{cell}") } else { cell.clone() }));
    }

    /// Its rows, as a part of a file.
    pub fn into_rows(self) -> String {
        self.0.finish()
    }

    /// The file's content.
    pub fn finish(self) -> String {
        let text = self.into_rows();
        if text.is_ascii() { text } else { format!("{BYTE_ORDER_MARK}{text}") }
    }
}
