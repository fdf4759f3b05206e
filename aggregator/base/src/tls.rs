//! Which servers an HTTPS client trusts.
//!
//! `openssl req -x509` makes a certificate that is its own CA. Git and curl accept a server that
//! presents one from their trust store, and rustls by itself does not.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this host trusts no certificate; install ca-certificates, or set SSL_CERT_FILE")]
    NoHostRoots,
    #[error("it holds no PEM certificate")]
    NoCertificate,
}

pub fn trusting_the_hosts_roots() -> Result<ClientConfig, Error> {
    trusting(rustls_native_certs::load_native_certs().certs).ok_or(Error::NoHostRoots)
}

/// This host's root certificates in DER, for a client elsewhere that must trust the same ones.
pub fn hosts_roots() -> Vec<Vec<u8>> {
    rustls_native_certs::load_native_certs().certs.iter().map(|root| root.to_vec()).collect()
}

pub fn trusting_only(pem: &str) -> Result<ClientConfig, Error> {
    let roots = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>();
    roots.ok().and_then(trusting).ok_or(Error::NoCertificate)
}

fn trusting(roots: Vec<CertificateDer<'static>>) -> Option<ClientConfig> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let provider = CryptoProvider::get_default().expect("each program installs a provider first");
    let chains =
        WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone()).build().ok()?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .ok()?;
    let verifier = Arc::new(Verifier { roots, chains });
    Some(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

/// As in curl, the common name counts only where there is no list of names.
fn is_valid_for(der: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Option<bool> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let has_name = match certificate.subject_alternative_name().ok()? {
        Some(_) => verify_server_name(&ParsedCertificate::try_from(der).ok()?, name).is_ok(),
        None => {
            let common = certificate.subject().iter_common_name().last()?;
            common.as_str().ok()?.eq_ignore_ascii_case(&name.to_str())
        }
    };
    let now = x509_parser::time::ASN1Time::from_timestamp(now.as_secs().cast_signed()).ok()?;
    Some(has_name && certificate.validity().is_valid_at(now))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.roots.iter().any(|root| root == own) && is_valid_for(own, name, now) == Some(true) {
            return Ok(ServerCertVerified::assertion());
        }
        self.chains.verify_server_cert(own, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
