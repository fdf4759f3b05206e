//! The context that the parts of one poll share.

use nodewell_git::{Mirror, Refs};

use crate::files::Files;
use crate::handles::Wakeups;
use crate::settings::{Repo, Settings};
use crate::source::planner::Planner;
use crate::store::Database;

/// One look at a repository, whose mirror has just been updated.
#[derive(Clone, Copy)]
pub struct Poll<'a> {
    pub db: &'a Database,
    pub files: &'a Files,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
    pub mirror: &'a Mirror,
    pub refs: &'a Refs,
    pub wakeups: &'a Wakeups,
}

impl Poll<'_> {
    pub fn planner(&self) -> Planner<'_> {
        Planner { repo: self.repo, runner: &self.settings.runs.name, files: self.files }
    }

    /// Has the repository polled again within a second.
    pub fn again(&self) {
        self.wakeups.poll(&self.repo.name);
    }
}
