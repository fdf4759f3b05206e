//! Pulls, comments and commit statuses on GitHub, Gitea/Forgejo and GitLab.
//!
//! This crate knows nothing of runs or git. No call retries: its error says whether and when to.

pub mod audit;
pub mod clean_up;
pub mod login;
pub mod markdown;
pub mod setup;
pub mod webhook;

mod api;
mod error;
mod gitea;
mod github;
mod gitlab;
mod hub;
mod model;
mod required_checks;
mod settings;
mod site;
mod writers;

pub use error::Error;
pub use model::{
    Comment, Landing, Marked, NewPull, Place, Pull, Reviews, State, Status, Style, User,
};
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

    /// The name of the token's account.
    async fn account(&self) -> Result<String>;

    /// Tries the token's rights, and reads the branch's rules. It changes nothing.
    async fn audit(&self, usage: audit::Usage<'_>) -> Result<Vec<audit::Problem>>;

    /// Gives every open pull, oldest first, or an error. It never gives a partial list.
    async fn open_pulls(&self) -> Result<Vec<Pull>>;

    /// Gives `None` unless the pull is open.
    async fn open_pull(&self, id: &str) -> Result<Option<Pull>>;

    /// The pull whose merge put the commit on its branch, if one did.
    async fn merged_pull(&self, commit: &str) -> Result<Option<String>>;

    /// Gives the new pull's id.
    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<String>;

    /// Whether the pull meets its base's rules, which the account itself bypasses.
    /// This costs several requests.
    async fn reviews(&self, pull: &Pull, style: Style) -> Result<Reviews>;

    /// Whether the pull's base names exactly this status among its required ones.
    async fn requires(&self, pull: &Pull, context: &str) -> Result<bool>;

    /// Asks the forge each time, so that access that was taken away is gone at once.
    async fn can_write(&self, user: &User) -> Result<bool>;

    /// The latest status of each context.
    async fn statuses(&self, commit: &str) -> Result<Vec<Status>>;

    async fn set_status(&self, commit: &str, place: &Place, status: &Status) -> Result<()>;

    /// What people wrote on a pull, the texts of reviews too, oldest first.
    async fn comments(&self, pull: &str) -> Result<Vec<Comment>>;

    async fn comment(&self, pull: &str, markdown: &str) -> Result<()>;

    /// Marks the pull merged, or closes it where the forge cannot. This is idempotent.
    async fn mark_merged(&self, pull: &str, landing: &Landing) -> Result<Marked>;

    /// `None` for a pull from a fork.
    async fn source_branch(&self, pull: &str) -> Result<Option<clean_up::SourceBranch>>;

    async fn retarget(&self, pull: &str, branch: &str) -> Result<()>;

    async fn delete_branch(&self, branch: &str) -> Result<()>;
}
