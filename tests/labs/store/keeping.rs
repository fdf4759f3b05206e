//! What is in the store, who puts it there, and when it goes.

use nodewell_tests::runs::Rig;
use nodewell_tests::runs::cache_suite::TRAIL;
use nodewell_tests::store::SECRET_KEY;

use crate::backend::{assert_says, on_cluster, on_host, passes, push};

#[test]
fn a_pod_moves_its_own_bytes_with_no_credential_and_the_aggregator_keeps_only_an_index() {
    let build = r#"
cache: [out]
artifacts: [out]
steps:
  - run: |
      mkdir -p out; test -e out/big || head -c 20000000 /dev/urandom >out/big
      test -e out/dated || touch -r source out/dated; test ! source -nt out/dated
      md5sum <out/big | tee out/sum; ! touch /.nodewell/transfer
"#;
    let deploy = r#"
after: [build]
steps:
  - run: cd $NODEWELL_RUN_ARTIFACTS/build/out; md5sum <big | cmp - sum; env
  - run: echo started; until test -e /tmp/gate; do sleep 0.2; done
"#;
    let rig = Rig::new(on_cluster());
    let (stored, namespace) = (&rig.backend, &rig.backend.executor);
    let (table, pod) = (stored.store.table(true), "[pod]\nrestricted = true");
    stored.set_config(&format!("{table}direct_min = '0'\n{pod}"));
    rig.repo.workflow("build", build).write("source", "").commit();
    let server = rig.serve(&[]);
    let first = passes(&server, &server.run_id("build", ""));
    assert_says(
        &first,
        &["s: the checkout", "s, straight to the store", "artifacts: sent straight"],
    );

    rig.repo.workflow("deploy", deploy);
    assert_says(&push(&rig, &server, "build"), &["cache: warm", "s, straight from the store"]);
    let (build, deploy) = (server.run_id("build", ""), server.run_id("deploy", ""));
    server.wait_for_output(&deploy, "started");
    let (pod, policy) = (namespace.only("pods"), namespace.only("networkpolicies").to_string());
    namespace.open_gate();
    let log = passes(&server, &deploy);
    assert_says(&log, &["the checkout, the artifacts of build"]);
    assert_says(&(pod.to_string() + &log).replace(SECRET_KEY, "X-Amz-"), &["lab/transfer:1"]);
    let rule = format!(r#"{}/32"#, stored.store.address());
    assert!(policy.contains(&rule) && policy.contains(r#""port":8443"#), "{policy}");

    let sum = server.text(&format!("/api/v1/runs/{build}/artifacts/out/sum"));
    assert!(first.contains(&sum), "{sum}");
    let whole = server.request(&format!("/api/v1/runs/{build}/artifacts.tar")).bytes().unwrap();
    let mut whole = tar::Archive::new(&whole[..]);
    assert!(whole.entries().unwrap().any(|entry| entry.unwrap().size() == 20_000_000));
    assert!(server.json("/api/v1/caches")["caches"][0]["size_bytes"].as_u64() > Some(20_000_000));
    for folder in ["state/caches", "state/artifacts"] {
        let files = rig.path(folder).read_dir().unwrap().flatten();
        assert!(files.map(|it| it.metadata().unwrap().len()).sum::<u64>() < 10_000, "{folder}");
    }
    // Three parts each: of the one cache that is left, and of two runs' artifacts.
    stored.comes_to_hold(&[("staging", 0), ("caches", 3), ("artifacts", 6)]);
    assert_eq!(rig.leftovers(), [""; 0]);
}

#[test]
fn a_run_with_few_bytes_gets_no_init_container() {
    let rig = Rig::with_workflow(on_cluster(), TRAIL);
    rig.backend.set_config(&rig.backend.store.table(true));
    rig.run(&[]).exits(0).says("straight to the store");
    let second = rig.run(&[]).exits(0).says("found:main").says("cache: saved");
    assert!(!second.stdout.contains("the store"), "{}", second.stdout);
    rig.backend.comes_to_hold(&[("caches", 1)]);
}

#[test]
fn the_bounds_count_what_is_in_the_store() {
    let yaml = "cache: [out]\nartifacts: [out]
steps: [{run: 'mkdir -p out; head -c $(cat size) /dev/urandom >out/file'}]";
    let rig = Rig::new(on_cluster());
    rig.repo.workflow("ci", yaml).write("size", "600000").commit();
    let server = rig.serve(&["--cache-archive-max=1MB", "--results-max=2MB", "--artifact-max=2MB"]);
    let first = server.run_id("ci", "");
    passes(&server, &first);
    rig.repo.write("size", "1600000");
    assert_says(&push(&rig, &server, "ci"), &["not saved: it is larger than --cache-archive-max"]);
    let artifacts = format!("/api/v1/runs/{first}/artifacts");
    nodewell_tests::wait_until("the first run's eviction", || {
        server.request(&artifacts).status() == 404
    });
    server.cli(&["cache", "clear"]).exits(0).says("caches removed: 1");

    let last = server.run_id("ci", &rig.repo.write("size", "2100000").commit());
    assert!(
        server.ends_as(&last, "failure")["reason"].to_string().contains("larger than the limit")
    );
    rig.backend.comes_to_hold(&[("staging", 0), ("caches", 0), ("artifacts", 1)]);
}

#[test]
fn what_is_on_the_disk_stays_readable_when_a_store_is_added_and_nothing_is_lost_without_it() {
    let rig = Rig::with_workflow(on_host(), &format!("artifacts: [out]{TRAIL}"));
    let trail = |run: &str| format!("/api/v1/runs/{run}/artifacts/out/trail");
    let serve = |config: &str| {
        rig.backend.set_config(config);
        rig.serve(&[])
    };
    let table = rig.backend.store.table(true);
    let server = serve("");
    let old = server.run_id("ci", "");
    passes(&server, &old);
    drop(server);

    let server = serve(&table);
    assert_says(&push(&rig, &server, "ci"), &["found:main\n"]);
    let new = server.run_id("ci", "");
    assert_eq!([&old, &new].map(|run| server.text(&trail(run))), ["main\n", "main\nmain\n"]);
    rig.backend.comes_to_hold(&[("caches", 1), ("artifacts", 1)]);
    drop(server);

    for (config, words) in [("", "no [store]"), (&table.replace("/ci'", "/typo'"), "another store")]
    {
        let answer = serve(config).request(&trail(&new));
        assert_eq!(answer.status(), 503);
        assert_says(&answer.text().unwrap(), &[words]);
    }
    assert_eq!(serve(&table).text(&trail(&new)), "main\nmain\n");
}

#[test]
fn a_test_report_is_read_from_the_store() {
    let report = "<testsuite name='s'><testcase name='adds'><failure message='1 != 2'/></testcase></testsuite>";
    let rig = Rig::new(on_host());
    let yaml = "reports: {junit: [junit.xml]}\nsteps: [{run: cp report junit.xml; exit 1}]";
    rig.repo.write("report", report).workflow("ci", yaml).commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.ends_as(&id, "failure");
    let index = std::fs::read(rig.path(&format!("state/artifacts/{id}.1.tar"))).unwrap();
    assert!(!String::from_utf8_lossy(&index).contains("1 != 2"), "it is on the disk");
    assert_eq!(server.json(&format!("/api/v1/runs/{id}/tests"))["tests"][0]["message"], "1 != 2");
}
