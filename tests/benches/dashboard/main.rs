//! A search and a run's page, among 100,000 runs of which one has 20,000 tests. It has one part.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodewell_tests::Server;
use nodewell_tests::bench::{self, Row, milliseconds, percentile};
use nodewell_tests::runs::{Rig, ShellBackend};

const RUNS: usize = 100_000;
const TESTS: usize = 20_000;
const REQUESTS: usize = 40;
const TARGET: Duration = Duration::from_millis(200);

fn main() {
    let rig = Rig::new(ShellBackend);
    let workflow =
        "reports: {junit: [junit.xml]}\nsteps: [{run: 'seq 20000; ! grep -q failure junit.xml'}]";
    let green = rig.repo.workflow("ci", workflow).write("junit.xml", &report(0)).commit();
    let mut server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", &green), "success");
    server.daemon.stop(Signal::SIGTERM);
    bench::copy_the_run(&rig.path("state"), RUNS);

    let server = rig.serve(&[]);
    let id = server.run_id("ci", &rig.repo.write("junit.xml", &report(200)).commit());
    let run = server.ends_as(&id, "failure");
    let time =
        |time: &serde_json::Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let wrap_up = time(&run["finished_at"])
        .duration_since(time(&run["attempt_history"][0]["steps"][0]["finished_at"]));
    Row::new(
        "From the last step to the result, with 20,000 tests and 200 failures to label",
        milliseconds(wrap_up.unsigned_abs()),
    )
    .show();

    for (what, path, expected) in [
        (
            "A search that finds only the oldest run",
            &*format!("/api/v1/runs?q={:.7}", green),
            &*green,
        ),
        (
            "The page of a search for three words that finds nothing",
            "/runs?q=author+subject+absent",
            "No run matches",
        ),
        ("The page of a search for an author", "/runs?q=author17@", "Author 17"),
        ("The page of the run with 20,000 tests", &format!("/runs/{id}"), "200 tests failed"),
    ] {
        let slow = measure(&server, path, expected);
        Row::new(format!("{what}, p95"), milliseconds(slow)).judge("under 200 ms", slow < TARGET);
    }
    for (what, path, expected) in [
        ("All its tests, from the API", &*format!("/api/v1/runs/{id}/tests"), "test_19999"),
        ("Its repository's page", "/repos/acme/app", "Slowest tests"),
    ] {
        Row::new(format!("{what}, p95"), milliseconds(measure(&server, path, expected))).show();
    }
}

fn measure(server: &Server, path: &str, expected: &str) -> Duration {
    let request = |_| {
        let start = Instant::now();
        let (answer, took) = (server.text(path), start.elapsed());
        assert!(answer.contains(expected), "{path} lacks {expected:?}");
        took
    };
    percentile(&(0..REQUESTS).map(request).collect::<Vec<_>>(), 95)
}

fn report(failures: usize) -> String {
    let case = |number: usize| {
        let failure =
            format!("<failure message='assert 3 == 4'>{}</failure>", "a frame\n".repeat(100));
        let failure = if number < failures { &*failure } else { "" };
        format!(
            "<testcase classname='app.module_{}' name='test_{number}' time='0.{number}'>{failure}</testcase>",
            number / 50
        )
    };
    format!("<testsuite>{}</testsuite>", (0..TESTS).map(case).collect::<String>())
}
