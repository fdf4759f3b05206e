//! Loads a kubeconfig, with errors that never quote it.

use std::path::PathBuf;

use kube::Config;
use kube::config::{InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It keeps only the line's number: the parser's own message quotes lines that may hold a token.
    #[error("it is not a valid kubeconfig{}", .line.map(|it| format!(" at line {it}")).unwrap_or_default())]
    Invalid { line: Option<u64> },
    #[error(transparent)]
    Read(std::io::Error),
    #[error("it has no context {0:?}")]
    NoSuchContext(String),
    #[error("it has no current context, so name one")]
    NoCurrentContext,
    #[error(transparent)]
    InCluster(#[from] InClusterError),
    #[error(transparent)]
    Other(Box<KubeconfigError>),
}

/// Merges the files as kubectl does.
pub fn read(files: &[PathBuf]) -> Result<Kubeconfig, Error> {
    let merge = |merged: Kubeconfig, file| Ok(merged.merge(Kubeconfig::read_from(file)?)?);
    files.iter().try_fold(Kubeconfig::default(), merge)
}

/// With no file, it is the service account of the pod that we run in.
pub async fn load(files: &[PathBuf], context: Option<String>) -> Result<Config, Error> {
    if files.is_empty() {
        return Ok(Config::incluster()?);
    }
    let options = KubeConfigOptions { context, ..Default::default() };
    Ok(Config::from_custom_kubeconfig(read(files)?, &options).await?)
}

impl From<KubeconfigError> for Error {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(error) => {
                Self::Invalid { line: error.location().map(|place| place.line()) }
            }
            KubeconfigError::ReadConfig(error, _) => Self::Read(error),
            KubeconfigError::LoadContext(name) => Self::NoSuchContext(name),
            KubeconfigError::CurrentContextNotSet => Self::NoCurrentContext,
            other => Self::Other(other.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_file_is_not_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "users:\n- user: {token: made-up-token\n  name: [").unwrap();
        let error = read(&[file.path().to_owned()]).unwrap_err();
        assert!(crate::root_cause(&error).starts_with("it is not a valid kubeconfig at line "));
        assert!(!format!("{error:?}").contains("made-up-token"));
    }
}
