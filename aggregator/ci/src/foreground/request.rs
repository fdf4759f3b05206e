//! What `nodewell run` asks for, and what it gets.

use std::io::Write;
use std::path::{Path, PathBuf};

use nodewell_runner::spec::{Interrupt, Keyboard};
use nodewell_workflow::Env;
use tokio::sync::watch;

use crate::model::fitness::NodeFitness;
use crate::model::run::Run;
use crate::settings::{Repo, RunSettings};

pub struct Request<'a> {
    pub repo: &'a Repo,
    pub revision: Option<&'a str>,
    pub pull: Option<&'a str>,
    pub workflow: Option<&'a str>,
    /// Only this cell of that workflow.
    pub cell: Option<&'a str>,
    /// With any input, the workflow runs as a start by hand.
    pub inputs: &'a Env,
    pub settings: &'a RunSettings,
    pub state_dir: &'a Path,
    /// A folder of this request's own, for its logs and artifacts.
    pub results: &'a Path,
    pub interrupts: watch::Receiver<Option<Interrupt>>,
    /// Makes the writer that shows one run's log as it comes.
    pub console: fn() -> Box<dyn Write + Send>,
    /// If this is set, a failed step opens a shell, which reads its input from the `Keyboard`.
    pub keyboard: Option<fn() -> Keyboard>,
    /// Looks at this host's hardware. It is called only for a workflow with `needs`, and it may
    /// block.
    pub host: &'a (dyn Fn() -> NodeFitness + Sync),
}

pub struct Finished {
    /// Each run, with the archive of its artifacts.
    pub runs: Vec<(Run, Option<PathBuf>)>,
    pub left_out: Vec<LeftOut>,
}

/// A workflow of the commit that was not run.
pub struct LeftOut {
    pub workflow: String,
    pub why: String,
}
