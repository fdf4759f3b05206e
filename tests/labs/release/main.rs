//! Binaries from `cargo install --git`, and the files that the release script makes of them.

mod manual;

use std::path::{Path, PathBuf};
use std::process::Command;

use nodewell_tests::fleet::Host;
use nodewell_tests::runs::{IMAGE, Repo};
use nodewell_tests::{Daemon, Finished, Server, finish, wait_until};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Holds `source/`, and `bin/` with what was built of it.
fn files() -> PathBuf {
    std::env::var("LAB_FILES").expect("run this with `tests/lab.sh release`").into()
}

fn source() -> Repo {
    Repo { path: files().join("source") }
}

fn shell(folder: &Path, script: &str) -> Finished {
    finish(Command::new("bash").current_dir(folder).args(["-euo", "pipefail", "-c", script]))
}

#[test]
fn binaries_from_a_git_url_run_a_push_as_a_job_while_an_agent_reports() {
    let dir = TempDir::new().unwrap();
    let installed = |name: &str, words: &str| {
        let mut command = Command::new(files().join("bin").join(name));
        command.current_dir(dir.path()).args(words.split(' '));
        command
    };
    let commit = source().git(&["rev-parse", "--short=12", "HEAD"]);
    for name in ["nodewell", "nodewell-agent"] {
        finish(&mut installed(name, "--version")).says(&format!("{VERSION} ({commit})"));
    }

    finish(&mut installed("nodewell", "kubeconfig create --out kubeconfig")).exits(0);
    let repo = Repo::new(dir.path(), "app");
    let mut serve = installed(
        "nodewell",
        "serve acme/app --state-dir state --kubeconfig kubeconfig --no-agent --poll 200ms",
    );
    let mut server =
        Server::start(serve.args(["--listen=127.0.0.1:0", "--grpc-listen=127.0.0.1:0"]));
    let token = finish(&mut installed("nodewell", "token create --state-dir state")).exits(0);
    std::fs::write(dir.path().join("token"), token.stdout).unwrap();
    let (host, address) = (Host::new("node1"), server.daemon.wait_for_line("agents connect to "));
    let mut agent = installed("nodewell-agent", "run --token-file token --state-dir agent --root");
    let _agent = Daemon::start(agent.arg(host.root()).args(["--server", &address]));

    let sha = repo.workflow("ci", &format!("image: {IMAGE}\nsteps: [{{run: hostname}}]")).commit();
    assert_eq!(server.ends_as(&server.run_id("ci", &sha), "success")["node"], "node1");
    wait_until("the node's checks", || {
        server.request("/api/v1/nodes/node1").text().unwrap().contains("gpu.render")
    });
}

#[test]
fn the_release_script_makes_every_file_and_each_names_the_commit() {
    let (source, out) = (source(), TempDir::new().unwrap());
    let commit = source.git(&["rev-parse", "--short=12", "HEAD"]);
    let release = |tag: &str| {
        let mut script = Command::new(source.path.join("packaging/release.sh"));
        finish(script.arg(tag).arg(out.path()).arg(files().join("bin")))
    };
    let tag = format!("v{VERSION}");
    release(&tag).exits(1).says("there is no tag");
    source.git(&["tag", "v99.0.0"]);
    release("v99.0.0").exits(1).says(&format!("the tag must be {tag}"));
    source.git(&["tag", "--annotate", "--message=release", &tag]);
    source.write("stray", "");
    release(&tag).exits(1).says("the checkout has changes");
    source.git(&["clean", "--force"]);
    release(&tag).exits(0);
    release(&tag).exits(1).says("is not empty");

    let in_out = |script: &str| shell(out.path(), script).exits(0);
    let checked = in_out("sha256sum --check SHA256SUMS").stdout.lines().count();
    assert_eq!((checked, out.path().read_dir().unwrap().count()), (16, 17));
    in_out("lintian --fail-on error *.deb");
    in_out("dpkg-deb -f nodewell-agent_*.deb Depends").says("libudev1");
    let label = "--format '{{index .Config.Labels \"org.opencontainers.image.revision\"}}'";
    for script in [
        "dpkg-deb -f nodewell_*.deb Version",
        "dpkg-deb -f nodewell-agent_*.deb Version",
        "./nodewell-agent-static-* --version",
        "helm show chart *.tgz",
        "head -n 1 agent.yaml",
        &format!(
            "docker run --rm --pull never --network none nodewell-nvml-dump:{VERSION} --version"
        ),
        &format!(
            "docker run --rm --pull never --network none nodewell-transfer:{VERSION} --version"
        ),
        &format!("docker inspect {label} nodewell:{VERSION}"),
        &format!("docker run --rm --pull never --network none nodewell-agent:{VERSION} --version"),
    ] {
        in_out(script).says(&commit);
    }
    in_out(&format!("docker rmi nodewell{{,-agent,-nvml-dump,-transfer}}:{VERSION}"));

    for (name, part) in [("nodewell", "aggregator"), ("nodewell-agent", "agent")] {
        in_out(&format!(
            "tar -xf {name}-{VERSION}-linux-*.tar.gz
             DESTDIR=stage {name}-{VERSION}-linux-*/install.sh {part}
             test -s stage/usr/local/share/man/man1/{name}.1
             stage/usr/local/bin/{name} --version"
        ))
        .says(&commit);
    }
}
