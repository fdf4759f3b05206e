//! Reaches an aggregator over gRPC and mutual TLS, and enrols when it has to.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use hyper_util::rt::TokioIo;
use nodewell_base::text_file;
use nodewell_proto::enrolment_client::EnrolmentClient;
use nodewell_proto::fleet::{JoinToken, MAX_MESSAGE_BYTES, SERVER_NAME};
use nodewell_proto::reporting_client::ReportingClient;
use nodewell_proto::{AgentMessage, Credential, EnrolRequest, Hello};
use rcgen::{CertificateParams, KeyPair};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

use super::link::{self, Dial, DialError, Incoming};
use super::{StateDir, tls};

const KEY_FILE: &str = "node.key";
const CERTIFICATE_FILE: &str = "node.crt";
const PING_PERIOD: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Remote {
    server: String,
    token_file: Option<PathBuf>,
    state_dir: StateDir,
    key: KeyPair,
    /// TLS with the node's certificate, once it has one.
    enrolled: Option<Arc<ClientConfig>>,
}

enum Failure {
    /// One side does not accept the other's token or certificate.
    Distrust(anyhow::Error),
    Other(anyhow::Error),
}

impl Remote {
    pub fn new(
        server: String,
        token_file: Option<PathBuf>,
        state_dir: StateDir,
    ) -> anyhow::Result<Self> {
        let key = load_or_make_key(&state_dir)?;
        let chain = state_dir.read(CERTIFICATE_FILE)?;
        // A damaged certificate is as good as none: enrolling gives another.
        let enrolled = chain.and_then(|chain| mutual_tls(&chain, &key).ok());
        Ok(Self { server, token_file, state_dir, key, enrolled })
    }

    async fn enrol(&mut self, node: &str) -> Result<Arc<ClientConfig>, Failure> {
        let token = read_token(self.token_file.as_deref()).map_err(Failure::Distrust)?;
        let request = EnrolRequest {
            token: token.reveal(),
            node: node.to_owned(),
            certificate_request: self.certificate_request().map_err(Failure::Other)?,
        };
        let config = tls::config(token.pin, None).map_err(|error| Failure::Other(error.into()))?;
        let answer = EnrolmentClient::new(self.connect(config).await?).enrol(request).await;
        let credential = answer.map_err(|status| self.refused(&status))?.into_inner();
        tracing::info!("enrolled with {}", self.server);
        self.adopt(&credential).map_err(Failure::Other)
    }

    fn certificate_request(&self) -> anyhow::Result<Vec<u8>> {
        Ok(CertificateParams::default().serialize_request(&self.key)?.der().to_vec())
    }

    fn adopt(&mut self, credential: &Credential) -> anyhow::Result<Arc<ClientConfig>> {
        let chain = credential.certificate_chain.as_bytes();
        let config = mutual_tls(chain, &self.key).context("cannot use the new certificate")?;
        if let Err(error) = self.state_dir.replace(CERTIFICATE_FILE, chain) {
            tracing::warn!("the new certificate is in memory only: {error:#}");
        }
        Ok(self.enrolled.insert(config).clone())
    }

    async fn report(
        &self,
        config: Arc<ClientConfig>,
        hello: &Hello,
    ) -> Result<(mpsc::Sender<AgentMessage>, Incoming), Failure> {
        let (outgoing, queued) = mpsc::channel(2);
        let first = AgentMessage { hello: Some(hello.clone()), ..AgentMessage::default() };
        let answer = ReportingClient::new(self.connect(config).await?)
            .max_decoding_message_size(2 * MAX_MESSAGE_BYTES)
            .report(tokio_stream::once(first).chain(ReceiverStream::new(queued)))
            .await;
        Ok((outgoing, Box::pin(answer.map_err(|status| self.refused(&status))?.into_inner())))
    }

    async fn connect(&self, config: Arc<ClientConfig>) -> Result<Channel, Failure> {
        let server = &self.server;
        let tcp = TcpStream::connect(server)
            .await
            .and_then(|tcp| tcp.set_nodelay(true).map(|()| tcp))
            .with_context(|| format!("cannot reach {server}"))
            .map_err(Failure::Other)?;
        let stream = tls::handshake(config, tcp).await.map_err(|error| {
            if tls::is_foreign(&error) {
                Failure::Distrust(anyhow!(
                    "{server} is not the aggregator that made this node's token: its CA differs"
                ))
            } else {
                let hint = format!("TLS with {server} failed; is that the aggregator's gRPC port?");
                Failure::Other(anyhow::Error::new(error).context(hint))
            }
        })?;
        // The channel gets this one connection. Reconnecting is the link's job.
        let mut stream = Some(TokioIo::new(stream));
        let connector = tower::service_fn(move |_| {
            std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
        });
        let connecting = async {
            Endpoint::from_shared(format!("http://{SERVER_NAME}"))?
                .http2_keep_alive_interval(PING_PERIOD)
                .keep_alive_timeout(PING_TIMEOUT)
                .connect_with_connector(connector)
                .await
        };
        connecting
            .await
            .with_context(|| format!("cannot start gRPC with {server}"))
            .map_err(Failure::Other)
    }

    fn refused(&self, status: &Status) -> Failure {
        let error = link::reason(status).context(format!("{} did not take this node", self.server));
        match status.code() {
            Code::Unauthenticated => Failure::Distrust(error),
            _ => Failure::Other(error),
        }
    }
}

impl Dial for Remote {
    async fn dial(
        &mut self,
        hello: &Hello,
    ) -> Result<(mpsc::Sender<AgentMessage>, Incoming), DialError> {
        let mut why_enrol = None;
        if let Some(config) = self.enrolled.clone() {
            match self.report(config, hello).await {
                Ok(stream) => return Ok(stream),
                Err(Failure::Other(error)) => return Err(DialError::Transient(error)),
                Err(Failure::Distrust(error)) => why_enrol = Some(error),
            }
        }
        let config =
            self.enrol(&hello.node).await.map_err(|failure| match (failure, why_enrol) {
                (Failure::Distrust(error), None) => DialError::Fatal(error),
                // A node that was once enrolled keeps grading and spooling until it gets a valid
                // token.
                (Failure::Distrust(error), Some(why)) => {
                    DialError::Transient(error.context(format!("{why:#}; cannot enrol again")))
                }
                (Failure::Other(error), _) => DialError::Transient(error),
            })?;
        self.report(config, hello).await.map_err(
            |(Failure::Distrust(error) | Failure::Other(error))| DialError::Transient(error),
        )
    }

    fn renew(&mut self, credential: Credential) {
        match self.adopt(&credential) {
            Ok(_) => tracing::info!("renewed the certificate"),
            Err(error) => tracing::warn!("{error:#}"),
        }
    }
}

fn load_or_make_key(state_dir: &StateDir) -> anyhow::Result<KeyPair> {
    let Some(pem) = state_dir.read(KEY_FILE)? else {
        // The default, P-384, costs the aggregator many times as much at each handshake.
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        state_dir.replace(KEY_FILE, key.serialize_pem().as_bytes())?;
        return Ok(key);
    };
    KeyPair::from_pem(&String::from_utf8_lossy(&pem)).with_context(|| {
        format!("{} is damaged; delete it to enrol again", state_dir.path_of(KEY_FILE).display())
    })
}

fn mutual_tls(chain: &[u8], key: &KeyPair) -> anyhow::Result<Arc<ClientConfig>> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    let [node, ca] = <[_; 2]>::try_from(chain).ok().context("expected two certificates")?;
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    Ok(tls::config(tls::pin_of(&ca), Some((vec![node], key)))?)
}

fn read_token(path: Option<&Path>) -> anyhow::Result<JoinToken> {
    const ADVICE: &str = "save the output of `nodewell token create`";
    let path =
        path.with_context(|| format!("no token to enrol with; {ADVICE} for --token-file"))?;
    let text = text_file::read(path).context("cannot read the token")?;
    JoinToken::parse(&text)
        .with_context(|| format!("{} does not hold a join token; {ADVICE} there", path.display()))
}
