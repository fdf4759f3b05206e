//! Tells the webhooks, and the pull that landed the commit, of a workflow that went red or
//! recovered.

use std::sync::Arc;
use std::time::Duration;

use crate::decide::notices;
use crate::error::Result;
use crate::handles::Wakeups;
use crate::model::message::Message;
use crate::model::notice::Notice;
use crate::model::observation::Nodes;
use crate::model::run::Run;
use crate::settings::Settings;
use crate::store::{Database, PendingNotice, Store, Transaction};
use crate::tasks::supervisor::Task;

/// The retry interval while a notice waits for `nodewell resume`, or for a writable database.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);

pub struct Notifier {
    pub db: Database,
    pub fleet: Arc<dyn Nodes>,
    pub wakeups: Wakeups,
}

impl Task for Notifier {
    async fn run(&self, settings: &Arc<Settings>) {
        loop {
            let is_done = match self.db.read(Store::next_notice) {
                Ok(None) => {
                    self.wakeups.notifier.notified().await;
                    continue;
                }
                Ok(Some(pending)) => self.tell(settings, &pending).await.unwrap_or(false),
                Err(_) => false,
            };
            if !is_done {
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
        }
    }
}

impl Notifier {
    /// Returns whether the notice is handled. After a crash the webhooks may get it twice.
    async fn tell(&self, settings: &Settings, pending: &PendingNotice) -> Result<bool> {
        let &PendingNotice { id, ref run, is_red, ref reason } = pending;
        if self.db.read(Store::hold)?.is_some() {
            return Ok(false);
        }
        let Some(run) = self.db.read(|store| store.run(run))? else {
            return self.db.write(move |write| write.remove_notice(id)).await;
        };
        let tests = self.db.read(|store| store.test_summary(&run.id, run.attempts))?;
        let link = settings.link(&run.id);
        let comment =
            notices::comment((&run, is_red), reason.as_deref(), tests.as_ref(), link.as_deref());
        // A chat has other readers than the repository, so its link is not signed.
        let url = settings.links.as_ref().map(|it| format!("{}/runs/{}", it.public_url, run.id));
        let notice =
            Notice { text: notices::line(&run, is_red, reason.as_deref()), run, is_red, url };
        self.fleet.alert(&notice).await;
        let commenting = self.db.write(move |write| match write.remove_notice(id)? {
            true => post_comment(write, &notice.run, comment),
            false => Ok(()),
        });
        commenting.await.map(|()| true)
    }
}

fn post_comment(write: &Transaction<'_>, run: &Run, text: String) -> Result<()> {
    let (repo, commit) = (&run.revision.repo, run.revision.sha.clone());
    // The push may have run before the queue recorded the landing, so the pulls come from the
    // batch's own runs.
    let mut runs = write.runs_with_head(repo, commit.as_str())?.into_iter().rev();
    let batch = runs.find(|run| !run.summary.pulls.is_empty());
    match &batch.map(|batch| batch.summary.pulls).unwrap_or_default()[..] {
        [] => write.post(repo, &Message::AboutCommit { commit, text }),
        pulls => {
            pulls.iter().try_for_each(|it| write.post(repo, &Message::comment(it, text.clone())))
        }
    }
}
