//! Real proxies: on the aggregator's way to the cluster, and on a step's way out.

use std::net::TcpStream;
use std::process::Command;

use nodewell_tests::cluster::{admin_kubeconfig, lab_variable};
use nodewell_tests::runs::Rig;
use nodewell_tests::{Daemon, finish, nodewell, wait_until};

use crate::Namespace;

const QUICK: &str = "steps: [{run: exit}]";

/// The ports are free, since the lab has a network of its own.
fn listening(address: &str, command: &mut Command) -> Daemon {
    let daemon = Daemon::start(command);
    wait_until("it to listen", || TcpStream::connect(address).is_ok());
    daemon
}

#[test]
fn a_proxy_gets_its_login_which_no_error_shows_and_no_proxy_goes_around_it() {
    let rig = Rig::with_workflow(Namespace::new(), QUICK);
    let config = rig.path("proxy.conf");
    std::fs::write(&config, "Listen 127.0.0.1\nPort 3129\nBasicAuth ci right-word\n").unwrap();
    let _proxy = listening("127.0.0.1:3129", Command::new("tinyproxy").arg("-dc").arg(config));
    let run = |password: &str, no_proxy: &str| {
        let proxy = format!("ci:{password}@127.0.0.1:3129");
        finish(rig.run_command(&[]).env("HTTPS_PROXY", proxy).env("NO_PROXY", no_proxy))
    };
    run("right-word", "").exits(0);
    let refused = run("wrong-word", "10.1.0.0/16").says("through the proxy 127.0.0.1:3129");
    assert!(refused.code != Some(0) && !format!("{refused:?}").contains("wrong-word"));
    run("wrong-word", ".corp.test, 10.77.0.0/24,").exits(0);
}

#[test]
fn an_admins_socks_proxy_goes_into_the_scoped_kubeconfig() {
    let rig = Rig::with_workflow(Namespace::new(), QUICK);
    let (namespace, admin) = (&rig.backend, rig.path("admin"));
    let proxy = listening("127.0.0.1:1080", Command::new("microsocks").args(["-i", "127.0.0.1"]));
    let text = std::fs::read_to_string(admin_kubeconfig()).unwrap();
    std::fs::write(
        &admin,
        text.replace("{server:", "{proxy-url: 'socks5://127.0.0.1:1080', server:"),
    )
    .unwrap();
    let mut create = nodewell();
    create.args(["kubeconfig", "create", "--namespace", &namespace.name, "--out"]);
    finish(create.arg(namespace.kubeconfig()).env("KUBECONFIG", admin)).exits(0);
    rig.run(&[]).exits(0);
    drop(proxy);
    finish(&mut rig.run_command(&[])).says("through the proxy 127.0.0.1:1080");
}

#[test]
fn a_step_fetches_through_the_operators_proxy_which_its_policy_lets_it_reach() {
    // Only the proxy's loopback has that server.
    let fetch = "wget -qO- http://127.0.0.2:8080/; echo $NO_PROXY; echo started; until test -e /tmp/gate; do sleep 0.2; done";
    let rig = Rig::with_workflow(Namespace::new(), &format!("steps: [{{run: '{fetch}'}}]"));
    std::fs::write(rig.path("index.html"), "from outside\n").unwrap();
    let mut site = Command::new("busybox");
    site.args(["httpd", "-f", "-p", "127.0.0.2:8080", "-h"]).arg(rig.path(""));
    let _site = listening("127.0.0.2:8080", &mut site);
    let url = lab_variable("LAB_PROXY");
    rig.set_config(&format!("[run_proxy]\nurl = '{url}'\nno_proxy = ['.corp.test']"));
    let mut run = Daemon::start(&mut rig.run_command(&[]));
    run.wait_for_line("\nfrom outside\nlocalhost,127.0.0.1,::1,.corp.test\nstarted");
    let rule = rig.backend.only("networkpolicies")["spec"]["egress"][4].take();
    assert_eq!(
        format!("{} {}", rule["to"][0]["ipBlock"]["cidr"], rule["ports"][0]["port"]),
        r#""10.77.0.1/32" 3128"#
    );
    rig.backend.open_gate();
    assert!(run.wait_for_exit().success());
}
