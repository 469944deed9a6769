//! The header of a `.npy` file, as `numpy.lib.format` defines it: a signature, a version, a length, and a Python
//! dictionary such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }`.

use crate::Result;
use crate::error::{At, ensure};

pub const SIGNATURE: &[u8] = b"\x93NUMPY";
/// The header is padded so that the data starts at a multiple of this.
const ALIGNMENT: usize = 64;
/// Text is in UTF-32.
const BYTES_PER_CHARACTER: usize = 4;
const DAMAGED: &str = "it is not a .npy file, or its header is cut short or damaged";

pub struct Header<'a> {
    /// The items' type as it is written, such as `<f4`.
    pub dtype: &'a str,
    /// The type's letter: `f` for floats, `i` and `u` for integers, `b` for booleans, and `U` and `S` for text.
    pub kind: char,
    pub item_bytes: usize,
    pub is_big_endian: bool,
    /// Whether the data goes column by column.
    pub is_fortran_order: bool,
    pub shape: Vec<usize>,
}

/// The dictionary, and the data after it.
fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match *file.strip_prefix(SIGNATURE)? {
        [1, _, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (dictionary, data) = rest.split_at_checked(length as usize)?;
    Some((std::str::from_utf8(dictionary).ok()?, data))
}

/// The dictionary from a `key`'s value on.
fn value_of<'a>(dictionary: &'a str, key: &str) -> Option<&'a str> {
    Some(dictionary.split_once(key)?.1.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':')?.trim_start())
}

impl<'a> Header<'a> {
    fn of_dictionary(dictionary: &'a str) -> Option<Self> {
        let dtype = value_of(dictionary, "descr")?.split(['\'', '"']).nth(1)?;
        let mut letters = dtype.trim_start_matches(['<', '>', '|', '=']).chars();
        let kind = letters.next()?;
        // A date's type goes on with its unit, and an object's may have no size.
        let size = letters.as_str().split('[').next()?.parse::<usize>().unwrap_or(0);
        let order = value_of(dictionary, "fortran_order")?.split([',', '}']).next()?.trim();
        let (sides, _) = value_of(dictionary, "shape")?.strip_prefix('(')?.split_once(')')?;
        // Python 2 wrote sizes as `3L`.
        let sides = sides.trim().split_terminator(',').map(|side| side.trim().trim_end_matches('L').parse().ok());
        Some(Self {
            dtype,
            kind,
            item_bytes: if kind == 'U' { size.checked_mul(BYTES_PER_CHARACTER)? } else { size },
            is_big_endian: dtype.starts_with('>'),
            is_fortran_order: ["False", "True"].contains(&order).then_some(order == "True")?,
            shape: sides.collect::<Option<_>>()?,
        })
    }

    /// A file's header, and the data after it.
    pub fn parse(file: &'a [u8], at: At<'_>) -> Result<(Self, &'a [u8])> {
        let (dictionary, data) = split(file).ok_or_else(|| at.error(DAMAGED))?;
        let is_structured = value_of(dictionary, "descr").is_some_and(|dtype| dtype.starts_with('['));
        ensure!(!is_structured, at, "it is a structured array; save a plain one");
        Ok((Self::of_dictionary(dictionary).ok_or_else(|| at.error(DAMAGED))?, data))
    }
}

/// The header of a matrix of little-endian float32, row by row.
pub fn of_floats(height: usize, width: usize) -> Vec<u8> {
    const VERSION: [u8; 2] = [1, 0];
    let dictionary = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({height}, {width}), }}");
    let start = SIGNATURE.len() + VERSION.len() + size_of::<u16>();
    let length = (start + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let padded = format!("{dictionary:0$}\n", length - 1);
    [SIGNATURE, &VERSION, &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn parse(file: &[u8]) -> Result<(Header<'_>, &[u8])> {
        Header::parse(file, At::file(Path::new("t")))
    }

    fn version_2(dictionary: &str) -> Vec<u8> {
        [SIGNATURE, &[2, 0], &(dictionary.len() as u32).to_le_bytes(), dictionary.as_bytes()].concat()
    }

    #[test]
    fn other_writers_spellings_are_read() {
        let file = version_2(r#"{"shape":(3L ,2L, ),"fortran_order" : True,"descr":">U5"}"#);
        let (header, _) = parse(&file).unwrap();
        assert_eq!((header.shape, header.kind, header.item_bytes), (vec![3, 2], 'U', 20));
        assert!(header.is_big_endian && header.is_fortran_order);
    }

    #[test]
    fn a_written_header_is_aligned_and_any_part_of_it_is_refused() {
        let file = of_floats(70_000, 3);
        let (header, data) = parse(&file).unwrap();
        assert_eq!((header.shape, header.dtype, data.len(), file.len() % ALIGNMENT), (vec![70_000, 3], "<f4", 0, 0));
        assert!((0..file.len()).all(|length| parse(&file[..length]).is_err()));
    }

    #[test]
    fn records_and_bad_shapes_are_refused() {
        for (descr, shape, message) in
            [("[('a', '<f4')]", "(1,)", "structured"), ("'<f4'", "(-1,)", "damaged"), ("'<f4'", "((1,),)", "damaged")]
        {
            let file = version_2(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"));
            assert!(parse(&file).is_err_and(|error| error.to_string().contains(message)), "{descr} {shape}");
        }
    }
}
