//! NumPy's `.npy`: floats, integers and booleans as features, and text too as labels. Pickled objects are refused.

use super::{Schema, Table, TableFormat, TableOptions, unusable};
use crate::Result;
use crate::error::{At, ensure, quoted};
use polycone_learn::{Matrix, Rows};
use rayon::prelude::*;
use std::path::Path;

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x93NUMPY")
}

struct Array<'a> {
    /// NumPy's letter for the type.
    kind: u8,
    /// The bytes in an item.
    size: usize,
    big_endian: bool,
    column_major: bool,
    shape: Vec<usize>,
    data: &'a [u8],
}

/// What follows `'key':` in the header.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let start = header.find(&format!("'{key}'")).or_else(|| header.find(&format!("\"{key}\"")))?;
    Some(header[start + key.len() + 2..].trim_start().strip_prefix(':')?.trim_start())
}

impl<'a> Array<'a> {
    fn parse(bytes: &'a [u8], at: At<'_>) -> Result<Self> {
        let split = || match bytes.strip_prefix(b"\x93NUMPY")? {
            [1, _, a, b, rest @ ..] => rest.split_at_checked(u16::from_le_bytes([*a, *b]).into()),
            [2 | 3, _, a, b, c, d, rest @ ..] => rest.split_at_checked(u32::from_le_bytes([*a, *b, *c, *d]) as usize),
            _ => None,
        };
        let damaged = || at.error("it is not a .npy file, or its header is cut short or damaged");
        let (header, data) = split().ok_or_else(damaged)?;
        let header = String::from_utf8_lossy(header);
        let [Some(descr), Some(order), Some(shape)] =
            ["descr", "fortran_order", "shape"].map(|key| field(&header, key))
        else {
            return Err(damaged());
        };
        ensure!(!descr.starts_with('['), at, "it is a structured array; save a plain one");
        let descr = descr.split(['\'', '"']).nth(1).ok_or_else(damaged)?;
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        ensure!(
            !code.starts_with('O'),
            at,
            "it holds Python objects, which are pickles; save numbers or fixed-width text"
        );
        let (kind, count) = (
            code.bytes().next().unwrap_or(0),
            code.get(1..).and_then(|count| count.parse::<u16>().ok()).map_or(0, usize::from),
        );
        let known =
            matches!((kind, count), (b'f', 2 | 4 | 8) | (b'i' | b'u', 1 | 2 | 4 | 8) | (b'b', 1) | (b'U' | b'S', 1..));
        ensure!(known, at, "its type, {}, is not a float, an integer, a boolean or text", quoted(descr));
        let sides = shape
            .strip_prefix('(')
            .and_then(|shape| shape.split_once(')'))
            .ok_or_else(damaged)?
            .0
            .split(',')
            .map(str::trim);
        let shape = sides
            .filter(|side| !side.is_empty())
            .map(|side| side.trim_end_matches('L').parse().map_err(|_| damaged()))
            .collect::<Result<Vec<usize>>>()?;
        let size = if kind == b'U' { 4 * count } else { count };
        let wanted = shape.iter().fold(size, |product, &side| product.saturating_mul(side));
        ensure!(wanted > 0, at, "it is empty");
        ensure!(
            wanted == data.len(),
            at,
            "its shape {shape:?} needs {wanted} bytes of data, and it has {}",
            data.len()
        );
        Ok(Self {
            kind,
            size,
            big_endian: descr.starts_with('>'),
            column_major: order.starts_with("True"),
            shape,
            data,
        })
    }

    #[inline]
    fn bits(&self, item: &[u8]) -> u64 {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.big_endian { item.iter().fold(0, push) } else { item.iter().rev().fold(0, push) }
    }

    fn signed(&self, bits: u64) -> i64 {
        (bits << (64 - 8 * self.size)) as i64 >> (64 - 8 * self.size)
    }

    #[inline]
    fn number(&self, index: usize) -> f64 {
        let bits = self.bits(&self.data[index * self.size..][..self.size]);
        match (self.kind, self.size) {
            (b'f', 2) => half::f16::from_bits(bits as u16).into(),
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => self.signed(bits) as f64,
            _ => bits as f64,
        }
    }

    /// An item as a label; `None` if it is not a finite number or not text.
    fn text(&self, index: usize) -> Option<String> {
        let item = &self.data[index * self.size..][..self.size];
        match self.kind {
            b'U' => item
                .chunks(4)
                .map(|code| self.bits(code) as u32)
                .take_while(|&code| code != 0)
                .map(char::from_u32)
                .collect(),
            b'S' => Some(std::str::from_utf8(item).ok()?.trim_end_matches('\0').into()),
            b'i' => Some(self.signed(self.bits(item)).to_string()),
            b'f' => Some(self.number(index) + 0.0)
                .filter(|value| value.is_finite())
                .map(|value| if self.size == 8 { value.to_string() } else { (value as f32).to_string() }),
            _ => Some(self.bits(item).to_string()),
        }
    }
}

/// A file in memory, whose floats start at an offset.
struct Mapped(memmap2::Mmap, usize);

impl AsRef<[f32]> for Mapped {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0[self.1..])
    }
}

/// A large file of C-ordered float32 as a table that is never copied; `None` for any other, or one with a fault.
#[allow(unsafe_code)]
pub fn mapped(path: &Path, options: &TableOptions) -> Option<Table> {
    std::fs::metadata(path).ok().filter(|found| {
        found.is_file() && found.len() >= 1 << 24 && options.format.is_none_or(|format| format == TableFormat::Npy)
    })?;
    // SAFETY: the map is only read, and any bits are valid floats. Like every program that maps a file, this relies on
    // nobody shortening the file meanwhile.
    let map = unsafe { memmap2::MmapOptions::new().populate().map(&std::fs::File::open(path).ok()?) }.ok()?;
    let array = Array::parse(&map, At::file(path)).ok()?;
    let ([_, width], start) = (<[usize; 2]>::try_from(&array.shape[..]).ok()?, map.len() - array.data.len());
    let native = (array.kind, array.size) == (b'f', 4)
        && array.big_endian == cfg!(target_endian = "big")
        && !array.column_major
        && start % 4 == 0;
    let fits = options.schema.as_ref().is_none_or(|schema| schema.width() == width);
    (native && fits).then(|| Matrix::shared(Mapped(map, start), width).ok().map(unlabelled))?
}

fn unlabelled(rows: Matrix<'static>) -> Table {
    Table {
        schema: Schema::positional(rows.width()),
        rows,
        labels: None,
        weights: None,
        queries: None,
        format: TableFormat::Npy,
    }
}

/// Writes dense rows as float32, atomically.
pub fn write(rows: &dyn Rows, path: &Path) -> Result<()> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows.len(), rows.width());
    let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
    polycone_learn::rows::for_each_row(rows, |_, x| {
        bytes.extend(x.values().iter().flat_map(|value| value.to_le_bytes()))
    });
    crate::atomic::write(path, &bytes)
}

pub fn table(bytes: &[u8], path: &Path, options: &TableOptions) -> Result<Table> {
    let at = At::file(path);
    let array = Array::parse(bytes, at)?;
    ensure!(!matches!(array.kind, b'U' | b'S'), at, "it holds text, and features must be numbers");
    let [n, width] = array.shape[..] else {
        return Err(at.error(format!("its shape is {:?}, and a table needs two dimensions", array.shape)));
    };
    let wanted = options.schema.as_ref().map_or(width, Schema::width);
    ensure!(width == wanted, at, "it has {width} columns, and the model expects {wanted}");
    let mut values = vec![0.0; n * width];
    values.par_chunks_mut(width).enumerate().for_each(|(i, row)| {
        match (array.kind, array.size, array.big_endian || array.column_major) {
            (b'f', 4, false) => row
                .iter_mut()
                .zip(array.data[4 * i * width..].as_chunks().0)
                .for_each(|(value, bytes)| *value = f32::from_le_bytes(*bytes)),
            _ => (0..width)
                .for_each(|j| row[j] = array.number(if array.column_major { j * n + i } else { i * width + j }) as f32),
        }
    });
    if let Some((k, cause)) =
        values.par_iter().enumerate().with_min_len(1 << 16).find_map_first(|(k, &value)| Some((k, unusable(value)?)))
    {
        return Err(at.error(format!("row {}, column {} {cause}", k / width + 1, k % width + 1)));
    }
    Ok(unlabelled(Matrix::dense(values, width)?))
}

/// The items of an array shaped `(n,)` or `(n, 1)`, as text.
pub fn column(bytes: &[u8], path: &Path) -> Result<Vec<String>> {
    let at = At::file(path);
    let array = Array::parse(bytes, at)?;
    let ([n] | [n, 1]) = array.shape[..] else {
        return Err(at.error(format!("its shape is {:?}, and one value a row is needed", array.shape)));
    };
    (0..n)
        .map(|i| array.text(i).ok_or_else(|| at.error(format!("entry {} is neither a finite number nor text", i + 1))))
        .collect()
}
