//! A sheet of an Excel workbook, as the CSV file that it would be saved as.

mod formula;
mod number_format;
mod package;
mod sheet;

use super::grid::{Budget, Grid};
use crate::Result;
use crate::error::{At, ensure, quoted};
use crate::note::{Finding, TableFinding};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};
use formula::Position;
use number_format::{LOCAL_CURRENCY_IDS, NumberFormat};
use package::PackageFeatures;
use polycone_learn::columns::Schema;
use polycone_learn::columns::coding::Coding;
use polycone_learn::{Monitor, Remedy};
use sheet::{BYTES_PER_FILLED_CELL, Cell, Sheet};
use std::collections::BTreeMap;
use std::io::Cursor;

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

struct Workbook<'a> {
    file: Xlsx<Cursor<&'a [u8]>>,
    features: PackageFeatures,
    /// Whether it is read for one of the first models, to which a code like `S7` was the number that is stored.
    has_codes_as_numbers: bool,
    budget: Budget<'a>,
    at: At<'a>,
    monitor: Monitor<'a>,
}

fn damaged(sheet: &str, at: At<'_>) -> impl Fn(calamine::XlsxError) -> crate::Error + Copy {
    move |cause| at.error(format!("its sheet {} cannot be read: {cause}", quoted(sheet)))
}

fn format_of(style: &Style) -> NumberFormat {
    let own =
        style.number_format.as_ref().filter(|own| own.format_id.is_none_or(|id| !LOCAL_CURRENCY_IDS.contains(&id)));
    own.map(|own| NumberFormat::new(&own.format_code)).unwrap_or_default()
}

fn is_filled(value: &DataRef<'_>) -> bool {
    match value {
        DataRef::Empty => false,
        DataRef::SharedString(text) => !text.is_empty(),
        DataRef::String(text) => !text.is_empty(),
        _ => true,
    }
}

impl Workbook<'_> {
    /// XlsxWriter saves 0 for every formula, and asks for all of them to be calculated again.
    fn formulas_without_values(&mut self, name: &str) -> Result<BTreeMap<Position, String>> {
        let damaged = damaged(name, self.at);
        let mut reader = self.file.worksheet_cells_reader(name).map_err(damaged)?;
        let mut unsaved = BTreeMap::new();
        let mut zeros = self.features.recalculation.then(BTreeMap::new);
        while let Some(cell) = reader.next_cell_with_formula().map_err(damaged)? {
            self.monitor.check()?;
            let Some(formula) = cell.formula else { continue };
            let is_zero = matches!(cell.value, DataRef::Float(0.0))
                || matches!(cell.value, DataRef::DateTime(time) if time.as_f64() == 0.0);
            let formulas = match &mut zeros {
                _ if cell.value == DataRef::Empty => &mut unsaved,
                Some(zeros) if is_zero => zeros,
                _ => {
                    zeros = None;
                    continue;
                }
            };
            self.budget.spend(BYTES_PER_FILLED_CELL + formula.len() as u64)?;
            formulas.insert(cell.pos.into(), formula);
        }
        unsaved.extend(zeros.unwrap_or_default());
        Ok(unsaved)
    }

    fn grid(&mut self, name: &str) -> Result<Grid> {
        let Self { features, has_codes_as_numbers, at, monitor, .. } = *self;
        let damaged = damaged(name, at);
        let formulas = if features.formulas { self.formulas_without_values(name)? } else { BTreeMap::new() };
        let merged = features.merged_cells.then(|| self.file.merge_cells_by_sheet_name(name));
        let merged = merged.transpose().map_err(damaged)?.unwrap_or_default();

        let mut budget = self.budget;
        let mut reader = self.file.worksheet_cells_reader(name).map_err(damaged)?;
        let mut cells = Vec::new();
        while let Some((found, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
            monitor.check()?;
            let position @ [row, column]: Position = found.get_position().into();
            let is_formula = formulas.contains_key(&position);
            if is_formula || is_filled(found.get_value()) {
                ensure!(row < MAX_ROWS && column < MAX_COLUMNS, at, "it has a cell beyond the edge of any sheet");
                let cell = Cell { value: if is_formula { DataRef::Empty } else { found.get_value().clone() }, style };
                budget.spend(sheet::bytes_of(&cell))?;
                cells.push((position, cell));
            }
        }
        let formats = reader.styles().iter().map(format_of);
        let formats = formats.map(|format| if has_codes_as_numbers { format.unless_text() } else { format }).collect();
        let mut sheet = Sheet { cells: cells.into_iter().collect(), formulas, formats, budget };
        let (count, failed) = sheet.calculate_formulas(monitor)?;
        if count > 0 {
            at.note(monitor, TableFinding::FormulasCalculated { count });
        }
        sheet.fill_merged(&merged)?;
        sheet.into_grid(failed, monitor)
    }
}

/// The sheet of this name or position, or else the first that is visible and has any cells. `schema` is that
/// of the model that it is read for.
pub fn grid(
    bytes: Vec<u8>,
    sheet: Option<&str>,
    schema: Option<&Schema>,
    at: At<'_>,
    monitor: Monitor<'_>,
) -> Result<Grid> {
    let budget = Budget::new(bytes.len(), at);
    let features = package::scan(&bytes, budget, at, monitor)?;
    let file = Xlsx::new(Cursor::new(&bytes[..])).map_err(|cause| package::not_a_workbook(cause, at))?;
    let sheets = file.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let shown = sheets.filter(|own| sheet.is_some() || own.visible == SheetVisible::Visible);
    let names: Vec<String> = shown.map(|sheet| sheet.name.clone()).collect();
    let encoding = schema.and_then(|schema| schema.encoding.as_ref());
    let has_codes_as_numbers = encoding.is_some_and(|own| own.codings.iter().any(Coding::takes_times_as_stored));
    let mut workbook = Workbook { file, features, has_codes_as_numbers, budget, at, monitor };
    if let Some(wanted) = sheet {
        let by_name = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let name = by_name.or_else(|| names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        let name = name.ok_or_else(|| at.error(format!("it has no sheet {}; it has {names:?}", quoted(wanted))))?;
        return workbook.grid(name);
    }
    for name in &names {
        let grid = workbook.grid(name)?;
        if !grid.text.is_empty() {
            if names.len() > 1 {
                at.note(monitor, Finding::SheetChosen { name: quoted(name), sheets: names.len() });
            }
            return Ok(grid);
        }
    }
    Err(at.error_with_remedy("its visible sheets are empty", Remedy::ChooseSheet))
}
