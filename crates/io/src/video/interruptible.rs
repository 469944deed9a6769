//! Waiting for a live stream in a way that can be cancelled.

use polycone_learn::Monitor;
use std::io::{BufRead, Cursor, ErrorKind, Read, Result};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const CHUNK_BYTES: usize = 1 << 16;
/// The chunks that may be read ahead.
const QUEUED_CHUNKS: usize = 16;
/// How often a wait asks whether the work is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Interruptible<'a> {
    chunks: Receiver<Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    monitor: Monitor<'a>,
}

/// The stream that `open` gives, read on a thread of its own. A wait for its bytes fails once `monitor` cancels, so that
/// a recording of a stalled camera is still finished.
pub fn interruptible<'a, R: Read>(
    open: impl FnOnce() -> Result<R> + Send + 'static,
    monitor: Monitor<'a>,
) -> impl BufRead + Send + 'a {
    let (sender, chunks) = sync_channel(QUEUED_CHUNKS);
    std::thread::spawn(move || {
        let forward = || {
            let mut stream = open()?;
            let mut chunk = vec![0; CHUNK_BYTES];
            loop {
                match stream.read(&mut chunk) {
                    Ok(length) if length == 0 || sender.send(Ok(chunk[..length].to_vec())).is_err() => return Ok(()),
                    Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                    _ => {}
                }
            }
        };
        if let Err(error) = forward() {
            let _ = sender.send(Err(error));
        }
    });
    Interruptible { chunks, current: Cursor::default(), monitor }
}

impl BufRead for Interruptible<'_> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        while self.current.fill_buf()?.is_empty() {
            match self.chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => self.current = Cursor::new(chunk?),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    self.monitor.check().map_err(|cancelled| std::io::Error::other(cancelled.to_string()))?
                }
            }
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.current.consume(amount);
    }
}

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}
