//! The Docker executor on a real engine.

mod podman;
mod tls;
mod workloads;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;

use nodewell_tests::finish;
use nodewell_tests::registry::{INDEX_TYPE, foreign_index};
use nodewell_tests::runs::{Backend, Rig};

/// The one at `$DOCKER_HOST` or the usual socket.
struct Engine;

impl Backend for Engine {
    fn configure(&self, command: &mut Command) {
        command.env("NODEWELL_EXECUTOR", "docker");
        command.envs(std::env::var_os("DOCKER_HOST").map(|host| ("DOCKER_HOST", host)));
    }

    fn leftovers(&self, rig_dir: &Path) -> Vec<String> {
        containers(&[], rig_dir)
    }
}

/// Those of the rig's server, and of each `nodewell run` there. `flags` choose the engine.
fn containers(flags: &[&str], rig_dir: &Path) -> Vec<String> {
    let server = std::fs::read_to_string(rig_dir.join("state/instance"));
    let foreground = rig_dir.join("state/foreground").read_dir().into_iter().flatten().flatten();
    let instances = foreground.map(|run| run.file_name().into_string().unwrap()).chain(server);
    let containers = |instance: String| {
        let filter = format!("--filter=label=nodewell/instance={}", instance.trim());
        let listing =
            finish(Command::new("docker").args(flags).args(["ps", "--all", "--quiet", &filter]));
        listing.exits(0).stdout.lines().map(String::from).collect::<Vec<_>>()
    };
    instances.flat_map(containers).collect()
}

nodewell_tests::executor_suite!(Engine);
nodewell_tests::container_suite!(Engine);
nodewell_tests::container_cache_suite!(Engine);

/// A registry that has only `foreign`. Gives its address.
fn start_registry() -> SocketAddr {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (index, digest)) = (registry.local_addr().unwrap(), foreign_index());
    std::thread::spawn(move || {
        for mut client in registry.incoming().flatten().take(100) {
            // One read, since the engine tries TLS first and then sends no whole line.
            let request =
                BufReader::new(&client).fill_buf().map(<[u8]>::to_vec).unwrap_or_default();
            let request = String::from_utf8_lossy(&request);
            let unknown =
                r#"{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}"#;
            let (status, kind, body) = match request.split(' ').nth(1).unwrap_or_default() {
                "/v2/" => ("200 OK", "application/json", "{}"),
                path if path.starts_with("/v2/foreign/") => ("200 OK", INDEX_TYPE, &*index),
                _ => ("404 Not Found", "application/json", unknown),
            };
            let headers = format!(
                "Content-Type: {kind}\r\nContent-Length: {}\r\nDocker-Content-Digest: {digest}\r\nConnection: close",
                body.len()
            );
            let _ = write!(client, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}");
        }
    });
    address
}

#[test]
fn an_image_that_does_not_exist_is_told_from_one_for_another_architecture() {
    let registry = start_registry();
    for (name, words) in [("missing", "does not exist"), ("foreign", "is not built for the node's")]
    {
        let image = format!("{registry}/{name}:1");
        let rig = Rig::with_workflow(Engine, &format!("image: {image}\nsteps: [{{run: 'true'}}]"));
        rig.run(&[]).exits(2).says(&format!("code: the image {image} {words}"));
    }
}

#[test]
fn steps_and_services_are_told_of_the_proxy_unless_they_say_otherwise() {
    let yaml = r#"
services:
  web:
    image: 127.0.0.1:5000/lab/busybox:1
    env: {no_proxy: own}
    command: [sh, -c, 'echo $HTTP_PROXY $no_proxy >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
steps:
  - run: echo "step $https_proxy"; until wget -Y off -qO- http://127.0.0.1:8080/; do sleep 0.2; done
    timeout: 1
"#;
    let rig = Rig::with_workflow(Engine, yaml);
    rig.set_config("[run_proxy]\nurl = 'http://127.0.0.1:3128'");
    rig.run(&[])
        .exits(0)
        .says("step http://127.0.0.1:3128\n")
        .says("\nhttp://127.0.0.1:3128 own\n");
}

#[test]
fn a_service_that_keeps_exiting_is_named() {
    let services = "services: {db: {image: '127.0.0.1:5000/lab/nobody:1'}}";
    let rig = Rig::with_workflow(Engine, &format!("{services}\nsteps: [{{run: sleep 600}}]"));
    rig.run(&[]).exits(2).says("the service db keeps exiting with code 1");
}

#[test]
fn git_lfs_fetches_the_content_and_the_image_needs_none() {
    let rig = Rig::with_workflow(Engine, "steps: [{run: cat a.bin}]");
    rig.repo.git(&["lfs", "install", "--local"]);
    rig.repo.git(&["lfs", "track", "*.bin"]);
    // A URL, since the objects of a path are read with no program.
    let url = format!("file://{}", rig.repo.path.display());
    let run = || {
        let mut command = nodewell_tests::nodewell();
        command.args(["run", &url, "--default-image", nodewell_tests::runs::IMAGE]);
        rig.backend.configure(command.arg("--state-dir").arg(rig.path("state")));
        finish(&mut command)
    };
    rig.repo.write("a.bin", "large content\n").commit();
    run().exits(0).says("\nlarge content\n");
    rig.repo.write("a.bin", "never pushed\n").commit();
    std::fs::remove_dir_all(rig.repo.path.join(".git/lfs/objects")).unwrap();
    run().exits(2).says("code: ").says("lacks the LFS object of a.bin");
}

#[test]
fn with_no_engine_the_start_fails_and_names_the_group() {
    let rig = Rig::with_workflow(Engine, "steps: [{run: 'true'}]");
    let socket = format!("unix://{}", rig.path("no.sock").display());
    finish(rig.serve_command(&[]).env("DOCKER_HOST", socket)).exits(3).says("the `docker` group");
}
