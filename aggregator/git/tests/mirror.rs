//! A mirror of a real repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use nodewell_git::{MergeResult, Mirror, Remote, Sha};
use tempfile::TempDir;

struct Origin {
    path: PathBuf,
    mirror: Mirror,
    _dir: TempDir,
}

impl Origin {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let path = dir.path().join("app");
        git(dir.path(), &["init", "--quiet", "--initial-branch=main", "app"]);
        let remote = Remote::try_from(path.display().to_string()).unwrap();
        Self { mirror: Mirror::new(&dir.path().join("mirrors"), remote), path, _dir: dir }
    }

    fn commit(&self, file: &str, content: &str) -> Sha {
        fs::write(self.path.join(file), content).unwrap();
        git(&self.path, &["add", "--all"]);
        git(&self.path, &["commit", "--quiet", "--message=change"]);
        Sha::try_from(git(&self.path, &["rev-parse", "HEAD"])).unwrap()
    }
}

fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output =
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[tokio::test]
async fn a_merge_follows_the_attributes_of_its_base() {
    let origin = Origin::new();
    origin.commit(".gitattributes", "NEWS merge=union\n");
    origin.commit("NEWS", "old\n");
    git(&origin.path, &["branch", "topic"]);
    let base = origin.commit("NEWS", "old\nof main\n");
    git(&origin.path, &["checkout", "--quiet", "topic"]);
    let head = origin.commit("NEWS", "old\nof topic\n");
    origin.mirror.update().await.unwrap();
    let MergeResult::Clean(merged) = origin.mirror.merge(&base, &head).await.unwrap() else {
        panic!("they conflict");
    };
    assert_eq!(origin.mirror.diff(&base, &merged).await.unwrap(), ["NEWS"]);
}

#[tokio::test]
async fn a_working_tree_is_committed_without_touching_what_is_staged() {
    let origin = Origin::new();
    let head = origin.commit(".gitignore", "ignored\n");
    origin.mirror.update().await.unwrap();
    fs::write(origin.path.join("ignored"), "").unwrap();
    assert_eq!(origin.mirror.commit_working_tree().await.unwrap(), None);
    fs::write(origin.path.join("new"), "").unwrap();
    let changed = origin.mirror.commit_working_tree().await.unwrap().unwrap();
    assert_eq!(origin.mirror.diff(&head, &changed).await.unwrap(), ["new"]);
    assert!(!origin.mirror.is_on_ref(&changed, "refs/heads/main").await.unwrap());
    assert_eq!(git(&origin.path, &["status", "--porcelain"]), "?? new");
}

#[tokio::test]
async fn a_poll_asks_for_head_only_when_something_has_moved() {
    let origin = Origin::new();
    let remote = Remote::try_from(format!("file://{}", origin.path.display())).unwrap();
    let mirror = Mirror::new(&origin.path.with_file_name("by-url"), remote);
    let default_branch = async || mirror.update().await.unwrap().default_branch.unwrap();
    origin.commit("file", "1");
    git(&origin.path, &["branch", "next"]);
    assert_eq!(default_branch().await, "refs/heads/main");
    git(&origin.path, &["checkout", "--quiet", "next"]);
    assert_eq!(default_branch().await, "refs/heads/main");
    origin.commit("file", "2");
    assert_eq!(default_branch().await, "refs/heads/next");
}
