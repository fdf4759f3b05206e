//! `$DOCKER_TLS_VERIFY`, with a relay before the engine's socket to end the TLS.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use nodewell_tests::finish;
use nodewell_tests::runs::Rig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::{TcpListener, UnixStream};
use tokio_rustls::TlsAcceptor;

use crate::Engine;

/// A new authority's `ca.pem`, and one `cert.pem` and `key.pem` that serve both ends.
fn write_certificates(folder: &Path) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (key, names) = (KeyPair::generate().unwrap(), ["127.0.0.1".to_owned()]);
    let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    std::fs::create_dir(folder).unwrap();
    for (name, pem) in
        [("ca", authority.pem()), ("cert", certificate.pem()), ("key", key.serialize_pem())]
    {
        std::fs::write(folder.join(format!("{name}.pem")), pem).unwrap();
    }
}

/// As `dockerd --tlsverify`, it takes only clients of its authority.
async fn start_relay(folder: &Path) -> SocketAddr {
    nodewell_tests::install_tls_provider();
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap();
    let certificate = |name| CertificateDer::from_pem_file(folder.join(name)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    let config = ServerConfig::builder_with_provider(provider.clone());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_client_cert_verifier(clients);
    let tls = TlsAcceptor::from(Arc::new(
        config.with_single_cert(vec![certificate("cert.pem")], key).unwrap(),
    ));
    let socket = std::env::var("DOCKER_HOST").unwrap_or("/var/run/docker.sock".into());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (client, socket) = (tls.accept(client), socket.replace("unix://", ""));
            tokio::spawn(async move {
                let (mut client, mut engine) = (client.await?, UnixStream::connect(socket).await?);
                tokio::io::copy_bidirectional(&mut client, &mut engine).await
            });
        }
    });
    address
}

#[test]
fn a_run_goes_over_tls_and_only_to_an_engine_that_the_authority_vouches_for() {
    let rig = Rig::with_workflow(Engine, "steps: [{run: exit}]");
    let (ours, others) = (rig.path("ours"), rig.path("others"));
    write_certificates(&ours);
    write_certificates(&others);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let address = runtime.block_on(start_relay(&ours));
    let run = |verify, folder| {
        let mut command = rig.run_command(&[]);
        command.env("DOCKER_HOST", format!("tcp://{address}")).env("DOCKER_CERT_PATH", folder);
        finish(command.env("DOCKER_TLS_VERIFY", verify))
    };
    run("1", &ours).exits(0);
    run("1", &others).exits(3).says("invalid peer certificate");
    run("", &ours).exits(3).says("set $DOCKER_TLS_VERIFY if it speaks TLS");
}
