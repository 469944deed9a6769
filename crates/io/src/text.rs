//! From a path to bytes or text: standard input, gzip and encodings.

use crate::Result;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use polycone_learn::Monitor;
use std::io::Read;
use std::path::Path;

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
/// A gzip file may unpack to this many times its own size, or to [`UNPACKED_FLOOR`] bytes if that is more.
const UNPACKED_RATIO: u64 = 200;
const UNPACKED_FLOOR: u64 = 256 << 20;
/// Large text is parsed in parallel, in pieces of about this many bytes.
const PIECE_BYTES: usize = 1 << 20;
/// Old Windows programs end a file with Ctrl-Z.
const END_OF_FILE: char = '\x1a';
/// These are no control characters, yet some programs end a line at them.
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
    decode(&read_bytes(path)?, None, At::file(path), monitor)
}

/// The one place where a file's bytes become text, with lines that end in `\n`.
///
/// A byte-order mark decides the encoding. Without one it is UTF-8 if it can be, and otherwise the one that the file
/// has `declared`, or Windows-1252.
pub(crate) fn decode(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    at: At<'_>,
    monitor: Monitor<'_>,
) -> Result<String> {
    ensure!(
        !bytes.starts_with(b"PK\x03\x04"),
        at,
        "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"
    );
    let is_image = bytes.starts_with(b"\xff\xd8\xff") || bytes.starts_with(b"\x89PNG");
    ensure!(!is_image, at, "it is an image, where a table or other text is needed");

    let unmarked = if std::str::from_utf8(bytes).is_ok() { UTF_8 } else { declared.unwrap_or(WINDOWS_1252) };
    let (text, encoding, is_malformed) = unmarked.decode(bytes);
    ensure!(!is_malformed, at, "it is marked as {} but is not", encoding.name());
    ensure!(!text.contains('\0'), at, "it is not text; if it is UTF-16, save it as UTF-8");
    if encoding == WINDOWS_1252 && declared.is_none() {
        at.note(monitor, Finding::NotUtf8);
    }
    Ok(with_newlines(text.strip_suffix(END_OF_FILE).unwrap_or(&text)))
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
