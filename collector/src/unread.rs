//! Why a read gave no value.

use std::fmt::Display;
use std::io;

use nix::errno::Errno;
use nodewell_proto::{Obstacle, Unread};

pub(crate) type Read<T> = Result<T, Unread>;

pub(crate) fn unread(obstacle: Obstacle, detail: impl Into<String>) -> Unread {
    Unread { obstacle: obstacle.into(), detail: detail.into() }
}

pub(crate) fn garbled(what: impl Display) -> Unread {
    unread(Obstacle::Garbled, format!("{what} is empty, cut short or garbled"))
}

pub(crate) fn asleep() -> Unread {
    unread(Obstacle::Asleep, "the device is asleep")
}

pub(crate) fn failed(what: impl Display, error: impl Into<io::Error>) -> Unread {
    let error = error.into();
    let Some(errno) = error.raw_os_error().map(Errno::from_raw) else {
        return unread(Obstacle::Failed, format!("{what}: {error}"));
    };
    let obstacle = match errno {
        Errno::ENOENT | Errno::ENOTDIR => Obstacle::Missing,
        Errno::EACCES | Errno::EPERM => Obstacle::Denied,
        Errno::EOPNOTSUPP | Errno::ENOTTY => Obstacle::Unsupported,
        _ => Obstacle::Failed,
    };
    unread(obstacle, format!("{what}: {}", errno.desc()))
}

pub(crate) trait ReadExt<T> {
    /// For a file that not every host has: a missing one gives None, and other failures stay
    /// failures.
    fn optional(self) -> Read<Option<T>>;

    /// Returns the value. On a failure it returns None, and keeps the first failure in `unread`.
    fn or_note(self, unread: &mut Option<Unread>) -> Option<T>;

    /// Like `or_note`, but a missing file is not a failure.
    fn if_present(self, unread: &mut Option<Unread>) -> Option<T>;
}

impl<T> ReadExt<T> for Read<T> {
    fn optional(self) -> Read<Option<T>> {
        match self {
            Err(why) if why.obstacle() == Obstacle::Missing => Ok(None),
            other => other.map(Some),
        }
    }

    fn or_note(self, unread: &mut Option<Unread>) -> Option<T> {
        self.map_err(|why| unread.get_or_insert(why)).ok()
    }

    fn if_present(self, unread: &mut Option<Unread>) -> Option<T> {
        self.optional().or_note(unread).flatten()
    }
}
