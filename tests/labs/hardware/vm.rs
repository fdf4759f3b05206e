//! Boots the guest, runs one script in it, and keeps what that wrote.

use std::path::{Path, PathBuf};
use std::process::Command;

use nodewell_tests::{binary, finish};
use serde_json::Value;

pub const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/labs/hardware");

pub struct Findings(PathBuf);

/// `programs` and `files` are paths among the unpacked packages, or else programs on the host.
pub fn run(script: &str, programs: &[&str], files: &[&str], modules: &[&str]) -> Findings {
    run_with(script, programs, files, modules, &[])
}

/// `flags` are further ones of vm.sh.
pub fn run_with(
    script: &str,
    programs: &[&str],
    files: &[&str],
    modules: &[&str],
    flags: &[&str],
) -> Findings {
    let lab = PathBuf::from(std::env::var("LAB_DIR").expect("run this with tests/lab.sh hardware"));
    let out = lab.join("out").join(script);
    _ = std::fs::remove_dir_all(&out);
    std::fs::create_dir_all(&out).unwrap();
    // Its debug information would fill the guest's memory.
    let agent = out.join("nodewell-agent");
    finish(Command::new("strip").arg("-o").arg(&agent).arg(binary("nodewell-agent"))).exits(0);

    let tool =
        |path: &&str| if path.contains('/') { lab.join("tools").join(path) } else { path.into() };
    let mut vm = Command::new(format!("{HERE}/vm.sh"));
    vm.args(["run", "-t", "420", "-b", "setpriv", "-b"]).arg(&agent).arg("-o").arg(&out);
    vm.args(flags);
    vm.args(modules.iter().flat_map(|module| ["-m", module]));
    vm.args(programs.iter().flat_map(|program| ["-b".into(), tool(program)]));
    vm.args(files.iter().flat_map(|file| ["-f".into(), tool(file)]));
    vm.args(["-f", &format!("{HERE}/guest/common.sh"), &format!("{HERE}/guest/{script}.sh")]);
    finish(&mut vm).exits(0);
    Findings(out)
}

impl Findings {
    pub fn path(&self, name: &str) -> PathBuf {
        Path::join(&self.0, name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn status(&self, name: &str) -> i32 {
        self.text(&format!("{name}.status")).trim().parse().unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{name}.json"))).unwrap()
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.text(name).split_whitespace().map(|number| number.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn check(&self, report: &str, id: &str, subject: &str) -> Value {
        let report = self.json(report);
        let mut checks = report["checks"].as_array().unwrap().iter();
        let check = checks.find(|check| check["id"] == id && check["subject"] == subject);
        check.unwrap_or_else(|| panic!("no {id} of {subject:?} in {:#}", report["checks"])).clone()
    }
}
