//! A TCP relay that takes the API server away from one test alone.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::Namespace;

/// The connections through it, or `None` while it is closed.
pub struct Relay(Arc<Mutex<Option<Vec<TcpStream>>>>);

impl Relay {
    pub fn in_front_of_api_server(namespace: &Namespace) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut upstream = String::new();
        namespace.edit_kubeconfig(|kubeconfig| {
            let cluster = &mut kubeconfig["clusters"][0]["cluster"];
            upstream = cluster["server"].as_str().unwrap().replace("https://", "") + ":443";
            cluster["server"] = format!("https://{}", listener.local_addr().unwrap()).into();
            cluster["tls-server-name"] = "kubernetes.default.svc".into();
        });
        let relay = Self(Arc::new(Mutex::new(Some(Vec::new()))));
        let connections = relay.0.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take(10_000) {
                if let Some(connections) = &mut *connections.lock().unwrap() {
                    let server = TcpStream::connect(&upstream).unwrap();
                    copy(&client, &server);
                    copy(&server, &client);
                    connections.extend([client, server]);
                }
            }
        });
        relay
    }

    pub fn set_open(&self, is_open: bool) {
        let old = std::mem::replace(&mut *self.0.lock().unwrap(), is_open.then(Vec::new));
        for connection in old.into_iter().flatten() {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }
}

fn copy(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
