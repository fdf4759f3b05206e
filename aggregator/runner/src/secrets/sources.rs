//! The two sources of secrets. Each is read anew for every attempt, so a change needs no restart.

use std::path::PathBuf;
use std::sync::Arc;

use super::secret::OperatorsSecret;

#[derive(Clone)]
pub struct Secrets {
    pub operators: Option<Arc<dyn OperatorsFile>>,
    /// Opens the sealed files.
    pub key_file: PathBuf,
}

pub trait OperatorsFile: Send + Sync {
    /// An error is a sentence for the operator, and never holds a value.
    fn read(&self) -> Result<Vec<OperatorsSecret>, String>;
}

#[derive(Debug, thiserror::Error)]
#[error("the operator's secrets are refused: {0}")]
pub struct OperatorsFileError(String);

impl Secrets {
    pub fn of_operator(&self) -> Result<Vec<OperatorsSecret>, OperatorsFileError> {
        self.operators.as_ref().map_or(Ok(Vec::new()), |it| it.read().map_err(OperatorsFileError))
    }
}
