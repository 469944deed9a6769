//! CCITT compression of bilevel pages: modified Huffman (section 10), and the fax codes T.4 and T.6 (section 11).

use super::page::Page;
use hayro_ccitt::{DecodeSettings, EncodingMode};
use tiff::tags::{CompressionMethod, Tag};

const T4_OPTIONS: Tag = Tag::Unknown(292);
/// The bit of `T4Options` that marks two-dimensional coding.
const TWO_DIMENSIONAL: usize = 1;

/// How a page's strips are coded, but for their size. `None` if it is no fax.
pub fn settings(page: &mut Page<'_>) -> Option<DecodeSettings> {
    let compression = page.compression();
    let is_two_dimensional = page.integer(T4_OPTIONS).unwrap_or(0) & TWO_DIMENSIONAL != 0;
    let encoding = match compression {
        CompressionMethod::Fax3 if is_two_dimensional => EncodingMode::Group3_2D,
        CompressionMethod::Fax3 | CompressionMethod::Huffman => EncodingMode::Group3_1D,
        CompressionMethod::Fax4 => EncodingMode::Group4,
        _ => return None,
    };
    Some(DecodeSettings {
        columns: 0,
        rows: 0,
        end_of_block: compression != CompressionMethod::Huffman,
        end_of_line: compression == CompressionMethod::Fax3,
        rows_are_byte_aligned: compression == CompressionMethod::Huffman,
        encoding,
        strict: false,
        cancel: None,
    })
}

/// Rows of bits, each padded to a whole byte. A run of the code's "black" is of ones.
struct Bitmap {
    width: usize,
    bytes: Vec<u8>,
}

impl hayro_ccitt::Decoder for Bitmap {
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.bytes.len();
        self.bytes.resize(start + self.width.div_ceil(8), 0);
        for run in changes.chunks(2) {
            let end = run.get(1).map_or(self.width, |&end| self.width.min(end as usize));
            (run[0] as usize..end).for_each(|x| self.bytes[start + x / 8] |= 0x80 >> (x % 8));
        }
    }
}

/// A strip or tile of this size, as it would be stored without compression.
pub fn decompress(data: &[u8], [width, height]: [usize; 2], settings: &DecodeSettings) -> hayro_ccitt::Result<Vec<u8>> {
    let mut bitmap = Bitmap { width, bytes: Vec::new() };
    let settings = DecodeSettings { columns: width as u32, rows: height as u32, ..settings.clone() };
    hayro_ccitt::decode(data, &mut bitmap, &settings)?;
    Ok(bitmap.bytes)
}
