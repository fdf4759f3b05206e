//! A browser's login, and what the pages let it do.

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::Server;
use nodewell_tests::fleet::Aggregator;
use reqwest::Method;
use reqwest::blocking::Response;
use serde_json::{Value, json};

use super::token;

/// It makes a request a stranger's, which needs a login even to read.
const FORWARDED: (&str, &str) = ("x-forwarded-for", "192.0.2.1");
const NO_SUCH_SILENCE: u16 = 404;

fn send(
    server: &Server,
    method: Method,
    path: &str,
    headers: &[(&str, &str)],
    body: Value,
) -> Response {
    let request = server.http.request(method, format!("{}{path}", server.url)).json(&body);
    let headers = headers.iter().chain([&FORWARDED]);
    headers.fold(request, |request, (name, value)| request.header(*name, *value)).send().unwrap()
}

/// The cookie and the proof.
fn log_in(server: &Server, name: &str) -> [String; 2] {
    let typed = format!("\u{feff}{}\r\n", token(server, name));
    let response = send(server, Method::POST, "/session", &[], json!({ "token": typed }));
    let cookie = response.headers()["set-cookie"].to_str().unwrap().to_owned();
    assert!(cookie.contains("; HttpOnly; SameSite=Lax") && !cookie.contains(typed[3..].trim()));
    let proof = response.json::<Value>().unwrap()["proof"].as_str().unwrap().to_owned();
    [cookie.split(';').next().unwrap().to_owned(), proof]
}

/// Of a read and of a change.
fn statuses(server: &Server, headers: &[(&str, &str)]) -> [u16; 2] {
    [(Method::GET, "/api/v1/nodes"), (Method::DELETE, "/api/v1/silences/x")]
        .map(|(method, path)| send(server, method, path, headers, Value::Null).status().as_u16())
}

#[test]
fn a_cookie_only_reads_and_a_change_needs_the_operators_proof_from_our_own_page() {
    let mut aggregator = Aggregator::start();
    let ([operator, proof], [reader, readers_proof]) =
        (log_in(&aggregator, "operator"), log_in(&aggregator, "read"));
    let (cookie, proof) = (("cookie", &*operator), ("x-nodewell-proof", &*proof));
    let readers_proof = ("x-nodewell-proof", &*readers_proof);
    let cases = [
        (&[][..], [401, 401]),
        (&[proof], [401, 401]),
        (&[cookie], [200, 401]),
        (&[cookie, readers_proof], [200, 401]),
        (&[("cookie", &reader), readers_proof], [200, 403]),
        (&[cookie, proof, ("origin", "https://other.example")], [403, 403]),
        (&[cookie, proof, ("sec-fetch-site", "same-site")], [403, 403]),
        (&[cookie, proof], [200, NO_SUCH_SILENCE]),
    ];
    for (number, (headers, expected)) in cases.into_iter().enumerate() {
        assert_eq!(statuses(&aggregator, headers), expected, "case {number}");
    }

    aggregator.stop(SIGTERM);
    std::fs::remove_file(aggregator.state_dir.join("keys/operator.token")).unwrap();
    aggregator.start_again();
    assert_eq!(statuses(&aggregator, &[cookie, proof]), [401, 401]);
    assert_eq!(statuses(&aggregator, &[("cookie", &reader)]), [200, 401]);
}

#[test]
fn only_our_own_page_with_a_good_token_logs_in() {
    let aggregator = Aggregator::start();
    let good = json!({ "token": token(&aggregator, "operator") });
    for (headers, body, expected) in [
        (&[][..], json!({ "token": "wrong" }), 403),
        (&[], json!({ "token": 1 }), 400),
        (&[("origin", "https://other.example")], good, 403),
    ] {
        let response = send(&aggregator, Method::POST, "/session", headers, body);
        assert_eq!(response.status(), expected);
        assert!(!response.headers().contains_key("set-cookie"));
    }
}

#[test]
fn a_browser_is_sent_to_log_in_and_every_page_has_the_policy() {
    let aggregator = Aggregator::start();
    let [cookie, _] = log_in(&aggregator, "read");
    let visit = |path: &str, cookie: &str| {
        send(
            &aggregator,
            Method::GET,
            path,
            &[("accept", "text/html"), ("cookie", cookie)],
            Value::Null,
        )
    };
    let login = visit("/runs?status=error", "");
    assert_eq!(login.url().path(), "/login");
    assert!(login.text().unwrap().contains(r#"data-next="/runs?status=error""#));

    for (path, status, text) in [
        ("/", 200, "nodewell token create"),
        ("/runs", 200, "nodewell serve REPO"),
        ("/queue", 200, "nodewell queue add"),
        ("/?sort=%3Cb%3E", 400, "&lt;b&gt;"),
        ("/runs?status=green", 400, "There is no status"),
        ("/nodes/%3Cb%3E", 404, "There is no node &quot;&lt;b&gt;"),
        ("/runs/x", 404, "There is no run"),
        ("/nothing", 404, "There is no such page"),
    ] {
        let page = visit(path, &cookie);
        let policy = page.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_eq!(page.status(), status, "{path}");
        assert!(page.text().unwrap().contains(text), "{path}");
    }
}
