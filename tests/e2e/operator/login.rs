//! A browser's login, and what the pages let it do.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_tests::fleet::Aggregator;
use nodewell_tests::runs::Repo;
use nodewell_tests::{Daemon, Server, finish, http_client, nodewell, on_terminal};
use reqwest::Method;
use reqwest::blocking::Response;
use serde_json::{Value, json};
use tempfile::TempDir;

const NO_SUCH_SILENCE: u16 = 404;

fn send(
    server: &Server,
    method: Method,
    path: &str,
    headers: &[(&str, &str)],
    body: Value,
) -> Response {
    let request = server.http.request(method, format!("{}{path}", server.url)).json(&body);
    headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, *value))
        .send()
        .unwrap()
}

/// The cookie and the proof.
fn log_in(server: &Server, name: &str) -> [String; 2] {
    let typed = format!("\u{feff}{}\r\n", server.token(name));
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
    let good = json!({ "token": aggregator.token("operator") });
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

#[test]
fn logging_out_ends_that_login_for_good_and_no_other() {
    let mut aggregator = Aggregator::start();
    let [ended, replaced, kept] = [(); 3].map(|()| log_in(&aggregator, "operator"));
    let out = send(&aggregator, Method::DELETE, "/session", &[("cookie", &ended[0])], Value::Null);
    assert_eq!(out.status(), 204);
    let again = json!({ "token": aggregator.token("read") });
    send(&aggregator, Method::POST, "/session", &[("cookie", &replaced[0])], again);
    let check = |server: &Server| {
        let found = [&ended, &replaced, &kept].map(|[cookie, proof]| {
            statuses(server, &[("cookie", cookie), ("x-nodewell-proof", proof)])
        });
        assert_eq!(found, [[401, 401], [401, 401], [200, NO_SUCH_SILENCE]]);
    };
    check(&aggregator);
    aggregator.stop(SIGKILL);
    aggregator.start_again();
    check(&aggregator);
}

/// Gives the cookie and the proof, if the link logs in.
fn follow(link: &str) -> Option<[String; 2]> {
    let page = http_client().get(link.trim()).send().unwrap();
    let cookie = page.headers().get("set-cookie")?.to_str().unwrap().split(';').next()?.to_owned();
    let page = page.text().unwrap();
    Some([cookie, page.split_once("data-proof=\"")?.1.split('"').next()?.to_owned()])
}

#[test]
fn a_link_logs_in_once_with_the_rights_of_the_token_that_asked_and_is_in_no_log() {
    let dir = TempDir::new().unwrap();
    let server =
        Server::start(Server::command(dir.path()).args(["--no-agent", "--log-level=debug"]));
    for (token, change) in [("operator", NO_SUCH_SILENCE), ("read", 403)] {
        let file = format!("--token-file={}/keys/{token}.token", dir.path().display());
        let link = finish(nodewell().args(["login", "--url", &server.url, &file])).exits(0).stdout;
        assert!(server.http.head(link.trim()).send().unwrap().status().is_success());
        let [cookie, proof] = follow(&link).unwrap();
        let login = [("cookie", &*cookie), ("x-nodewell-proof", &*proof)];
        assert_eq!(statuses(&server, &login), [200, change]);
        assert_eq!(follow(&link), None);
        let more = send(&server, Method::POST, "/api/v1/login-links", &login, Value::Null);
        assert_eq!(more.status(), 403);
    }
    finish(nodewell().args(["login", "--url", &server.url])).exits(3).says("--token-file");
    let log = server.daemon.output();
    assert!(log.contains("`nodewell login`") && !log.contains("/login/"), "{log}");
}

#[test]
fn a_link_goes_to_the_public_url_that_is_in_force() {
    let aggregator = Aggregator::start();
    aggregator.cli(&["login"]).exits(0).says(&format!("{}/login/", aggregator.url));
    aggregator.reconfigure("public_url = 'https://ci.test'");
    let link = aggregator.cli(&["login"]).exits(0).stdout;
    let path = link.trim().strip_prefix("https://ci.test").unwrap();
    let page = send(&aggregator, Method::GET, path, &[], Value::Null);
    assert!(page.headers()["set-cookie"].to_str().unwrap().contains("; Secure"));
}

#[test]
fn the_first_command_on_a_terminal_ends_in_an_open_dashboard() {
    let dir = TempDir::new().unwrap();
    let repo = Repo::new(dir.path(), "app");
    let mut serve = Server::command(&dir.path().join("state"));
    serve.args(["--executor", "shell", "."]).current_dir(&repo.path);
    let mut terminal = Daemon::start(&mut on_terminal(&serve));
    let url = terminal.wait_for_line("dashboard: ");
    let [cookie, _] = follow(&terminal.wait_for_line("to log in, once: ")).unwrap();
    let page = http_client().get(url.trim()).header("cookie", cookie).send().unwrap();
    let page = page.text().unwrap();
    assert!(page.contains("<h1>Fleet</h1>") && page.contains("Operator"), "{page}");
    terminal.stop(SIGTERM);
}
