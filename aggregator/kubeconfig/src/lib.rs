//! Loads a kubeconfig, with errors that never quote it, and makes its client.

mod client;
mod proxy;

use std::path::PathBuf;

use kube::Config;
use kube::config::{
    Cluster, Context, ExecAuthCluster, InClusterError, Kubeconfig, KubeconfigError,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub use self::client::client;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Only the line's number is kept,
    /// since the parser's message quotes lines that may hold a token.
    #[error("it is not a valid kubeconfig{}", .line.map(|it| format!(" at line {it}")).unwrap_or_default())]
    Invalid { line: Option<u64> },
    #[error(transparent)]
    Read(std::io::Error),
    #[error("it has no context {0:?}")]
    NoSuchContext(String),
    #[error("it has no current context, so name one")]
    NoCurrentContext,
    #[error("its certificate authority is not in PEM")]
    Authority,
    /// The message names the URL's source and not the URL, which may hold a password.
    #[error("the proxy in {origin} {why}")]
    Proxy { origin: &'static str, why: &'static str },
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

/// A context, by default the current one, and its cluster.
pub fn select(file: &Kubeconfig, context: Option<&str>) -> Result<(Context, Cluster), Error> {
    let name = context.or(file.current_context.as_deref()).ok_or(Error::NoCurrentContext)?;
    let context = file.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.clone());
    let context = context.ok_or_else(|| Error::NoSuchContext(name.to_owned()))?;
    let cluster = file.clusters.iter().find(|it| it.name == context.cluster);
    match cluster.and_then(|it| it.cluster.clone()) {
        Some(cluster) => Ok((context, cluster)),
        None => Err(KubeconfigError::LoadClusterOfContext(context.cluster).into()),
    }
}

/// With no file, this loads the service account of the pod that the process runs in.
///
/// Kube's own loader refuses a `NO_PROXY` that ends with a comma, and reads it unlike kubectl.
pub fn load(files: &[PathBuf], context: Option<&str>) -> Result<Config, Error> {
    if files.is_empty() {
        return Ok(Config::incluster()?);
    }
    let file = read(files)?;
    let (context, cluster) = select(&file, context)?;
    let server = cluster.server.as_ref().ok_or(KubeconfigError::MissingClusterUrl)?;
    let mut config = Config::new(server.parse().map_err(KubeconfigError::ParseClusterUrl)?);
    let details = ExecAuthCluster::try_from(&cluster)?;
    config.root_cert =
        details.certificate_authority_data.as_deref().map(certificates).transpose()?;
    let user = file.auth_infos.into_iter().find(|it| context.user.as_ref() == Some(&it.name));
    config.auth_info = user.and_then(|it| it.auth_info).unwrap_or_default();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|it| it.provide_cluster_info) {
        plugin.cluster = Some(details);
    }
    let variable = |name: &str| std::env::var(name).ok();
    config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url, variable)?;
    config.default_namespace = context.namespace.unwrap_or(config.default_namespace);
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.disable_compression = cluster.disable_compression.unwrap_or(false);
    config.tls_server_name = cluster.tls_server_name;
    Ok(config)
}

fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let each = CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec()));
    each.collect::<Result<_, _>>().map_err(|_| Error::Authority)
}

impl From<KubeconfigError> for Error {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(error) => {
                Self::Invalid { line: error.location().map(|place| place.line()) }
            }
            KubeconfigError::ReadConfig(error, _) => Self::Read(error),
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
        assert!(
            nodewell_base::root_cause(&error).starts_with("it is not a valid kubeconfig at line ")
        );
        assert!(!format!("{error:?}").contains("made-up-token"));
    }
}
