//! All the workflows of a commit or a folder, checked against each other.

use crate::reader::{Reader, nearest};
use crate::{Dialect, Mistake, Severity, Workflow, parse, yaml};

pub const LARGEST_FILE: u64 = 256 << 10;
const MOST_FILES: usize = 100;
pub const DIALECTS: [Dialect; 2] = [Dialect::Nodewell, Dialect::Knotless];

#[derive(Debug)]
pub struct WorkflowFile {
    pub path: String,
    /// With an error, only its name, `on` and `runners` mean anything.
    pub workflow: Workflow,
    pub mistakes: Vec<Mistake>,
    after_line: usize,
}

impl WorkflowFile {
    pub fn first_error(&self) -> Option<&Mistake> {
        self.mistakes.iter().find(|mistake| mistake.severity == Severity::Error)
    }

    fn add_error(&mut self, line: usize, message: String) {
        let file = self.path.clone();
        self.mistakes.push(Mistake { file, line, severity: Severity::Error, message });
    }
}

/// A file's name and content, or why it is not read.
pub type Source = (String, Result<Vec<u8>, String>);

pub fn stem(file_name: &str) -> Option<&str> {
    let stem = file_name.strip_suffix(".yml").or_else(|| file_name.strip_suffix(".yaml"))?;
    // Editors and macOS leave hidden files beside the real ones.
    Some(stem).filter(|stem| !stem.is_empty() && !stem.starts_with('.'))
}

pub fn refusal(files_before: usize, is_file: bool, size: u64) -> Option<String> {
    if files_before >= MOST_FILES {
        Some(format!(
            "a repository may have {MOST_FILES} workflows; this and later ones are not read"
        ))
    } else if !is_file {
        Some("a workflow must be a plain file, not a link or a folder".to_owned())
    } else {
        (size > LARGEST_FILE).then(|| "a workflow file may be at most 256 KiB".to_owned())
    }
}

pub fn parse_all(dialect: Dialect, sources: Vec<Source>) -> Vec<WorkflowFile> {
    let mut files: Vec<WorkflowFile> = Vec::new();
    for source in sources.into_iter().take(MOST_FILES + 1) {
        let file = parse_file(dialect, source);
        match files.iter_mut().find(|other| other.workflow.name == file.workflow.name) {
            Some(other) => other.add_error(1, format!("{} has the same name", file.path)),
            None => files.push(file),
        }
    }
    order_by_after(files)
}

fn parse_file(dialect: Dialect, (file_name, content): Source) -> WorkflowFile {
    let path = format!("{}/{file_name}", dialect.folder());
    let mut reader = Reader::new(&path);
    let text = content
        .map_err(|message| yaml::SyntaxError { line: 1, message })
        .and_then(|bytes| yaml::decode(&bytes));
    let tree = text.and_then(|text| {
        reader.find_no_break_spaces(&text);
        yaml::parse(&text)
    });
    let (workflow, after_line) = match tree {
        Ok(root) => parse::workflow(&mut reader, &root),
        Err(error) => {
            reader.error(error.line, error.message);
            (Workflow::default(), 1)
        }
    };
    let name = stem(&file_name).unwrap_or_default().to_owned();
    reader.mistakes.sort_by_key(|mistake| mistake.line);
    let workflow = Workflow { name, dialect, ..workflow };
    WorkflowFile { path, workflow, mistakes: reader.mistakes, after_line }
}

fn order_by_after(mut files: Vec<WorkflowFile>) -> Vec<WorkflowFile> {
    let names: Vec<String> = files.iter().map(|file| file.workflow.name.clone()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    for file in &mut files {
        let unknown = file.workflow.after.iter().find(|name| !names.contains(&name.as_str()));
        if let Some(name) = unknown {
            let meant = nearest(name, &names);
            let message =
                format!("`after`: there is no workflow {name:?}; did you mean `{meant}`?");
            file.add_error(file.after_line, message);
            file.workflow.after.clear();
        }
    }
    let mut ordered: Vec<WorkflowFile> = Vec::new();
    while let Some(index) = files.iter().position(|file| {
        let is_placed = |name: &String| ordered.iter().any(|placed| placed.workflow.name == *name);
        file.workflow.after.iter().all(is_placed)
    }) {
        ordered.push(files.remove(index));
    }
    for mut file in files {
        file.add_error(file.after_line, "`after` leads into a circle of workflows".to_owned());
        file.workflow.after.clear();
        ordered.push(file);
    }
    ordered
}
