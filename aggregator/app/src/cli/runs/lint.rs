//! `nodewell lint`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use nodewell_runner::workflows;
use nodewell_workflow::{Severity, WorkflowFile};

use crate::cli::output::{self, Format, FormatFlag};
use crate::text::printable;

/// Where other CI systems keep their workflows.
const FOREIGN_FOLDERS: [&str; 4] =
    [".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".woodpecker"];
const FOREIGN_FILES: [&str; 3] = [".gitlab-ci.yml", ".woodpecker.yml", ".woodpecker.yaml"];

#[derive(clap::Args)]
#[group(id = "lint")]
pub struct Args {
    /// The top of a working tree. If it has no workflow, those of other CI systems are explained
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print the JSON Schema of a workflow file, for an editor
    #[arg(long)]
    schema: bool,
    #[command(flatten)]
    output: FormatFlag,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        if self.schema {
            output::line(nodewell_workflow::JSON_SCHEMA.trim_end())?;
            return Ok(ExitCode::SUCCESS);
        }
        let dir = self.dir.display();
        let cannot_read = || format!("cannot read {dir}");
        let mut files = workflows::read_folder(&self.dir).with_context(cannot_read)?;
        let has_none = files.is_empty();
        if has_none {
            eprintln!("{dir} has no .nodewell/workflows/*.yml");
            files = foreign_files(&self.dir).with_context(cannot_read)?;
            if files.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        let mut mistakes: Vec<_> = files.iter().flat_map(|file| &file.mistakes).collect();
        mistakes.sort_by_key(|mistake| (&mistake.file, mistake.line));
        // Several workflows may use the same shared steps.
        let mut seen = std::collections::HashSet::new();
        mistakes.retain(|mistake| seen.insert(mistake.to_string()));
        let errors = mistakes.iter().filter(|mistake| mistake.severity == Severity::Error).count();
        if self.output.format == Format::Json {
            output::json(&serde_json::json!({ "mistakes": mistakes }))?;
        } else {
            for mistake in &mistakes {
                output::line(printable(&mistake.to_string()))?;
            }
            let (files, warnings) = (files.len(), mistakes.len() - errors);
            output::line(format_args!(
                "workflows: {files}, errors: {errors}, warnings: {warnings}"
            ))?;
        }
        Ok(ExitCode::from(u8::from(errors > 0 || has_none)))
    }
}

fn foreign_files(root: &Path) -> io::Result<Vec<WorkflowFile>> {
    let mut paths = FOREIGN_FILES.map(String::from).to_vec();
    for folder in FOREIGN_FOLDERS {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        paths.extend(entries.map(|entry| format!("{folder}/{}", entry.file_name().display())));
    }
    paths.retain(|path| {
        (path.ends_with(".yml") || path.ends_with(".yaml")) && root.join(path).is_file()
    });
    let files = paths.iter().map(|path| workflows::read_one(root, path));
    Ok(files.collect::<io::Result<Vec<_>>>()?.concat())
}
