//! Pipelines and their cells, with a user's verbs.

use serde_json::Value;

use crate::{Server, wait_for};

impl Server {
    /// Waits for the run named `WORKFLOW/CELL` of this commit or head, and returns the newest one's id.
    #[track_caller]
    pub fn cell_id(&self, name: &str, sha: &str) -> String {
        let (workflow, cell) = name.split_once('/').unwrap();
        wait_for(&format!("a run of {name}"), || {
            let is_it = |run: &Value| {
                run["workflow"] == workflow && run["cell"] == cell && run["head_sha"] == sha
            };
            Some(self.runs().into_iter().find(is_it)?["id"].as_str()?.to_owned())
        })
    }

    /// Waits for the pipeline of the run to end, and asserts how.
    #[track_caller]
    pub fn pipeline_ends_as(&self, run: &str, status: &str) -> Value {
        let path = format!("/api/v1/pipelines/{}", self.run(run)["pipeline"].as_str().unwrap());
        let pipeline = wait_for("the pipeline to end", || {
            Some(self.json(&path))
                .filter(|it| it["status"] != "queued" && it["status"] != "running")
        });
        assert_eq!(pipeline["status"], status, "{pipeline:#}");
        pipeline
    }
}
