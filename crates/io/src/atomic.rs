//! Writing files so that a reader, or a crash, never sees half of one.

use crate::Result;
use crate::error::{At, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};

/// The folder that `path` is in; `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn builder<'a>() -> tempfile::Builder<'static, 'a> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".polycone-");
    builder
}

/// Fails now if [`write()`] would fail later for want of a folder or of permission, so that no training is wasted.
pub fn check_writable(path: &Path) -> Result<()> {
    let at = At::file(path);
    ensure!(!path.is_dir(), at, "it is a folder; give a file's name");
    ensure!(folder_of(path).is_dir(), at, "its folder does not exist");
    if is_special(path) {
        return Ok(());
    }
    let target = destination(path);
    let attempt = check_unprotected(&target).and_then(|()| builder().tempfile_in(folder_of(&target)));
    attempt.map(drop).map_err(|cause| at.io(cause))
}

/// The file that writing to `path` makes or replaces, with symbolic links followed.
pub fn destination(path: &Path) -> PathBuf {
    let in_real_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.into())
}

/// Renaming asks only the folder's permission, so the file's own has to be asked for.
fn check_unprotected(target: &Path) -> std::io::Result<()> {
    match std::fs::metadata(target) {
        Ok(existing) if existing.permissions().readonly() => {
            Err(std::io::Error::new(std::io::ErrorKind::PermissionDenied, "it is write-protected"))
        }
        Ok(_) => std::fs::OpenOptions::new().write(true).open(target).map(drop),
        Err(_) => Ok(()),
    }
}

/// Devices and pipes, such as `/dev/stdout`, are written to and never replaced.
pub(crate) fn is_special(path: &Path) -> bool {
    std::fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
        || path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

/// A temporary file that will take another's place. Dropping it removes it.
pub(crate) struct Pending {
    /// Its name ends as the other's does.
    pub file: tempfile::NamedTempFile,
    target: PathBuf,
}

impl Pending {
    pub fn new(path: &Path) -> std::io::Result<Self> {
        /// A longer ending is no format's, and could make the name too long.
        const MAX_EXTENSION_BYTES: usize = 8;
        let target = destination(path);
        check_unprotected(&target)?;
        let ending = path.extension().filter(|ending| ending.len() <= MAX_EXTENSION_BYTES);
        let suffix = ending.map(|ending| format!(".{}", ending.display())).unwrap_or_default();
        // Made as any new file is, so that it gets the usual permissions.
        let file = builder().suffix(&suffix).make_in(folder_of(&target), |name| std::fs::File::create_new(name))?;
        if let Ok(existing) = std::fs::metadata(&target) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self { file, target })
    }

    /// Keeps what was written, if anything was, under a new name beside the other's.
    #[cfg(feature = "images")]
    pub fn keep_as_partial(self) -> Option<PathBuf> {
        self.file.as_file().metadata().ok().filter(|written| written.len() > 0)?;
        let [stem, ending] = [self.target.file_stem()?, self.target.extension()?].map(|part| part.to_string_lossy());
        let mut names = (1..).map(|number| self.target.with_file_name(format!("{stem}-partial-{number}.{ending}")));
        let free = names.find(|name| !name.exists())?;
        self.file.persist(&free).ok().map(|_| free)
    }

    pub fn finish(self) -> std::io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target).map_err(|error| error.error)?;
        // The new name lasts through a loss of power only once its folder is written. Not every system can ask that.
        let _ = std::fs::File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Writes a temporary file beside `path`, then renames it over `path`. A symbolic link is followed.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        if is_special(path) {
            return std::fs::OpenOptions::new().append(true).open(path)?.write_all(bytes);
        }
        let mut pending = Pending::new(path)?;
        pending.file.write_all(bytes)?;
        pending.finish()
    };
    attempt().map_err(|cause| At::file(path).io(cause))
}

/// Has `fill` make a temporary folder's content, then renames it to `path`, which must be absent or empty.
pub fn write_folder(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let at = At::file(path);
    let vacant = !path.exists() || std::fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(vacant, at, "it already exists and is not an empty folder; choose a new one");
    std::fs::create_dir_all(folder_of(path)).map_err(|cause| at.io(cause))?;
    let folder = builder().tempdir_in(folder_of(path)).map_err(|cause| at.io(cause))?;
    fill(folder.path())?;
    let _ = std::fs::remove_dir(path);
    std::fs::rename(folder.path(), path).map_err(|cause| at.io(cause))
}
