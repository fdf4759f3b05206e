//! Restoring a cache of 1 GiB, beside `tar` through `kubectl exec`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use nodewell_tests::bench::{Row, peak_resident_mib, percentile};
use nodewell_tests::binary;
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;
use nodewell_tests::store::{Seaweed, TRANSFER_IMAGE, traffic};

use crate::bare::{BareJob, copy_into};
use crate::tail::Tail;

const SIZE: u64 = 1 << 30;
const TRIES: usize = 3;
/// Tells whether all files arrived whole.
const SUM: &str = "cd /workspace; find target -type f | sort | xargs cat | md5sum";

/// Medians.
struct Measured {
    file_count: usize,
    /// Each from the moment when the pod runs.
    ours: Duration,
    theirs: Duration,
    /// Each from before its Job is made.
    ours_with_start: Duration,
    theirs_with_start: Duration,
    /// All that the host of the aggregator and the API server receives and sends meanwhile.
    control_bytes: u64,
    peak_mib: f64,
}

pub fn restore() {
    let Measured { file_count, ours, theirs, peak_mib, .. } = measure("");
    let what = format!("A cache of 1 GiB in {file_count} files restored, median of {TRIES}");
    Row::new(what, format!("{ours:.1?}"))
        .beside(format!("{theirs:.1?} for `tar` through `kubectl exec`"))
        .judge("faster", ours < theirs);
    Row::new("The aggregator's peak memory, saving and restoring it", format!("{peak_mib:.0} MiB"))
        .judge("under 100 MiB", peak_mib < 100.0);
}

pub fn restore_from_a_store() {
    let store = Seaweed::start();
    let it = measure(&format!("transfer_image = '{TRANSFER_IMAGE}'\n{}", store.table(false)));
    let what = format!("1 GiB in {} files restored from a store, median of {TRIES}", it.file_count);
    Row::new(what, format!("{:.2?}", it.ours))
        .beside(format!("{:.2?} for `tar` through `kubectl exec`", it.theirs))
        .judge("at most 1/4", it.ours <= it.theirs / 4);
    Row::new("The same with the pod's start", format!("{:.2?}", it.ours_with_start))
        .beside(format!("{:.2?}", it.theirs_with_start))
        .show();
    let percent = 100.0 * it.control_bytes as f64 / SIZE as f64;
    let bytes = format!("{} kB, {percent:.3}%", it.control_bytes / 1000);
    Row::new("Meanwhile through the aggregator or the API server", bytes)
        .judge("under 1%", percent < 1.0);
}

fn measure(config: &str) -> Measured {
    let workflow = format!(
        "cache: [target]\nsteps:\n- name: fill\n  run: |\n    echo started
    test -e target || until test -e /tmp/gate; do sleep 0.2; done\n- {{name: sum, run: '{SUM}'}}"
    );
    let rig = Rig::with_workflow(Namespace::new(), &workflow);
    rig.set_config(config);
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

    let (mut times, mut control_bytes) = ([const { Vec::new() }; 4], Vec::new());
    let control_traffic = || traffic("self", "lo")[0] + traffic("self", "br0").iter().sum::<u64>();
    for _ in 0..TRIES {
        let [ours, theirs, ours_with_start, theirs_with_start] = &mut times;
        settle();
        let asked = Instant::now();
        let job = BareJob::start(namespace);
        let (started, before) = (Instant::now(), control_traffic());
        copy_into(namespace, job.pod(), &mut tar());
        theirs.push(started.elapsed());
        theirs_with_start.push(asked.elapsed());
        assert!(control_traffic() - before > SIZE, "the counters miss what passes the API server");
        let sum = job.exec(SUM);
        drop(job);

        settle();
        let before = control_traffic();
        let run = server.run_id("ci", &rig.repo.commit());
        let tail = Tail::of(&server, &run);
        let (asked, pod_runs) = (tail.wait_for("NetworkPolicy"), tail.wait_for(" in Job "));
        let restored = tail.wait_for("\nstarted\n");
        ours.push(restored - pod_runs);
        ours_with_start.push(restored - asked);
        control_bytes.push(control_traffic() - before);
        server.ends_as(&run, "success");
        assert!(server.log(&run).contains(&sum), "no {sum} in:\n{}", server.log(&run));
    }
    let [ours, theirs, ours_with_start, theirs_with_start] = times.map(|it| percentile(&it, 50));
    control_bytes.sort();
    Measured {
        file_count: files.len(),
        ours,
        theirs,
        ours_with_start,
        theirs_with_start,
        control_bytes: control_bytes[TRIES / 2],
        peak_mib: peak_resident_mib(server.daemon.pid()),
    }
}

/// So that neither side pays for writing the other's files to the disk.
fn settle() {
    nix::unistd::sync();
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
