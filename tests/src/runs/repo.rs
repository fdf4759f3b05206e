//! A real git repository to commit to.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::finish;

pub const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs");

pub struct Repo {
    pub path: PathBuf,
}

impl Repo {
    /// Its name is `acme/NAME`.
    pub fn new(folder: &Path, name: &str) -> Self {
        let repo = Self { path: folder.join("acme").join(name) };
        std::fs::create_dir_all(&repo.path).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(&self.path)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ]);
        finish(git.args(args)).exits(0).stdout.trim().to_owned()
    }

    pub fn write(&self, path: &str, content: &str) -> &Self {
        let path = self.path.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn workflow(&self, name: &str, yaml: &str) -> &Self {
        self.write(&format!(".nodewell/workflows/{name}.yml"), yaml)
    }

    /// One of the manual's example workflows, with the shared steps that they use.
    pub fn example(&self, name: &str) -> &Self {
        let read =
            |path: &str| std::fs::read_to_string(format!("{DOCS}/examples/{path}.yml")).unwrap();
        self.workflow(name, &read(name)).write(".nodewell/steps/venv.yml", &read("steps/venv"))
    }

    /// Commits all that was written, and returns the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
