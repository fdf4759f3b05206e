use std::time::Duration;

use nodewell_proto::Grade::{Fail, Pass, Skip, Unknown, Warn};

use crate::host::Host;

const FILE: &str = "run/nodewell/checks/nfs.json";

fn file(grade: &str) -> String {
    format!(
        r#"{{"max_age": "10m", "checks": [{{"id": "custom.nfs", "subject": "/data", "grade": "{grade}",
            "summary": "alices\nserver", "evidence": {{"seconds": 4.5}}}}]}}"#
    )
}

#[test]
fn a_check_has_the_grade_that_its_file_gives() {
    let host = Host::bare();
    let mut watch = host.watch();
    for grade in [Pass, Fail, Warn, Skip, Pass, Unknown] {
        host.write(FILE, file(grade.name()));
        let graded = watch.settled();
        let check = graded.is("custom.nfs", "/data", grade, "alices server");
        assert_eq!(check.number("seconds"), Some(4.5));
    }
    host.write(FILE, file("fail"));
    host.run("report").exits(2);
    host.run("explain custom.nfs").exits(0).says("max_age");
    host.anonymous_copy(&["alices", "/data"]).run("report").exits(2).says("custom.nfs");
    watch.sample();
    host.remove(FILE);
    watch.sample().has_no_alarm();
}

#[test]
fn an_acknowledgement_covers_this_fault_and_not_the_next() {
    let host = Host::bare();
    let mut watch = host.watch();
    host.write(FILE, file("fail"));
    let failed = watch.sample().is("custom.nfs", "/data", Fail, "").clone();
    watch.acknowledge(&failed);
    watch.sample().has_no_alarm();
    host.write(FILE, file("pass"));
    watch.sample();
    host.write(FILE, file("fail"));
    watch.sample().is("custom.nfs", "/data", Fail, "");
}

#[test]
fn a_fault_stays_while_the_directory_cannot_be_listed() {
    let host = Host::bare();
    let mut watch = host.watch();
    host.write(FILE, file("fail"));
    watch.sample();
    let directory = host.path("run/nodewell/checks");
    std::fs::remove_dir_all(&directory).unwrap();
    std::os::unix::fs::symlink("checks", &directory).unwrap();
    watch.settled().is("custom.nfs", "/data", Fail, "alices server");
    std::fs::remove_file(&directory).unwrap();
    watch.settled().has_no_alarm();
}

#[test]
fn a_stale_or_spoiled_file_warns_and_keeps_its_faults() {
    for (written, then) in [("pass", Warn), ("fail", Fail)] {
        let host = Host::bare();
        let mut watch = host.watch();
        host.write(FILE, file(written));
        watch.sample();
        host.write(FILE, "");
        watch.settled().is("custom.nfs", "/data", then, "EOF while parsing");
        host.write(FILE, file(written));
        host.age(FILE, Duration::from_mins(11));
        host.grade().is("custom.nfs", "/data", then, "older than its max_age");
    }
}

#[test]
fn a_bad_file_says_why_and_touches_no_other() {
    let many = format!(
        r#"{{"checks": [{}]}}"#,
        [r#"{"id":"custom.a","grade":"fail","summary":"a"}"#; 101].join(",")
    );
    let cases = [
        (file("fail").replace("custom.nfs", "disk.smart"), "must be `custom.`"),
        (file("broken"), "unknown variant `broken`"),
        (file("fail").replace("max_age", "max-age"), "unknown field `max-age`"),
        (file("fail").replace("10m", "10"), "max_age: "),
        (file("fail").replace("4.5", &"[".repeat(9000)), "a number, a string or a boolean"),
        (file("fail") + &" ".repeat(64 << 10), "larger than 64 KiB"),
        (many, "more than 100 checks"),
    ];
    let host = Host::bare();
    let utf16 = format!("\u{feff}{}", file("pass"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    host.write(FILE, utf16);
    host.hang("run/nodewell/checks/pipe.json");
    for (text, reason) in cases {
        host.write("run/nodewell/checks/a.json", text);
        let graded = host.grade();
        graded.is("custom.file", "a.json", Unknown, reason);
        graded.is("custom.file", "pipe.json", Unknown, "not a plain file");
        graded.is("custom.nfs", "/data", Pass, "");
        graded.has_no_alarm();
    }
}
