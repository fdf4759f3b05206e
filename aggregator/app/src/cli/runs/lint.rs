//! `nodewell lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use nodewell_runner::workflows;
use nodewell_workflow::Severity;

use crate::cli::output::{self, Format, FormatFlag};
use crate::text::printable;

#[derive(clap::Args)]
#[group(id = "lint")]
pub struct Args {
    /// The top of a working tree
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
        let files =
            workflows::read_folder(&self.dir).with_context(|| format!("cannot read {dir}"))?;
        if files.is_empty() {
            eprintln!("{dir} has no .nodewell/workflows/*.yml");
            return Ok(ExitCode::FAILURE);
        }
        let mut mistakes: Vec<_> = files.iter().flat_map(|file| &file.mistakes).collect();
        mistakes.sort_by_key(|mistake| (&mistake.file, mistake.line));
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
        Ok(ExitCode::from(u8::from(errors > 0)))
    }
}
