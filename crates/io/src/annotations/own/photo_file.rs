//! A photo's file: knowing it again under another name, and telling whether it is whole.

use super::labels::{Fingerprint, Record};
use crate::error::At;
use crate::images::Header;
use crate::{Error, Result, images, text};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

/// The number of bytes at the end of a JPEG or a PNG that tell it from any other photo.
const TAIL_BYTES: u64 = 16 << 10;
const JPEG_START: &[u8] = &[0xff, 0xd8];
/// How a whole JPEG ends, and a whole PNG.
const TRAILERS: [&[u8]; 2] = [&[0xff, 0xd9], b"IEND\xae\x42\x60\x82"];

/// What changes when a file does, and can be had without opening it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileStamp {
    pub bytes: u64,
    modified: Option<SystemTime>,
    /// Its inode and the time of its last change, which also show that two files were swapped.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl FileStamp {
    pub fn of(path: &Path) -> std::io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let facts = path.metadata()?;
        Ok(Self {
            bytes: facts.len(),
            modified: facts.modified().ok(),
            #[cfg(unix)]
            inode: (facts.ino(), facts.ctime(), facts.ctime_nsec()),
        })
    }
}

#[derive(Clone, Copy)]
struct Probe {
    fingerprint: Fingerprint,
    /// Whether it is seen not to be cut short, without decoding it.
    ends_whole: bool,
}

fn tail(path: &Path) -> std::io::Result<(u64, Vec<u8>)> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    let mut tail = Vec::with_capacity(TAIL_BYTES as usize);
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    Ok((length, tail))
}

impl Probe {
    fn of(path: &Path) -> Result<Self> {
        let (bytes, tail) = tail(path).map_err(|cause| At::file(path).io(cause))?;
        if TRAILERS.iter().any(|trailer| tail.ends_with(trailer)) {
            return Ok(Self { fingerprint: Fingerprint { bytes, crc: crc32fast::hash(&tail) }, ends_whole: true });
        }
        let content = text::read_bytes(path)?;
        let stated = |length: [u8; 4]| u64::from(u32::from_le_bytes(length));
        let ends_whole = match content[..] {
            [b'B', b'M', a, b, c, d, ..] => stated([a, b, c, d]) == bytes,
            [b'R', b'I', b'F', b'F', a, b, c, d, ..] => stated([a, b, c, d]) + 8 == bytes,
            // Phones append data of their own to a JPEG. This looks for its end marker, and decodes nothing.
            _ => content.starts_with(JPEG_START) && images::as_jpeg(path).is_ok(),
        };
        Ok(Self { fingerprint: Fingerprint { bytes, crc: crc32fast::hash(&content) }, ends_whole })
    }
}

struct Problem {
    cause: String,
    /// Whether the file was not there, and so may be fine when it is seen again.
    was_away: bool,
}

/// A photo as it was when its folder was listed. What is found out about it is kept until the file changes.
pub struct PhotoFile {
    /// Its path in the folder, with `/`.
    pub name: String,
    /// Its absolute path.
    pub path: PathBuf,
    /// `None` for a link that leads nowhere.
    pub(super) stamp: Option<FileStamp>,
    header: OnceLock<Option<Header>>,
    probe: OnceLock<Option<Probe>>,
    decoded: OnceLock<()>,
    problem: OnceLock<Problem>,
}

impl PhotoFile {
    /// Without a `name`, it is one whose path cannot be written in JSON.
    pub(super) fn new(name: Option<String>, path: PathBuf, stamp: Option<FileStamp>) -> Self {
        let problem = OnceLock::new();
        if name.as_ref().is_none_or(|name| name.contains('\\')) {
            let cause = "its name cannot be written in a file of labels; rename it".into();
            problem.get_or_init(|| Problem { cause, was_away: false });
        }
        let name = name.unwrap_or_else(|| path.to_string_lossy().into());
        Self { name, path, stamp, header: OnceLock::new(), probe: OnceLock::new(), decoded: OnceLock::new(), problem }
    }

    /// Why it cannot be used, if that has been found.
    pub fn problem(&self) -> Option<&str> {
        self.problem.get().map(|problem| problem.cause.as_str())
    }

    /// Whether what is known of it still holds, for a file that now has this `stamp`.
    pub(super) fn is_current(&self, stamp: Option<FileStamp>) -> bool {
        self.stamp == stamp && !(stamp.is_some() && self.problem.get().is_some_and(|problem| problem.was_away))
    }

    /// The one way to its content. If `read` fails, the photo is marked as broken.
    pub fn read<T>(&self, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if let Some(problem) = self.problem() {
            return Err(At::file(Path::new(&self.name)).error(problem));
        }
        read(&self.path).inspect_err(|error| {
            let message = error.to_string();
            let cause = message.strip_prefix(&format!("{}: ", self.path.display())).unwrap_or(&message).into();
            let was_away = matches!(error, Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::NotFound);
            self.problem.get_or_init(|| Problem { cause, was_away });
        })
    }

    /// `None` if it cannot be read.
    pub(super) fn header(&self) -> Option<Header> {
        *self.header.get_or_init(|| self.read(images::header_of_file).ok())
    }

    /// Its upright width and height, unless its header cannot be read.
    pub fn size(&self) -> Option<[usize; 2]> {
        self.header().map(Header::upright)
    }

    fn probe(&self) -> Option<Probe> {
        *self.probe.get_or_init(|| self.read(Probe::of).ok())
    }

    /// What tells it from other photos, unless it cannot be read.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.probe().map(|probe| probe.fingerprint)
    }

    /// Finds out whether it is cut short or otherwise broken, and gives its size if not. It is decoded only where
    /// neither its end nor the `record` that was made of it vouches for it.
    pub fn check(&self, record: &Record) -> Result<[usize; 2]> {
        let size = self.size();
        let is_vouched_for = |probe: Probe| probe.ends_whole || Some(probe.fingerprint) == record.fingerprint;
        if record.was_unusable || !self.probe().is_some_and(is_vouched_for) {
            self.decoded.get_or_init(|| drop(self.read(|path| images::read(path))));
        }
        self.read(|_| Ok(size.unwrap_or_default()))
    }

    /// Whether it is still the picture that `record` is about.
    pub(super) fn fits(&self, record: &Record) -> bool {
        let has_same_pixels = |own: Fingerprint| self.fingerprint().is_some_and(|now| now.crc == own.crc);
        self.size() == Some(record.size) && record.fingerprint.is_none_or(has_same_pixels)
    }
}
