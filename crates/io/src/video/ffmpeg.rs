//! Running `ffmpeg`, in any version from 4.4 on.

use super::address::without_passwords;
use crate::Result;
use crate::error::At;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

const PROGRAM: &str = "ffmpeg";
/// The most lines of ffmpeg's messages that are kept.
const MAX_MESSAGES: usize = 100;
/// A playlist under a video's name must not lead it onto the network.
const LOCAL_ONLY: [&str; 2] = ["-protocol_whitelist", "file"];

/// Filters that print each frame's timestamp, in microseconds, among the messages. Only frames with metadata are
/// printed, so each gets some.
pub const PRINT_TIMESTAMPS: &str =
    r"settb=AVTB,metadata=add:key=polycone:value=1,metadata=print:key=polycone:direct=1:file=pipe\\:2";
/// The line that follows each timestamp's.
const ADDED_METADATA: &str = "polycone=1";

/// A path that is taken for a file, whatever it looks like.
pub fn file_argument(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

/// The arguments that read this file.
pub fn input_arguments(path: &Path) -> impl Iterator<Item = OsString> {
    LOCAL_ONLY.into_iter().chain(["-i"]).map(OsString::from).chain([file_argument(path)])
}

/// The option that says whether frames may be repeated or dropped. Version 5.1 renamed it, and later ones lack the old name.
pub fn sync_option() -> &'static str {
    static OPTION: OnceLock<&str> = OnceLock::new();
    OPTION.get_or_init(|| {
        let help = Command::new(PROGRAM).args(["-hide_banner", "-h", "long"]).stdin(Stdio::null()).output();
        let has_new_name = help.is_ok_and(|help| memchr::memmem::find(&help.stdout, b"-fps_mode").is_some());
        if has_new_name { "-fps_mode" } else { "-vsync" }
    })
}

/// The line in which it describes a file's first video stream that is no cover picture.
pub fn describe(video: &Path) -> Option<String> {
    let mut command = Command::new(PROGRAM);
    let output = command.args(["-nostdin", "-hide_banner"]).args(input_arguments(video)).stdin(Stdio::null()).output();
    let is_wanted = |line: &&str| {
        line.trim_start().starts_with("Stream #0:") && line.contains(": Video: ") && !line.contains("(attached pic)")
    };
    String::from_utf8_lossy(&output.ok()?.stderr).lines().find(is_wanted).map(String::from)
}

/// A running `ffmpeg`. Dropping it ends it.
pub struct Ffmpeg {
    pub child: Child,
    /// What [`PRINT_TIMESTAMPS`] prints.
    pub timestamps: Option<Receiver<Option<i64>>>,
    messages: Option<JoinHandle<Vec<String>>>,
}

/// Reads to the end, or it would wait for room in the pipe.
fn listen(pipe: ChildStderr, timestamps: Sender<Option<i64>>) -> Vec<String> {
    let mut messages = Vec::new();
    for line in BufReader::new(pipe).split(b'\n').map_while(std::io::Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // A decoder's thread may have begun a message on the same line.
        if let Some((_, rest)) = line.split_once(" pts:").filter(|_| line.contains(" pts_time:")) {
            let _ = timestamps.send(rest.split_whitespace().next().and_then(|ticks| ticks.parse().ok()));
        } else if !line.contains(ADDED_METADATA) && messages.len() < MAX_MESSAGES {
            messages.push(without_passwords(&without_source(line.trim_end())));
        }
    }
    messages
}

impl Ffmpeg {
    /// `prepare` adds the arguments and the pipes. Errors name the `video`.
    pub fn start(video: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let mut command = Command::new(PROGRAM);
        command.args(["-nostdin", "-loglevel", "error"]).stdin(Stdio::null()).stdout(Stdio::null());
        let mut child = prepare(command.stderr(Stdio::piped())).spawn().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => At::file(video).error(
                "this format of video takes the program ffmpeg, which is not on the PATH; install it, or use .y4m",
            ),
            _ => At::file(video).error(format!("ffmpeg cannot be started: {cause}")),
        })?;
        let (sender, timestamps) = channel();
        let messages = child.stderr.take().map(|pipe| std::thread::spawn(move || listen(pipe, sender)));
        Ok(Self { child, timestamps: Some(timestamps), messages })
    }

    /// Waits for its end. If it succeeded, this gives what it complained of all the same.
    pub fn finish(&mut self, video: &Path) -> Result<Vec<String>> {
        let status = self.child.wait().map_err(|cause| At::file(video).io(cause))?;
        let messages = self.messages.take().and_then(|listener| listener.join().ok()).unwrap_or_default();
        if status.success() {
            return Ok(messages);
        }
        Err(failure(video, messages.first().unwrap_or(&status.to_string())))
    }
}

pub fn failure(video: &Path, cause: &str) -> crate::Error {
    At::file(video).error(format!("ffmpeg failed: {cause}"))
}

/// Keeps a terminal's Ctrl-C from the program, which then ends with its input.
pub fn shield_from_interrupts(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
    command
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
