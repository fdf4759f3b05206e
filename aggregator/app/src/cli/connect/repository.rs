//! What `connect` does through git: a first commit, the pull with a first workflow,
//! and a trial status.

use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use nodewell_forge::{Forge, NewPull, Place, State, Status};
use nodewell_git::{Committer, Mirror, NewCommit, Sha};
use nodewell_runner::workflows;
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use super::config::Config;
use super::starter::{self, Starter};

const STARTER_BRANCH: &str = "nodewell-starter";
const TRIAL_REF: &str = "refs/nodewell/connect";
const TITLE: &str = "Add a first nodewell workflow";
const DESCRIPTION: &str =
    "Change it to fit. Someone with write access lands it with the comment `/nodewell queue`.";
/// A forge notices a push some moments later, so a request that depends on one is retried.
const MAX_TRIES: u32 = 20;

pub struct Repository {
    mirror: Mirror,
    committer: Committer,
    branch: String,
    /// `None` while the branch has no commit.
    tip: Option<Sha>,
    work: Work,
    _folder: TempDir,
}

/// What the first workflow still needs.
enum Work {
    Nothing,
    Commit(Starter),
    Pull,
    Landing(String),
}

impl Repository {
    pub async fn read(
        config: &Config,
        admin_token: &SecretString,
        branch: &str,
    ) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let mut own = Self {
            mirror: Mirror::new(folder.path(), config.repo.remote.clone()),
            committer: config.repo.pulls.committer.clone(),
            branch: branch.to_owned(),
            tip: None,
            work: Work::Nothing,
            _folder: folder,
        };
        own.push_as(config, admin_token);
        let refs = own.mirror.update().await?;
        own.tip = refs.commits.get(&full_ref(branch)).cloned();
        ensure!(
            own.tip.is_some() || refs.commits.is_empty(),
            "its default branch, {branch}, does not exist"
        );
        let mut names = Vec::new();
        if let Some(tip) = &own.tip {
            if !workflows::read_commit(&own.mirror, tip).await?.is_empty() {
                return Ok(own);
            }
            names = own.mirror.top_names(tip).await?;
        }
        own.work = if refs.commits.contains_key(&full_ref(STARTER_BRANCH)) {
            let forge = config.location.connect(admin_token).map_err(anyhow::Error::msg)?;
            let mut open = forge.open_pulls().await?.into_iter();
            open.find(|it| it.own_branch.as_deref() == Some(STARTER_BRANCH))
                .map_or(Work::Pull, |it| Work::Landing(it.id))
        } else {
            let has_image = config.flags.runs.executor.default_image.is_some();
            Work::Commit(starter::for_files(&names, branch, has_image))
        };
        Ok(own)
    }

    pub fn push_as(&mut self, config: &Config, token: &SecretString) {
        if config.location.serves(&self.mirror.remote.to_string()) {
            self.mirror.remote.set_token(token.expose_secret());
        }
    }

    pub fn summaries(&self) -> Vec<String> {
        let first =
            self.tip.is_none().then(|| format!("start {} with an empty commit", self.branch));
        let pull = match &self.work {
            Work::Commit(Starter { language, path, .. }) => {
                Some(format!("open a pull that adds {path}, for {language}"))
            }
            Work::Pull => Some(format!("open a pull from {STARTER_BRANCH}")),
            Work::Nothing | Work::Landing(_) => None,
        };
        first.into_iter().chain(pull).collect()
    }

    /// Gives the id of the pull with the first workflow, if that has yet to land.
    pub async fn start(&mut self, forge: &dyn Forge) -> anyhow::Result<Option<String>> {
        let tip = match self.tip.clone() {
            Some(tip) => tip,
            None => {
                let first = self
                    .commit(&self.mirror.empty_tree().await?, &[], "Start the repository")
                    .await?;
                self.mirror.compare_and_swap(&full_ref(&self.branch), None, &first).await?;
                self.tip.insert(first).clone()
            }
        };
        match &self.work {
            Work::Nothing => return Ok(None),
            Work::Landing(pull) => return Ok(Some(pull.clone())),
            Work::Pull => {}
            Work::Commit(Starter { path, text, .. }) => {
                let tree = self.mirror.tree_with_file(&tip, path, text).await?;
                let commit = self.commit(&tree, &[&tip], TITLE).await?;
                self.mirror.compare_and_swap(&full_ref(STARTER_BRANCH), None, &commit).await?;
            }
        }
        let pull = NewPull {
            branch: STARTER_BRANCH,
            base: &self.branch,
            title: TITLE,
            description: DESCRIPTION,
        };
        with_retries(async || forge.create_pull(&pull).await)
            .await
            .map(Some)
            .context("cannot open a pull")
    }

    /// Sets a status on a throwaway commit, since on a real one it would be a false green.
    pub async fn prove_status(&self, forge: &dyn Forge) -> anyhow::Result<()> {
        let message = format!("Try a status: {}", nodewell_base::random_id(8));
        let commit = self.commit(&self.mirror.empty_tree().await?, &[], &message).await?;
        self.mirror.delete_remote(TRIAL_REF).await?;
        self.mirror.compare_and_swap(TRIAL_REF, None, &commit).await?;
        let status = Status {
            context: "nodewell/connect".to_owned(),
            state: State::Success,
            description: message,
            url: None,
        };
        let shown = async {
            with_retries(async || {
                forge.set_status(commit.as_str(), &Place::Ref(TRIAL_REF.to_owned()), &status).await
            })
            .await?;
            forge.statuses(commit.as_str()).await
        };
        let shown = shown.await;
        self.mirror.delete_remote(TRIAL_REF).await?;
        ensure!(shown?.contains(&status), "the forge accepted the status, but does not show it");
        Ok(())
    }

    async fn commit(&self, tree: &Sha, parents: &[&Sha], message: &str) -> anyhow::Result<Sha> {
        let commit = NewCommit {
            tree,
            parents,
            message,
            author: None,
            unix_seconds: Timestamp::now().as_second(),
        };
        Ok(self.mirror.commit_as(&self.committer, commit).await?)
    }
}

fn full_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

async fn with_retries<T>(
    request: impl AsyncFn() -> nodewell_forge::Result<T>,
) -> nodewell_forge::Result<T> {
    for _ in 1..MAX_TRIES {
        match request().await {
            done @ (Ok(_) | Err(nodewell_forge::Error::Denied(_))) => return done,
            Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
        }
    }
    request().await
}
