//! The static agent beside node_exporter. The parts are `size`, `report`, `steady`, `large` and `soak`.

mod exporter;
mod relay;
mod soak;
mod steady;
mod tree;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use nodewell_tests::bench::{self, Row, milliseconds, percentile};
use tempfile::TempDir;

use self::exporter::Exporter;

const TRIES: usize = 31;
const NOBODY: u32 = 65534;

fn main() {
    if let Some(setup) = std::env::var_os(soak::SETUP) {
        return soak::run_agent(&setup);
    }
    bench::run_parts(&[
        ("size", &size),
        ("report", &report),
        ("steady", &steady::on_this_host),
        ("large", &steady::on_a_large_host),
        ("soak", &soak::measure),
    ]);
}

fn supplied(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run this with tests/bench.sh agent").into()
}

/// One of the two programs, as the ordinary user that a service runs it as.
fn unprivileged(variable: &str) -> Command {
    let mut command = Command::new(supplied(variable));
    command.env_clear().stdin(Stdio::null());
    if nix::unistd::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn agent() -> Command {
    unprivileged("BENCH_AGENT")
}

/// A folder that such a user can reach.
fn open_folder(parent: impl AsRef<Path>) -> TempDir {
    let folder = TempDir::new_in(parent).unwrap();
    std::fs::set_permissions(&folder, Permissions::from_mode(0o1777)).unwrap();
    folder
}

fn size() {
    let megabytes = |variable| supplied(variable).metadata().unwrap().len() as f64 / 1e6;
    let (ours, theirs) = (megabytes("BENCH_AGENT"), megabytes("BENCH_NODE_EXPORTER"));
    Row::new("The static agent's size", format!("{ours:.1} MB"))
        .beside(format!("{theirs:.1} MB"))
        .judge("at most 6 MB", ours <= 6.0);
}

/// The two take turns, so that a change in the machine's load meets both.
fn report() {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..TRIES {
        let started = Instant::now();
        let report = agent().args(["report", "--format", "json"]).output().unwrap();
        ours.push(started.elapsed());
        let report: serde_json::Value = serde_json::from_slice(&report.stdout).unwrap();
        assert_ne!(report["grade"], "unknown");

        let started = Instant::now();
        let mut exporter = Exporter::start(None);
        exporter.scrape();
        theirs.push(started.elapsed());
    }
    let (ours, theirs) = (percentile(&ours, 50), percentile(&theirs, 50));
    Row::new(format!("A one-shot `report`, median of {TRIES}"), milliseconds(ours))
        .beside(format!("{} to start and be scraped", milliseconds(theirs)))
        .judge("faster", ours < theirs);
}
