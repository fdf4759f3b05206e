//! Lists of patterns, in which the last match decides and one that starts with `!` excludes.

use serde::{Deserialize, Serialize};

use crate::glob::{Glob, PatternError};

/// `refs` or `base`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefPatterns(pub(crate) Vec<String>);

/// `paths`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathPatterns(pub(crate) Vec<String>);

impl RefPatterns {
    pub(crate) fn check(text: &str) -> Result<Glob, PatternError> {
        Glob::of_refs(text.strip_prefix('!').unwrap_or(text))
    }

    pub fn matches(&self, full_ref: &str) -> bool {
        let matches = |text: &&String| Self::check(text).is_ok_and(|it| it.is_match(full_ref));
        self.0.iter().rfind(matches).is_some_and(|text| !text.starts_with('!'))
    }
}

impl PathPatterns {
    pub(crate) fn check(text: &str) -> Result<Glob, PatternError> {
        let text = text.strip_prefix('!').unwrap_or(text);
        Glob::of_paths(text.trim_start_matches("./").trim_matches('/'))
    }

    /// A pattern that is just a folder's name stands for all that is in it.
    pub fn match_any(&self, paths: &[String]) -> bool {
        let parse = |text: &String| Some((Self::check(text).ok()?, !text.starts_with('!')));
        let patterns: Vec<_> = self.0.iter().filter_map(parse).collect();
        paths.iter().any(|path| {
            let covers = |(glob, _): &&(Glob, bool)| {
                let below = path.strip_prefix(glob.as_str());
                below.is_some_and(|below| below.starts_with('/')) || glob.is_match(path)
            };
            patterns.iter().rfind(covers).is_some_and(|(_, adds)| *adds)
        })
    }
}
