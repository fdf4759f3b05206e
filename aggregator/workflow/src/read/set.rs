//! All the workflows of a repository, checked against each other.

use std::collections::HashSet;

use super::advice::suggestion;
use super::library::Library;
use super::reader::Reader;
use super::selection::{SharedSources, Source};
use super::{dialect, foreign, job, yaml};
use crate::file::{Workflow, WorkflowFile};
use crate::mistake::{Mistake, Place, Severity};
use crate::trigger::Triggers;

/// The limit for all matrices together. Each cell's run stores a job.
const MAX_CELLS: usize = 1024;
const MAX_JOB_BYTES: usize = 32 << 20;

/// What the jobs of the workflows so far would take.
#[derive(Default)]
struct Load {
    cells: usize,
    bytes: usize,
}

struct Parsed {
    file: WorkflowFile,
    after_line: usize,
}

impl Parsed {
    fn add_error(&mut self, line: usize, message: String) {
        self.file.mistakes.push(Place { file: self.file.path.clone(), line }.error(message));
    }

    fn refuse_after(&mut self, message: String) {
        self.add_error(self.after_line, message);
        self.file.workflow.job.after.clear();
    }
}

/// For files that use no shared steps.
pub fn parse_all(sources: Vec<Source>) -> Vec<WorkflowFile> {
    parse_with(&sources, &SharedSources::new())
}

/// Returns the files in an order that puts each workflow after those it waits for. Only parsing
/// shows which shared steps are used: while a file's `shared` has a path that was not given, read
/// that and call again.
pub fn parse_with(sources: &[Source], shared: &SharedSources) -> Vec<WorkflowFile> {
    let (mut all, mut library, mut load) =
        (Vec::<Parsed>::new(), Library::new(shared), Load::default());
    for source in sources {
        let mut parsed = parse_file(source, &mut library);
        if let Err(why) = load.add(&parsed.file) {
            parsed.add_error(1, why);
        }
        match all.iter_mut().find(|other| other.file.name() == parsed.file.name()) {
            Some(other) => {
                other.add_error(1, format!("{} has the same name", parsed.file.path));
                // Either file's `on` could hide that the other does not run.
                other.file.workflow.on = Triggers::default();
            }
            None => all.push(parsed),
        }
    }
    order_by_after(all)
}

fn parse_file(Source { path, content }: &Source, library: &mut Library<'_>) -> Parsed {
    let mut reader = Reader::new(path);
    let bytes = content.as_ref().map_err(|refusal| reader.error(1, refusal.to_string())).ok();
    let document = bytes.map(|bytes| yaml::read(bytes, &mut library.budget));
    let root = document.as_ref().and_then(|document| reader.root_of(document));
    let (mut workflow, shared) = match root {
        Some(root) if !foreign::explain(&mut reader, root) => {
            job::workflow(&mut reader, root, library)
        }
        _ => (Workflow::default(), Vec::new()),
    };
    let after = root.and_then(|root| root.pairs().find(|(key, ..)| *key == "after"));
    let mistakes = reader.finish();
    let warnings = mistakes.iter().filter(|mistake| mistake.severity == Severity::Warning);
    workflow.job.warnings = warnings.map(Mistake::to_string).collect();
    dialect::resolve(path, &mut workflow.job);
    let file = WorkflowFile { path: path.clone(), shared, workflow, mistakes };
    Parsed { file, after_line: after.map_or(1, |(_, line, _)| line) }
}

impl Load {
    /// Only a matrix and shared steps can expand a file beyond its own limits.
    fn add(&mut self, file @ WorkflowFile { workflow, .. }: &WorkflowFile) -> Result<(), String> {
        if file.first_error().is_some() || (workflow.cells.is_empty() && file.shared.is_empty()) {
            return Ok(());
        }
        let Workflow { job, guard, inputs, cells, .. } = workflow;
        let size = |json: serde_json::Result<Vec<u8>>| json.map_or(0, |it| it.len());
        let bytes = size(serde_json::to_vec(&(job, guard, inputs))) * cells.len().max(1)
            + size(serde_json::to_vec(cells));
        if self.cells + cells.len() > MAX_CELLS {
            return Err(format!("a repository's matrices may have {MAX_CELLS} cells in all"));
        } else if self.bytes + bytes > MAX_JOB_BYTES {
            let limit = MAX_JOB_BYTES >> 20;
            return Err(format!(
                "with each cell and shared step, a repository's workflows may be {limit} MiB"
            ));
        }
        (self.cells, self.bytes) = (self.cells + cells.len(), self.bytes + bytes);
        Ok(())
    }
}

fn order_by_after(mut all: Vec<Parsed>) -> Vec<WorkflowFile> {
    let names: Vec<String> = all.iter().map(|it| it.file.name().to_owned()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    for parsed in &mut all {
        let mut after = parsed.file.workflow.job.after.iter();
        if let Some(name) = after.find(|name| !names.contains(&name.as_str())) {
            let meant = suggestion(name, &names);
            parsed.refuse_after(format!("`after`: there is no workflow {name:?}{meant}"));
        }
    }
    let (mut ordered, mut placed) = (Vec::new(), HashSet::new());
    while let Some(index) =
        all.iter().position(|it| it.file.workflow.job.after.iter().all(|it| placed.contains(it)))
    {
        let Parsed { file, .. } = all.remove(index);
        placed.insert(file.name().to_owned());
        ordered.push(file);
    }
    for mut parsed in all {
        parsed.refuse_after(
            "`after` leads into a cycle of workflows that wait for each other".to_owned(),
        );
        ordered.push(parsed.file);
    }
    ordered
}
