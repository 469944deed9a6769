//! Apache Parquet, as the CSV file that it would be saved as.

use super::answers::CsvText;
use crate::error::{At, ensure};
use crate::{Result, text};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::TypePtr;
use polycone_learn::Monitor;

const SIGNATURE: &[u8] = b"PAR1";
/// pandas saves an index without a name under this, and a number.
const INDEX_PREFIX: &str = "__index_level_";

pub fn recognises(bytes: &[u8]) -> bool {
    // The first page follows, and starts with a byte that no text has there.
    bytes.starts_with(SIGNATURE)
        && (bytes.ends_with(SIGNATURE) || bytes.get(SIGNATURE.len()).is_some_and(u8::is_ascii_control))
}

fn cell(field: &Field, column: &TypePtr) -> String {
    let is_in_nanoseconds = || matches!(column.get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS);
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Float(value) => value.to_string(),
        Field::Double(value) => value.to_string(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Long(count) if is_in_nanoseconds() => {
            chrono::DateTime::from_timestamp_nanos(*count).naive_utc().to_string()
        }
        other => other.to_string(),
    }
}

fn convert(bytes: Vec<u8>, at: At<'_>, monitor: Monitor<'_>) -> Result<String> {
    let limit = text::unpacked_limit(bytes.len());
    let damaged = |cause: parquet::errors::ParquetError| at.error(format!("it cannot be read as Parquet: {cause}"));
    let reader = SerializedFileReader::new(bytes::Bytes::from(bytes)).map_err(damaged)?;
    let columns = reader.metadata().file_metadata().schema().get_fields();
    if let Some(nested) = columns.iter().find(|column| column.is_group()) {
        return Err(
            at.error(format!("column {:?} holds lists or records; give each value a column of its own", nested.name()))
        );
    }
    let is_wanted = |column: &TypePtr| !column.name().starts_with(INDEX_PREFIX);
    let mut csv = CsvText::default();
    csv.add_line(&Vec::from_iter(columns.iter().filter(|column| is_wanted(column)).map(|column| column.name().into())));
    for row in reader.get_row_iter(None).map_err(damaged)? {
        monitor.check()?;
        let row = row.map_err(damaged)?;
        let fields = row.get_column_iter().zip(columns).filter(|(_, column)| is_wanted(column));
        csv.add_line(&Vec::from_iter(fields.map(|((_, field), column)| cell(field, column))));
        ensure!(
            csv.bytes() as u64 <= limit,
            at,
            "it unpacks to more than {} MB; save it as CSV if that is right",
            limit >> 20
        );
    }
    Ok(csv.finish())
}

/// The columns' names are on line 1.
pub fn as_csv(bytes: Vec<u8>, at: At<'_>, monitor: Monitor<'_>) -> Result<String> {
    // The library meets some damage with a panic.
    let converted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| convert(bytes, at, monitor)));
    converted.unwrap_or_else(|_| Err(at.error("it is a damaged Parquet file")))
}
