//! What only Arrow's schema says of a Parquet file's columns: a timestamp's zone, and that integers are durations.
//!
//! pandas, Polars and PyArrow save it in the metadata, as a FlatBuffers message in base 64. The field numbers here are
//! those of Arrow's `Message.fbs` and `Schema.fbs`. Reading these few is far lighter than building the Arrow crates.

use base64::Engine;
use std::collections::HashMap;

pub const METADATA_KEY: &str = "ARROW:schema";

/// A message starts with this and its length, except in the oldest files, which have only the length.
const CONTINUATION: [u8; 4] = [0xff; 4];
const OFFSET_BYTES: usize = size_of::<u32>();
/// A table's list of fields starts with its own size and the table's.
const VTABLE_HEADER_BYTES: usize = 2 * size_of::<u16>();

const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_TYPE_TAG: usize = 2;
const FIELD_TYPE: usize = 3;
const TIMESTAMP_TAG: u8 = 10;
const TIMESTAMP_ZONE: usize = 1;
const DURATION_TAG: u8 = 18;
const DURATION_UNIT: usize = 0;
/// The nanoseconds in each `TimeUnit`, and the position of the one that a duration has by default.
const UNITS: [i64; 4] = [1_000_000_000, 1_000_000, 1000, 1];
const DEFAULT_DURATION_UNIT: usize = 1;

#[derive(Clone, Copy)]
pub enum ArrowType<'a> {
    Timestamp { zone: &'a str },
    Duration { nanoseconds_per_tick: i64 },
}

/// A place in a message.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    message: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn ahead(self, bytes: usize) -> Option<Self> {
        Some(Self { at: self.at.checked_add(bytes)?, ..self })
    }

    fn bytes<const N: usize>(self) -> Option<[u8; N]> {
        self.message.get(self.at..)?.first_chunk().copied()
    }

    fn short(self) -> Option<usize> {
        self.bytes().map(u16::from_le_bytes).map(usize::from)
    }

    fn long(self) -> Option<usize> {
        Some(u32::from_le_bytes(self.bytes()?) as usize)
    }

    /// What the offset here points at.
    fn target(self) -> Option<Self> {
        self.ahead(self.long()?)
    }

    /// A field of the table here; `None` if it has its default.
    fn field(self, number: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.bytes()?) as isize;
        let vtable = Self { at: self.at.checked_add_signed(back.checked_neg()?)?, ..self };
        let entry =
            Some(VTABLE_HEADER_BYTES + size_of::<u16>() * number).filter(|&entry| Some(entry) < vtable.short())?;
        self.ahead(vtable.ahead(entry)?.short().filter(|&offset| offset > 0)?)
    }

    fn string(self) -> Option<&'a str> {
        let start = self.target()?;
        std::str::from_utf8(self.message.get(start.ahead(OFFSET_BYTES)?.at..)?.get(..start.long()?)?).ok()
    }

    fn tables(self) -> Option<impl Iterator<Item = Self>> {
        let start = self.target()?;
        Some((1..=start.long()?).map_while(move |item| start.ahead(item.checked_mul(OFFSET_BYTES)?)?.target()))
    }
}

fn type_of(field: Cursor<'_>) -> Option<ArrowType<'_>> {
    let details = field.field(FIELD_TYPE)?.target()?;
    match field.field(FIELD_TYPE_TAG)?.bytes()? {
        [TIMESTAMP_TAG] => Some(ArrowType::Timestamp { zone: details.field(TIMESTAMP_ZONE)?.string()? }),
        [DURATION_TAG] => {
            let unit = details.field(DURATION_UNIT).and_then(Cursor::short).unwrap_or(DEFAULT_DURATION_UNIT);
            Some(ArrowType::Duration { nanoseconds_per_tick: *UNITS.get(unit)? })
        }
        _ => None,
    }
}

/// The message in the metadata's value; empty if that is not base 64.
pub fn decode(value: &str) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(value).unwrap_or_default()
}

/// The zoned timestamps and the durations among the first so many `columns`, by name.
pub fn types(framed: &[u8], columns: usize) -> Option<HashMap<&str, ArrowType<'_>>> {
    let message = framed.strip_prefix(&CONTINUATION).unwrap_or(framed).get(OFFSET_BYTES..)?;
    let schema = Cursor { message, at: 0 }.target()?.field(MESSAGE_HEADER)?.target()?;
    let fields = schema.field(SCHEMA_FIELDS)?.tables()?.take(columns);
    Some(fields.filter_map(|field| Some((field.field(FIELD_NAME)?.string()?, type_of(field)?))).collect())
}
