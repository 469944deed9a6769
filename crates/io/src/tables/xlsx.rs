//! A sheet of an Excel workbook, as the CSV file that it would be saved as.

use super::answers::CsvText;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, text};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use polycone_learn::{Monitor, Remedy};
use std::io::Cursor;

/// That of any ZIP file.
const SIGNATURE: &[u8] = b"PK\x03\x04";
/// Excel's own limits.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

/// A formula's error, such as a division by zero, is a missing value.
fn cell(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty | DataRef::Error(_) => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => value.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => text.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) => time.to_string(),
            None => moment.as_f64().to_string(),
        },
    }
}

/// Its rows keep their numbers as lines.
fn sheet_as_csv(
    workbook: &mut Workbook<'_>,
    name: &str,
    limit: u64,
    at: At<'_>,
    monitor: Monitor<'_>,
) -> Result<String> {
    let damaged = |cause: calamine::XlsxError| at.error(format!("its sheet {} cannot be read: {cause}", quoted(name)));
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut width = 0;
    let mut text_bytes = 0;
    while let Some(found) = cells.next_cell().map_err(damaged)? {
        let (row, column) = found.get_position();
        let text = cell(found.get_value());
        if text.is_empty() {
            continue;
        }
        monitor.check()?;
        ensure!(row < MOST_ROWS && column < MOST_COLUMNS, at, "it has a cell beyond the edge of any sheet");
        let [row, column] = [row, column].map(|at| at as usize);
        width = width.max(column + 1);
        text_bytes += text.len();
        let size = text_bytes + rows.len().max(row + 1) * width;
        ensure!(
            size as u64 <= limit,
            at,
            "it unpacks to more than {} MB; save it as CSV if that is right",
            limit >> 20
        );
        rows.resize(rows.len().max(row + 1), Vec::new());
        let cells = &mut rows[row];
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] = text;
    }
    let mut csv = CsvText::default();
    for mut cells in rows {
        cells.resize(width, String::new());
        csv.add_line(&cells);
    }
    Ok(csv.finish())
}

/// The sheet of this name or position, or else the first that is visible and has any cells.
pub fn as_csv(bytes: Vec<u8>, sheet: Option<&str>, at: At<'_>, monitor: Monitor<'_>) -> Result<String> {
    let limit = text::unpacked_limit(bytes.len());
    let not_a_workbook =
        |cause| at.error(format!("it is a ZIP file, and cannot be read as an .xlsx workbook: {cause}"));
    let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).map_err(not_a_workbook)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let shown = sheets.filter(|own| sheet.is_some() || own.visible == SheetVisible::Visible);
    let names: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
    if let Some(wanted) = sheet {
        let by_name = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let name = by_name.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        let name = name.ok_or_else(|| at.error(format!("it has no sheet {}; it has {names:?}", quoted(wanted))))?;
        return sheet_as_csv(&mut workbook, name, limit, at, monitor);
    }
    for name in &names {
        let text = sheet_as_csv(&mut workbook, name, limit, at, monitor)?;
        if !text.is_empty() {
            if names.len() > 1 {
                at.note(monitor, Finding::SheetChosen { name: quoted(name), sheets: names.len() });
            }
            return Ok(text);
        }
    }
    Err(at.error_with_remedy("its visible sheets are empty", Remedy::ChooseSheet))
}
