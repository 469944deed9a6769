//! First bytes that several readers go by.

/// A safetensors file starts with its header's length in eight bytes, and then the header's opening brace.
pub fn is_safetensors(bytes: &[u8]) -> bool {
    bytes.get(5..9) == Some(b"\0\0\0{")
}
