//! Stands between an agent and its aggregator, to count the agent's bytes and to cut its link.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub struct Relay {
    pub address: String,
    sent: Arc<AtomicU64>,
    latest: Arc<Mutex<Option<TcpStream>>>,
}

impl Relay {
    pub fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, sent: Arc::default(), latest: Arc::default() };
        let (server, sent, latest) = (server.to_owned(), relay.sent.clone(), relay.latest.clone());
        std::thread::spawn(move || {
            for agent in listener.incoming().flatten() {
                let Ok(aggregator) = TcpStream::connect(&server) else { return };
                pass_on(&agent, &aggregator, sent.clone());
                pass_on(&aggregator, &agent, Arc::default());
                *latest.lock().unwrap() = Some(agent);
            }
        });
        relay
    }

    /// With those of TLS, HTTP/2 and its pings.
    pub fn bytes_sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    /// Gives whether there was a link.
    pub fn cut(&self) -> bool {
        self.latest.lock().unwrap().take().is_some_and(|link| link.shutdown(Shutdown::Both).is_ok())
    }
}

fn pass_on(from: &TcpStream, to: &TcpStream, count: Arc<AtomicU64>) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && to.write_all(&buffer[..length]).is_ok()
        {
            count.fetch_add(length as u64, Ordering::Relaxed);
        }
        _ = to.shutdown(Shutdown::Both);
    });
}
