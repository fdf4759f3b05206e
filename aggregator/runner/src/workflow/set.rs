//! All the workflows of a commit or a folder, checked against each other.

use std::io::{self, Read};
use std::path::Path;

use super::reader::{Reader, nearest};
use super::{Dialect, Mistake, Severity, Workflow, parse, yaml};
use crate::git::{self, Mirror, Sha};

const LARGEST_FILE: u64 = 256 << 10;
const MOST_FILES: usize = 100;
const DIALECTS: [Dialect; 2] = [Dialect::Nodewell, Dialect::Knotless];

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
pub(super) type Source = (String, Result<Vec<u8>, String>);

/// In an order that puts each workflow after those it waits for.
pub async fn read_commit(mirror: &Mirror, sha: &Sha) -> Result<Vec<WorkflowFile>, git::Error> {
    for dialect in DIALECTS {
        let entries = mirror.list_folder(sha, dialect.folder()).await?;
        if entries.is_empty() {
            continue;
        }
        let mut sources = Vec::new();
        for entry in entries.into_iter().filter(|entry| stem(&entry.name).is_some()) {
            let content = match refusal(sources.len(), entry.is_file, entry.size) {
                Some(why) => Err(why),
                None => Ok(mirror.read_blob(&entry.id).await?),
            };
            sources.push((entry.name, content));
        }
        return Ok(parse_all(dialect, sources));
    }
    Ok(Vec::new())
}

/// Like [`read_commit`], for a working tree or for the workflows' folder itself.
pub fn read_folder(root: &Path) -> io::Result<Vec<WorkflowFile>> {
    let root = root.canonicalize()?;
    let folders = DIALECTS.map(|dialect| match root.ends_with(dialect.folder()) {
        true => (dialect, root.clone()),
        false => (dialect, root.join(dialect.folder())),
    });
    let Some((dialect, folder)) = folders.into_iter().find(|(_, folder)| folder.is_dir()) else {
        return Ok(Vec::new());
    };
    let mut entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut sources = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if stem(&name).is_some() {
            let metadata = entry.metadata()?;
            let content = match refusal(sources.len(), metadata.is_file(), metadata.len()) {
                Some(why) => Err(why),
                None => {
                    read_file(&entry.path()).map_err(|error| format!("cannot be read: {error}"))
                }
            };
            sources.push((name, content));
        }
    }
    Ok(parse_all(dialect, sources))
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(path)?.take(LARGEST_FILE).read_to_end(&mut content)?;
    Ok(content)
}

fn stem(file_name: &str) -> Option<&str> {
    let stem = file_name.strip_suffix(".yml").or_else(|| file_name.strip_suffix(".yaml"))?;
    // Editors and macOS leave hidden files beside the real ones.
    Some(stem).filter(|stem| !stem.is_empty() && !stem.starts_with('.'))
}

fn refusal(files_before: usize, is_file: bool, size: u64) -> Option<String> {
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

pub(super) fn parse_all(dialect: Dialect, sources: Vec<Source>) -> Vec<WorkflowFile> {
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
