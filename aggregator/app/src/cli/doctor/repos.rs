//! Whether this user can reach each repository and its forge, with the rights that `serve` needs.

use futures_util::future::join_all;
use nodewell_ci::Repo;
use nodewell_forge::Forge;
use nodewell_forge::audit::{Problem, Usage};
use nodewell_proto::Grade;

use super::finding::{Finding, Topic};
use crate::settings::repos;

const TOPIC: Topic = Topic("repository");
const FORGE: Topic = Topic("forge");

pub async fn check(repos: anyhow::Result<Vec<Repo>>, runs_pulls: bool) -> Vec<Finding> {
    match repos {
        Err(error) => {
            vec![TOPIC.fail(error, "Fix the REPO argument, or the [[repo]] in the config file.")]
        }
        Ok(repos) if repos.is_empty() => {
            vec![TOPIC.skip("none is named here; pass --config or REPO, as to `serve`")]
        }
        Ok(repos) => join_all(repos.iter().map(|repo| check_one(repo, runs_pulls)))
            .await
            .into_iter()
            .flatten()
            .collect(),
    }
}

async fn check_one(
    repo @ Repo { name, remote, forge, .. }: &Repo,
    runs_pulls: bool,
) -> Vec<Finding> {
    let mut findings = vec![match remote.count_branches().await {
        Ok(0) => TOPIC.warn(format_args!("{name} has no branch"), "Push a commit to it."),
        Ok(_) => TOPIC.pass(format_args!("{name} answers at {remote}")),
        Err(error) => TOPIC.fail(
            format_args!("cannot read {name}: {error}"),
            format_args!(
                "As the aggregator's user, make `git ls-remote {remote}` work with no prompt: \
                 check the URL, and the token or the SSH key and known_hosts."
            ),
        ),
    }];
    let has_queue = runs_pulls && repo.pulls.has_queue;
    if has_queue && findings[0].grade != Grade::Fail {
        findings.extend(remote.try_push().await.err().map(|error| {
            TOPIC.fail(
                format_args!("the queue cannot push to {name}: {error}"),
                "Give its credential write access, or set `queue = false`.",
            )
        }));
    }
    findings.extend(repos::try_signing_key(repo).await.err().map(|error| {
        TOPIC.fail(error, "Name a private SSH key with no passphrase that only this user can read, and install ssh-keygen.")
    }));
    if let Some(forge) = forge {
        findings.extend(match audit(repo, &**forge, runs_pulls).await {
            Err(error) => vec![FORGE.fail(
                format_args!("{name}: {error}"),
                "Check `api_url`, `project` and the token of its [[repo]].",
            )],
            Ok(problems) if problems.is_empty() => {
                vec![FORGE.pass(format_args!("the token can do what {name} needs"))]
            }
            Ok(problems) => problems.into_iter().map(|problem| finding(name, problem)).collect(),
        });
    }
    findings
}

async fn audit(
    repo: &Repo,
    forge: &dyn Forge,
    runs_pulls: bool,
) -> nodewell_forge::Result<Vec<Problem>> {
    forge.check().await?;
    let branch = match runs_pulls && repo.pulls.has_queue {
        true => repo.remote.default_branch().await.ok().flatten(),
        false => None,
    };
    let queue = branch.as_deref().map(|branch| (branch, repo.pulls.style()));
    forge.audit(Usage { takes_commands: runs_pulls, queue }).await
}

fn finding(repo: &str, Problem { stops_all, summary, advice }: Problem) -> Finding {
    let summary = format!("{repo}: {summary}");
    if stops_all { FORGE.fail(summary, advice) } else { FORGE.warn(summary, advice) }
}
