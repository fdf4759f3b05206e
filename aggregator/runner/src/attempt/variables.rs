//! The variables of a step.

use nodewell_workflow::{Env, Step};

use super::assignments::File;
use super::context::Attempt;
use crate::executor::SandboxPaths;
use crate::secrets::Granted;

const PREFIX: &str = "NODEWELL_RUN_";

/// The name of the variable that holds the file's path.
pub fn of_file(file: File) -> String {
    format!("{PREFIX}{}", file.name().to_uppercase())
}

/// `own` holds the variables that the workflow gives the step.
pub fn of_step(
    attempt: &Attempt<'_>,
    paths: &SandboxPaths,
    granted: &Granted,
    step: &Step,
    own: Env,
) -> Env {
    let Attempt { job, revision, .. } = attempt;
    let mut env = Env::from([("CI".to_owned(), "true".to_owned())]);
    if paths.is_container {
        // The workspace is a volume, which root owns whoever the image's user is.
        let trust = [("COUNT", "1"), ("KEY_0", "safe.directory"), ("VALUE_0", "*")];
        env.extend(trust.map(|(name, value)| (format!("GIT_CONFIG_{name}"), value.to_owned())));
    }
    env.extend(own);
    env.extend(File::BOTH.map(|file| (of_file(file), paths.scratch(file.name()))));
    env.extend(granted.variables(job.secrets_of(step)));
    let merge = revision.merge.as_ref();
    for (name, value) in [
        ("SHA", revision.sha.as_str()),
        ("REF", &revision.full_ref),
        ("REPO", &revision.repo),
        ("EVENT", revision.event.as_str()),
        ("PULL", merge.and_then(|merge| merge.pull.as_deref()).unwrap_or_default()),
        ("BASE", merge.map_or("", |merge| merge.base.as_str())),
        ("OUTPUTS", &paths.scratch("outputs")),
        ("ARTIFACTS", &paths.scratch("artifacts")),
    ] {
        for prefix in [PREFIX].into_iter().chain(job.variable_prefix.as_deref()) {
            env.insert(format!("{prefix}{name}"), value.to_owned());
        }
    }
    env
}
