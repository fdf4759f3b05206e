//! An entry of a workflow's `artifacts`.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::glob::{Glob, PatternError};

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];
const MAX_BYTES: usize = 4096;

/// A plain path or a pattern, inside the workspace. The workspace itself is `.`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArtifactPath(String);

/// Where to look for what a pattern matches.
pub struct Search {
    pub glob: Glob,
    /// Relative to the workspace, with a `/` at its end unless it is empty.
    pub folder: String,
    /// How many levels below the folder. `None` for all.
    pub depth: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ArtifactPathError {
    #[error("a path may have 1 to {MAX_BYTES} bytes")]
    Length,
    #[error("{0:?} is not in the workspace; copy it to $NODEWELL_RUN_OUTPUTS instead")]
    Outside(String),
    #[error("{0:?}: `!` cannot exclude files here; list what to keep")]
    Negated(String),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

impl ArtifactPath {
    pub(crate) fn parse(text: &str) -> Result<Self, ArtifactPathError> {
        let parts = || Path::new(text).components().filter(|part| *part != Component::CurDir);
        if text.trim().is_empty() || text.len() > MAX_BYTES {
            return Err(ArtifactPathError::Length);
        } else if text.starts_with('!') {
            return Err(ArtifactPathError::Negated(text.to_owned()));
        } else if !parts().all(|part| matches!(part, Component::Normal(_))) {
            return Err(ArtifactPathError::Outside(text.to_owned()));
        }
        let path = parts().collect::<PathBuf>().to_string_lossy().into_owned();
        if path.contains(SPECIAL) {
            Glob::of_paths(&path)?;
        }
        Ok(Self(if path.is_empty() { ".".to_owned() } else { path }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Gives a test of whether a file is a report by this path. If the path is a folder, its XML
    /// files are the reports.
    pub fn report_matcher(&self) -> impl Fn(&str) -> bool {
        let glob = self.search().map(|search| search.glob);
        move |file| {
            let folders = file.match_indices('/').map(|(slash, _)| &file[..slash]);
            let is_it = |path| path == self.0 || glob.as_ref().is_some_and(|it| it.is_match(path));
            is_it(file) || (file.ends_with(".xml") && folders.chain(["."]).any(is_it))
        }
    }

    /// `None` for a plain path.
    pub fn search(&self) -> Option<Search> {
        let plain = &self.0[..self.0.find(SPECIAL)?];
        let (folder, rest) = self.0.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        Some(Search {
            glob: Glob::of_paths(&self.0).ok()?,
            folder: folder.to_owned(),
            depth: (!rest.contains("**")).then(|| rest.split('/').count()),
        })
    }
}

impl fmt::Display for ArtifactPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_starts_at_the_last_plain_folder() {
        let search =
            |text| ArtifactPath::parse(text).unwrap().search().map(|it| (it.folder, it.depth));
        assert_eq!(search("./dist/"), None);
        assert_eq!(search("*.log"), Some((String::new(), Some(1))));
        assert_eq!(search("./out/a*/b"), Some(("out/".into(), Some(2))));
        assert_eq!(search("out/**.xml"), Some(("out/".into(), None)));
    }
}
