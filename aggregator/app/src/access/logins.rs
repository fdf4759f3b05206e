//! The logins that are in force.
//!
//! Each is an empty file, named `ROLE.EXPIRY.DIGEST`, so that ending one works on a full disk.
//! A backup leaves them out, so that a restore brings back none that has ended.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::people::PersonId;
use super::tokens::Role;

/// The limit for each role, so that readers cannot evict the operator's login.
const MAX_LOGINS: usize = 1_000;
/// The limit for each person. The digest of a person's login starts with their id.
const MAX_LOGINS_OF_A_PERSON: usize = 20;

pub struct Logins {
    folder: PathBuf,
    by_digest: Mutex<HashMap<String, Login>>,
}

#[derive(Clone, Copy)]
pub struct Login {
    pub role: Role,
    pub expires: Timestamp,
}

impl Logins {
    pub fn open(folder: PathBuf) -> Self {
        let parse = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let [role, expires, digest] = name.split('.').collect::<Vec<_>>()[..] else {
                return None;
            };
            let expires = Timestamp::from_second(expires.parse().ok()?).ok()?;
            Some((digest.to_owned(), Login { role: role.parse().ok()?, expires }))
        };
        let stored = folder.read_dir().into_iter().flatten().flatten().filter_map(parse).collect();
        Self { folder, by_digest: Mutex::new(stored) }
    }

    pub fn is_in_force(&self, digest: &str, now: Timestamp) -> bool {
        self.lock().get(digest).is_some_and(|login| now < login.expires)
    }

    /// A full disk must not lock the operator out, so a login that cannot be saved still works.
    pub fn add(&self, digest: &str, login: Login, now: Timestamp) {
        let saved = self.evict(login.role, digest, now).and_then(|()| {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            File::create(self.path(digest, login))
        });
        if let Err(error) = saved {
            tracing::warn!(%error, "cannot save a login, so it will end at the next restart");
        }
        self.lock().insert(digest.to_owned(), login);
    }

    pub fn remove(&self, digest: &str) -> io::Result<()> {
        let Some(login) = self.lock().remove(digest) else { return Ok(()) };
        match fs::remove_file(self.path(digest, login)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| File::open(&self.folder)?.sync_all()),
        }
    }

    /// The digests of a person's logins.
    pub fn of(&self, person: &PersonId) -> Vec<String> {
        let is_theirs = |(digest, login): &(&String, &Login)| {
            login.role == Role::Person && PersonId::starting(digest).as_ref() == Some(person)
        };
        self.lock().iter().filter(is_theirs).map(|(digest, _)| digest.clone()).collect()
    }

    /// Removes the role's logins that have expired, and the holder's oldest if there is no room.
    fn evict(&self, role: Role, new: &str, now: Timestamp) -> io::Result<()> {
        let mut logins: Vec<_> = (self.lock().iter())
            .filter(|(_, login)| login.role == role)
            .map(|(digest, login)| (login.expires, digest.clone()))
            .collect();
        logins.sort();
        let mut live = logins.split_off(logins.partition_point(|(expires, _)| *expires <= now));
        let mut room = MAX_LOGINS;
        if role == Role::Person {
            live.retain(|(_, digest)| PersonId::starting(digest) == PersonId::starting(new));
            room = MAX_LOGINS_OF_A_PERSON;
        }
        let excess = &live[..(live.len() + 1).saturating_sub(room)];
        logins.iter().chain(excess).try_for_each(|(_, digest)| self.remove(digest))
    }

    fn path(&self, digest: &str, Login { role, expires }: Login) -> PathBuf {
        self.folder.join(format!("{role}.{}.{digest}", expires.as_second()))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Login>> {
        self.by_digest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: usize) -> Timestamp {
        Timestamp::from_second(second as i64).unwrap()
    }

    #[test]
    fn readers_push_out_only_the_oldest_reader_and_expired_logins_leave_no_file() {
        let dir = tempfile::tempdir().unwrap();
        let logins = Logins::open(dir.path().into());
        logins.add("operator", Login { role: Role::Operator, expires: at(1) }, at(0));
        for number in 2..MAX_LOGINS + 3 {
            logins.add(
                &number.to_string(),
                Login { role: Role::Reader, expires: at(number) },
                at(0),
            );
        }
        let logins = Logins::open(dir.path().into());
        assert_eq!(
            ["operator", "2", "3"].map(|it| logins.is_in_force(it, at(0))),
            [true, false, true]
        );
        logins.add("new", Login { role: Role::Reader, expires: at(9_000) }, at(MAX_LOGINS));
        assert_eq!(dir.path().read_dir().unwrap().count(), 4);
    }

    #[test]
    fn a_login_that_cannot_be_saved_still_holds() {
        let logins = Logins::open("/dev/null/logins".into());
        logins.add("a", Login { role: Role::Operator, expires: at(1) }, at(0));
        assert!(logins.is_in_force("a", at(0)));
    }
}
