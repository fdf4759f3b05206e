//! Gitea behind a self-signed certificate, and behind a proxy. The lab has a network of its own, so ports are fixed.

use std::net::TcpStream;
use std::process::Command;

use nodewell_tests::{Daemon, finish, nodewell, wait_until};

use crate::aggregator::{ON_THE_SHELL, PASSES, configure, write_private};
use crate::project::Project;

fn listening(command: &mut Command, port: u16) -> Daemon {
    let daemon = Daemon::start(command);
    wait_until("it to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    daemon
}

#[test]
fn a_self_signed_certificate_that_the_host_trusts_is_taken_for_its_own_name_and_through_a_proxy() {
    let mut project = Project::new("network", 0, |repo| {
        repo.workflow("ci", PASSES);
    });
    let dir = project.dir.path().to_owned();
    let mut servers = Vec::new();
    for (port, names) in [
        (3443, "-subj /CN=gitea -addext subjectAltName=DNS:localhost"),
        (3444, "-subj /CN=localhost"),
        (3445, "-subj /CN=localhost -addext subjectAltName=DNS:other.test"),
    ] {
        let make =
            format!("req -x509 -newkey rsa:2048 -nodes -keyout {port}.key -out {port}.pem {names}");
        finish(Command::new("openssl").current_dir(&dir).args(make.split(' '))).exits(0);
        let listen = format!(
            "OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,verify=0,cert={port}.pem,key={port}.key"
        );
        servers.push(listening(
            Command::new("socat").current_dir(&dir).args([&listen, "TCP:127.0.0.1:3000"]),
            port,
        ));
    }
    let settings =
        write_private(&project, "proxy.conf", "Port 3128\nListen 127.0.0.1\nLogLevel Connect");
    let proxy = listening(Command::new("tinyproxy").arg("-d").arg("-c").arg(settings), 3128);

    let mut doctor = |port: u16, trusted: u16, variables: &[(&str, &str)]| {
        project.url = format!("https://localhost:{port}/{}.git", project.name);
        let trusted = dir.join(format!("{trusted}.pem"));
        let mut command = nodewell();
        command
            .envs([("SSL_CERT_FILE", &trusted), ("GIT_SSL_CAINFO", &trusted)])
            .envs(variables.iter().copied());
        command.arg("doctor").arg("--config").arg(configure(&project, ON_THE_SHELL, ""));
        finish(command.arg("--state-dir").arg(dir.join("state")))
    };
    for port in [3443, 3444] {
        doctor(port, port, &[]).exits(0).says("the token can do what");
    }
    doctor(3443, 3444, &[]).exits(2).says("cannot reach https://localhost:3443");
    doctor(3445, 3445, &[]).exits(2).says("cannot reach https://localhost:3445");

    let through = ("HTTPS_PROXY", "http://127.0.0.1:3128");
    doctor(3444, 3444, &[through, ("NO_PROXY", "localhost")]).exits(0);
    doctor(3443, 3443, &[through]).exits(0);
    wait_until("the proxy's log", || proxy.output().contains("CONNECT localhost:3443"));
    assert!(!proxy.output().contains(":3444"));
    doctor(3443, 3443, &[("HTTPS_PROXY", "http://127.0.0.1:3129")]).exits(2).says("cannot reach");
}
