//! Pulls on a plain git remote, and the merge queue, with a user's verbs.

use serde_json::Value;

use super::Repo;
use crate::{Server, wait_for};

impl Repo {
    /// Lets `main` be pushed to, although it is checked out.
    pub fn accept_pushes(&self) -> &Self {
        self.git(&["config", "receive.denyCurrentBranch", "updateInstead"]);
        self
    }

    /// Sets the pull's head to one commit on `main` that writes these files, and returns it.
    pub fn pull(&self, id: &str, files: &[(&str, &str)]) -> String {
        self.pull_with(id, |tree| {
            for (path, content) in files {
                tree.write(path, content);
            }
            tree.commit();
        })
    }

    /// Sets the pull's head to what `work` commits, in a working tree of its own.
    pub fn pull_with(&self, id: &str, work: impl FnOnce(&Self)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let tree = Self { path: folder.path().join("tree") };
        self.git(&["worktree", "add", "--quiet", "--detach", tree.path.to_str().unwrap(), "main"]);
        work(&tree);
        tree.git(&["update-ref", &format!("refs/pull/{id}/head"), "HEAD"]);
        tree.git(&["rev-parse", "HEAD"])
    }
}

impl Server {
    /// The newest entry of the pull.
    #[track_caller]
    pub fn entry(&self, pull: &str) -> Value {
        let queue = self.json("/api/v1/queue");
        let mut entries = queue["entries"].as_array().unwrap().iter();
        entries.find(|entry| entry["pull"] == pull).expect("the pull has no entry").clone()
    }

    /// Waits for the pull's entry to end, asserts how, and returns the reason.
    #[track_caller]
    pub fn entry_ends_as(&self, pull: &str, state: &str) -> String {
        let entry = wait_for(&format!("the entry of pull {pull} to end"), || {
            Some(self.entry(pull)).filter(|entry| !entry["finished_at"].is_null())
        });
        assert_eq!(entry["state"], state, "{entry:#}");
        entry["reason"].as_str().unwrap().to_owned()
    }

    /// Waits until the reason of the pull's entry holds the text.
    #[track_caller]
    pub fn entry_says(&self, pull: &str, text: &str) -> Value {
        wait_for(&format!("the entry of pull {pull} to say {text:?}"), || {
            let entry = self.entry(pull);
            let says_it = entry["reason"].as_str().is_some_and(|reason| reason.contains(text));
            assert!(says_it || entry["finished_at"].is_null(), "it ended otherwise: {entry:#}");
            says_it.then_some(entry)
        })
    }

    /// Waits for a run of the workflow on this head of a pull, and returns the newest one's id.
    #[track_caller]
    pub fn pull_run_id(&self, workflow: &str, head: &str) -> String {
        wait_for(&format!("a run of {workflow} on a pull"), || {
            let is_it = |run: &Value| {
                run["event"] == "pull" && run["workflow"] == workflow && run["head_sha"] == head
            };
            Some(self.runs().into_iter().find(is_it)?["id"].as_str()?.to_owned())
        })
    }

    /// Newest first.
    pub fn runs_of_event(&self, event: &str) -> Vec<Value> {
        self.runs().into_iter().filter(|run| run["event"] == event).collect()
    }
}
