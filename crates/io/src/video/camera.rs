//! Reading a camera. A reader that falls behind gets the newest frame, and a lost connection is made again.

use super::address::Address;
use super::clip::{DEINTERLACE, TO_BT601, TO_RAW};
use super::ffmpeg::{self, Ffmpeg};
use super::layout::Layout;
use super::stream::{Frame, Frames};
use super::times::FrameRate;
use crate::Result;
use crate::error::At;
use crate::note::Finding;
use polycone_learn::Monitor;
use std::io::{BufReader, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A connection is given up once it has sent no frame for so long. The first may have to wait for a key frame.
const MAX_SILENCE: Duration = Duration::from_secs(5);
const MAX_FIRST_SILENCE: Duration = Duration::from_secs(20);
/// The pause before connecting again doubles from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(4)];
/// How often a wait asks whether the work is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A decoder that works on several frames at once would hold each one back.
const WITHOUT_DELAY: [&str; 2] = ["-flags", "low_delay"];

/// A frame as it came. Only those that are looked at become images.
struct Arrival {
    number: usize,
    at: Instant,
    planes: Vec<u8>,
    layout: Arc<Layout>,
    rate: FrameRate,
}

/// What the thread that reads ffmpeg's output shares with the one that takes the frames.
#[derive(Default)]
struct Mailbox {
    newest: Mutex<Option<Arrival>>,
    /// Over all connections.
    count: AtomicUsize,
}

impl Mailbox {
    fn exchange(&self, arrival: Option<Arrival>) -> Option<Arrival> {
        std::mem::replace(&mut self.newest.lock().unwrap_or_else(PoisonError::into_inner), arrival)
    }

    /// Rings the `bell` for each frame, until the stream ends or breaks.
    fn fill(&self, stream: impl Read, bell: &SyncSender<()>) -> Result<()> {
        let mut frames = Frames::new(BufReader::new(stream), "the camera".as_ref())?;
        let (layout, rate) = (Arc::new(frames.layout.clone()), frames.rate().of_camera());
        while let Some(planes) = frames.read_planes()? {
            let number = self.count.fetch_add(1, Ordering::Relaxed);
            self.exchange(Some(Arrival { number, at: Instant::now(), planes, layout: Arc::clone(&layout), rate }));
            let _ = bell.try_send(());
        }
        Ok(())
    }
}

struct Connection {
    decoder: Ffmpeg,
    bell: Receiver<()>,
}

impl Connection {
    fn new(address: &Address, mailbox: &Arc<Mailbox>) -> Result<Self> {
        let mut decoder = Ffmpeg::start(&address.name, |command| {
            command.args(WITHOUT_DELAY).args(&address.arguments).args(["-vf", &[DEINTERLACE, TO_BT601].join(",")]);
            command.args([ffmpeg::sync_option(), "passthrough"]).args(TO_RAW).stdout(Stdio::piped())
        })?;
        let output =
            decoder.child.stdout.take().ok_or_else(|| At::file(&address.name).error("ffmpeg has no output"))?;
        let (ringer, bell) = sync_channel(1);
        let mailbox = Arc::clone(mailbox);
        std::thread::spawn(move || mailbox.fill(output, &ringer));
        Ok(Self { decoder, bell })
    }
}

/// An open camera. It never runs out of frames.
pub struct Camera<'a> {
    address: Address,
    mailbox: Arc<Mailbox>,
    connection: Connection,
    /// When the first frame came, its size, and the rate that was stated.
    start: Instant,
    size: [usize; 2],
    rate: FrameRate,
    /// The first frame, until it is taken.
    first: Option<Arrival>,
    monitor: Monitor<'a>,
}

impl<'a> Camera<'a> {
    /// Waits for its first frame. One that gives none is not tried again, since its address is likely wrong.
    pub fn open(address: Address, monitor: Monitor<'a>) -> Result<Self> {
        let mailbox = Arc::default();
        let connection = Connection::new(&address, &mailbox)?;
        let (start, size, rate) = (Instant::now(), [0; 2], FrameRate::UNSTATED);
        let mut camera = Self { address, mailbox, connection, start, size, rate, first: None, monitor };
        let first = camera.wait(MAX_FIRST_SILENCE)?;
        (camera.start, camera.size, camera.rate) = (first.at, first.layout.size, first.rate);
        Ok(Self { first: Some(first), ..camera })
    }

    /// The width and the height of every frame.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The rate that it states.
    pub fn rate(&self) -> FrameRate {
        self.rate
    }

    /// The newest frame that has not been taken, or why none came within this `patience`.
    fn wait(&mut self, patience: Duration) -> Result<Arrival> {
        let (name, start) = (&self.address.name, Instant::now());
        while start.elapsed() < patience {
            let has_ended = self.connection.bell.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Disconnected);
            self.monitor.check()?;
            if let Some(arrival) = self.mailbox.exchange(None) {
                return Ok(arrival);
            }
            if has_ended {
                self.connection.decoder.finish(name)?;
                return Err(At::file(name).error("it has stopped sending frames"));
            }
        }
        Err(At::file(name).error(format!("no frame came for {} seconds", patience.as_secs())))
    }

    /// Tries until a frame comes, or the work is cancelled.
    fn reconnect(&mut self) -> Result<Arrival> {
        self.monitor.check()?;
        At::file(&self.address.name).note(self.monitor, Finding::CameraLost);
        let mut pause = PAUSES[0];
        loop {
            // A camera may serve only one reader, so the old one goes first.
            let _ = self.connection.decoder.child.kill();
            let start = Instant::now();
            while start.elapsed() < pause {
                self.monitor.check()?;
                std::thread::sleep(POLL_INTERVAL);
            }
            self.connection = Connection::new(&self.address, &self.mailbox)?;
            if let Ok(arrival) = self.wait(MAX_FIRST_SILENCE) {
                At::file(&self.address.name).note(self.monitor, Finding::CameraBack);
                return Ok(arrival);
            }
            pause = (2 * pause).min(PAUSES[1]);
        }
    }

    fn frame_from(&mut self, least: usize) -> Result<Frame> {
        loop {
            let Arrival { number, at, planes, layout, .. } = match self.first.take() {
                Some(first) => first,
                None => self.wait(MAX_SILENCE).or_else(|_| self.reconnect())?,
            };
            if number >= least {
                let image = layout.to_image(planes)?;
                let image = if image.size() == self.size { image } else { image.resized(self.size) };
                return Ok(Frame { number, time: (at - self.start).as_secs_f64(), image });
            }
        }
    }

    /// Each time the newest frame that is at least `step` after the one before. Its time is when it came.
    pub fn every(&mut self, step: usize) -> impl Iterator<Item = Result<Frame>> {
        let mut least = 0;
        std::iter::repeat_with(move || {
            self.frame_from(least).inspect(|frame| least = frame.number.saturating_add(step))
        })
    }
}
