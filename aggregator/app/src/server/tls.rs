//! The operator's certificate, followed as it is renewed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use nodewell_base::text_file;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::settings::serve::HttpFlags;

pub struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    in_use: Mutex<(Modified, TlsAcceptor)>,
}

type Modified = [Option<SystemTime>; 2];

impl Certificate {
    pub fn of(flags: &HttpFlags) -> anyhow::Result<Option<Self>> {
        let read = |chain| Self::read(chain, flags.tls_key.as_deref().unwrap_or(chain));
        flags.tls_cert.as_deref().map(read).transpose()
    }

    fn read(chain: &Path, key: &Path) -> anyhow::Result<Self> {
        let in_use = Mutex::new((modified(chain, key), acceptor(chain, key)?));
        Ok(Self { chain: chain.to_owned(), key: key.to_owned(), in_use })
    }

    /// While a renewal has replaced only one of the two files, the old pair stays in use.
    pub fn acceptor(&self) -> TlsAcceptor {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        let now = modified(&self.chain, &self.key);
        if std::mem::replace(&mut in_use.0, now) != now {
            match acceptor(&self.chain, &self.key) {
                Ok(renewed) => in_use.1 = renewed,
                Err(error) => tracing::warn!("the old certificate stays in use: {error:#}"),
            }
        }
        in_use.1.clone()
    }
}

fn modified(chain: &Path, key: &Path) -> Modified {
    [chain, key].map(|path| path.metadata().and_then(|file| file.modified()).ok())
}

fn acceptor(chain_path: &Path, key_path: &Path) -> anyhow::Result<TlsAcceptor> {
    let (chain_name, key_name) = (chain_path.display(), key_path.display());
    let chain = CertificateDer::pem_slice_iter(text_file::read(chain_path)?.as_bytes())
        .collect::<Result<Vec<_>, _>>();
    let chain = chain.unwrap_or_default();
    ensure!(!chain.is_empty(), "{chain_name} holds no PEM certificate");
    // The parser's own error can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(text_file::read(key_path)?.as_bytes())
        .ok()
        .with_context(|| format!("{key_name} holds no unencrypted PEM key; see --tls-key"))?;
    let provider = CryptoProvider::get_default().context("TLS is not set up")?;
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("the key in {key_name} does not match {chain_name}"))?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}
