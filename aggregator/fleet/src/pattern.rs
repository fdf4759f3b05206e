//! A name that an operator gives, which may be a glob.

use nodewell_base::glob::Glob;
use serde::{Deserialize, Serialize};

/// A name or a glob.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(from = "String", into = "String")]
pub struct Pattern {
    text: String,
    glob: Option<Box<Glob>>,
}

impl Pattern {
    /// A pattern always matches its own text, since a device's name may hold a `[` or a `*`.
    pub fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    /// A check is named by its id, or by the family before the dot.
    pub fn matches_check(&self, id: &str) -> bool {
        self.matches(id) || id.split('.').next() == Some(&self.text)
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let glob =
            text.contains(['*', '?', '[', '{']).then(|| Glob::of_names(&text).ok()).flatten();
        Self { text, glob: glob.map(Box::new) }
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}
