//! Secrets: where they come from, which runs get them, and how logs hide them.

mod forms;
mod grant;
mod mask;
mod sealed;

use std::path::PathBuf;
use std::sync::Arc;

use globset::GlobMatcher;
use nodewell_workflow::{compile_pattern, ref_pattern, variable_name};
use secrecy::SecretString;

pub(crate) use self::grant::Granted;
pub(crate) use self::mask::{Mask, Masker};
pub use self::sealed::{
    Keys, PublicKey, SEALED_FOLDER, SealedFile, abbreviate, generate_key, seal,
};

/// The kernel refuses a variable of 128 KiB.
pub const LONGEST_VALUE: usize = 100 << 10;
const MOST_REFS: usize = 32;

/// Both sources. Each is read anew for every attempt, so a change needs no restart.
#[derive(Clone)]
pub struct Secrets {
    pub operators: Option<Arc<dyn OperatorsFile>>,
    /// Opens the sealed files.
    pub key_file: PathBuf,
}

pub trait OperatorsFile: Send + Sync {
    /// An error never holds a value.
    fn read(&self) -> Result<Vec<OperatorsSecret>, String>;
}

impl Secrets {
    pub fn of_operator(&self) -> Result<Vec<OperatorsSecret>, String> {
        let secrets = self.operators.as_ref().map_or(Ok(Vec::new()), |file| file.read());
        secrets.map_err(|why| format!("the operator's secrets are refused: {why}"))
    }
}

#[derive(Debug)]
pub struct Secret {
    name: String,
    value: SecretString,
    /// With none, the default branch alone.
    refs: Vec<GlobMatcher>,
}

impl Secret {
    /// An error never holds the value.
    pub fn new(name: &str, value: &str, refs: &[String]) -> Result<Self, String> {
        Self::check_grant(name, refs)?;
        if value.is_empty() {
            return Err(format!("the value of {name} is empty"));
        } else if value.contains('\0') {
            return Err(format!("a variable cannot hold the NUL in {name}; encode it with base64"));
        } else if value.len() > LONGEST_VALUE {
            return Err(format!("the value of {name} is over {} KiB", LONGEST_VALUE >> 10));
        }
        let refs = refs.iter().map(|text| ref_pattern(text)).collect::<Result<_, _>>()?;
        Ok(Self { name: name.to_owned(), value: value.into(), refs })
    }

    /// All that can be checked before the value is known.
    pub fn check_grant(name: &str, refs: &[String]) -> Result<(), String> {
        variable_name(name)?;
        if refs.len() > MOST_REFS {
            return Err(format!("{name} may have {MOST_REFS} ref patterns"));
        }
        refs.iter().try_for_each(|text| ref_pattern(text).map(drop))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn refs(&self) -> Vec<String> {
        self.refs.iter().map(|pattern| pattern.glob().to_string()).collect()
    }

    fn is_for(&self, full_ref: &str, default_branch: Option<&str>) -> bool {
        match self.refs.as_slice() {
            [] => default_branch == Some(full_ref),
            patterns => patterns.iter().any(|pattern| pattern.is_match(full_ref)),
        }
    }
}

#[derive(Debug)]
pub struct OperatorsSecret {
    repo: GlobMatcher,
    pub secret: Secret,
}

impl OperatorsSecret {
    pub fn new(repo: &str, secret: Secret) -> Result<Self, String> {
        Ok(Self { repo: compile_pattern(repo, globset::Glob::new(repo))?, secret })
    }

    pub fn repo_pattern(&self) -> &str {
        self.repo.glob().glob()
    }

    pub fn is_for_repo(&self, name: &str) -> bool {
        self.repo.is_match(name)
    }
}
