//! The HTTP listener.

use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::body_limit::limit_body;
use super::guard::guard;
use super::session;
use super::tls::Certificate;
use crate::access::Access;
use crate::settings::serve::HttpFlags;
use crate::settings::state_dir::URL_FILE;

/// For a TLS handshake, for a request's headers, and for an idle connection.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The limit leaves file descriptors for the agents.
const MAX_CONNECTIONS: usize = 1_024;

pub struct Server {
    listeners: Vec<Listener>,
    pub access: Arc<Access>,
    url: String,
    _url_file: File,
}

pub struct Listener {
    socket: TcpListener,
    certificate: Option<Arc<Certificate>>,
}

impl Server {
    pub async fn bind(state_dir: &Path, flags: &HttpFlags) -> anyhow::Result<Self> {
        let listener = Listener::bind(flags).await?;
        let access = Arc::new(Access::open(state_dir)?);
        let mut local = reachable(listener.socket.local_addr()?);
        let url = format!("{}://{local}", flags.scheme());

        let mut listeners = vec![listener];
        if flags.tls_cert.is_some() {
            // The certificate need not name this host or be trusted on it, so commands here get a
            // listener of their own, under the same rules of access.
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            local = socket.local_addr()?;
            listeners.push(Listener { socket, certificate: None });
        } else if !flags.listen.ip().is_loopback() {
            tracing::warn!("tokens will cross the network in the clear; pass --tls-cert");
        }
        let path = state_dir.join(URL_FILE);
        let url_file = publish(&path, &format!("http://{local}\n"))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { listeners, access, url, _url_file: url_file })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns soon after `stop`, even while a client follows a log.
    pub async fn serve(self, routes: Router, stop: CancellationToken) -> anyhow::Result<()> {
        let routes = routes
            .merge(session::routes(self.access.clone()))
            .layer(middleware::from_fn(limit_body))
            .layer(middleware::from_fn_with_state(self.access.clone(), guard));
        let listeners = self.listeners.iter().map(|listener| listener.accept(&routes, &stop));
        stop.run_until_cancelled(futures_util::future::join_all(listeners)).await;
        Ok(())
    }
}

impl Listener {
    pub async fn bind(flags: &HttpFlags) -> anyhow::Result<Self> {
        let certificate = Certificate::of(flags)?.map(Arc::new);
        let socket = TcpListener::bind(flags.listen)
            .await
            .with_context(|| format!("cannot listen on {}; pass another --listen", flags.listen))?;
        Ok(Self { socket, certificate })
    }

    /// Never returns. `stop` ends the connections.
    pub async fn accept(&self, routes: &Router, stop: &CancellationToken) {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let Ok((tcp, _)) = self.socket.accept().await else {
                // Most likely there are no descriptors left, and trying at once would spin.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let connection = serve_connection(tcp, self.certificate.clone(), routes.clone());
            tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
                connection.await;
                drop(permit);
            }));
        }
    }
}

async fn serve_connection(tcp: TcpStream, certificate: Option<Arc<Certificate>>, routes: Router) {
    let _ = tcp.set_nodelay(true);
    let Some(certificate) = certificate else { return answer(tcp, routes).await };
    if let Ok(Ok(tls)) = timeout(TIMEOUT, certificate.acceptor().accept(tcp)).await {
        answer(tls, routes).await;
    }
}

async fn answer(io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, routes: Router) {
    // An error here is the client's doing, and the client is gone.
    let _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(TIMEOUT)
        .serve_connection(TokioIo::new(io), TowerToHyperService::new(routes))
        .await;
}

/// Writes over the old text without truncating first, which works even on a full disk.
fn publish(path: &Path, text: &str) -> std::io::Result<File> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.lock()?;
    Ok(file)
}

pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}
