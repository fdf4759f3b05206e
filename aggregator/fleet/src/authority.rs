//! The aggregator's own CA: what it signs, and whom it recognises.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::keys;
use nodewell_proto::Credential;
use nodewell_proto::fleet::SERVER_NAME;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateSigningRequestParams, DistinguishedName,
    DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
    SubjectPublicKeyInfo, date_time_ymd,
};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, ServerConfig};

use crate::error::{Error, Result};

/// The key and then the certificate. They share a file so that neither exists without the other.
pub const CA_FILE: &str = "ca.pem";

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate_pem: String,
    pin: String,
    verifier: Arc<dyn ClientCertVerifier>,
    tls: Arc<ServerConfig>,
}

/// A node's public key, as a DER SubjectPublicKeyInfo.
#[derive(Clone)]
pub struct NodeKey(Vec<u8>);

/// What a good certificate says.
#[derive(Clone)]
pub struct Certified {
    pub node: String,
    pub key: NodeKey,
    pub expires: Timestamp,
}

/// Why a peer is not known as a node.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Uncertified {
    #[error("no client certificate was shown; enrol first")]
    Missing,
    #[error("the certificate has expired")]
    Expired,
    #[error("the certificate is not one that this aggregator gave to a node")]
    Foreign,
}

impl Authority {
    /// `None` if the state directory has no CA.
    pub fn open(state_dir: &Path) -> Result<Option<Self>> {
        let pem = keys::read(state_dir, CA_FILE)?.filter(|pem| !pem.is_empty());
        let opened = pem.map(|pem| Self::from_pem(&pem)).transpose();
        opened.map_err(Error::in_file(&keys::path(state_dir, CA_FILE)))
    }

    pub fn create(state_dir: &Path) -> Result<Self> {
        let pem = make_ca()?;
        keys::write(state_dir, CA_FILE, &pem)?;
        Self::from_pem(&pem).map_err(Error::in_file(&keys::path(state_dir, CA_FILE)))
    }

    fn from_pem(pem: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let start = pem.find("-----BEGIN CERTIFICATE").ok_or("it holds no certificate")?;
        let (key_pem, certificate_pem) = pem.split_at(start);
        let certificate = CertificateDer::from_pem_slice(certificate_pem.as_bytes())?;
        let issuer = Issuer::from_ca_cert_der(&certificate, KeyPair::from_pem(key_pem)?)?;

        let provider = Arc::new(provider());
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone())?;
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;

        // The server's key lives only in this process.
        let key = new_key()?;
        let mut params = leaf(SERVER_NAME, ExtendedKeyUsagePurpose::ServerAuth);
        params.subject_alt_names = vec![rcgen::SanType::DnsName(SERVER_NAME.try_into()?)];
        let chain = vec![params.signed_by(&key, &issuer)?.der().clone(), certificate.clone()];
        let holder = AnyKeyHolder(provider.signature_verification_algorithms);
        let mut tls = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(Arc::new(holder))
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        tls.alpn_protocols = vec![b"h2".to_vec()];
        tls.send_tls13_tickets = 0;

        Ok(Self {
            issuer,
            certificate_pem: format!("{}\n", certificate_pem.trim_end()),
            pin: keys::sha256_hex(&certificate),
            verifier,
            tls: Arc::new(tls),
        })
    }

    pub fn pin(&self) -> &str {
        &self.pin
    }

    pub fn tls(&self) -> Arc<ServerConfig> {
        self.tls.clone()
    }

    pub fn issue(&self, node: &str, key: &NodeKey, lifetime: Duration) -> Result<Credential> {
        let mut params = leaf(node, ExtendedKeyUsagePurpose::ClientAuth);
        let expires = Timestamp::now() + lifetime;
        params.not_after =
            date_time_ymd(1970, 1, 1) + Duration::from_secs(expires.as_second().unsigned_abs());
        params.serial_number = Some(hex::decode(keys::random_hex(16)).unwrap_or_default().into());
        let certificate =
            params.signed_by(&SubjectPublicKeyInfo::from_der(&key.0)?, &self.issuer)?;
        Ok(Credential { certificate_chain: certificate.pem() + &self.certificate_pem })
    }

    /// Judges the certificate of a peer that has proved that it holds the key.
    pub fn identify(&self, certificate: &CertificateDer) -> Result<Certified, Uncertified> {
        self.verifier.verify_client_cert(certificate, &[], UnixTime::now()).map_err(|error| {
            match error {
                rustls::Error::InvalidCertificate(
                    CertificateError::Expired | CertificateError::ExpiredContext { .. },
                ) => Uncertified::Expired,
                _ => Uncertified::Foreign,
            }
        })?;
        let read = || {
            let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
            Some(Certified {
                node: parsed.subject().iter_common_name().next()?.as_str().ok()?.to_owned(),
                key: NodeKey(parsed.public_key().raw.to_vec()),
                expires: Timestamp::from_second(parsed.validity().not_after.timestamp()).ok()?,
            })
        };
        read().ok_or(Uncertified::Foreign)
    }
}

impl NodeKey {
    /// Whatever else the request asks for is ignored.
    pub fn requested_in(request: &[u8]) -> Result<Self> {
        CertificateSigningRequestParams::from_der(&request.into())
            .map(|request| Self(request.public_key.subject_public_key_info()))
            .map_err(|error| Error::Invalid(format!("cannot use the certificate request: {error}")))
    }

    pub fn fingerprint(&self) -> String {
        keys::sha256_hex(&self.0)
    }
}

/// rcgen's default, P-384, is so much slower that a large fleet would take minutes to reconnect.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn make_ca() -> Result<String> {
    let key = new_key()?;
    let mut params = named(&format!("nodewell CA {}", keys::random_hex(4)));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    Ok(key.serialize_pem() + &params.self_signed(&key)?.pem())
}

fn leaf(name: &str, purpose: ExtendedKeyUsagePurpose) -> CertificateParams {
    let mut params = named(name);
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![purpose];
    params.use_authority_key_identifier_extension = true;
    params
}

/// Valid from 1975 to 4096, which are rcgen's defaults.
fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

#[expect(deprecated, reason = "ring is the one provider that builds with only a C compiler")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Lets the handshake prove only that the peer holds its certificate's key. [`Authority::identify`]
/// judges the certificate afterwards, so that a refusal can be a sentence and not a TLS alert.
#[derive(Debug)]
struct AnyKeyHolder(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for AnyKeyHolder {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[rustls::DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _leaf: &CertificateDer,
        _others: &[CertificateDer],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn authority() -> Authority {
        Authority::from_pem(&make_ca().unwrap()).unwrap()
    }

    /// Issued on a request that asks to be the aggregator and a CA.
    fn greedy_certificate(authority: &Authority) -> CertificateDer<'static> {
        let mut params = leaf(SERVER_NAME, ExtendedKeyUsagePurpose::ServerAuth);
        params.subject_alt_names = vec![rcgen::SanType::DnsName(SERVER_NAME.try_into().unwrap())];
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.use_authority_key_identifier_extension = false;
        let request = params.serialize_request(&new_key().unwrap()).unwrap();
        let key = NodeKey::requested_in(request.der()).unwrap();
        let chain = authority.issue("rack3-07", &key, HOUR).unwrap().certificate_chain;
        CertificateDer::from_pem_slice(chain.as_bytes()).unwrap()
    }

    #[test]
    fn the_aggregator_sets_the_subject_and_the_purpose() {
        let authority = authority();
        let certificate = greedy_certificate(&authority);
        assert_eq!(authority.identify(&certificate).unwrap().node, "rack3-07");

        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate).unwrap();
        let purposes = parsed.extended_key_usage().unwrap().unwrap().value;
        assert!(purposes.client_auth && !purposes.server_auth && !purposes.any);
        assert!(!parsed.is_ca());
        assert!(parsed.subject_alternative_name().unwrap().is_none());
    }

    #[test]
    fn another_aggregators_certificate_is_foreign() {
        let refusal = authority().identify(&greedy_certificate(&authority())).err().unwrap();
        assert_eq!(refusal, Uncertified::Foreign);
    }
}
