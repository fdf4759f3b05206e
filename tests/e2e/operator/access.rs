//! Who may read and change what over HTTP.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::Signal::SIGKILL;
use nodewell_tests::{Server, finish, nodewell};
use reqwest::Method;
use reqwest::blocking::Client;
use tempfile::TempDir;

const NO_SUCH_SILENCE: u16 = 404;

fn serve(dir: &TempDir, flags: &[&str]) -> Server {
    Server::start(Server::command(dir.path()).arg("--no-agent").args(flags))
}

/// The statuses of a read and of a change.
fn statuses(server: &Server, headers: &[(&str, &str)]) -> [u16; 2] {
    [(Method::GET, "nodes"), (Method::DELETE, "silences/x")].map(|(method, path)| {
        let request = server.http.request(method, format!("{}/api/v1/{path}", server.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.send().unwrap().status().as_u16()
    })
}

#[test]
fn a_request_from_this_host_needs_a_token_like_any_other() {
    let dir = TempDir::new().unwrap();
    let server = serve(&dir, &[]);
    let [operator, reader] =
        ["operator", "read"].map(|name| format!("Bearer {}", server.token(name)));
    let link = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-mode", "navigate"),
        ("sec-fetch-dest", "document"),
    ];
    for (headers, expected) in [
        (&[][..], [401, 401]),
        (&[("host", "localhost:7700")], [401, 401]),
        (&[("origin", &*server.url)], [401, 401]),
        (&link, [401, 401]),
        (&[("origin", "https://other.example")], [403, 403]),
        (&[("origin", "null")], [403, 403]),
        (&[("sec-fetch-site", "same-site"), ("sec-fetch-mode", "no-cors")], [403, 403]),
        (&[("authorization", "Bearer wrong")], [401, 401]),
        (&[("authorization", &reader)], [200, 403]),
        (&[("authorization", &operator)], [200, NO_SUCH_SILENCE]),
    ] {
        let names: Vec<_> =
            headers.iter().map(|(name, value)| format!("{name}: {value:.11}")).collect();
        assert_eq!(statuses(&server, headers), expected, "{names:?}");
    }
    assert!(!server.request("/api/v1/nodes").headers().contains_key("access-control-allow-origin"));
}

#[test]
fn all_but_liveness_needs_a_token() {
    let dir = TempDir::new().unwrap();
    let server = serve(&dir, &[]);
    let statuses = ["/healthz", "/", "/metrics", "/runs/x/lines", "/api/v1/runs/x/log", "/nothing"]
        .map(|path| server.http.get(format!("{}{path}", server.url)).send().unwrap().status());
    assert_eq!(statuses, [200, 401, 401, 401, 401, 401]);

    let with_password = |method, path: &str, password: String| {
        let request = server.http.request(method, format!("{}{path}", server.url));
        request.basic_auth("anyone", Some(password)).send().unwrap().status()
    };
    assert_eq!(with_password(Method::GET, "/", server.token("read")), 200);
    assert_eq!(with_password(Method::GET, "/", "wrong".into()), 401);
    assert_eq!(with_password(Method::DELETE, "/api/v1/silences/x", server.token("operator")), 401);

    server.cli(&["token", "create"]).exits(0);
    server.cli(&["token", "create", "--url", &server.url]).exits(0);
    let remote = |args: &[&str], token: Option<&str>| {
        let file =
            token.map(|name| format!("--token-file={}/keys/{name}.token", dir.path().display()));
        finish(nodewell().args(args).args(["--url", &server.url]).args(file))
    };
    remote(&["nodes"], None).exits(3).says("--token-file");
    remote(&["nodes"], Some("read")).exits(0);
    remote(&["token", "create"], Some("read")).exits(3).says("can only read");
    remote(&["token", "create"], Some("operator")).exits(0);
}

#[test]
fn https_serves_the_operators_certificate_and_follows_its_renewal() {
    let dir = TempDir::new().unwrap();
    let [chain, key] =
        ["tls.crt", "tls.key"].map(|name| dir.path().join(name).display().to_string());
    let renew = || {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(&chain, made.cert.pem().replace('\n', "\r\n")).unwrap();
        fs::write(&key, made.signing_key.serialize_pem()).unwrap();
        reqwest::Certificate::from_der(made.cert.der()).unwrap()
    };
    let first = renew();
    let server = serve(&dir, &["--tls-cert", &chain, "--tls-key", &key]);
    let is_served = |root: &reqwest::Certificate| {
        let client = Client::builder().no_proxy().tls_certs_only([root.clone()]).build().unwrap();
        client.get(format!("{}/healthz", server.url)).send().is_ok()
    };
    assert!(server.url.starts_with("https://") && is_served(&first));
    server.cli(&["token", "create"]).exits(0);
    server.cli(&["nodes", "--url", &server.url, "--ca-file", &chain]).exits(0);
    server.cli(&["login"]).exits(0).says(&format!("{}/login/", server.url));

    let second = renew();
    assert!(is_served(&second) && !is_served(&first));
    fs::write(&key, "half written").unwrap();
    assert!(is_served(&second));

    drop(server);
    finish(Server::command(dir.path()).args(["--tls-cert", &chain, "--tls-key", &key]))
        .exits(3)
        .says("tls.key holds no unencrypted PEM key");
}

#[test]
fn a_command_says_when_no_aggregator_is_running() {
    let dir = TempDir::new().unwrap();
    let mut server = serve(&dir, &[]);
    server.daemon.stop(SIGKILL);
    server.cli(&["nodes"]).exits(3).says("no aggregator is running on");
}

#[test]
fn a_body_that_is_slow_or_large_is_refused_on_every_kind_of_route() {
    let dir = TempDir::new().unwrap();
    let server = serve(&dir, &[]);
    let send = |request: &str, body: &[u8], length: usize| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(nodewell_tests::WAIT_TIMEOUT)).unwrap();
        let token = server.token("operator");
        let headers =
            format!("host: x\r\nauthorization: Bearer {token}\r\ncontent-length: {length}");
        stream.write_all(format!("{request} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        stream.write_all(body).unwrap();
        stream
    };
    let status = |mut stream: TcpStream| {
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let requests = ["POST /session", "POST /api/v1/webhooks/forge", "POST /api/v1/runs", "GET /"];
    let slow = requests.map(|request| send(request, b"{", 2));
    let large = vec![b' '; (1 << 20) + 1];
    assert_eq!(requests.map(|request| status(send(request, &large, large.len()))), ["413"; 4]);
    assert_eq!(slow.map(status), ["408"; 4]);
}
