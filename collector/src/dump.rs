//! Facts in a file of JSON, which a short-lived helper writes and the agent reads.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nodewell_base::atomic_file::{self, Access};
use nodewell_proto::{KernelLog, Nvml, Obstacle, Platform};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Root;
use crate::unread::{Read, ReadExt, garbled, unread};

const VERSION: u32 = 1;
const FILE: &str = "dump.json";
const MAX_BYTES: u64 = 1 << 20;
/// A dump is overdue after three of its periods, and never sooner than this.
const MIN_MAX_AGE: Duration = Duration::from_mins(15);

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    max_age_seconds: u64,
    data: T,
}

pub struct Loaded<T> {
    pub data: T,
    pub age_seconds: u64,
    pub is_stale: bool,
}

pub trait Dump: Serialize + DeserializeOwned {
    /// The directory in which the agent looks for this dump.
    const DIRECTORY: &str;

    /// Removes whatever identifies this host or its users.
    fn anonymize(&mut self);

    fn directory_under(root: Option<&Path>) -> PathBuf {
        root.unwrap_or(Path::new("/")).join(Self::DIRECTORY.trim_start_matches('/'))
    }

    /// Writes the dump and returns its path. `every` is how often it is written, if that is known.
    fn save(&self, directory: &Path, every: Option<Duration>) -> io::Result<PathBuf> {
        let path = directory.join(FILE);
        create_readable(directory)?;
        replace(&path, &encode(self, MIN_MAX_AGE.max(every.unwrap_or_default() * 3).as_secs()))?;
        Ok(path)
    }

    /// The dump that was last saved in `directory`, if it can be read.
    fn saved_in(directory: &Path) -> Option<Self> {
        Some(decode(&fs::read(directory.join(FILE)).ok()?, FILE).ok()?.data)
    }
}

impl Dump for KernelLog {
    const DIRECTORY: &str = "/run/nodewell/kernel-log";

    fn anonymize(&mut self) {
        self.events.iter_mut().for_each(|events| events.line.clear());
    }
}

impl Dump for Nvml {
    const DIRECTORY: &str = "/run/nodewell/nvml";

    fn anonymize(&mut self) {
        for gpu in &mut self.gpus {
            gpu.uuid.clear();
            gpu.serial.clear();
        }
    }
}

impl Dump for Platform {
    const DIRECTORY: &str = "/run/nodewell/platform";

    fn anonymize(&mut self) {
        self.crashes.iter_mut().for_each(|crash| crash.last_words.clear());
    }
}

/// None if there is no such dump.
pub(crate) fn load<T: Dump>(root: &Root) -> Read<Option<Loaded<T>>> {
    let path = path_of::<T>();
    let Some(bytes) = root.head(&path, MAX_BYTES).optional()? else { return Ok(None) };
    let Envelope { max_age_seconds, data, .. } = decode(&bytes, &path)?;
    let age_seconds = root.age_of(root.modified(&path)?);
    Ok(Some(Loaded { data, age_seconds, is_stale: age_seconds > max_age_seconds }))
}

/// Stores what the agent read directly as a dump, if a snapshot is being taken.
pub(crate) fn record<T: Dump>(root: &Root, data: &T) {
    if let Some(recorder) = root.recorder() {
        recorder.file(path_of::<T>(), encode(data, MIN_MAX_AGE.as_secs()), None);
    }
}

/// None if `path` is not a dump of this kind. A dump that cannot be parsed becomes empty.
pub(crate) fn anonymized<T: Dump>(path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let rewrite = |mut envelope: Envelope<T>| {
        envelope.data.anonymize();
        encode(&envelope.data, envelope.max_age_seconds)
    };
    path.ends_with(&path_of::<T>()).then(|| decode(bytes, path).map(rewrite).unwrap_or_default())
}

fn path_of<T: Dump>() -> String {
    format!("{}/{FILE}", T::DIRECTORY)
}

fn encode<T: Dump>(data: &T, max_age_seconds: u64) -> Vec<u8> {
    let envelope = Envelope { version: VERSION, max_age_seconds, data };
    serde_json::to_vec_pretty(&envelope).expect("facts have a JSON form")
}

fn decode<T: Dump>(bytes: &[u8], path: &str) -> Read<Envelope<T>> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    match serde_json::from_slice(bytes).map_err(|_| garbled(path))? {
        Head { version: VERSION } => serde_json::from_slice(bytes).map_err(|_| garbled(path)),
        Head { version } => {
            let detail = format!("{path} is of version {version}, which this agent cannot read");
            Err(unread(Obstacle::Garbled, detail))
        }
    }
}

/// Whatever the umask, the agent must be able to read what is made here.
pub fn create_readable(directory: &Path) -> io::Result<()> {
    if directory.as_os_str().is_empty() || directory.is_dir() {
        return Ok(());
    }
    directory.parent().map_or(Ok(()), create_readable)?;
    fs::create_dir(directory)?;
    fs::set_permissions(directory, Permissions::from_mode(0o755))
}

/// Replaces the file atomically, and makes it readable by everyone.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    atomic_file::replace(path, bytes, Access::Everyone)
}
