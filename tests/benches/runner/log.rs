//! What masking 20 secrets costs a step that prints 100 MB.

use std::process::Command;
use std::time::Duration;

use nodewell_tests::bench::{Row, milliseconds, peak_resident_mib, percentile};
use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;
use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::{Server, finish};

use crate::tail::Tail;

const SECRETS: usize = 20;
const MEGABYTE: usize = 1_000_000;
const TRIES: usize = 5;
/// The log holds less than this before the step's own output.
const HEADING_BYTES: u64 = 4 << 10;

/// One aggregator whose step prints a megabyte of text and then all values, again and again.
struct Printer {
    server: Server,
    rig: Rig<Namespace>,
    has_secrets: bool,
    values: Vec<String>,
}

pub fn masking() {
    let [masked, plain] = [true, false].map(Printer::start);
    masked.print(10);
    let mib_at_a_tenth = peak_resident_mib(masked.server.daemon.pid());
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..TRIES).map(|_| (masked.print(100), plain.print(100))).unzip();
    let (ours, theirs) = (percentile(&ours, 50), percentile(&theirs, 50));
    let what = format!("100 MB of log with {SECRETS} secrets masked, median of {TRIES}");
    Row::new(what, milliseconds(ours))
        .beside(format!("{} with no secrets", milliseconds(theirs)))
        .judge("at most 1.5 times", ours <= theirs.mul_f64(1.5));
    let mib = peak_resident_mib(masked.server.daemon.pid());
    Row::new("The aggregator's peak memory after those", format!("{mib:.0} MiB"))
        .beside(format!("{mib_at_a_tenth:.0} MiB after 10 MB"))
        .judge("flat, within 25%", mib <= 1.25 * mib_at_a_tenth);
}

impl Printer {
    fn start(has_secrets: bool) -> Self {
        let rig = Rig::new(Namespace::new());
        rig.repo.write("text", &text()).commit();
        let token = |_| String::from_iter((0..40).map(|_| fastrand::alphanumeric()));
        let (names, values) = (names(), Vec::from_iter((0..SECRETS).map(token)));
        let secrets = names.iter().zip(&values).map(|(name, value)| (&**name, &**value));
        let flag = rig.grant(&Vec::from_iter(secrets), EVERYWHERE);
        Self { server: rig.serve(&[&flag, "--poll=1s"]), rig, has_secrets, values }
    }

    /// From the step's first bytes in the log to its last.
    fn print(&self, megabytes: usize) -> Duration {
        let given = match self.has_secrets {
            true => format!("secrets: [{}]", names().join(", ")),
            false => {
                let pairs = names().into_iter().zip(&self.values);
                let pairs = Vec::from_iter(pairs.map(|(name, value)| format!("{name}: '{value}'")));
                format!("env: {{{}}}", pairs.join(", "))
            }
        };
        let all = format!("${}", names().join(" $"));
        let script = format!(
            "for _ in $(seq {megabytes}); do cat text; echo {all}; done; echo the last line"
        );
        let workflow = format!("{given}\nsteps: [{{name: print, run: '{script}'}}]");
        let run = self.server.run_id("ci", &self.rig.repo.workflow("ci", &workflow).commit());
        let tail = Tail::of(&self.server, &run);
        let began = tail.wait_for_size(HEADING_BYTES);
        let time = tail.wait_for("\nthe last line\n") - began;
        self.server.ends_as(&run, "success");

        let (log, hidden) = (self.server.log(&run), ["***"; SECRETS].join(" "));
        let expected = if self.has_secrets { hidden } else { self.values.join(" ") };
        assert_eq!(log.matches(&expected).count(), megabytes);
        time
    }
}

fn names() -> Vec<String> {
    (0..SECRETS).map(|number| format!("KEY_{number}")).collect()
}

/// This project's own source, which is as varied as a compiler's messages.
fn text() -> String {
    let mut git = Command::new("git");
    git.current_dir(env!("CARGO_MANIFEST_DIR")).args(["grep", "-n", "", "--", "../aggregator"]);
    let mut text = finish(&mut git).exits(0).stdout;
    assert!(text.len() > MEGABYTE);
    text.truncate(text.floor_char_boundary(MEGABYTE));
    text
}
