//! Whether each repository, and its forge, answers to this user.

use futures_util::future::join_all;
use nodewell_ci::Repo;

use super::finding::{Finding, Topic};

const TOPIC: Topic = Topic("repository");

pub async fn check(repos: anyhow::Result<Vec<Repo>>) -> Vec<Finding> {
    match repos {
        Err(error) => {
            vec![TOPIC.fail(error, "Mend the REPO argument, or the [[repo]] in the config file.")]
        }
        Ok(repos) if repos.is_empty() => {
            vec![TOPIC.skip("none is named here; pass --config or REPO, as to `serve`")]
        }
        Ok(repos) => join_all(repos.iter().map(check_one)).await.into_iter().flatten().collect(),
    }
}

async fn check_one(Repo { name, remote, forge, .. }: &Repo) -> Vec<Finding> {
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
    if let Some(forge) = forge {
        findings.push(match forge.check().await {
            Ok(()) => Topic("forge").pass(format_args!("it shows {name} to the token")),
            Err(error) => Topic("forge").fail(
                format_args!("{name}: {error}"),
                "Check `api_url`, `project` and the token of its [[repo]].",
            ),
        });
        for team in forge.hidden_teams().await.unwrap_or_default() {
            findings.push(Topic("forge").skip(format_args!(
                "{name}: the token may not see who is in the team {team}, so its members count as \
                 strangers. For --pulls, add the account to that team, with `read:organization`"
            )));
        }
    }
    findings
}
