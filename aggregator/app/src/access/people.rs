//! The people who have logged in with a forge, and what that forge lets each of them do.
//!
//! Each has a file with their tokens, for as long as they have a login. The tokens only read.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures_util::{StreamExt, TryStreamExt, stream};
use nodewell_base::atomic_file::{self, Access};
use nodewell_forge::login::{self, Application, Grant, View};
use nodewell_forge::setup::Credentials;
use nodewell_forge::{Error, Location};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::api::viewer::{Right, Viewer};
use crate::api::{ApiError, ApiResult};

/// How long a person's rights are cached for requests that only read.
const CACHE_TTL: Duration = Duration::from_mins(1);
const REQUESTS_AT_ONCE: usize = 8;
const ID_DIGITS: usize = 32;

/// A person's id, which survives a rename of their account.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PersonId(String);

/// A forge that people can log in with, and the repositories on it by their names.
pub struct LoginForge {
    pub application: Application,
    pub repos: Vec<(String, Location)>,
}

pub struct People {
    folder: PathBuf,
    /// Each person has a lock, since a refresh token may work only once.
    known: Mutex<HashMap<PersonId, Arc<tokio::sync::Mutex<Known>>>>,
}

type Known = Option<(Instant, Viewer)>;

#[derive(Serialize, Deserialize)]
struct Stored {
    forge: String,
    grant: Grant,
}

impl PersonId {
    fn of(forge: &Location, view: &View) -> Self {
        let hash = digest(&SHA256, format!("{} {}", forge.forge_id(), view.user.id).as_bytes());
        Self(hex::encode(hash)[..ID_DIGITS].to_owned())
    }

    /// The id that a secret or a digest starts with.
    pub(super) fn starting(text: &str) -> Option<Self> {
        let id = text.get(..ID_DIGITS).filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit()));
        id.map(|id| Self(id.to_owned()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl LoginForge {
    /// An application that one repository names serves all those on its forge.
    pub fn all(repos: &[(String, Location, Option<Credentials>)]) -> Vec<Self> {
        let mut forges = Vec::<Self>::new();
        for (_, location, credentials) in repos {
            let is_same = |other: &Location| other.forge_id() == location.forge_id();
            let is_known = forges.iter().any(|it| is_same(&it.application.location));
            if let Some(credentials) = credentials.clone().filter(|_| !is_known) {
                let on_it = repos.iter().filter(|(_, other, _)| is_same(other));
                forges.push(Self {
                    application: Application { location: location.clone(), credentials },
                    repos: on_it.map(|(name, place, _)| (name.clone(), place.clone())).collect(),
                });
            }
        }
        forges
    }
}

impl People {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: Mutex::default() }
    }

    /// Anyone may have an account on a forge, so one that can read nothing here is refused.
    pub async fn admit(&self, forge: &LoginForge, grant: Grant) -> ApiResult<PersonId> {
        let location = &forge.application.location;
        let view = forge.application.view(&grant).await.map_err(forge_unavailable)?;
        let (id, repos) = (PersonId::of(location, &view), rights(&view, forge).await?);
        if repos.is_empty() {
            let why = format!("{} can read none of the repositories here", view.user.login);
            return Err(ApiError::new(StatusCode::FORBIDDEN, why));
        }
        let mut known = self.known(&id).lock_owned().await;
        self.save(&id, &Stored { forge: location.forge_id().to_owned(), grant })?;
        *known = Some((Instant::now(), Viewer::Person { name: view.user.login, repos }));
        Ok(id)
    }

    /// Gives `None` if the forge has ended their login. A change bypasses the cache.
    pub async fn viewer(
        &self,
        id: &PersonId,
        is_read: bool,
        forges: impl FnOnce() -> Vec<LoginForge>,
    ) -> ApiResult<Option<Viewer>> {
        let mut known = self.known(id).lock_owned().await;
        if let Some((_, viewer)) = known.as_ref().filter(|it| is_read && it.0.elapsed() < CACHE_TTL)
        {
            return Ok(Some(viewer.clone()));
        }
        let Some(mut stored) = self.load(id)? else { return Ok(None) };
        let is_theirs = |it: &LoginForge| it.application.location.forge_id() == stored.forge;
        let Some(forge) = forges().into_iter().find(is_theirs) else { return Ok(None) };
        let mut view = forge.application.view(&stored.grant).await;
        if let Err(Error::Denied(_)) = view {
            view = match forge.application.refresh(&stored.grant).await {
                Ok(grant) => {
                    stored.grant = grant;
                    self.save(id, &stored)?;
                    forge.application.view(&stored.grant).await
                }
                Err(error) => Err(error),
            };
        }
        let view = match view {
            Err(Error::Denied(_)) => return Ok(None),
            view => view.map_err(forge_unavailable)?,
        };
        let viewer = Viewer::Person { repos: rights(&view, &forge).await?, name: view.user.login };
        Ok(Some(known.insert((Instant::now(), viewer)).1.clone()))
    }

    /// Removes the tokens of those who have no login, unless they are logging in just now.
    pub fn forget_others(&self, has_login: impl Fn(&PersonId) -> bool) {
        for file in self.folder.read_dir().into_iter().flatten().flatten() {
            let written = file.metadata().and_then(|facts| facts.modified()).ok();
            let is_new =
                written.and_then(|at| at.elapsed().ok()).is_some_and(|age| age < CACHE_TTL);
            let id = PersonId::starting(&file.file_name().to_string_lossy());
            id.iter().filter(|id| !is_new && !has_login(id)).for_each(|id| self.forget(id));
        }
    }

    pub fn forget(&self, id: &PersonId) {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).remove(id);
        let _ = fs::remove_file(self.folder.join(&id.0));
    }

    fn known(&self, id: &PersonId) -> Arc<tokio::sync::Mutex<Known>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(id.clone()).or_default().clone()
    }

    fn load(&self, id: &PersonId) -> ApiResult<Option<Stored>> {
        match fs::read(self.folder.join(&id.0)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(serde_json::from_slice(&read.map_err(ApiError::internal)?).ok()),
        }
    }

    fn save(&self, id: &PersonId, stored: &Stored) -> ApiResult<()> {
        let write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            atomic_file::replace(
                &self.folder.join(&id.0),
                &serde_json::to_vec(stored)?,
                Access::Owner,
            )
        };
        tokio::task::block_in_place(write).map_err(ApiError::internal)
    }
}

async fn rights(view: &View, forge: &LoginForge) -> ApiResult<BTreeMap<String, Right>> {
    let ask = async |(name, location): (String, Location)| {
        Ok(view.right(&location).await?.map(|right| match right {
            login::Right::Read => (name, Right::Read),
            login::Right::Write => (name, Right::Write),
        }))
    };
    let questions: Vec<_> = forge.repos.iter().cloned().map(ask).collect();
    let answers = stream::iter(questions).buffer_unordered(REQUESTS_AT_ONCE);
    let answers: Vec<_> = answers.try_collect().await.map_err(forge_unavailable)?;
    Ok(answers.into_iter().flatten().collect())
}

/// The forge's error is only logged, since it may name a repository that is hidden from the person.
fn forge_unavailable(error: Error) -> ApiError {
    tracing::warn!("cannot ask the forge what a person may do: {error}");
    let why = "cannot ask the forge for your permissions; try again in a moment";
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why)
}
