//! Running `ffmpeg`.

use crate::Result;
use crate::error::At;
use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

/// So much is kept of what it says.
const MOST_MESSAGE_BYTES: u64 = 1 << 16;

/// A path that is taken for a file, whatever it looks like.
pub fn file_argument(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

/// A running `ffmpeg`. Dropping it ends it.
pub struct Ffmpeg {
    pub child: Child,
    messages: Option<JoinHandle<Vec<u8>>>,
}

impl Ffmpeg {
    /// `prepare` adds the arguments and the pipes. Errors name the `video`.
    pub fn start(video: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let mut command = Command::new("ffmpeg");
        command.args(["-nostdin", "-loglevel", "error"]).stdin(Stdio::null()).stdout(Stdio::null());
        let mut child = prepare(command.stderr(Stdio::piped())).spawn().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => At::file(video).error(
                "this format of video takes the program ffmpeg, which is not on the PATH; install it, or use .y4m",
            ),
            _ => At::file(video).error(format!("ffmpeg cannot be started: {cause}")),
        })?;
        let listen = |mut pipe: std::process::ChildStderr| {
            std::thread::spawn(move || {
                let mut messages = Vec::new();
                // The rest is read too, or it would wait for room in the pipe.
                let _ = pipe.by_ref().take(MOST_MESSAGE_BYTES).read_to_end(&mut messages);
                let _ = std::io::copy(&mut pipe, &mut std::io::sink());
                messages
            })
        };
        Ok(Self { messages: child.stderr.take().map(listen), child })
    }

    /// Waits for its end. If it succeeded, this gives the first thing that it complained of all the same.
    pub fn finish(&mut self, video: &Path) -> Result<Option<String>> {
        let status = self.child.wait().map_err(|cause| At::file(video).io(cause))?;
        let messages = self.messages.take().and_then(|listener| listener.join().ok()).unwrap_or_default();
        let complaint = String::from_utf8_lossy(&messages).lines().next().map(without_source);
        if status.success() {
            return Ok(complaint);
        }
        Err(At::file(video).error(format!("ffmpeg failed: {}", complaint.unwrap_or(status.to_string()))))
    }
}

/// A line without the `[decoder @ address]` that it may start with.
fn without_source(line: &str) -> String {
    line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, message)| message).into()
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
