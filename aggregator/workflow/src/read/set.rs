//! All the workflows of a repository, checked against each other.

use std::collections::HashSet;

use nodewell_base::text_file::{self, NotText};

use super::reader::{Reader, suggestion};
use super::selection::Source;
use super::{dialect, job, yaml};
use crate::file::{Mistake, Severity, Workflow, WorkflowFile};
use crate::trigger::Triggers;

struct Parsed {
    file: WorkflowFile,
    after_line: usize,
}

impl Parsed {
    fn add_error(&mut self, line: usize, message: String) {
        let file = self.file.path.clone();
        self.file.mistakes.push(Mistake { file, line, severity: Severity::Error, message });
    }

    fn refuse_after(&mut self, message: String) {
        self.add_error(self.after_line, message);
        self.file.workflow.job.after.clear();
    }
}

/// In an order that puts each workflow after those it waits for.
pub fn parse_all(sources: Vec<Source>) -> Vec<WorkflowFile> {
    let (mut all, mut budget) = (Vec::<Parsed>::new(), yaml::Budget::default());
    for source in sources {
        let parsed = parse_file(source, &mut budget);
        match all.iter_mut().find(|other| other.file.name() == parsed.file.name()) {
            Some(other) => {
                other.add_error(1, format!("{} has the same name", parsed.file.path));
                // Either file's `on` could hide that the other no longer runs.
                other.file.workflow.on = Triggers::default();
            }
            None => all.push(parsed),
        }
    }
    order_by_after(all)
}

fn parse_file(Source { path, content }: Source, budget: &mut yaml::Budget) -> Parsed {
    let mut reader = Reader::new(&path);
    let text = content
        .map_err(|refusal| yaml::SyntaxError { line: 1, message: refusal.to_string() })
        .and_then(|bytes| {
            text_file::decode(&bytes).map_err(|NotText { line }| yaml::SyntaxError {
                line,
                message: "this is not UTF-8; save the file as UTF-8".to_owned(),
            })
        });
    let tree = text.and_then(|text| {
        reader.find_no_break_spaces(&text);
        yaml::parse(&text, budget)
    });
    let (mut workflow, after_line) = match tree {
        Ok(root) => job::workflow(&mut reader, &root),
        Err(error) => {
            reader.error(error.line, error.message);
            (Workflow::default(), 1)
        }
    };
    let mistakes = reader.finish();
    let warnings = mistakes.iter().filter(|mistake| mistake.severity == Severity::Warning);
    workflow.job.warnings = warnings.map(Mistake::to_string).collect();
    dialect::resolve(&path, &mut workflow.job);
    Parsed { file: WorkflowFile { path, workflow, mistakes }, after_line }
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
        parsed.refuse_after("`after` leads into a circle of workflows".to_owned());
        ordered.push(parsed.file);
    }
    ordered
}
