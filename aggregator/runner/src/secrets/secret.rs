//! One secret, and the runs that it is for.

use nodewell_workflow::{Glob, PatternError, is_variable_name};
use secrecy::SecretString;

/// The kernel refuses a variable of 128 KiB.
pub const MAX_VALUE_BYTES: usize = 100 << 10;
const MAX_REFS: usize = 32;

#[derive(Debug)]
pub struct Secret {
    pub(super) name: String,
    pub(super) value: SecretString,
    /// The refs whose runs get the secret. An empty list means the default branch only.
    refs: Vec<Glob>,
}

/// No variant holds the secret's value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum InvalidSecret {
    #[error("{0:?} is not a variable's name: use letters, digits and `_`, with no digit first")]
    Name(String),
    #[error("the value of {0} is empty")]
    Empty(String),
    #[error("a variable cannot hold the NUL in {0}; encode it with base64")]
    Nul(String),
    #[error("the value of {0} is over {max} KiB", max = MAX_VALUE_BYTES >> 10)]
    TooLong(String),
    #[error("{0} may have at most {MAX_REFS} ref patterns")]
    TooManyRefs(String),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

impl Secret {
    pub fn new(name: &str, value: &str, refs: &[String]) -> Result<Self, InvalidSecret> {
        Self::check_grant(name, refs)?;
        let name = name.to_owned();
        if value.is_empty() {
            return Err(InvalidSecret::Empty(name));
        } else if value.contains('\0') {
            return Err(InvalidSecret::Nul(name));
        } else if value.len() > MAX_VALUE_BYTES {
            return Err(InvalidSecret::TooLong(name));
        }
        let refs = refs.iter().map(|text| Glob::of_refs(text)).collect::<Result<_, _>>()?;
        Ok(Self { name, value: value.into(), refs })
    }

    /// All that can be checked before the value is known.
    pub fn check_grant(name: &str, refs: &[String]) -> Result<(), InvalidSecret> {
        if !is_variable_name(name) {
            return Err(InvalidSecret::Name(name.to_owned()));
        } else if refs.len() > MAX_REFS {
            return Err(InvalidSecret::TooManyRefs(name.to_owned()));
        }
        Ok(refs.iter().try_for_each(|text| Glob::of_refs(text).map(drop))?)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn refs(&self) -> Vec<String> {
        self.refs.iter().map(|pattern| pattern.as_str().to_owned()).collect()
    }

    pub(super) fn is_for(&self, full_ref: &str, default_branch: Option<&str>) -> bool {
        match self.refs.as_slice() {
            [] => default_branch == Some(full_ref),
            patterns => patterns.iter().any(|pattern| pattern.is_match(full_ref)),
        }
    }
}

#[derive(Debug)]
pub struct OperatorsSecret {
    repo: Glob,
    pub secret: Secret,
    /// The team's own pulls onto the secret's refs get it too. An owner cannot grant that.
    pub is_for_pulls: bool,
}

impl OperatorsSecret {
    pub fn new(repo: &str, secret: Secret, is_for_pulls: bool) -> Result<Self, InvalidSecret> {
        Ok(Self { repo: Glob::of_names(repo)?, secret, is_for_pulls })
    }

    pub fn repo_pattern(&self) -> &str {
        self.repo.as_str()
    }

    pub fn is_for_repo(&self, name: &str) -> bool {
        self.repo.is_match(name)
    }
}
