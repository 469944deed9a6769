//! Image files: listing, reading and writing them.

mod decoding;
mod drawn;
mod header;
mod listing;
mod names;
mod pages;
mod profile;
mod raster;
mod tiff;
mod unsupported;
mod writing;

pub use decoding::{decode, read, size_of_file};
pub(crate) use decoding::{decode_numbers, header, header_of_file, looks_like_mask, read_mask, read_numbers};
pub(crate) use drawn::MARK as DRAWING_MARK;
pub use drawn::{place_for_drawing, write_drawing};
pub(crate) use header::Header;
pub use listing::{OUTPUT_FOLDER, account_for, files_under, gather, list};
pub use names::is_image;
pub(crate) use names::{VIDEO_EXTENSIONS, extension};
pub use pages::{has_more_frames, note_further_pages, pages};
pub(crate) use unsupported::is_picture_container;
pub use unsupported::is_unread_picture;
pub use writing::{as_jpeg, to_jpeg, write};
pub(crate) use writing::{encode, in_common_format};
