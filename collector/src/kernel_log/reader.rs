//! Opens the log, and keeps up with it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use nix::poll::PollTimeout;
use nodewell_proto::KernelLog;

use super::stream::{Kind, Stream, is_readable};
use crate::Root;

const DEVICE: &str = "/dev/kmsg";
/// A pipe's backlog counts as read after this much silence: before its first record, and after it.
const PIPE_SILENCE_MS: [u16; 2] = [3000, 1000];

/// A thread of its own follows the device or a pipe, so that a flood overwrites no record unread.
#[derive(Clone)]
pub struct KernelLogReader(Arc<Shared>);

struct Shared {
    root: Root,
    /// None means /dev/kmsg under the root.
    path: Option<PathBuf>,
    stream: Mutex<Source>,
    /// A socket pair for wake-ups. Each new event sends a datagram from the first to the second.
    news: (UnixDatagram, UnixDatagram),
}

enum Source {
    Missing,
    /// Opening is not retried, since each refusal may be audited.
    Refused,
    Open(Box<Stream>),
}

impl KernelLogReader {
    /// Reads what the log holds, for `timeout` at most. A `path` of `-` is stdin. With no path, it
    /// is no error if the root's device cannot be opened.
    pub fn open(root: &Root, path: Option<&Path>, timeout: Duration) -> io::Result<Self> {
        let news = UnixDatagram::pair()?;
        news.0.set_nonblocking(true)?;
        news.1.set_nonblocking(true)?;
        let (root, path) = (root.unrecorded(), path.map(Path::to_owned));
        let reader =
            Self(Arc::new(Shared { root, path, stream: Mutex::new(Source::Missing), news }));
        match reader.start(timeout) {
            Err(error) if reader.0.path.is_some() => Err(error),
            _ => Ok(reader),
        }
    }

    /// The state that a later reader needs for `resume`.
    pub fn memory(&self) -> Option<KernelLog> {
        self.with_stream(|stream| stream.memory())
    }

    pub fn resume(&self, earlier: KernelLog) {
        self.with_stream(|stream| stream.resume(earlier));
        let deadline = Instant::now() + crate::DEADLINE;
        while self.with_stream(Stream::read_some) == Some(false) && Instant::now() < deadline {}
    }

    /// None if there is no log that can be opened.
    pub fn read(&self) -> Option<KernelLog> {
        if matches!(*self.source(), Source::Missing) {
            self.start(Duration::ZERO).ok()?;
        }
        if self.with_stream(|stream| stream.kind)? == Kind::File {
            // While the path is missing, as during a rotation, reading continues in the old file.
            if !self.is_stdin() {
                self.with_stream(|stream| stream.follow_rotation(self.open_file()));
            }
            while !self.with_stream(Stream::read_some)? {}
        }
        self.with_stream(|stream| stream.facts())
    }

    /// Tells whether an event has begun since the last call, and waits for one for `timeout`.
    pub fn has_news(&self, timeout: Duration) -> bool {
        is_readable(self, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX));
        std::iter::from_fn(|| self.0.news.1.recv(&mut [0]).ok()).count() > 0
    }

    fn start(&self, timeout: Duration) -> io::Result<()> {
        let name = match &self.0.path {
            _ if self.is_stdin() => "stdin".to_owned(),
            Some(path) => path.display().to_string(),
            None => DEVICE.to_owned(),
        };
        let opened = self.open_file().and_then(|file| Stream::new(&self.0.root, name, file));
        let mut stream = opened.inspect_err(|error| {
            if error.kind() != ErrorKind::NotFound {
                *self.source() = Source::Refused;
            }
        })?;
        catch_up(&mut stream, Instant::now() + timeout);
        let file =
            (stream.kind != Kind::File && !stream.has_ended).then(|| Arc::clone(&stream.file));
        *self.source() = Source::Open(Box::new(stream));
        if let Some(file) = file {
            let reader = self.clone();
            std::thread::Builder::new()
                .name("kernel-log".into())
                .spawn(move || reader.follow(&file))?;
        }
        Ok(())
    }

    fn follow(&self, file: &File) {
        let step = |stream: &mut Stream| {
            stream.read_some();
            stream.has_stopped = stream.has_ended;
            if std::mem::take(&mut stream.has_news) {
                // The send fails only if a wake-up is already waiting.
                _ = self.0.news.0.send(&[0]);
            }
            stream.has_ended
        };
        loop {
            is_readable(file, PollTimeout::NONE);
            if self.with_stream(step) != Some(false) {
                return;
            }
        }
    }

    fn open_file(&self) -> io::Result<File> {
        // A named pipe with no writer would block the call.
        let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
        match &self.0.path {
            _ if self.is_stdin() => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
            Some(path) => File::options().read(true).custom_flags(flags.bits()).open(path),
            None if self.0.root.is_snapshot() => Err(ErrorKind::Unsupported.into()),
            None => self.0.root.open_file(DEVICE, flags),
        }
    }

    fn is_stdin(&self) -> bool {
        self.0.path.as_deref() == Some(Path::new("-"))
    }

    fn with_stream<T>(&self, action: impl FnOnce(&mut Stream) -> T) -> Option<T> {
        match &mut *self.source() {
            Source::Open(stream) => Some(action(stream)),
            Source::Missing | Source::Refused => None,
        }
    }

    fn source(&self) -> MutexGuard<'_, Source> {
        self.0.stream.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The descriptor is readable while [`KernelLogReader::has_news`] would be true.
impl AsFd for KernelLogReader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.news.1.as_fd()
    }
}

fn catch_up(stream: &mut Stream, deadline: Instant) {
    while Instant::now() < deadline {
        let is_done = stream.read_some();
        let silence = PIPE_SILENCE_MS[usize::from(stream.has_records())].into();
        let may_go_on = stream.kind == Kind::Pipe && !stream.has_ended;
        if is_done && !(may_go_on && is_readable(&stream.file, silence)) {
            break;
        }
    }
    stream.has_news = false;
}
