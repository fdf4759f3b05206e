//! What release 0.1.0 stored, unpacked for today's binaries. The fixtures' README says what is in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::Server;
use crate::fleet::Aggregator;
use crate::forges::{Brand, READER, StandIn, TOKEN};
use crate::runs::Repo;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/0.1.0").join(name)
}

/// The files get the time of now, so that no test depends on the fixture's age.
pub fn unpack(name: &str, into: &Path) {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(fixture(name)).unwrap()));
    archive.set_preserve_mtime(false);
    archive.set_preserve_permissions(true);
    archive.unpack(into).unwrap();
}

/// The list that the release's API gave at that route, under that key.
pub fn answer(route: &str, key: &str) -> Vec<Value> {
    let file = GzDecoder::new(File::open(fixture("api.json.gz")).unwrap());
    let mut all: Value = serde_json::from_reader(file).unwrap();
    serde_json::from_value(all[route][key].take()).unwrap()
}

/// A state directory with its two repositories, a forge and a result command that work again.
pub struct Installation {
    pub app: Repo,
    pub site: Repo,
    /// The forge of `site`.
    pub forge: StandIn,
    pub dir: TempDir,
}

impl Installation {
    /// `archive` is `state.tar.gz` or `backup.tar.gz`.
    pub fn of(archive: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let state = dir.path().join("state");
        unpack(archive, &state);
        // The fixture holds no CA's key.
        fs::copy(Aggregator::start().state_dir.join("keys/ca.pem"), state.join("keys/ca.pem"))
            .unwrap();
        // Messages and ended entries expire, and no setting says when.
        let renew = "UPDATE outbox SET created_at = unixepoch() * 1000;
            UPDATE queue_entries SET finished_at = unixepoch() * 1000 WHERE finished_at NOT NULL";
        rusqlite::Connection::open(state.join("ci.sqlite")).unwrap().execute_batch(renew).unwrap();

        let [app, site] = ["app", "site"].map(|name| {
            let repo = Repo::new(dir.path(), name);
            let bundle = fixture(&format!("{name}.bundle"));
            repo.git(&[
                "fetch",
                "-q",
                "--update-head-ok",
                bundle.to_str().unwrap(),
                "refs/*:refs/*",
            ]);
            repo.git(&["reset", "-q", "--hard"]);
            repo.accept_pushes();
            repo
        });
        let forge = StandIn::start(Brand::GitHub);
        for pull in [1, 2] {
            forge.world().open(READER, &site.git(&["rev-parse", &forge.head_ref(pull)]));
        }
        fs::write(dir.path().join("token"), TOKEN).unwrap();
        let config = format!(
            "executor = 'shell'\npulls = true\ntrust_pulls = true\nno_agent = true\n\
             poll = '200ms'\ndisk_floor = '0'\nkeep_runs = '99y'\n\
             [[repo]]\nurl = {:?}\nresult_command = ['sh', '-c', 'cat >>\"$0\"', {:?}]\n\
             [[repo]]\nurl = {:?}\nforge = 'github'\napi_url = {:?}\nproject = 'acme/app'\n\
             token_file = 'token'\n",
            app.path,
            dir.path().join("results"),
            site.path,
            forge.api_url
        );
        fs::write(dir.path().join("nodewell.toml"), config).unwrap();
        Self { app, site, forge, dir }
    }

    pub fn serve_command(&self) -> Command {
        let mut command = Server::command(&self.dir.path().join("state"));
        command.arg("--config").arg(self.dir.path().join("nodewell.toml"));
        command
    }

    #[track_caller]
    pub fn serve(&self) -> Server {
        Server::start(&mut self.serve_command())
    }

    /// What the result command of `app` has been given.
    pub fn results(&self) -> Vec<Value> {
        let lines = fs::read_to_string(self.dir.path().join("results")).unwrap_or_default();
        lines.lines().filter_map(|line| line.parse().ok()).collect()
    }
}
