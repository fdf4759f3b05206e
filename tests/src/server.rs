//! A running `nodewell serve`.

use std::path::{Path, PathBuf};
use std::process::Command;

use reqwest::blocking::{Client, Response};
use serde_json::Value;

use crate::{Daemon, Finished, finish, nodewell};

pub struct Server {
    pub daemon: Daemon,
    pub url: String,
    pub state_dir: PathBuf,
    pub http: Client,
}

impl Server {
    /// `nodewell serve` on free ports. They are set by variables, so that a flag can name others.
    pub fn command(state_dir: &Path) -> Command {
        let mut command = nodewell();
        command.arg("serve").arg("--state-dir").arg(state_dir);
        command.env("NODEWELL_LISTEN", "127.0.0.1:0").env("NODEWELL_GRPC_LISTEN", "127.0.0.1:0");
        command
    }

    /// Starts a [`Server::command`] and waits until it listens.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let state_dir = command.get_args().skip_while(|arg| *arg != "--state-dir").nth(1);
        let state_dir = command.get_current_dir().unwrap_or("".as_ref()).join(state_dir.unwrap());
        let mut daemon = Daemon::start(command);
        let url = daemon.wait_for_line("dashboard: ");
        Self { daemon, url, state_dir, http: http_client() }
    }

    /// `name` is `operator` or `read`.
    pub fn token(&self, name: &str) -> String {
        let path = self.state_dir.join(format!("keys/{name}.token"));
        std::fs::read_to_string(path).unwrap().trim().to_owned()
    }

    /// Reads with the read token, which `http` by itself does not send.
    pub fn request(&self, path: &str) -> Response {
        self.http.get(format!("{}{path}", self.url)).bearer_auth(self.token("read")).send().unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        let response = self.request(path);
        let (status, body) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "GET {path} gave {status}: {body}");
        body
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    /// Runs an operator's command against this server.
    pub fn cli(&self, args: &[&str]) -> Finished {
        finish(nodewell().args(args).arg("--state-dir").arg(&self.state_dir))
    }
}

#[expect(deprecated, reason = "ring is the one provider that builds with only a C compiler")]
pub fn install_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn http_client() -> Client {
    install_tls_provider();
    // No roots, since a machine without any must pass too.
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
