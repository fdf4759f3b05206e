//! The NVML dump beside NVIDIA's own Python binding, on one stand-in library.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use nodewell_tests::{binary, finish};
use serde_json::Value;
use tempfile::TempDir;

use crate::vm::HERE;

/// Both readers find it by the real library's name, through `LD_LIBRARY_PATH`.
pub static STAND_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("nvml");
    std::fs::create_dir_all(&folder).unwrap();
    let library = folder.join("libnvidia-ml.so.1");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(&library);
    finish(rustc.arg(format!("{HERE}/../../../nvml-dump/tests/stand_in/lib.rs"))).exits(0);
    library
});

/// The binding cannot give up on a call, so the faults that hang are left to nvml-dump's tests.
const FAULTS: &str = "consumer uncorrected remap-failed remap-pending page-pending needs-reboot \
    reset-required lost unknown-error hot brake link-down link-errors fabric-failed \
    no-fabric-manager mismatch no-driver";

fn with_stand_in<'a>(command: &'a mut Command, fault: &str) -> &'a mut Command {
    command.env("LD_LIBRARY_PATH", STAND_IN.parent().unwrap()).env("STAND_IN_FAULT", fault)
}

/// The dump also names the call that failed, and leaves empty what the binding leaves out.
fn comparable(value: &Value) -> Value {
    let is_told = |(key, value): &(&String, &Value)| {
        let is_empty =
            value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty);
        !is_empty
            && !["call", "behind_another", "asleep", "stale", "age_seconds"].contains(&key.as_str())
    };
    match value {
        Value::Object(fields) => {
            fields.iter().filter(is_told).map(|(key, it)| (key, comparable(it))).collect()
        }
        Value::Array(items) => items.iter().map(comparable).collect(),
        other => other.clone(),
    }
}

#[test]
fn the_nvml_dump_agrees_with_nvidias_binding_for_a_sound_gpu_and_each_fault() {
    let python = format!("{}/python/bin/python", std::env::var("LAB_CACHE").unwrap());
    let mut readings = Vec::new();
    for fault in ["none"].into_iter().chain(FAULTS.split(' ')) {
        let out = TempDir::new().unwrap();
        finish(with_stand_in(
            Command::new(binary("nodewell-nvml-dump")).arg("--out").arg(out.path()),
            fault,
        ));
        let ours: Value =
            serde_json::from_slice(&std::fs::read(out.path().join("dump.json")).unwrap()).unwrap();
        let mut binding = Command::new(&python);
        let theirs =
            finish(with_stand_in(binding.arg(format!("{HERE}/read_nvml.py")), fault)).exits(0);
        let theirs = comparable(&serde_json::from_str(&theirs.stdout).unwrap());
        assert_eq!(comparable(&ours["data"]), theirs, "{fault}");
        assert!(!readings.contains(&theirs), "{fault} shows in no value");
        readings.push(theirs);
    }
}
