//! The two folders of workflows, and what a file's folder means for its job.

use crate::job::Job;
use crate::setting::Setting;

const KNOTLESS: &str = ".knotless/workflows";
pub const FOLDERS: [&str; 2] = [".nodewell/workflows", KNOTLESS];

/// `None` for a file that is no workflow.
pub fn workflow_name(path: &str) -> Option<&str> {
    let (_, file_name) = path.rsplit_once('/')?;
    let stem = file_name.strip_suffix(".yml").or_else(|| file_name.strip_suffix(".yaml"))?;
    // Editors and macOS leave hidden files beside the real ones.
    Some(stem).filter(|stem| !stem.is_empty() && !stem.starts_with('.'))
}

pub fn resolve(path: &str, job: &mut Job) {
    job.name = workflow_name(path).unwrap_or_default().to_owned();
    if path.starts_with(KNOTLESS) {
        job.workspace = Some("work".to_owned());
        job.variable_prefix = Some("KNOTLESS_RUN_".to_owned());
        // The file names one of knotless's sizes, which no operator need have.
        job.is_size_a_hint =
            job.size.is_some() || job.formulas.iter().any(|it| it.setting == Setting::Size);
    }
}
