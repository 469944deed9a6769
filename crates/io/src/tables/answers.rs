//! Writing CSV.

use crate::numerals::is_number;

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// Without it, Excel takes UTF-8 for the system's own encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Rows of cells, separated by commas.
pub struct CsvText(csv::Writer<Vec<u8>>);

impl Default for CsvText {
    fn default() -> Self {
        Self(csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()))
    }
}

impl CsvText {
    pub fn add_row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        let cells: Vec<S> = cells.into_iter().collect();
        self.0.write_record(cells.iter().map(|cell| cell.as_ref())).expect("writing to memory cannot fail");
    }

    /// The same on a single line, so that an error's line is its row.
    pub fn add_line(&mut self, cells: &[String]) {
        self.add_row(cells.iter().map(|cell| cell.replace(['\n', '\r'], " ")));
    }

    pub fn bytes(&self) -> usize {
        self.0.get_ref().len()
    }

    pub fn finish(self) -> String {
        let bytes = self.0.into_inner().expect("writing to memory cannot fail");
        String::from_utf8(bytes).expect("every cell was text")
    }
}

/// A CSV file in which no cell can run as a formula.
#[derive(Default)]
pub struct SpreadsheetText(CsvText);

impl SpreadsheetText {
    /// A cell that would be a formula gets an apostrophe before it.
    pub fn add_row(&mut self, cells: &[String]) {
        let is_formula = |cell: &str| cell.trim_start_matches(' ').starts_with(FORMULA_STARTS) && !is_number(cell);
        self.0.add_row(cells.iter().map(|cell| if is_formula(cell) { format!("'{cell}") } else { cell.clone() }));
    }

    /// The file's content.
    pub fn finish(self) -> String {
        let text = self.0.finish();
        if text.is_ascii() { text } else { format!("{BYTE_ORDER_MARK}{text}") }
    }
}
