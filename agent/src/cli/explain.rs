//! `nodewell-agent explain`

use std::path::PathBuf;

use anyhow::{Context, bail};
use nodewell_assess::Policy;
use nodewell_base::{nearest, toml_file};
use nodewell_proto::CheckId;

use crate::output::{terminal_width, wrap};

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// A check's id, such as disk.smart. With none, every id is listed
    id: Option<String>,
    /// Show the thresholds of this policy, not the defaults
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_POLICY")]
    policy: Option<PathBuf>,
}

pub(super) fn explain(args: &ExplainArgs) -> anyhow::Result<String> {
    let policy = args.policy.as_deref().map(toml_file::read).transpose().context("--policy")?;
    let policy: Policy = policy.unwrap_or_default();
    let Some(name) = &args.id else {
        let line = |id: &CheckId| format!("{:18}{}\n", id.name(), policy.describe(*id).title);
        return Ok(CheckId::ALL.iter().map(line).collect());
    };
    // All custom checks share one description.
    let name = if name.starts_with("custom.") { CheckId::CustomFile.name() } else { name };
    let Ok(id) = name.parse() else {
        match nearest(name, CheckId::NAMES.iter().copied()) {
            Some(nearest) => bail!("there is no check {name:?}; did you mean `{nearest}`?"),
            None => bail!("there is no check {name:?}; `nodewell-agent explain` lists them"),
        }
    };
    let description = policy.describe(id);
    let width = terminal_width().unwrap_or(WIDTH).clamp(40, WIDTH);
    let mut text = format!("{name}: {}\n", description.title);
    for (heading, body) in [("It reads", description.reads), ("It judges", &description.judges)] {
        text += &format!("\n{heading}\n");
        text.extend(
            body.lines().flat_map(|line| wrap(line, width - 2)).map(|line| format!("  {line}\n")),
        );
    }
    if let Some((_, section)) = description.section {
        text += "\nIts keys in a --policy file, with their defaults\n";
        text.extend(section.lines().skip(1).map(|line| format!("  {line}\n")));
    }
    Ok(text)
}
