//! The one way to the host's files. Paths are written as the host sees them, such as `/sys/block`.

mod dir;
mod open_files;
mod recorder;
mod resolve;

use std::fs::File;
use std::io::{self, Read as _};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use nix::fcntl::OFlag;
use nix::sys::stat::Mode;
use nix::sys::statfs::{FsType, PROC_SUPER_MAGIC, SYSFS_MAGIC, fstatfs};
use nodewell_proto::Obstacle;
use rustix::fs::{FileType, RawDir};

pub(crate) use self::dir::{Dir, base_name, clean, parent};
use self::open_files::OpenFiles;
pub use self::recorder::Entry;
pub(crate) use self::recorder::Recorder;
use crate::unread::{Read, failed, garbled, unread};

/// No host's mount table or CPU list is larger.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The live host, or a directory that stands for a host.
#[derive(Clone)]
pub struct Root {
    base: PathBuf,
    handle: Arc<OwnedFd>,
    open_files: Arc<OpenFiles>,
    has_kernel_proc: bool,
    has_kernel_sys: bool,
    /// When the snapshot was taken, if this root is an unpacked one.
    taken_at: Option<SystemTime>,
    recorder: Option<Arc<Recorder>>,
}

impl Root {
    /// Opens the live host if there is no directory.
    pub fn open(directory: Option<&Path>) -> io::Result<Self> {
        let base = directory.unwrap_or(Path::new("/")).canonicalize()?;
        let flags = OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
        let handle = Arc::new(nix::fcntl::open(&base, flags, Mode::empty())?);
        let mut root = Self {
            base,
            handle,
            open_files: Arc::default(),
            has_kernel_proc: false,
            has_kernel_sys: false,
            taken_at: None,
            recorder: None,
        };
        root.has_kernel_proc = root.is_on("/proc", PROC_SUPER_MAGIC);
        root.has_kernel_sys = root.is_on("/sys", SYSFS_MAGIC);
        let manifest = root.text(recorder::MANIFEST).ok();
        root.taken_at = manifest.as_deref().map(recorder::taken_at).transpose()?;
        Ok(root)
    }

    pub(crate) fn recording(self, recorder: Arc<Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    /// A root for reading what a snapshot must not hold, such as other people's command lines.
    pub(crate) fn unrecorded(&self) -> Self {
        Self { recorder: None, ..self.clone() }
    }

    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    pub(crate) fn base(&self) -> &Path {
        &self.base
    }

    pub(crate) fn is_live(&self) -> bool {
        self.base == Path::new("/")
    }

    /// Whether its /proc is the running kernel's, so that system calls describe the same host.
    pub(crate) fn has_kernel_proc(&self) -> bool {
        self.has_kernel_proc
    }

    pub(crate) fn has_kernel_sys(&self) -> bool {
        self.has_kernel_sys
    }

    pub(crate) fn is_snapshot(&self) -> bool {
        self.taken_at.is_some()
    }

    /// The current time, or for a snapshot the time at which it was taken.
    pub fn now(&self) -> SystemTime {
        self.taken_at.unwrap_or_else(SystemTime::now)
    }

    /// The seconds since `time`.
    pub(crate) fn age_of(&self, time: SystemTime) -> u64 {
        self.now().duration_since(time).map_or(0, |age| age.as_secs())
    }

    pub(crate) fn dir(&self, path: impl Into<String>) -> Dir<'_> {
        Dir::new(self, path.into())
    }

    pub(crate) fn bytes(&self, path: &str) -> Read<Vec<u8>> {
        self.reread(path).map_or_else(|| self.head(path, MAX_FILE_BYTES), Ok)
    }

    /// At most the first `limit` bytes.
    pub(crate) fn head(&self, path: &str, limit: u64) -> Read<Vec<u8>> {
        let mut file =
            self.open_file(path, OFlag::O_RDONLY).map_err(|error| failed(path, error))?;
        let mut bytes = Vec::new();
        let result = read_to_end(file.by_ref().take(limit), path.starts_with("/sys/"), &mut bytes);
        if let Some(recorder) = self.recorder() {
            let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
            recorder.file(self.canonical(path), bytes.clone(), modified);
        }
        result.map(|()| bytes).map_err(|error| failed(path, error))
    }

    pub(crate) fn text(&self, path: &str) -> Read<String> {
        let text = String::from_utf8(self.bytes(path)?);
        Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    pub(crate) fn modified(&self, path: &str) -> Read<SystemTime> {
        let file = self.open_file(path, OFlag::O_PATH);
        file.and_then(|file| file.metadata()?.modified()).map_err(|error| failed(path, error))
    }

    /// Uses `O_PATH`, so that it can neither hang on the file nor wake its device.
    pub(crate) fn exists(&self, path: &str) -> bool {
        let Ok(file) = self.open_file(path, OFlag::O_PATH) else { return false };
        if let Some(recorder) = self.recorder() {
            let is_directory = file.metadata().is_ok_and(|metadata| metadata.is_dir());
            recorder.presence(self.canonical(path), is_directory);
        }
        true
    }

    /// The names in a directory, with numbers in their natural order.
    pub(crate) fn list(&self, path: &str) -> Read<Vec<String>> {
        self.list_where(path, |_| true)
    }

    /// As `list`, without files and links.
    pub(crate) fn directories(&self, path: &str) -> Read<Vec<String>> {
        self.list_where(path, |kind| matches!(kind, FileType::Directory | FileType::Unknown))
    }

    fn list_where(&self, path: &str, is_wanted: fn(FileType) -> bool) -> Read<Vec<String>> {
        let file = self.open_file(path, OFlag::O_RDONLY | OFlag::O_DIRECTORY);
        let file = file.map_err(|error| failed(path, error))?;
        // The C library's reader would cost four more system calls for each directory.
        let mut buffer = [MaybeUninit::uninit(); 8 << 10];
        let (mut directory, mut names) = (RawDir::new(file, &mut buffer), Vec::new());
        while let Some(entry) = directory.next() {
            let entry = entry.map_err(|error| failed(path, error))?;
            let name = entry.file_name();
            if is_wanted(entry.file_type()) && !name.to_bytes().starts_with(b".") {
                names.push(name.to_string_lossy().into_owned());
            }
        }
        names.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        if self.recorder.is_some() {
            self.exists(path);
            for name in &names {
                self.exists(&format!("{path}/{name}"));
            }
        }
        Ok(names)
    }

    /// Asks the kernel or a daemon. A snapshot keeps the answer under `name`, and gives it back.
    pub(crate) fn ask<T: prost::Message + Default>(
        &self,
        name: &str,
        call: impl FnOnce() -> Read<T>,
    ) -> Read<T> {
        let path = || format!("{}/{name}", recorder::ANSWERS);
        if self.is_snapshot() {
            let absent = |_| unread(Obstacle::Missing, "the snapshot holds no record of it");
            return T::decode(&*self.bytes(&path()).map_err(absent)?).map_err(|_| garbled(path()));
        }
        let answer = call()?;
        if let Some(recorder) = self.recorder() {
            recorder.file(path(), answer.encode_to_vec(), None);
        }
        Ok(answer)
    }

    fn is_on(&self, path: &str, kind: FsType) -> bool {
        let file = self.open_file(path, OFlag::O_PATH);
        file.is_ok_and(|file: File| fstatfs(&file).is_ok_and(|fs| fs.filesystem_type() == kind))
    }
}

/// The kernel writes a small file of /sys in one piece, so no second read need find its end. A file
/// of /proc can come one line at a time.
fn read_to_end(mut file: impl io::Read, is_in_sys: bool, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut first = [0; 4096];
    let length = match file.read(&mut first) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => None,
        length => Some(length?),
    };
    bytes.extend_from_slice(&first[..length.unwrap_or(0)]);
    if is_in_sys && length.is_some_and(|length| length < first.len() / 2) {
        return Ok(());
    }
    bytes.reserve(first.len());
    file.read_to_end(bytes).map(drop)
}
