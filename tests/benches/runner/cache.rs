//! Restoring a cache of 1 GiB, beside `tar` through `kubectl exec`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use nodewell_tests::bench::{Row, peak_resident_mib, percentile};
use nodewell_tests::binary;
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;

use crate::bare::{BareJob, copy_into};
use crate::tail::Tail;

const SIZE: u64 = 1 << 30;
const TRIES: usize = 3;
/// Tells whether all files arrived whole.
const SUM: &str = "cd /workspace; find target -type f | sort | xargs cat | md5sum";

pub fn restore() {
    let workflow = format!(
        "cache: [target]\nsteps:\n- name: fill\n  run: |\n    echo started
    test -e target || until test -e /tmp/gate; do sleep 0.2; done\n- {{name: sum, run: '{SUM}'}}"
    );
    let rig = Rig::with_workflow(Namespace::new(), &workflow);
    let (namespace, build) = (&rig.backend, binary("nodewell").parent().unwrap().to_owned());
    let files = first_gibibyte(&build);
    let names = files.iter().flat_map(|file| [file.as_os_str().as_bytes(), b"\0"].concat());
    std::fs::write(rig.path("files"), Vec::from_iter(names)).unwrap();
    let tar = || {
        let mut tar = Command::new("tar");
        tar.args(["-c", "--hard-dereference", "--transform=s,^,target/,", "--null", "-C"]);
        tar.arg(&build).arg("-T").arg(rig.path("files"));
        tar
    };

    let server = rig.serve(&["--poll=1s"]);
    let filling = server.run_id("ci", "");
    server.wait_for_output(&filling, "started");
    copy_into(namespace, &namespace.pod_name(), &mut tar());
    namespace.open_gate();
    server.ends_as(&filling, "success");

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..TRIES {
        let job = BareJob::start(namespace);
        let started = Instant::now();
        copy_into(namespace, job.pod(), &mut tar());
        theirs.push(started.elapsed());
        let sum = job.exec(SUM);
        drop(job);

        let run = server.run_id("ci", &rig.repo.commit());
        let tail = Tail::of(&server, &run);
        let pod_runs = tail.wait_for(" in Job ");
        ours.push(tail.wait_for("\nstarted\n") - pod_runs);
        server.ends_as(&run, "success");
        assert!(server.log(&run).contains(&sum), "no {sum} in:\n{}", server.log(&run));
    }
    let [ours, theirs]: [Duration; 2] = [ours, theirs].map(|times| percentile(&times, 50));
    let what = format!("A cache of 1 GiB in {} files restored, median of {TRIES}", files.len());
    Row::new(what, format!("{ours:.1?}"))
        .beside(format!("{theirs:.1?} for `tar` through `kubectl exec`"))
        .judge("faster", ours < theirs);
    let mib = peak_resident_mib(server.daemon.pid());
    Row::new("The aggregator's peak memory, saving and restoring it", format!("{mib:.0} MiB"))
        .judge("under 100 MiB", mib < 100.0);
}

/// Files of the cargo build that made this program, by their paths within it.
fn first_gibibyte(build: &Path) -> Vec<PathBuf> {
    let (mut folders, mut files, mut total) = (vec![build.to_owned()], Vec::new(), 0);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap().flatten() {
            let facts = entry.metadata().unwrap();
            if facts.is_dir() {
                folders.push(entry.path());
            } else if facts.is_file() && total < SIZE {
                total += facts.len();
                files.push(entry.path().strip_prefix(build).unwrap().to_owned());
            }
        }
    }
    assert!(total >= SIZE, "{} holds only {total} bytes", build.display());
    files
}
