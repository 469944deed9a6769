//! NumPy's `.npy`: floats, integers and booleans as features, and text too as labels. Pickled objects are refused.

use super::npy_header::{self, Header};
use super::{Table, TableFormat, TableOptions};
use crate::Result;
use crate::error::{At, ensure, quoted};
use polycone_learn::columns::frame::unusable;
use polycone_learn::columns::{Cells, Column, ColumnKind, Schema, number_rule};
use polycone_learn::{Matrix, Rows};
use rayon::prelude::*;
use std::path::Path;

/// A smaller file is copied in less time than mapping it saves.
const MIN_MAPPED_BYTES: u64 = 1 << 20;
/// The number of rows that are sampled to see whether a column may need double precision.
const SAMPLE_ROWS: usize = 500;

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(npy_header::SIGNATURE)
}

/// An array whose data has the size that its header states.
struct Array<'a> {
    header: Header<'a>,
    data: &'a [u8],
    at: At<'a>,
}

impl<'a> Array<'a> {
    fn parse(bytes: &'a [u8], at: At<'a>) -> Result<Self> {
        let (header, data) = Header::parse(bytes, at)?;
        ensure!(header.kind != 'O', at, "it holds Python objects, which are pickles; save numbers or fixed-width text");
        let shape = &header.shape;
        let wanted = shape.iter().fold(header.item_bytes, |product, &side| product.saturating_mul(side));
        ensure!(wanted > 0, at, "it is empty");
        let found = data.len();
        ensure!(wanted == found, at, "its shape {shape:?} needs {wanted} bytes of data, and it has {found}");
        Ok(Self { header, data, at })
    }

    fn is_text(&self) -> bool {
        matches!(self.header.kind, 'U' | 'S')
    }

    /// The `data` in items of `N` bytes, each converted from its little-endian form.
    fn items<const N: usize, T>(&self, data: &[u8], convert: impl Fn([u8; N]) -> T) -> Vec<T> {
        let item = |mut bytes: [u8; N]| {
            if self.header.is_big_endian {
                bytes.reverse();
            }
            convert(bytes)
        };
        data.as_chunks().0.iter().copied().map(item).collect()
    }

    /// Every item as a number. Integers come whole, since an `f64` cannot hold all of them.
    fn numbers<T>(&self, float: impl Fn(f64) -> T, integer: impl Fn(i128) -> T) -> Result<Vec<T>> {
        let data = self.data;
        Ok(match (self.header.kind, self.header.item_bytes) {
            ('f', 2) => self.items(data, |item| float(half::f16::from_le_bytes(item).into())),
            ('f', 4) => self.items(data, |item| float(f32::from_le_bytes(item).into())),
            ('f', 8) => self.items(data, |item| float(f64::from_le_bytes(item))),
            ('i', 1) => self.items(data, |item| integer(i8::from_le_bytes(item).into())),
            ('i', 2) => self.items(data, |item| integer(i16::from_le_bytes(item).into())),
            ('i', 4) => self.items(data, |item| integer(i32::from_le_bytes(item).into())),
            ('i', 8) => self.items(data, |item| integer(i64::from_le_bytes(item).into())),
            ('u', 1) => self.items(data, |[item]| integer(item.into())),
            ('u', 2) => self.items(data, |item| integer(u16::from_le_bytes(item).into())),
            ('u', 4) => self.items(data, |item| integer(u32::from_le_bytes(item).into())),
            ('u', 8) => self.items(data, |item| integer(u64::from_le_bytes(item).into())),
            ('b', 1) => {
                ensure!(data.iter().all(|&item| item <= 1), self.at, "it has a boolean that is neither 0 nor 1");
                self.items(data, |[item]| integer(item.into()))
            }
            _ => {
                let name = quoted(self.header.dtype);
                return Err(self.at.error(format!("its type, {name}, is not a float, an integer, a boolean or text")));
            }
        })
    }

    /// An item of text, without the zeros that pad it. `None` if it is not Unicode.
    fn text(&self, item: &[u8]) -> Option<String> {
        let padded: String = if self.header.kind == 'U' {
            self.items(item, |code| char::from_u32(u32::from_le_bytes(code))).into_iter().collect::<Option<_>>()?
        } else {
            std::str::from_utf8(item).ok()?.into()
        };
        Some(padded.trim_end_matches('\0').into())
    }

    /// Every item as a label; `None` for a number that is not finite, and for text that is not Unicode.
    fn labels(&self) -> Result<Vec<Option<String>>> {
        if self.is_text() {
            return Ok(self.data.chunks(self.header.item_bytes).map(|item| self.text(item)).collect());
        }
        let is_double = self.header.item_bytes == size_of::<f64>();
        // Adding zero turns −0 into 0.
        let shortest =
            |value: f64| if is_double { (value + 0.0).to_string() } else { (value as f32 + 0.0).to_string() };
        self.numbers(|value| value.is_finite().then(|| shortest(value)), |value| Some(value.to_string()))
    }

    fn is_native_f32_in_rows(&self) -> bool {
        let Header { kind, item_bytes, is_big_endian, is_fortran_order, .. } = self.header;
        (kind, item_bytes) == ('f', size_of::<f32>())
            && is_big_endian == cfg!(target_endian = "big")
            && !is_fortran_order
    }
}

/// A file in memory, whose floats begin at `start`.
struct Mapped {
    map: memmap2::Mmap,
    start: usize,
}

impl AsRef<[f32]> for Mapped {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.map[self.start..])
    }
}

/// A large file of C-ordered float32 as a table that is never copied; `None` for any other, or one with a fault.
#[allow(unsafe_code)]
pub fn mapped(path: &Path, options: &TableOptions) -> Option<Table> {
    let is_large = std::fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() >= MIN_MAPPED_BYTES);
    if !is_large || options.format.is_some_and(|format| format != TableFormat::Npy) {
        return None;
    }
    let file = std::fs::File::open(path).ok()?;
    // SAFETY: the map is only read, and any bits are valid floats. Like every program that maps a file, this relies on
    // nobody shortening the file meanwhile.
    let map = unsafe { memmap2::MmapOptions::new().populate().map(&file) }.ok()?;
    let array = Array::parse(&map, At::file(path)).ok()?;
    let [_, width] = array.header.shape[..] else { return None };
    let start = map.len() - array.data.len();
    let is_aligned = start % align_of::<f32>() == 0;
    let fits = options.schema.as_ref().is_none_or(|schema| schema.width() == width);
    if !(array.is_native_f32_in_rows() && is_aligned && fits) {
        return None;
    }
    Matrix::shared(Mapped { map, start }, width).ok().map(unlabelled)
}

fn unlabelled(rows: Matrix<'static>) -> Table {
    let schema = Schema::positional(rows.width());
    Table::new(rows, schema, TableFormat::Npy)
}

/// Writes dense rows as float32, atomically.
pub fn write(rows: &dyn Rows, path: &Path) -> Result<()> {
    let mut bytes = npy_header::of_floats(rows.len(), rows.width());
    polycone_learn::rows::for_each_row(rows, |_, x| {
        bytes.extend(x.values().iter().flat_map(|value| value.to_le_bytes()))
    });
    crate::atomic::write(path, &bytes)
}

/// The table with an encoding, if some column differs by too little for its size. `rounded` are the array's rows in
/// single precision, which most often show that none does.
fn counted_from_origins(array: &Array<'_>, rounded: &[f32], schema: Option<&Schema>) -> Result<Option<Table>> {
    let [height, width] = [array.header.shape[0], array.header.shape[1]];
    let may_need_origin = |column: usize| {
        let first = || rounded[column..].iter().step_by(width).take(SAMPLE_ROWS).map(|&value| f64::from(value));
        first().all(|value| value != 0.0) && !number_rule::fits_single_precision(first())
    };
    let has_origins = |schema: &Schema| schema.column_uses().iter().any(|column| column.origin.is_some());
    // Single precision has lost whatever it could already, and a large file of it is mapped as it is.
    let is_single = array.header.kind == 'f' && array.header.item_bytes <= size_of::<f32>();
    if !schema.map_or_else(|| !is_single && (0..width).any(may_need_origin), has_origins) {
        return Ok(None);
    }
    let values = array.numbers(|value| value, |value| value as f64)?;
    let [row_step, column_step] = if array.header.is_fortran_order { [1, height] } else { [width, 1] };
    let cells = |column: usize| values[column * column_step..].iter().step_by(row_step).take(height).copied();
    let needs_origin = |column| number_rule::min_max(cells(column)).is_some_and(number_rule::needs_origin);
    if !values.iter().all(|value| value.is_finite()) || (schema.is_none() && !(0..width).any(needs_origin)) {
        return Ok(None);
    }
    let column =
        |position| Column::new("", position, Cells::Doubles(cells(position).collect()), Some(ColumnKind::Number));
    let columns: Vec<Column> = (0..width).map(column).collect();
    let (schema, rows) = match schema {
        Some(schema) => (schema.clone(), schema.encode(&columns)?),
        None => Schema::learn(&columns, &[])?,
    };
    Ok(Some(Table::new(rows, schema, TableFormat::Npy)))
}

pub fn table(bytes: &[u8], path: &Path, options: &TableOptions) -> Result<Table> {
    let at = At::file(path);
    let array = Array::parse(bytes, at)?;
    ensure!(!array.is_text(), at, "it holds text, and features must be numbers");
    let [height, width] = array.header.shape[..] else {
        return Err(at.error(format!("its shape is {:?}, and a table needs two dimensions", array.header.shape)));
    };
    let wanted = options.schema.as_ref().map_or(width, Schema::width);
    ensure!(width == wanted, at, "it has {width} columns, and the model expects {wanted}");
    let mut values = array.numbers(|value| value as f32, |value| value as f64 as f32)?;
    if array.header.is_fortran_order {
        values = (0..values.len()).into_par_iter().map(|k| values[k % width * height + k / width]).collect();
    }
    if let Some(table) = counted_from_origins(&array, &values, options.schema.as_ref())? {
        return Ok(table);
    }
    if let Some((k, cause)) = values.iter().enumerate().find_map(|(k, &value)| Some((k, unusable(value)?))) {
        return Err(at.error(format!("row {}, column {} {cause}", k / width + 1, k % width + 1)));
    }
    Ok(unlabelled(Matrix::dense(values, width)?))
}

/// The items of an array shaped `(n,)` or `(n, 1)`, as text.
pub fn column(bytes: &[u8], path: &Path) -> Result<Vec<String>> {
    let at = At::file(path);
    let array = Array::parse(bytes, at)?;
    let is_column = matches!(array.header.shape[..], [_] | [_, 1]);
    ensure!(is_column, at, "its shape is {:?}, and one value a row is needed", array.header.shape);
    let refusal = |number: usize| at.error(format!("entry {number} is neither a finite number nor text"));
    (1..).zip(array.labels()?).map(|(number, label)| label.ok_or_else(|| refusal(number))).collect()
}
