//! The Docker executor on a real engine.

mod workloads;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use nodewell_tests::finish;
use nodewell_tests::runs::{Backend, Rig};

struct Engine;

impl Backend for Engine {
    fn configure(&self, command: &mut Command) {
        command.env("NODEWELL_EXECUTOR", "docker");
        command.envs(std::env::var_os("DOCKER_HOST").map(|host| ("DOCKER_HOST", host)));
    }

    /// The containers of the rig's server, and of each `nodewell run` there.
    fn leftovers(&self, rig_dir: &Path) -> Vec<String> {
        let server = std::fs::read_to_string(rig_dir.join("state/instance"));
        let foreground =
            rig_dir.join("state/foreground").read_dir().into_iter().flatten().flatten();
        let instances = foreground.map(|run| run.file_name().into_string().unwrap()).chain(server);
        let containers = |instance: String| {
            let filter = format!("--filter=label=nodewell/instance={}", instance.trim());
            let listing = finish(Command::new("docker").args(["ps", "--all", "--quiet", &filter]));
            listing.exits(0).stdout.lines().map(String::from).collect::<Vec<_>>()
        };
        instances.flat_map(containers).collect()
    }
}

nodewell_tests::executor_suite!(Engine);
nodewell_tests::container_suite!(Engine);
nodewell_tests::container_cache_suite!(Engine);

#[test]
fn an_image_that_does_not_exist_is_the_codes_fault() {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let image = format!("{}/missing:1", registry.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in registry.incoming().flatten().take(100) {
            // One read, since the engine tries TLS first and then sends no whole line.
            let is_ping =
                BufReader::new(&client).fill_buf().is_ok_and(|it| it.starts_with(b"GET /v2/ "));
            let status = if is_ping { "200 OK" } else { "404 Not Found" };
            let body =
                r#"{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}"#;
            let headers = format!(
                "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
                body.len()
            );
            let _ = write!(client, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}");
        }
    });
    let rig = Rig::with_workflow(Engine, &format!("image: {image}\nsteps: [{{run: 'true'}}]"));
    rig.run(&[]).exits(2).says(&format!("code: the image {image} does not exist"));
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
