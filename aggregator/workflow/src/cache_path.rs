//! An entry of a workflow's `cache`.

use std::fmt;
use std::path::{Component, Path, PathBuf};

const MAX_BYTES: usize = 1024;
/// The kernel's folders, and the runner's own.
const RESERVED: [&str; 4] = ["/proc", "/sys", "/dev", "/nodewell"];
const WORKSPACES: [&str; 2] = ["/workspace", "/work"];

/// A path that has no `.` or `..`, and is neither the workspace nor in its `.git`.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct CachePath(PathBuf);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{text:?} {mistake}")]
pub(crate) struct CachePathError {
    text: String,
    mistake: &'static str,
}

impl CachePath {
    pub(crate) fn parse(text: &str) -> Result<Self, CachePathError> {
        let parts = Path::new(text.trim()).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        let in_workspace = WORKSPACES.iter().find_map(|top| path.strip_prefix(top).ok());
        let in_workspace = in_workspace.unwrap_or(&path);
        let mistake = if text.len() > MAX_BYTES || text.contains(char::is_control) {
            "is too long, or holds a control character"
        } else if text.starts_with('~') || text.contains(['$', '*', '?']) {
            "is not expanded; write the path in full, such as `/root/.cache`"
        } else if path.components().any(|part| part == Component::ParentDir) {
            "leads through `..`; write it as an absolute path"
        } else if in_workspace.file_name().is_none() || in_workspace.starts_with(".git") {
            "would hold the checkout; name a folder such as `target`"
        } else if RESERVED.iter().any(|reserved| path.starts_with(reserved)) {
            "cannot be kept between runs"
        } else {
            return Ok(Self(path));
        };
        Err(CachePathError { text: text.to_owned(), mistake })
    }

    pub fn is_absolute(&self) -> bool {
        self.0.is_absolute()
    }

    /// The path relative to the top of a sandbox.
    pub fn below_root(&self, workspace_name: &str) -> PathBuf {
        match self.0.strip_prefix("/") {
            Ok(path) => path.to_owned(),
            Err(_) => Path::new(workspace_name).join(&self.0),
        }
    }
}

impl fmt::Display for CachePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_tidied_or_refused() {
        let below_root = |text| CachePath::parse(text).map(|path| path.below_root("workspace"));
        assert_eq!(below_root("./a//b/"), Ok("workspace/a/b".into()));
        assert_eq!(below_root("/usr/local/cargo"), Ok("usr/local/cargo".into()));
        for text in ["", ".", "/", "/work/", ".git/lfs", "a/../..", "~/.npm", "$HOME", "/proc/1"] {
            assert!(below_root(text).is_err(), "{text}");
        }
    }
}
