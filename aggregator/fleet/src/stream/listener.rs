//! Accepts connections, and bounds what one that carries no session can take.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tonic::Status;
use tonic::service::Routes;
use tower::ServiceExt;

use crate::authority::{Certified, Uncertified};
use crate::enrolment::Origin;
use crate::state::handle::Fleet;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const SESSIONLESS_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_PENDING: usize = 2_048;
const MAX_PENDING_FROM_ONE_ADDRESS: usize = 512;
const WINDOW_BYTES: u32 = 128 << 10;
const TLS_HANDSHAKE_BYTE: u8 = 0x16;

pub struct Listener {
    fleet: Fleet,
    over_tls: Routes,
    in_clear: Routes,
}

/// The other end of a connection.
pub struct Peer {
    pub origin: Origin,
    /// Which node the peer is, or why that is not known.
    pub certified: Result<Certified, Uncertified>,
    phase: Mutex<Phase>,
}

enum Phase {
    Pending {
        _slot: PendingSlot,
    },
    /// For as long as the session's ticket lives.
    InSession(Weak<()>),
}

/// Connections that carry no session yet.
#[derive(Default)]
struct Pending {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

struct PendingSlot {
    pending: Arc<Mutex<Pending>>,
    address: IpAddr,
}

impl Listener {
    pub fn new(fleet: Fleet, over_tls: Routes, in_clear: Routes) -> Arc<Self> {
        Arc::new(Self { fleet, over_tls, in_clear })
    }

    pub async fn accept(self: Arc<Self>, socket: TcpListener) {
        let (fleet, pending) = (&self.fleet, Arc::default());
        loop {
            let (tcp, from) = match socket.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    fleet.refuse("a connection", Status::unavailable(error.to_string()));
                    // Most likely there are no descriptors left, and trying at once would spin.
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let address = from.ip().to_canonical();
            match PendingSlot::take(&pending, address) {
                Some(slot) => fleet.spawn(&fleet.stop, self.clone().handshake_and_serve(tcp, slot)),
                None => drop(fleet.refuse(address, Status::unavailable("too many connections"))),
            }
        }
    }

    async fn handshake_and_serve(self: Arc<Self>, tcp: TcpStream, slot: PendingSlot) {
        let address = slot.address;
        let is_ours = tcp.local_addr().is_ok_and(|local| local.ip().to_canonical() == address);
        let mut peer = Peer {
            origin: Origin { address, is_this_host: is_ours || address.is_loopback() },
            certified: Err(Uncertified::Missing),
            phase: Mutex::new(Phase::Pending { _slot: slot }),
        };
        let _ = tcp.set_nodelay(true);
        let mut first = [0];
        let Ok(Ok(1)) = timeout(HANDSHAKE_TIMEOUT, tcp.peek(&mut first)).await else { return };
        if first != [TLS_HANDSHAKE_BYTE] {
            return Box::pin(serve(tcp, peer, self.in_clear.clone())).await;
        }
        // Each stage is boxed, so that the task holds room for only the one that it is in.
        let authority = &self.fleet.authority;
        let handshake = Box::pin(TlsAcceptor::from(authority.tls()).accept(tcp));
        let Ok(Ok(tls)) = timeout(HANDSHAKE_TIMEOUT, handshake).await.map(|tls| tls.map(Box::new))
        else {
            return;
        };
        if let Some([certificate, ..]) = tls.get_ref().1.peer_certificates() {
            peer.certified = authority.identify(certificate);
        }
        Box::pin(serve(tls, peer, self.over_tls.clone())).await;
    }
}

async fn serve(io: impl AsyncRead + AsyncWrite + Unpin + Send, peer: Peer, routes: Routes) {
    let peer = Arc::new(peer);
    let service = hyper::service::service_fn(|mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer.clone());
        routes.clone().oneshot(request)
    });
    let mut connection = http2::Builder::new(TokioExecutor::new())
        .max_concurrent_streams(4)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .serve_connection(TokioIo::new(io), service);
    while timeout(SESSIONLESS_TIMEOUT, &mut connection).await.is_err() && peer.is_in_session() {}
}

impl Peer {
    pub fn began_session(&self, ticket: Weak<()>) {
        *lock(&self.phase) = Phase::InSession(ticket);
    }

    fn is_in_session(&self) -> bool {
        // The session itself holds one count. The node holds the other while it wants the session.
        matches!(&*lock(&self.phase), Phase::InSession(ticket) if ticket.strong_count() > 1)
    }
}

impl PendingSlot {
    fn take(pending: &Arc<Mutex<Pending>>, address: IpAddr) -> Option<Self> {
        let mut counts = lock(pending);
        let from_address = counts.by_address.get(&address).copied().unwrap_or(0);
        if counts.total >= MAX_PENDING || from_address >= MAX_PENDING_FROM_ONE_ADDRESS {
            return None;
        }
        counts.total += 1;
        counts.by_address.insert(address, from_address + 1);
        Some(Self { pending: pending.clone(), address })
    }
}

impl Drop for PendingSlot {
    fn drop(&mut self) {
        let mut counts = lock(&self.pending);
        counts.total -= 1;
        if let Some(more @ 2..) = counts.by_address.remove(&self.address) {
            counts.by_address.insert(self.address, more - 1);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_slot() {
        let pending = Arc::default();
        let [greedy, other] = [1, 2].map(|last| IpAddr::from([192, 0, 2, last]));
        let slots: Vec<_> =
            (0..MAX_PENDING).filter_map(|_| PendingSlot::take(&pending, greedy)).collect();
        assert_eq!(slots.len(), MAX_PENDING_FROM_ONE_ADDRESS);
        assert!(PendingSlot::take(&pending, other).is_some());
        drop(slots);
        let left = lock(&pending);
        assert_eq!((left.total, left.by_address.len()), (0, 0));
    }
}
