//! The files of shared steps: their paths, and each one's tree, which is parsed once.

use std::collections::HashMap;

use super::advice;
use super::selection::SharedSources;
use super::yaml::{self, Budget, Document, SyntaxError};

const MAX_PATH_BYTES: usize = 1024;

pub struct Library<'a> {
    sources: &'a SharedSources,
    documents: HashMap<String, Document>,
    /// The workflow files count against this budget too.
    pub budget: Budget,
}

impl<'a> Library<'a> {
    pub fn new(sources: &'a SharedSources) -> Self {
        Self { sources, documents: HashMap::new(), budget: Budget::default() }
    }

    /// Each use counts against the budget. `Err` says why there is no such file to read.
    pub fn open(&mut self, path: &str) -> Result<Document, String> {
        if let Some(document) = self.documents.get(path) {
            let weighed = document.root.iter().try_for_each(|root| self.budget.add_again(root));
            return weighed
                .map(|()| document.clone())
                .map_err(|SyntaxError { message, .. }| message);
        }
        let content = self.sources.get(path).ok_or("there is no such file")?;
        let document = yaml::read(content.as_ref().map_err(ToString::to_string)?, &mut self.budget);
        Ok(self.documents.entry(path.to_owned()).or_insert(document).clone())
    }
}

/// The path relative to the top of the repository, with no `.` or `..`.
pub fn shared_path(text: &str) -> Result<String, String> {
    let parts: Vec<_> = text.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_yaml = parts.last().is_some_and(|it| it.ends_with(".yml") || it.ends_with(".yaml"));
    if text.starts_with('/')
        || parts.iter().any(|it| *it == ".." || it.eq_ignore_ascii_case(".git"))
    {
        Err(format!(
            "{text:?} is outside the repository; write the path from its top, with no `..`"
        ))
    } else if text.len() > MAX_PATH_BYTES || text.contains(char::is_control) {
        Err("the path is too long, or holds a control character".to_owned())
    } else if text.starts_with("./") && is_yaml {
        Ok(parts.join("/"))
    } else if is_yaml && !text.contains(':') {
        Err(format!("a path starts with `./`, as in `./{text}`"))
    } else {
        Err(advice::about_action(text).to_owned())
    }
}
