//! What fifty cells of a commit with a long history cost, beside one cell.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::unistd::{SysconfVar, sysconf};
use nodewell_tests::bench::Row;
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::{Repo, Rig};
use nodewell_tests::store::{Seaweed, TRANSFER_IMAGE};
use nodewell_tests::{finish, wait_within};

const ANCESTORS: usize = 100_000;
const CELLS: usize = 50;

#[derive(Default)]
struct Cost {
    git_cpu: Duration,
    peak_disk_kib: u64,
    uploads: HashSet<String>,
    /// When half the cells have passed.
    pod_watches: Option<u64>,
}

pub fn share_one_checkout() {
    let (store, rig) = (Seaweed::start(), Rig::new(Namespace::new()));
    let table = store.table(false);
    rig.set_config(&format!("transfer_image = '{TRANSFER_IMAGE}'\n{table}direct_min = '0'"));
    write_history(&rig.repo);
    rig.repo.workflow("ci", "steps: [{run: 'true'}]").commit();
    // Each poll costs git CPU too, and fifty cells last for more polls.
    let server = rig.serve(&["--poll=15s"]);
    server.ends_as(&server.run_id("ci", ""), "success");

    let mut passed = 1;
    let [one, many] = [1, CELLS].map(|cells| {
        let work = rig.path("state/work/checkouts");
        wait_within(Duration::from_mins(1), "the last checkout to go", || {
            work.read_dir().unwrap().next().is_none().then_some(())
        });
        let (mut cost, before) = (Cost::default(), children_cpu(server.daemon.pid()));
        let (earlier, values) = (store.objects("checkouts"), Vec::from_iter(0..cells));
        let yaml = format!("matrix: {{n: {values:?}}}\nsteps: [{{run: test -s .git/HEAD}}]");
        rig.repo.workflow("ci", &yaml).commit();
        wait_within(Duration::from_mins(20), "the cells", || {
            cost.peak_disk_kib = cost.peak_disk_kib.max(disk_kib(&work));
            let new = store.objects("checkouts").into_iter().filter(|it| !earlier.contains(it));
            cost.uploads.extend(new.filter(|it| it.ends_with(".0")));
            let count = gauge(&server.text("/metrics"), &[r#"nodewell_runs{status="success"}"#]);
            if count > passed + CELLS as u64 / 2 {
                cost.pod_watches.get_or_insert_with(|| pod_watches(&rig.backend));
            }
            (count == passed + cells as u64).then(|| passed = count)
        });
        Cost { git_cpu: children_cpu(server.daemon.pid()) - before, ..cost }
    });

    let what = format!("Git's CPU for {CELLS} cells of a commit with {ANCESTORS} ancestors");
    Row::new(what, format!("{:.2?}", many.git_cpu))
        .beside(format!("{:.2?} for one", one.git_cpu))
        .judge("at most twice", many.git_cpu <= 2 * one.git_cpu);
    Row::new("The aggregator's peak disk for them", format!("{} KiB", many.peak_disk_kib))
        .beside(format!("{} KiB", one.peak_disk_kib))
        .judge("at most twice", many.peak_disk_kib <= 2 * one.peak_disk_kib);
    Row::new("Uploads of that checkout", many.uploads.len()).judge("1", many.uploads.len() == 1);
    let watches = many.pod_watches.unwrap();
    Row::new("Watches of pods, with 8 runs at once", watches).judge("1", watches == 1);
}

/// Each commit changes one of a thousand files.
fn write_history(repo: &Repo) {
    let mut git = Command::new("git");
    git.current_dir(&repo.path).args(["fast-import", "--quiet"]).stdin(Stdio::piped());
    let mut git = git.spawn().unwrap();
    let commit = |number: usize| {
        let (folder, file, content) = (number % 25, number % 1000, format!("{number:09}\n"));
        format!(
            "commit refs/heads/main\ncommitter test <test@example.com> {number} +0000\ndata 7\nchange\n\
             M 644 inline d{folder}/f{file}\ndata 10\n{content}\n"
        )
    };
    let commits: String = (1..=ANCESTORS).map(commit).collect();
    git.stdin.take().unwrap().write_all(commits.as_bytes()).unwrap();
    assert!(git.wait().unwrap().success());
    repo.git(&["reset", "--quiet", "--hard"]);
}

/// Of the processes that it has waited for, and theirs. The aggregator starts none but git.
fn children_cpu(pid: u32) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
    let ticks: u64 = fields.map(|it| it.parse::<u64>().unwrap()).sum();
    Duration::from_secs_f64(ticks as f64 / sysconf(SysconfVar::CLK_TCK).unwrap().unwrap() as f64)
}

fn disk_kib(folder: &Path) -> u64 {
    let said = finish(Command::new("du").arg("-sk").arg(folder)).stdout;
    said.split_whitespace().next().unwrap().parse().unwrap()
}

/// The cluster's own parts watch all namespaces, and so do not count.
fn pod_watches(namespace: &Namespace) -> u64 {
    let labels = [r#"resource="pods""#, r#"scope="namespace""#, r#"verb="WATCH""#];
    let words = [&["apiserver_longrunning_requests{"], &labels[..]].concat();
    gauge(&namespace.kubectl(&["get", "--raw=/metrics"]), &words)
}

fn gauge(metrics: &str, words: &[&str]) -> u64 {
    let line = metrics.lines().find(|line| words.iter().all(|word| line.contains(word)));
    line.unwrap().rsplit(' ').next().unwrap().parse().unwrap()
}
