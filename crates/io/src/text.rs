//! From a path to bytes or text: standard input, gzip and encodings.

use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use crate::{Result, signatures};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use polycone_learn::Monitor;
use std::io::Read;
use std::path::Path;

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
/// A compressed file may unpack to this many times its own size, or to [`UNPACKED_FLOOR`] bytes if that is more.
const UNPACKED_RATIO: u64 = 200;
/// A compressed file of any size may unpack to this many bytes.
const UNPACKED_FLOOR: u64 = 256 << 20;
/// Large text is parsed in parallel, in pieces of about this many bytes.
const PIECE_BYTES: usize = 1 << 20;
/// The encoding is detected from at most this many bytes.
const DETECTION_BYTES: usize = 1 << 18;
/// The detector takes a top-level domain as its prior. Without a Western one, it reads a table's `£5` as Polish `Ł5`.
const WESTERN_DOMAIN: &[u8] = b"uk";
/// Old Windows programs end a file with Ctrl-Z.
const END_OF_FILE: char = '\x1a';
/// Characters at which some programs end a line, although they are no control characters.
const UNICODE_LINE_BREAKS: [char; 2] = ['\u{2028}', '\u{2029}'];

/// The content of a file, or of standard input for `-`, unpacked if it is gzipped.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.map_err(|cause| At::file(path).io(cause))?;
    if bytes.starts_with(&GZIP_SIGNATURE) { unpack(&bytes, At::file(path)) } else { Ok(bytes) }
}

/// The most that a packed file of this size may unpack to.
pub(crate) fn unpacked_limit(packed: usize) -> u64 {
    (packed as u64 * UNPACKED_RATIO).max(UNPACKED_FLOOR)
}

fn unpack(packed: &[u8], at: At<'_>) -> Result<Vec<u8>> {
    let limit = unpacked_limit(packed.len());
    let too_large = format!(
        "it unpacks to more than {} MB, over {UNPACKED_RATIO} times its size; unpack it first if that is right",
        limit >> 20
    );
    let open = || flate2::bufread::MultiGzDecoder::new(packed).take(limit + 1);
    let damaged = |cause| at.error(format!("the gzip data is damaged or ends early ({cause})"));
    // The last four bytes state the size, modulo 4 GB. One that is too large is checked without spending the memory.
    let stated = packed.last_chunk().map_or(0, |size| u32::from_le_bytes(*size).into());
    if stated > limit {
        let size = std::io::copy(&mut open(), &mut std::io::sink()).map_err(damaged)?;
        ensure!(size <= limit, at, "{too_large}");
    }
    let mut unpacked = Vec::with_capacity(stated.min(limit) as usize);
    open().read_to_end(&mut unpacked).map_err(damaged)?;
    ensure!(unpacked.len() as u64 <= limit, at, "{too_large}");
    Ok(unpacked)
}

pub(crate) fn read(path: &Path, monitor: Monitor<'_>) -> Result<String> {
    decode(&read_bytes(path)?, At::file(path), monitor)
}

/// A file's bytes as text, in the encoding that its byte-order mark gives or that `chardetng` detects.
pub(crate) fn decode(bytes: &[u8], at: At<'_>, monitor: Monitor<'_>) -> Result<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let sample = detection_sample(bytes);
    detector.feed(sample, sample.len() < DETECTION_BYTES);
    let (text, encoding) = decode_as(detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow), bytes, at)?;
    if encoding.output_encoding() != UTF_8 {
        at.note(monitor, Finding::NotUtf8 { encoding: encoding.name() });
    }
    Ok(text)
}

/// The detector is slow, and learns nothing from valid UTF-8, so it starts at the word where that ends.
fn detection_sample(bytes: &[u8]) -> &[u8] {
    let valid = Encoding::utf8_valid_up_to(bytes);
    // No encoding has these bytes, which include spaces, quotes and commas, inside a character.
    let start = bytes[..valid].iter().rposition(|&byte| byte < b'0').unwrap_or(0);
    &bytes[start..bytes.len().min(valid + DETECTION_BYTES)]
}

/// The text, with lines that end in `\n`, and its encoding: the one given, unless it has a byte-order mark.
pub(crate) fn decode_as(encoding: &'static Encoding, bytes: &[u8], at: At<'_>) -> Result<(String, &'static Encoding)> {
    ensure!(!signatures::is_zip(bytes), at, "it is a zip archive or a spreadsheet; unpack it, or save it as CSV");
    let is_image = bytes.starts_with(b"\xff\xd8\xff") || bytes.starts_with(b"\x89PNG");
    ensure!(!is_image, at, "it is an image, where a table or other text is needed");

    let (text, encoding, is_malformed) = encoding.decode(bytes);
    ensure!(!text.contains('\0'), at, "it is not text; if it is UTF-16, save it as UTF-8");
    ensure!(!is_malformed, at, "part of it is not valid {}; save it as UTF-8", encoding.name());
    Ok((with_newlines(text.strip_suffix(END_OF_FILE).unwrap_or(&text)), encoding))
}

/// Readers take `\r\n` as it is, so only a file with a lone `\r` is rewritten.
fn with_newlines(text: &str) -> String {
    let is_lone = |at: usize| text.as_bytes().get(at + 1) != Some(&b'\n');
    if memchr::memchr_iter(b'\r', text.as_bytes()).any(is_lone) {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    }
}

/// The ASCII characters among a file's first `length` bytes, in lower case: enough to look for a format's keywords,
/// whatever the encoding. It is empty if the file cannot be read.
#[cfg(feature = "images")]
pub(crate) fn keywords(path: &Path, length: u64) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes));
    if bytes.starts_with(&GZIP_SIGNATURE) {
        let packed = std::mem::take(&mut bytes);
        let _ = flate2::read::GzDecoder::new(&packed[..]).take(length).read_to_end(&mut bytes);
    }
    let ascii = bytes.into_iter().filter(|byte| byte.is_ascii() && *byte != 0);
    ascii.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

/// The trimmed lines that are not blank, each with its number.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// The number of the line that holds byte `offset`.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// A finite number as programs write one, or an error that calls it `what`.
pub(crate) fn number(text: &str, what: &str, at: At<'_>) -> Result<f64> {
    finite(text.trim().parse().ok(), text, what, at)
}

/// The `value` that `text` was parsed to, if it is finite.
pub(crate) fn finite(value: Option<f64>, text: &str, what: &str, at: At<'_>) -> Result<f64> {
    let refusal = || at.error(format!("{what} is {}, which is not a finite number", quoted(text.trim())));
    value.filter(|value| value.is_finite()).ok_or_else(refusal)
}

/// A flag written as 0 or 1, or as a word; absent means no.
#[cfg(feature = "images")]
pub(crate) fn flag(value: Option<&str>, what: &str, at: At<'_>) -> Result<bool> {
    match value.unwrap_or("").trim().to_lowercase().as_str() {
        "" | "0" | "0.0" | "false" | "no" | "unspecified" => Ok(false),
        "1" | "1.0" | "true" | "yes" => Ok(true),
        other => Err(at.error(format!("{what} is {}, and must be 0 or 1", quoted(other)))),
    }
}

/// Whole lines of a longer text.
pub(crate) struct Piece<'a> {
    pub offset: usize,
    pub text: &'a str,
}

/// Splits `text` after line ends. With `keep_quotes_whole`, never between a pair of double quotes.
pub(crate) fn pieces(text: &str, keep_quotes_whole: bool) -> Vec<Piece<'_>> {
    let bytes = text.as_bytes();
    let next_line = |from: usize| memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at + 1);
    let has_odd_quotes = |part: &[u8]| keep_quotes_whole && memchr::memchr_iter(b'"', part).count() % 2 == 1;
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        let mut end = next_line((start + PIECE_BYTES).min(bytes.len()));
        let mut is_in_quotes = has_odd_quotes(&bytes[start..end]);
        while is_in_quotes && end < bytes.len() {
            let line = end..next_line(end);
            end = line.end;
            is_in_quotes ^= has_odd_quotes(&bytes[line]);
        }
        pieces.push(Piece { offset: start, text: &text[start..end] });
        start = end;
    }
    pieces
}

/// Text with its control characters escaped, so that a label or a name can neither break a line nor drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || UNICODE_LINE_BREAKS.contains(&letter) {
            line.extend(letter.escape_default());
        } else {
            line.push(letter);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    fn decoded(bytes: &[u8]) -> Result<String> {
        decode(bytes, At::file(Path::new("t")), Monitor::default())
    }

    #[test]
    fn legacy_encodings_are_detected_however_late_they_show() {
        let western =
            ["café", "naïve", "£5", "5 €", "20°C", "kg/m³", "±3", "œuf", "don’t"].map(|cell| (WINDOWS_1252, cell));
        let others = [
            (WINDOWS_1251, "кошка,собака,птица"),
            (GBK, "小狗,汽车,行人"),
            (SHIFT_JIS, "ねこ,いぬ,自動車"),
            (UTF_8, "é猫"),
        ];
        for (encoding, cells) in western.into_iter().chain(others) {
            for (before, rows) in [(0, 1), (0, 30), (DETECTION_BYTES, 30)] {
                let text = "a\n".repeat(before) + &format!("x,{cells}\n").repeat(rows);
                assert!(decoded(&encoding.encode(&text).0).unwrap() == text, "{cells} {before} {rows}");
            }
        }
    }

    #[test]
    fn a_byte_order_mark_decides_and_must_be_true() {
        let units = || "\u{feff}é,猫\n".encode_utf16();
        let utf16 = [u16::to_le_bytes, u16::to_be_bytes].map(|order| Vec::from_iter(units().flat_map(order)));
        for bytes in utf16.into_iter().chain(["\u{feff}é,猫\n".into()]) {
            assert_eq!(decoded(&bytes).unwrap(), "é,猫\n");
        }
        assert!(decoded(b"\xef\xbb\xbfcaf\xe9\n").unwrap_err().to_string().contains("not valid UTF-8"));
        assert!(decoded(b"a\0,\0b\0").unwrap_err().to_string().contains("it is not text"));
    }
}
