//! First bytes that several readers go by.

/// A Parquet file starts and ends with `PAR1`.
pub fn is_parquet(bytes: &[u8]) -> bool {
    const SIGNATURE: &[u8] = b"PAR1";
    // In one that is cut short, the first page follows, and starts with a byte that no text has there.
    bytes.starts_with(SIGNATURE)
        && (bytes.ends_with(SIGNATURE) || bytes.get(SIGNATURE.len()).is_some_and(u8::is_ascii_control))
}

/// Whether it is a ZIP archive, as a workbook is.
pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}
