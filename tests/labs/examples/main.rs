//! Each example passes on a small project, and fails once a test of that project does. The shell
//! executor runs them, so the tools are real and the images are not used.

use nodewell_tests::runs::{Rig, ShellBackend};

/// `test` is the path of the project's test, and its text, in which `ANSWER` must be 4.
fn passes_and_fails(example: &str, files: &[(&str, &str)], test: (&str, &str), failing_step: &str) {
    let rig = Rig::new(ShellBackend);
    rig.repo.example(example);
    for (path, text) in files {
        rig.repo.write(path, text);
    }
    let run_with = |answer| {
        rig.repo.write(test.0, &test.1.replace("ANSWER", answer)).commit();
        rig.run(&[])
    };
    run_with("4").exits(0);
    run_with("5").exits(1).says(&format!("step {failing_step:?} failed"));
}

#[test]
fn rust() {
    let manifest = "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2024'\n";
    let lock = "version = 4\n[[package]]\nname = \"app\"\nversion = \"1.0.0\"\n";
    let test = "#[test]\nfn counts() {\n    assert_eq!(\"four\".len(), ANSWER);\n}\n";
    let files = [("Cargo.toml", manifest), ("Cargo.lock", lock)];
    passes_and_fails("rust", &files, ("src/lib.rs", test), "cargo test --locked");
}

#[test]
fn go() {
    let files =
        [("go.mod", "module app\ngo 1.25\n"), ("main.go", "package main\nfunc main() {}\n")];
    let test = "package main\nimport \"testing\"\nfunc TestSum(t *testing.T) { if 2+2 != ANSWER { t.Fail() } }\n";
    passes_and_fails("go", &files, ("main_test.go", test), "GOARCH= go test ./...");
}

#[test]
fn python() {
    let test = "import shutil\ndef test_sum():\n    assert '/.venv/' in shutil.which('python')\n    assert 2 + 2 == ANSWER\n";
    let files = [("requirements-test.txt", "pip\n")];
    passes_and_fails("python", &files, ("test_sum.py", test), "pytest --junit-xml=junit.xml");
}

#[test]
fn node() {
    let package = r#"{"name": "app", "scripts": {"lint": "exit 1", "test": "node --test"}}"#;
    let lock = r#"{"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}"#;
    let test = "require('node:test')('sum', () => require('node:assert').equal(2 + 2, ANSWER));\n";
    let files = [("web/package.json", package), ("web/package-lock.json", lock)];
    passes_and_fails("node", &files, ("web/sum.test.js", test), "npm test");
}
