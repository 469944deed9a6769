//! Reading images, by their content: JPEG, PNG, PGM and PPM, BMP, TIFF and WebP, turned upright and brought to 8-bit
//! RGB.

use crate::error::{At, ensure};
use crate::{Result, atomic};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use polycone_vision::Image;
use polycone_vision::image::MAX_PIXELS;
use std::io::Cursor;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 13] =
    ["jpg", "jpeg", "jpe", "jfif", "png", "pgm", "ppm", "pnm", "pbm", "bmp", "tif", "tiff", "webp"];

/// A path's extension in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().map_or(String::new(), |extension| extension.to_string_lossy().to_lowercase())
}

/// Whether the name is an image's.
pub fn is_image(path: &Path) -> bool {
    EXTENSIONS.contains(&extension(path).as_str())
}

/// Every file in and below `folder`, in order of name, without hidden ones and those that macOS adds to archives.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !(entry.file_name().to_string_lossy().starts_with('.') || entry.file_name() == "__MACOSX")
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
    {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            // A dangling link is listed, so that it is reported by whoever tries to read it.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| !path.exists()) => {
                files.extend(error.path().map(PathBuf::from))
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_path_buf();
                return Err(
                    At::file(&path).io(error.into_io_error().unwrap_or_else(|| std::io::ErrorKind::Other.into()))
                );
            }
        }
    }
    Ok(files)
}

/// The images in and below a folder, in order of name.
pub fn list(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    Ok(files_under(folder.as_ref())?.into_iter().filter(|path| is_image(path)).collect())
}

/// What an image's header says.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub stored: [usize; 2],
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
}

impl Header {
    pub fn is_upright(self) -> bool {
        self.orientation == 1
    }

    /// Where a point of the stored image is in the upright one.
    pub fn upright_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let from_right = self.stored[0] as f64 - x;
        let from_bottom = self.stored[1] as f64 - y;
        match self.orientation {
            2 => [from_right, y],
            3 => [from_right, from_bottom],
            4 => [x, from_bottom],
            5 => [y, x],
            6 => [from_bottom, x],
            7 => [from_bottom, from_right],
            8 => [y, from_right],
            _ => [x, y],
        }
    }

    /// The size. Orientations from 5 on swap the sides.
    pub fn upright(self) -> [usize; 2] {
        if self.orientation >= 5 { [self.stored[1], self.stored[0]] } else { self.stored }
    }
}

fn failure(at: At<'_>, error: ImageError) -> crate::Error {
    match error {
        ImageError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            at.error("the image data ends early")
        }
        other => at.error(format!("the image cannot be decoded: {}", other.to_string().trim())),
    }
}

fn open<'a>(bytes: &'a [u8], at: At<'_>) -> Result<(impl ImageDecoder + use<'a>, Header)> {
    let is_video = ["y4m", "mp4", "mov", "avi", "mkv", "webm"].contains(&extension(at.path).as_str());
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    ensure!(
        format.is_some() || !is_video,
        at,
        "it is a video; a detector reads frames from `ffmpeg -i FILE -f yuv4mpegpipe -`"
    );
    let format = format.ok_or_else(|| at.error("it is not a JPEG, PNG, PGM, PPM, BMP, TIFF or WebP image"))?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(8 * MAX_PIXELS as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|error| failure(at, error))?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        (1..=MAX_PIXELS as u64).contains(&pixels),
        at,
        "it is {width}×{height}, and an image must have from 1 to {MAX_PIXELS} pixels"
    );
    // These two formats store each pixel, so a short file that claims many can be refused before any memory is spent.
    ensure!(format != ImageFormat::Pnm || pixels / 8 <= bytes.len() as u64, at, "the image data ends early");
    let orientation = decoder.orientation().map_or(1, |orientation| orientation.to_exif());
    Ok((decoder, Header { stored: [width as usize, height as usize], orientation }))
}

pub(crate) fn header(bytes: &[u8], path: &Path) -> Result<Header> {
    Ok(open(bytes, At::file(path))?.1)
}

/// Whether a JPEG reaches its end marker. The decoder would fill in the rest of one that does not.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    let mut at = 2;
    while let Some(skip) = bytes.get(at..).and_then(|rest| memchr::memchr(0xff, rest)) {
        at += skip + 1;
        match bytes.get(at..) {
            Some([0xd9, ..]) => return true,
            // A segment is skipped whole, since it may hold a thumbnail with an end marker of its own.
            Some([0xc0..=0xcf | 0xda..=0xfe, high, low, ..]) => {
                at += 1 + usize::from(u16::from_be_bytes([*high, *low]))
            }
            _ => {}
        }
    }
    false
}

/// Decodes an image file's content; errors call it `name`.
pub fn decode(bytes: &[u8], name: impl AsRef<Path>) -> Result<Image> {
    let at = At::file(name.as_ref());
    ensure!(!bytes.starts_with(&[0xff, 0xd8]) || jpeg_is_whole(bytes), at, "the image data ends early");
    let (decoder, header) = open(bytes, at)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| failure(at, error))?;
    if let Some(orientation) = image::metadata::Orientation::from_exif(header.orientation) {
        image.apply_orientation(orientation);
    }
    let width = image.width() as usize;
    let height = image.height() as usize;
    Ok(if image.color().has_color() {
        Image::new(width, height, 3, &image.into_rgb8())
    } else {
        Image::new(width, height, 1, &image.into_luma8())
    }?)
}

/// Reads an image.
pub fn read(path: impl AsRef<Path>) -> Result<Image> {
    decode(&crate::text::read_bytes(path.as_ref())?, path)
}

/// Writes an image atomically: as JPEG if the name says so, and as PNG otherwise.
pub fn write(image: &Image, path: impl AsRef<Path>) -> Result<()> {
    atomic::write(path.as_ref(), &encode(image, path.as_ref())?)
}

/// The content of the file that [`write`] would make.
pub(crate) fn encode(image: &Image, path: &Path) -> Result<Vec<u8>> {
    let [width, height] = image.size().map(|side| side as u32);
    let mut bytes = Cursor::new(Vec::new());
    let format = if ["jpg", "jpeg"].contains(&extension(path).as_str()) { ImageFormat::Jpeg } else { ImageFormat::Png };
    image::write_buffer_with_format(&mut bytes, &image.to_rgb(), width, height, image::ColorType::Rgb8, format)
        .map_err(|cause| At::file(path).error(cause))?;
    Ok(bytes.into_inner())
}
