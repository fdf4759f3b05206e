//! What the queue says: reasons, alarms and comments.

use nodewell_base::shell_word;
use nodewell_forge::markdown::{block, code};

use super::branch_state::{BranchState, Candidate, Failure};
use super::machine::Ejection;
use crate::model::ids::{PullId, RefName, RepoName};

const LOG_TAIL_LINES: usize = 30;

#[derive(Clone, Default)]
pub struct Evidence {
    pub link: Option<String>,
    pub log_tail: Option<String>,
}

/// How its forge refers to a pull.
pub fn label(full_ref: &RefName, pull: &PullId) -> String {
    format!("{}{pull}", if full_ref.starts_with("refs/merge-requests/") { '!' } else { '#' })
}

/// The reason of an entry that has not ended.
pub fn progress(queue: &BranchState, candidate: &Candidate) -> String {
    let batch = queue.batch.as_ref().filter(|batch| batch.has(&candidate.entry));
    let is_confirming = queue.confirmation.as_ref().is_some_and(|it| it.entry == candidate.entry);
    let own = match (&candidate.held, batch.map(|batch| batch.members.len())) {
        (Some(why), _) => why.clone(),
        _ if let Some(refusal) = &candidate.refusal => {
            format!("it will be pushed again: {}", refusal.why)
        }
        (_, Some(_)) if is_confirming => "it failed, and is tested once more".to_owned(),
        (_, Some(1)) => "it is being tested alone".to_owned(),
        (_, Some(size)) => format!("it is being tested in a batch of {size}"),
        _ if is_confirming => "it failed, so the base is being checked".to_owned(),
        _ if queue.suspects.contains(&candidate.entry) => {
            "its batch failed, and is being split to find the cause".to_owned()
        }
        _ => "it waits for its turn".to_owned(),
    };
    match queue.pause() {
        Some(why) if candidate.refusal.is_some() => format!("the queue is paused: {why}"),
        // The cause comes last, since a forge shows only the start and the end of a long text.
        Some(why) => format!("{own}, and the queue is paused: {why}"),
        None => own,
    }
}

pub fn alarm(repo: &RepoName, queues: &[(RefName, BranchState)]) -> Option<String> {
    queues.iter().find_map(|(base_ref, queue)| {
        let name = format!("{repo}: the merge queue of {}", base_ref.branch());
        queue.pause().map(|why| format!("{name} is paused: {why}")).or_else(|| {
            let stuck = |it: &Candidate| Some((it.label.clone(), it.backoff.pause()?));
            let (label, why) = queue.candidates.iter().find_map(stuck)?;
            Some(format!("{name} cannot finish the pre-flights of {label}: {why}"))
        })
    })
}

pub fn reason(ejection: &Ejection, base_ref: &RefName) -> String {
    let base = base_ref.branch();
    match ejection {
        Ejection::Conflict(why) => why.clone(),
        Ejection::NothingToLand => format!("{base} has all its changes already"),
        Ejection::Preflight(Failure { workflow, reason, .. }) => {
            format!("the pre-flight {workflow} failed: {reason}")
        }
        Ejection::FirstWorkflow(Failure { workflow, reason, .. }) => {
            format!("the workflow that it adds, {workflow}, failed twice: {reason}")
        }
        Ejection::Batch { failure: Failure { workflow, reason, .. }, batch, others } => {
            let how =
                if batch.members.iter().all(|it| it.is_squashed) { "squashed" } else { "merged" };
            let mates = match others.is_empty() {
                true => String::new(),
                false => format!(" (its batch also had {})", others.join(", ")),
            };
            format!(
                "{workflow} passes on {base}, and fails once this pull is {how} onto it: \
                 {reason}{mates}"
            )
        }
        Ejection::Refused(why) => format!("other pulls land, and this one is refused: {why}"),
        Ejection::Moved(head) => format!("its head moved to {} after it was queued", head.short()),
        Ejection::Retargeted(new) => format!("its base changed to {}", new.branch()),
        Ejection::Closed => "the pull was closed".to_owned(),
        Ejection::BaseGone => format!("its base, {base}, was deleted"),
        Ejection::Removed { by } => format!("it was removed by {by}"),
    }
}

/// The Markdown comment on an ejected pull. All text that its author can influence is quoted.
pub fn comment(
    candidate: &Candidate,
    ejection: &Ejection,
    base_ref: &RefName,
    Evidence { link, log_tail }: Evidence,
) -> String {
    let mut parts = vec![
        format!("This pull left the merge queue at {}:", candidate.head),
        block(&reason(ejection, base_ref)),
    ];
    parts.extend(link.map(|link| format!("[The run]({link})")));
    parts
        .extend(log_tail.map(|log| format!("The end of its log:\n\n{}", block(&last_lines(&log)))));
    let run = |what: String, failure: &Failure| {
        let workflow = shell_word(&failure.workflow);
        format!(
            "nodewell run \"$(git remote get-url origin)\" {what} --workflow={workflow} \
             --executor docker"
        )
    };
    let commands = match ejection {
        Ejection::Conflict(_) => {
            Some(format!("git fetch origin {}\ngit merge FETCH_HEAD", shell_word(base_ref)))
        }
        Ejection::Preflight(failure) | Ejection::FirstWorkflow(failure) => {
            Some(run(format!("--pull={}", shell_word(&candidate.pull)), failure))
        }
        Ejection::Batch { failure, batch, others } => {
            let mates = match others.is_empty() {
                true => "It was alone in its batch.".to_owned(),
                false => format!("Its batch also had {}.", others.join(", ")),
            };
            parts.push(format!(
                "{mates} It failed twice by itself on {}, which passed without it.",
                batch.base
            ));
            let full_ref = shell_word(&batch.full_ref);
            let run = run(format!("--rev={full_ref}"), failure);
            Some(format!("git fetch origin {full_ref}\ngit checkout {}\n{run}", batch.sha))
        }
        _ => None,
    };
    parts.extend(commands.map(|it| format!("To reproduce it, in a clone:\n\n{}", block(&it))));
    // Whatever the pull's own code caused takes a new commit to mend.
    let again = match ejection {
        Ejection::Moved(head) => head.to_string(),
        Ejection::Conflict(_)
        | Ejection::NothingToLand
        | Ejection::Preflight(_)
        | Ejection::FirstWorkflow(_)
        | Ejection::Refused(_)
        | Ejection::Batch { .. } => "COMMIT".to_owned(),
        _ => candidate.head.to_string(),
    };
    parts.push(format!(
        "To queue it again, comment {}, with the full id of its newest commit.",
        code(&format!("/nodewell queue {again}"))
    ));
    parts.join("\n\n")
}

/// The end of the log, without ANSI escapes.
fn last_lines(log: &str) -> String {
    let plain = anstream::adapter::strip_str(log).to_string();
    let lines: Vec<_> = plain.lines().collect();
    lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use nodewell_git::Sha;

    use super::*;
    use crate::decide::merge_queue::branch_state::Batch;

    #[test]
    fn a_comment_has_all_that_its_author_needs_and_quotes_what_they_wrote() {
        let [head, base, sha] = ["a", "b", "c"].map(|it| Sha::try_from(it.repeat(40)).unwrap());
        let candidate = Candidate::new("e".into(), "7".into(), "#7".into(), head, None);
        let ejection = Ejection::Batch {
            failure: Failure {
                workflow: "it's $(x)".into(),
                reason: "step \"@all\" failed with exit code 1".into(),
                attempt: None,
            },
            batch: Batch {
                full_ref: "refs/nodewell/batches/x/main".into(),
                base,
                sha: sha.clone(),
                members: Vec::new(),
                required: Vec::new(),
                is_landing: false,
            },
            others: vec!["#5".into(), "#6".into()],
        };
        let log = format!("early\n{}\u{1b}[1;31mFAILED\u{1b}[0m\n```\n", "line\n".repeat(40));
        let evidence = Evidence { link: Some("https://ci/run".into()), log_tail: Some(log) };
        let text = comment(&candidate, &ejection, &"refs/heads/main".into(), evidence);
        for part in [
            "step \"@all\" failed with exit code 1 (its batch also had #5, #6)\n```",
            "[The run](https://ci/run)",
            "line\nFAILED\n```\n````",
            "Its batch also had #5, #6.",
            &format!("git fetch origin refs/nodewell/batches/x/main\ngit checkout {sha}"),
            r"--workflow='it'\''s $(x)'",
            "`/nodewell queue COMMIT`",
        ] {
            assert!(text.contains(part), "no {part:?} in:\n{text}");
        }
        assert!(!text.contains("early"));
    }
}
