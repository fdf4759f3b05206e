//! Pulls, comments and commit statuses on GitHub, Gitea/Forgejo and GitLab.
//!
//! It knows nothing of runs or git. No call tries again: its error says whether and when to.

pub mod markdown;
pub mod webhook;

mod api;
mod error;
mod gitea;
mod gitea_teams;
mod github;
mod gitlab;
mod hub;
mod model;
mod required_checks;
mod settings;
mod writers;

pub use error::Error;
pub use model::{Comment, Landing, Marked, Place, Pull, Reviews, State, Status, User};
pub use settings::{Kind, Location};

pub type Result<T> = std::result::Result<T, Error>;

const CONTEXT_PREFIX: &str = "nodewell/";

/// The name of a workflow's commit status.
pub fn context(event: &str, workflow: &str) -> String {
    format!("{CONTEXT_PREFIX}{event}/{workflow}")
}

/// One repository on one forge. A commit is its full id in hex, and a pull is its number.
#[async_trait::async_trait]
pub trait Forge: Send + Sync + std::fmt::Debug {
    /// Whether the forge answers, and shows the repository to our token.
    async fn check(&self) -> Result<()>;

    /// Names the teams whose members may write, but count as strangers since they are hidden.
    async fn hidden_teams(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// All of them, oldest first, or an error: never a part.
    async fn open_pulls(&self) -> Result<Vec<Pull>>;

    /// `None` unless it is open.
    async fn open_pull(&self, id: &str) -> Result<Option<Pull>>;

    /// Whether it has the reviews and other services' checks that its base requires. It costs several requests.
    async fn reviews(&self, pull: &Pull) -> Result<Reviews>;

    /// Asks the forge each time, so that access that was taken away is gone at once.
    async fn can_write(&self, user: &User) -> Result<bool>;

    /// The latest of each context.
    async fn statuses(&self, commit: &str) -> Result<Vec<Status>>;

    async fn set_status(&self, commit: &str, place: &Place, status: &Status) -> Result<()>;

    /// What people wrote on a pull, oldest first.
    async fn comments(&self, pull: &str) -> Result<Vec<Comment>>;

    async fn comment(&self, pull: &str, markdown: &str) -> Result<()>;

    /// Marks the pull merged, or closes it where the forge cannot. It is safe to repeat.
    async fn mark_merged(&self, pull: &str, landing: &Landing) -> Result<Marked>;
}
