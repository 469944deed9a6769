//! NumPy's `.npy`: floats, integers and booleans as features, and text too as labels. Pickled objects are refused.

use super::{Table, TableFormat, TableOptions};
use crate::Result;
use crate::error::{At, ensure, quoted};
use npyz::{DType, Endianness, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use polycone_learn::columns::frame::unusable;
use polycone_learn::columns::{Cells, Column, ColumnKind, Schema, number_rule};
use polycone_learn::{Matrix, Rows};
use rayon::prelude::*;
use std::path::Path;

const SIGNATURE: &[u8] = b"\x93NUMPY";
/// The header's text starts here at the earliest, and NumPy itself reads none that is longer than the limit.
const HEADER_TEXT_START: usize = 10;
const MAX_HEADER: usize = 10_000;
/// A smaller file is copied in less time than mapping it saves.
const MIN_MAPPED_BYTES: u64 = 1 << 20;
/// So many rows show whether a column may need double precision.
const SAMPLE_ROWS: usize = 500;
const DAMAGED: &str = "it is not a .npy file, or its header is cut short or damaged";

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

/// An array whose data has the size that its header states.
struct Array<'a> {
    header: NpyHeader,
    item: TypeStr,
    shape: Vec<usize>,
    data: &'a [u8],
    at: At<'a>,
}

/// The header, and the data after it.
fn split<'a>(bytes: &'a [u8], at: At<'_>) -> Result<(NpyHeader, &'a [u8])> {
    let mut start = bytes[..bytes.len().min(MAX_HEADER)].to_vec();
    let end = memchr::memchr(b'}', start.get(HEADER_TEXT_START..).unwrap_or_default());
    let text = &mut start[HEADER_TEXT_START.min(bytes.len())..][..end.ok_or_else(|| at.error(DAMAGED))?];
    ensure!(!text.contains(&b'['), at, "it is a structured array; save a plain one");
    // A plain header has one dictionary and one tuple. The parser's time doubles with each level of nesting.
    ensure!(text.iter().filter(|byte| b"{(".contains(byte)).count() <= 2, at, "{DAMAGED}");
    // Python 2 wrote sizes as `3L`.
    text.iter_mut().filter(|byte| **byte == b'L').for_each(|byte| *byte = b' ');
    let mut unread = &start[..];
    let header = NpyHeader::from_reader(&mut unread).map_err(|_| at.error(DAMAGED))?;
    Ok((header, &bytes[start.len() - unread.len()..]))
}

impl<'a> Array<'a> {
    fn parse(bytes: &'a [u8], at: At<'a>) -> Result<Self> {
        let (header, data) = split(bytes, at)?;
        ensure!(
            !header.uses_pickled_array(),
            at,
            "it holds Python objects, which are pickles; save numbers or fixed-width text"
        );
        let DType::Plain(item) = header.dtype() else { return Err(at.error(DAMAGED)) };
        let shape: Vec<usize> = header.shape().iter().map(|&side| side as usize).collect();
        let wanted = shape.iter().fold(item.num_bytes().unwrap_or(0), |product, &side| product.saturating_mul(side));
        ensure!(wanted > 0, at, "it is empty");
        let found = data.len();
        ensure!(wanted == found, at, "its shape {shape:?} needs {wanted} bytes of data, and it has {found}");
        Ok(Self { header, item, shape, data, at })
    }

    fn is_text(&self) -> bool {
        matches!(self.item.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr)
    }

    /// Every item in the order of the file, read as a `T` and converted.
    fn items<T: npyz::Deserialize, U>(&self, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        let reader = NpyFile::with_header(self.header.clone(), self.data).data::<T>();
        let items = reader.map_err(|cause| self.at.error(cause))?;
        let mut converted = Vec::with_capacity(self.shape.iter().product());
        for item in items {
            let number = converted.len() + 1;
            converted.push(convert(item.map_err(|cause| self.at.error(format!("entry {number}: {cause}")))?));
        }
        Ok(converted)
    }

    /// Every item as a number. Integers come whole, since an `f64` cannot hold all of them.
    fn numbers<U>(&self, float: impl Fn(f64) -> U, integer: impl Fn(i128) -> U) -> Result<Vec<U>> {
        match (self.item.type_char(), self.item.size_field()) {
            (TypeChar::Float, 2) => self.items(|item: npyz::half::f16| float(item.into())),
            (TypeChar::Float, 4) => self.items(|item: f32| float(item.into())),
            (TypeChar::Float, 8) => self.items(float),
            (TypeChar::Int, 1) => self.items(|item: i8| integer(item.into())),
            (TypeChar::Int, 2) => self.items(|item: i16| integer(item.into())),
            (TypeChar::Int, 4) => self.items(|item: i32| integer(item.into())),
            (TypeChar::Int, 8) => self.items(|item: i64| integer(item.into())),
            (TypeChar::Uint, 1) => self.items(|item: u8| integer(item.into())),
            (TypeChar::Uint, 2) => self.items(|item: u16| integer(item.into())),
            (TypeChar::Uint, 4) => self.items(|item: u32| integer(item.into())),
            (TypeChar::Uint, 8) => self.items(|item: u64| integer(item.into())),
            (TypeChar::Bool, _) => self.items(|item: bool| integer(item.into())),
            _ => {
                let name = quoted(&self.item.to_string());
                Err(self.at.error(format!("its type, {name}, is not a float, an integer, a boolean or text")))
            }
        }
    }

    /// Every item as a label; `None` for a number that is not finite.
    fn labels(&self) -> Result<Vec<Option<String>>> {
        if self.is_text() {
            return self.items::<String, _>(Some);
        }
        let is_double = self.item.size_field() == 8;
        // Adding zero turns −0 into 0.
        let shortest =
            |value: f64| if is_double { (value + 0.0).to_string() } else { (value as f32 + 0.0).to_string() };
        self.numbers(|value| value.is_finite().then(|| shortest(value)), |value| Some(value.to_string()))
    }

    fn is_native_f32_in_rows(&self) -> bool {
        let is_f32 = self.item.type_char() == TypeChar::Float && self.item.size_field() == 4;
        is_f32 && self.item.endianness() == Endianness::of_machine() && self.header.order() == Order::C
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
    let [_, width] = array.shape[..] else { return None };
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
    let mut values = Vec::new();
    polycone_learn::rows::for_each_row(rows, |_, x| values.extend_from_slice(x.values()));
    let mut bytes = Vec::new();
    let encode = |bytes: &mut Vec<u8>| {
        let shape = [rows.len() as u64, rows.width() as u64];
        let mut writer = npyz::WriteOptions::<f32>::new().default_dtype().shape(&shape).writer(bytes).begin_nd()?;
        writer.extend(values)?;
        writer.finish()
    };
    encode(&mut bytes).map_err(|cause| At::file(path).io(cause))?;
    crate::atomic::write(path, &bytes)
}

/// The table with an encoding, if some column differs by too little for its size. `rounded` are the array's rows in
/// single precision, which most often show that none does.
fn counted_from_origins(array: &Array<'_>, rounded: &[f32], schema: Option<&Schema>) -> Result<Option<Table>> {
    let [height, width] = [array.shape[0], array.shape[1]];
    let may_need_origin = |column: usize| {
        let first = || rounded[column..].iter().step_by(width).take(SAMPLE_ROWS).map(|&value| f64::from(value));
        first().all(|value| value != 0.0) && !number_rule::fits_single_precision(first())
    };
    let has_origins = |schema: &Schema| schema.column_uses().iter().any(|column| column.origin.is_some());
    // Single precision has lost whatever it could already, and a large file of it is mapped as it is.
    let is_single = array.item.type_char() == TypeChar::Float && array.item.size_field() as usize <= size_of::<f32>();
    if !schema.map_or_else(|| !is_single && (0..width).any(may_need_origin), has_origins) {
        return Ok(None);
    }
    let values = array.numbers(|value| value, |value| value as f64)?;
    let [row_step, column_step] = if array.header.order() == Order::Fortran { [1, height] } else { [width, 1] };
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
    let [height, width] = array.shape[..] else {
        return Err(at.error(format!("its shape is {:?}, and a table needs two dimensions", array.shape)));
    };
    let wanted = options.schema.as_ref().map_or(width, Schema::width);
    ensure!(width == wanted, at, "it has {width} columns, and the model expects {wanted}");
    let mut values = array.numbers(|value| value as f32, |value| value as f64 as f32)?;
    if array.header.order() == Order::Fortran {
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
    let is_column = matches!(array.shape[..], [_] | [_, 1]);
    ensure!(is_column, at, "its shape is {:?}, and one value a row is needed", array.shape);
    let refusal = |number: usize| at.error(format!("entry {number} is neither a finite number nor text"));
    (1..).zip(array.labels()?).map(|(number, label)| label.ok_or_else(|| refusal(number))).collect()
}
