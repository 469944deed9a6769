//! From a path to bytes or text: standard input, gzip and encodings.

use crate::Result;
use crate::error::{At, ensure};
use polycone_learn::Monitor;
use std::io::Read;
use std::path::Path;

/// A gzip file may unpack to this many times its own size, or to [`UNPACKED_FLOOR`] bytes if that is more.
const UNPACKED_RATIO: u64 = 200;
const UNPACKED_FLOOR: u64 = 256 << 20;

/// The content of a file, or of standard input for `-`, unpacked if it is gzipped.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.map_err(|cause| At::file(path).io(cause))?;
    unpack(bytes, path)
}

pub(crate) fn unpack(bytes: Vec<u8>, path: &Path) -> Result<Vec<u8>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let (at, limit) = (At::file(path), (bytes.len() as u64 * UNPACKED_RATIO).max(UNPACKED_FLOOR));
    let too_large = format!(
        "it unpacks to more than {} MB, over {UNPACKED_RATIO} times its size; unpack it first if that is right",
        limit >> 20
    );
    // The last four bytes state the size, modulo 4 GB, which is usually enough to refuse before any work is done.
    let stated = bytes.last_chunk().map_or(0, |size| u32::from_le_bytes(*size).into());
    let open = || flate2::bufread::MultiGzDecoder::new(&bytes[..]).take(limit + 1);
    let damaged = |cause| at.error(format!("the gzip data is damaged or ends early ({cause})"));
    ensure!(
        stated <= limit || std::io::copy(&mut open(), &mut std::io::sink()).map_err(damaged)? <= limit,
        at,
        "{too_large}"
    );
    let mut unpacked = Vec::with_capacity(stated.min(limit) as usize);
    open().read_to_end(&mut unpacked).map_err(damaged)?;
    ensure!(unpacked.len() as u64 <= limit, at, "{too_large}");
    Ok(unpacked)
}

/// UTF-8 or, with a byte-order mark, UTF-16; anything else is taken for Windows-1252, with a note. Lines end in `\n`.
pub(crate) fn decode(bytes: Vec<u8>, path: &Path, monitor: Monitor<'_>) -> Result<String> {
    let at = At::file(path);
    let text = match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, mark)) => {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
            text.ok_or_else(|| at.error(format!("it is marked as {} but is not", encoding.name())))?.into_owned()
        }
        None => {
            ensure!(
                !bytes.starts_with(b"PK\x03\x04"),
                at,
                "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"
            );
            let is_image = bytes.starts_with(b"\xff\xd8\xff") || bytes.starts_with(b"\x89PNG");
            ensure!(!is_image, at, "it is an image, where a table or other text is needed");
            ensure!(memchr::memchr(0, &bytes).is_none(), at, "it is not text; if it is UTF-16, save it as UTF-8");
            String::from_utf8(bytes).unwrap_or_else(|error| {
                at.note(monitor, "it is not UTF-8, so it was read as Windows-1252");
                encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned()
            })
        }
    };
    let lone_return = memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| text.as_bytes().get(at + 1) != Some(&b'\n'));
    let text = if lone_return { text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n") } else { text };
    // Old Windows programs end a file with Ctrl-Z.
    Ok(text.strip_suffix('\x1a').map(String::from).unwrap_or(text))
}

#[cfg(feature = "images")]
pub(crate) fn read(path: &Path, monitor: Monitor<'_>) -> Result<String> {
    decode(read_bytes(path)?, path, monitor)
}

/// The trimmed lines that are not blank, each with its number.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// The number of the line that holds byte `offset`.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// A finite number, or an error that calls it `what`.
pub(crate) fn number(text: &str, what: &str, at: At<'_>) -> Result<f64> {
    let value = text.trim().parse::<f64>().ok().filter(|value| value.is_finite());
    value.ok_or_else(|| {
        at.error(format!("{what} is {}, which is not a finite number", crate::error::quoted(text.trim())))
    })
}

/// Splits `text` after line ends into pieces of about a megabyte, each with its offset. With `quotes`, never inside them.
pub(crate) fn pieces(text: &str, quotes: bool) -> Vec<(usize, &str)> {
    let (bytes, mut pieces, mut start) = (text.as_bytes(), Vec::new(), 0);
    while start < bytes.len() {
        let (mut end, mut counted, mut open) = ((start + (1 << 20)).min(bytes.len()), start, true);
        while open && end < bytes.len() {
            end = memchr::memchr(b'\n', &bytes[end..]).map_or(bytes.len(), |at| end + at + 1);
            let odd = quotes && memchr::memchr_iter(b'"', &bytes[counted..end]).count() % 2 == 1;
            (open, counted) = (odd ^ (counted > start), end);
        }
        pieces.push((start, &text[start..end]));
        start = end;
    }
    pieces
}
