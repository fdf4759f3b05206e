//! How to write in nodewell what GitHub Actions, GitLab and Woodpecker write with their own keys.

/// Each pair has foreign keys, separated by spaces, and the advice for them.
pub type Advice = &'static [(&'static str, &'static str)];

const BRANCHES: &str = "write `refs: [refs/heads/NAME]`, or under `pull`, `base`";

/// For a workflow's top-level keys, and for the keys of a job in other systems.
pub const WORKFLOW: Advice = &[
    ("jobs", "each job is a file of its own, .nodewell/workflows/JOB.yml"),
    ("name run-name", "a workflow is named by its file"),
    (
        "runs-on",
        "write `image` for the system, `needs` for the hardware, and `executor` for a size",
    ),
    ("container", "write `image`"),
    ("strategy", "write `matrix` and `fail_fast` at the top"),
    ("parallel", "write `matrix`, with a list for each variable"),
    ("fail-fast", "write `fail_fast`"),
    ("timeout-minutes", "write `timeout`"),
    ("outputs", "a step appends NAME=value to $NODEWELL_RUN_EXPORTS"),
    ("permissions id_tokens", "a run has no token of the forge; list one in `secrets`"),
    ("environment", "write variables in `env`; for a deploy, write `concurrency` and `secrets`"),
    (
        "defaults default",
        "write `shell`, `image` and `env` in each file, and `working_directory` on a step",
    ),
    ("stages stage dependencies depends_on", "write `after: [WORKFLOW]`"),
    ("script before_script commands", "write `steps: [{run: …}]`"),
    ("after_script", "write `stop`, or a step with `if: always()`"),
    ("variables", "write `env`"),
    (
        "rules only except workflow when",
        "write `on` for events, refs and paths, and `if` for the rest",
    ),
    ("runs_on", "write `if: always()` or `if: failure()`"),
    ("include extends uses", "share steps with `- uses: ./.nodewell/steps/NAME.yml`"),
    ("allow_failure continue-on-error", "write `continue_on_error: true` on a step"),
    ("resource_group", "write `concurrency`"),
    ("interruptible", "a newer push cancels a run, unless it has `superseded: finish`"),
    ("retry", "what is not the code's fault is retried; a step says so by exiting with 75"),
    ("tags labels platform", "write `needs` for the hardware, and `executor` for a size"),
    ("clone skip_clone", "write `checkout`"),
    ("pipeline", "write `steps`"),
    ("workspace", "steps run in /workspace, or in their `working_directory`"),
];

pub const STEP: Advice = &[
    ("commands script", "write `run`, with one command on each line"),
    (
        "image",
        "all steps share the workflow's `image`; for another, write another workflow with `after`",
    ),
    ("environment variables", "write `env`, and list secrets in `secrets`"),
    ("when", "write `if`, such as `if: branch == 'main'`"),
    ("working-directory directory", "write `working_directory`"),
    ("continue-on-error allow_failure failure", "write `continue_on_error: true`"),
    ("timeout-minutes", "write `timeout`"),
    ("id", "a step hands values on by appending NAME=value to $NODEWELL_RUN_ENV"),
    ("depends_on", "steps run in order; workflows run side by side, and wait with `after`"),
    ("settings", "there are no plugins; write the commands in `run`"),
    ("detach", "write `services`, or end the command with `&`"),
    ("with", "it belongs to `uses`; write `env`"),
];

pub const USES: Advice = &[
    ("run", "a step has `run` or `uses`, and not both"),
    ("shell timeout working_directory finish", "write it on the shared steps themselves"),
    ("on", "write `if`, such as `if: branch == 'main'`"),
    ("continue-on-error", "write `continue_on_error`"),
];

pub const SHARED: Advice = &[
    ("runs", "write `steps` at the top"),
    ("name description", "write it as a comment"),
    ("outputs", "a step appends NAME=value to $NODEWELL_RUN_ENV"),
    ("on image env secrets", "it belongs to the workflow, or to the `uses` step"),
];

pub const EVENTS: Advice = &[
    ("pull_request merge_request", "write `pull`"),
    ("pull_request_target", "write `pull`; the operator decides which pulls get secrets"),
    ("merge_group", "`pull` runs on the merge queue's batches too"),
    ("workflow_dispatch manual", "write `asked`"),
    ("workflow_run", "write `after`"),
    ("workflow_call", "share steps with `- uses: ./.nodewell/steps/NAME.yml`"),
    ("release tag", "write `push: {refs: [\"refs/tags/*\"]}`"),
    ("cron", "write `schedule: {cron: …}`"),
];

pub const TRIGGER: Advice = &[
    ("branches branch", BRANCHES),
    ("tags", "write `refs: [\"refs/tags/v*\"]`"),
    ("branches-ignore tags-ignore", "write `refs: [\"refs/heads/*\", \"!refs/heads/NAME\"]`"),
    ("paths-ignore", "write `paths: [\"**\", \"!docs\"]`"),
    ("types", "a pull runs whenever its head is new"),
];

pub const INPUT: Advice = &[
    ("description", "write it as a comment"),
    ("required", "an input with no `default` is required"),
    ("type", "an input is text"),
];

pub const SERVICE: Advice = &[
    ("ports", "a service is on localhost; write `port: 5432`, and the steps wait for it"),
    ("options", "write `command` for its arguments, and `port` to wait for it"),
    ("environment variables", "write `env`"),
    ("alias name", "a service is on localhost"),
];

pub const CONTEXTS: Advice = &[
    ("github gitea forgejo", "write `event`, `ref`, `branch`, `tag`, `repo`, `sha` or `pull`"),
    ("secrets", "list the name in `secrets`, and the step gets it as a variable"),
    ("needs", "write `after.WORKFLOW.status` or `after.WORKFLOW.exports.NAME`"),
    ("steps", "a step appends NAME=value to $NODEWELL_RUN_ENV, and later ones read `env.NAME`"),
    ("vars", "write the value in `env`"),
    ("runner", "a run is always on Linux, and `needs.arch` chooses its architecture"),
    ("job", "write `success()` or `failure()`"),
];

/// Advice by the prefix of an action's name.
const ACTIONS: Advice = &[
    (
        "actions/checkout",
        "leave it out: the workspace is checked out, and `checkout` has the options",
    ),
    ("actions/cache swatinem/rust-cache", "write `cache: [PATH]`, which needs no key"),
    ("actions/upload-artifact", "write `artifacts: [PATH]`"),
    (
        "actions/download-artifact",
        "write `after: [WORKFLOW]`, and read $NODEWELL_RUN_ARTIFACTS/WORKFLOW",
    ),
    (
        "actions/setup- dtolnay/rust-toolchain actions-rs/toolchain astral-sh/setup- ruby/setup- pnpm/action-setup",
        "choose an `image` that has the tools, such as `python:${{ matrix.PY }}`",
    ),
    (
        "docker/",
        "there is no Docker daemon; the manual has a recipe that builds and pushes an image",
    ),
];

pub fn find(word: &str, advice: Advice) -> Option<&'static str> {
    advice.iter().find(|(words, _)| words.split(' ').any(|it| it == word)).map(|it| it.1)
}

/// The end of a sentence about a wrong word: the advice for it, or else a similar known word.
pub fn about(wrong: &str, advice: Advice, known: &[&str]) -> String {
    find(wrong, advice).map_or_else(|| suggestion(wrong, known), |advice| format!("; {advice}"))
}

/// The end of a sentence about a wrong word, which is empty unless a known word is similar.
pub fn suggestion(wrong: &str, known: &[&str]) -> String {
    let meant = nodewell_base::nearest(wrong, known.iter().copied());
    meant.map(|key| format!("; did you mean `{key}`?")).unwrap_or_default()
}

pub fn about_action(name: &str) -> &'static str {
    let name = name.to_ascii_lowercase();
    let known = ACTIONS.iter().find(|(starts, _)| starts.split(' ').any(|it| name.starts_with(it)));
    let other = "actions are not offered; write the commands in `run`, or name a file of shared \
                 steps, such as `./.nodewell/steps/setup.yml`";
    known.map_or(other, |it| it.1)
}
