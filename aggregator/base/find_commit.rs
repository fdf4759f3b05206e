//! The build script of each program: it finds the commit that `--version` names.

use std::path::Path;
use std::process::Command;

fn main() {
    // A build from a source archive has no repository, so its packager names the commit.
    println!("cargo::rerun-if-env-changed=NODEWELL_COMMIT");
    let commit = std::env::var("NODEWELL_COMMIT").ok().or_else(head);
    println!("cargo::rustc-env=NODEWELL_COMMIT={}", commit.as_deref().unwrap_or("unknown commit"));
}

fn head() -> Option<String> {
    for moves_with_head in ["HEAD", "logs/HEAD"] {
        let path = git(&["rev-parse", "--git-path", moves_with_head]);
        if let Some(path) = path.filter(|path| Path::new(path).exists()) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    git(&["rev-parse", "--short=12", "HEAD"])
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
