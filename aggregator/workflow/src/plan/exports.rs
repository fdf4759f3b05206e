//! Which exports of earlier workflows become variables of a job's steps.
//!
//! A workflow that builds what is not trusted can export any name, and one such as `BASH_ENV` or
//! `HTTPS_PROXY` would hand it the secrets of the workflow that deploys. So a job with secrets
//! takes only the names that it asks for.

use std::collections::{BTreeSet, HashSet};

use crate::after::{After, ExportConflict, join_exports};
use crate::job::Job;
use crate::variables::Env;

pub struct Imports {
    pub variables: Env,
    pub withheld: BTreeSet<String>,
}

/// Exports may differ in a name that the job sets itself, in `own` or in its `env`.
pub fn imports(job: &Job, after: &After, own: &Env) -> Result<Imports, ExportConflict> {
    let has_secrets = job.steps.iter().any(|step| !job.secrets_of(step).is_empty());
    let scripts = job.steps.iter().chain(&job.stop).filter(|_| has_secrets && !after.is_empty());
    let words: HashSet<_> = scripts
        .flat_map(|it| it.run.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .collect();
    let mut withheld = BTreeSet::new();
    let mut all: Vec<_> = after.iter().map(|(name, it)| (name, it.exports.clone())).collect();
    for (_, exports) in &mut all {
        exports.retain(|name, _| !own.contains_key(name) && !job.env.contains_key(name));
        let is_unasked = |name: &String, _: &mut _| {
            has_secrets && (!words.contains(name.as_str()) || decides_loaded_code(name))
        };
        withheld.extend(exports.extract_if(.., is_unasked).map(|(name, _)| name));
    }
    let variables = join_exports(all.iter().map(|(name, it)| (name.as_str(), it)))?;
    Ok(Imports { variables, withheld })
}

/// Whether the variable decides which code is loaded. A script that mentions one means the image's
/// value, and does not ask for an export.
fn decides_loaded_code(name: &str) -> bool {
    let is_search_path = name.ends_with("PATH") && !name.ends_with("_PATH");
    is_search_path
        || name.starts_with("LD_")
        || matches!(name, "HOME" | "TMPDIR" | "BASH_ENV" | "NODE_PATH" | "NODE_OPTIONS")
}
