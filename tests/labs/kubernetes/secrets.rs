//! A search for a secret in every place where it could have ended up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nodewell_tests::runs::Rig;
use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::{Daemon, WAIT_TIMEOUT};

use self::Place::*;
use nodewell_tests::cluster::{Namespace, admin_kubeconfig, lab_variable};

const WORKFLOW: &str = r#"
cache: [out]
services: {web: {image: "127.0.0.1:5000/lab/web:1", env: {PAGE: "the service lives PLANT"}}}
steps:
  - run: mkdir -p out; echo PLANT; echo PLANT >/proc/1/fd/1
  - secrets: [OPERATORS, SEALED]
    run: |
      echo "lengths ${#OPERATORS} ${#SEALED}: $OPERATORS $SEALED"; echo "$SEALED" | base64
      sh -c 'echo started; until test -e /tmp/gate; do sleep 0.2; done; : PLANT'
  - run: until wget -qO- http://127.0.0.1:8080/; do sleep 0.2; done
    timeout: 1
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    ApiObjects,
    PodFiles,
    CommandLines,
    StateDirectory,
    ClusterLogs,
    OwnOutput,
}

struct Search<'a> {
    rig: &'a Rig<Namespace>,
    /// The marker, and its base64 at each alignment.
    forms: Vec<String>,
    found: Mutex<BTreeSet<Place>>,
}

impl<'a> Search<'a> {
    fn new(rig: &'a Rig<Namespace>, marker: &str) -> Self {
        let encoded = (0..3).map(|skip| BASE64_STANDARD.encode(&marker[skip..skip + 18]));
        Self { rig, forms: encoded.chain([marker.to_owned()]).collect(), found: Mutex::default() }
    }

    fn look(&self, place: Place, text: &str) {
        if self.forms.iter().any(|form| text.contains(form)) {
            self.found.lock().unwrap().insert(place);
        }
    }

    fn look_at_file(&self, place: Place, path: &Path) {
        self.look(place, &String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()));
    }

    fn look_below(&self, place: Place, folder: &Path) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            self.look(place, &entry.file_name().to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.look_below(place, &entry.path()),
                Ok(kind) if kind.is_file() => self.look_at_file(place, &entry.path()),
                _ => {}
            }
        }
    }

    /// Reads the node's command lines over and over meanwhile, for those that are short-lived.
    fn during(&self, work: impl FnOnce()) -> Vec<Place> {
        let node = std::fs::read_to_string(lab_path("state/node1/pid")).unwrap();
        let processes =
            PathBuf::from(format!("/proc/{}/root/proc", node.split(' ').next().unwrap()));
        let (is_done, started) = (AtomicBool::new(false), std::time::Instant::now());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                while !is_done.load(Ordering::Relaxed) && started.elapsed() < 3 * WAIT_TIMEOUT {
                    for process in processes.read_dir().unwrap().flatten() {
                        self.look_at_file(CommandLines, &process.path().join("cmdline"));
                    }
                    std::thread::sleep(Duration::from_millis(50));
                }
            });
            work();
            is_done.store(true, Ordering::Relaxed);
        });
        self.look_below(StateDirectory, &self.rig.path("state"));
        self.look_below(ClusterLogs, &lab_path("logs"));
        std::mem::take(&mut *self.found.lock().unwrap()).into_iter().collect()
    }

    /// While the step that has the secrets waits at its gate.
    fn look_at_the_run(&self, aggregator: &Daemon) {
        let namespace = &self.rig.backend;
        let kinds = namespace.kubectl(&["api-resources", "--verbs=list", "--output=name"]);
        let kinds = kinds.lines().collect::<Vec<_>>().join(",");
        let objects = namespace.kubectl(&["get", &kinds, "--all-namespaces", "--output=json"]);
        self.look(ApiObjects, &objects);
        assert_eq!(namespace.kubectl(&["get", "secrets", "--output=name"]), "");

        let all_files =
            "find / -path /proc -prune -o -path /sys -prune -o -print -type f -exec cat {} +";
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", admin_kubeconfig()).args([
            "--namespace",
            &namespace.name,
            "exec",
        ]);
        kubectl.args([&namespace.pod_name(), "--", "sh", "-c", all_files]);
        self.look(PodFiles, &nodewell_tests::finish(&mut kubectl).exits(0).stdout);

        let own = format!("/proc/{}/cmdline", aggregator.pid());
        self.look_at_file(CommandLines, Path::new(&own));
        self.look_below(StateDirectory, &self.rig.path("state"));
        self.look_below(ClusterLogs, &lab_path("state/node1/log"));
        namespace.open_gate();
    }

    fn run_pull(&self, secrets: &str, id: &str) -> String {
        let mut run = Daemon::start(&mut self.rig.run_command(&[secrets, "--pull", id]));
        run.wait_for_line("\nstarted");
        self.look_at_the_run(&run);
        assert!(run.wait_for_exit().success());
        self.look(OwnOutput, &run.output());
        run.output()
    }
}

fn lab_path(name: &str) -> PathBuf {
    Path::new(&lab_variable("LAB_DIR")).join(name)
}

#[test]
fn a_secret_is_nowhere_after_a_push_and_a_pull_and_the_search_finds_a_planted_one() {
    let (rig, marker) = (Rig::new(Namespace::new()), format!("marker{:032x}", fastrand::u128(..)));
    let secrets = rig.grant(&[("OPERATORS", &marker)], EVERYWHERE);
    let search = Search::new(&rig, &marker);

    let found = search.during(|| {
        let server = rig.serve(&[&secrets]);
        rig.seal(&["SEALED", "--ref=*", "--url", &server.url], &format!("{marker}!")).exits(0);
        let id = server.run_id("ci", &rig.repo.workflow("ci", WORKFLOW).commit());
        server.wait_for_output(&id, "started");
        search.look_at_the_run(&server.daemon);
        server.ends_as(&id, "success");
        server.wait_for_output(&id, "lengths 38 39: *** ***");
        server.wait_for_output(&id, "the service lives PLANT");
        assert!(server.log(&id).contains("cache: saved"));
        for route in ["runs", &format!("runs/{id}"), &format!("runs/{id}/log"), "secrets", "caches"]
        {
            search.look(OwnOutput, &server.text(&format!("/api/v1/{route}")));
        }
        search.look(OwnOutput, &server.daemon.output());
        drop(server);

        rig.repo.pull("1", &[("change", "")]);
        let log = search.run_pull(&secrets, "1");
        for line in
            ["lengths 0 0:", "OPERATORS is not granted", "SEALED is not granted", "cache: cold"]
        {
            assert!(log.contains(line), "no {line:?} in {log}");
        }
    });
    assert_eq!(found, []);

    let careless = WORKFLOW.replace("PLANT", &marker);
    rig.repo.pull("2", &[(".nodewell/workflows/ci.yml", &careless)]);
    let found = search.during(|| drop(search.run_pull(&secrets, "2")));
    assert_eq!(found, [ApiObjects, PodFiles, CommandLines, StateDirectory, ClusterLogs, OwnOutput]);
}
