//! TLS that trusts one CA, known by its hash.

use std::sync::Arc;
use std::time::Duration;

use nodewell_proto::fleet::SERVER_NAME;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// The aggregator's certificate is valid at all times, so a wrong clock on the node does not
/// matter.
const ANY_TIME: Duration = Duration::from_secs(1_800_000_000);

pub fn pin_of(certificate: &CertificateDer) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, certificate))
}

pub fn config(
    pin: String,
    identity: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
) -> Result<Arc<ClientConfig>, Error> {
    let provider = provider();
    let verifier = PinnedCa { pin, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".to_vec()];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

pub async fn handshake(
    config: Arc<ClientConfig>,
    tcp: TcpStream,
) -> std::io::Result<TlsStream<TcpStream>> {
    let name = ServerName::try_from(SERVER_NAME).map_err(std::io::Error::other)?;
    TlsConnector::from(config).connect(name, tcp).await
}

/// Whether the handshake failed because the server is not the pinned CA's.
pub fn is_foreign(error: &std::io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(Error::InvalidCertificate(_)))
}

#[expect(deprecated, reason = "ring is the one provider that builds with only a C compiler")]
fn provider() -> CryptoProvider {
    // The default list starts with P-384, which is slow.
    let kx_groups = vec![rustls::crypto::ring::kx_group::X25519];
    CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() }
}

#[derive(Debug)]
struct PinnedCa {
    pin: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinnedCa {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let ca = others.iter().find(|certificate| pin_of(certificate) == self.pin);
        let mut roots = RootCertStore::empty();
        roots.add(ca.ok_or(CertificateError::UnknownIssuer)?.clone())?;
        let leaf = ParsedCertificate::try_from(leaf)?;
        let time = UnixTime::since_unix_epoch(ANY_TIME);
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots, &[], time, self.algorithms.all)?;
        verify_server_name(&leaf, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
