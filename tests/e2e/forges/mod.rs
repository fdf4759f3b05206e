//! GitHub and GitLab, as stand-ins, and repositories with no forge.

mod api;
mod commands;
mod connect;
mod login;
mod matrix;
mod outbox;
mod plain;
mod pulls;
mod rules;
mod secrets;
mod settings;

use nodewell_tests::Server;
use nodewell_tests::forges::{Brand, StandIn, TOKEN};
use nodewell_tests::runs::{Rig, ShellBackend};

const BOTH: [Brand; 2] = [Brand::GitHub, Brand::GitLab];
const PASSES: &str = "steps: [{run: 'echo passed'}]";

/// A repository that git reads from a folder, and whose forge is a stand-in.
struct Hosted {
    rig: Rig<ShellBackend>,
    forge: StandIn,
    /// The first commit of `main`.
    base: String,
}

impl Hosted {
    fn new(brand: Brand, workflow: &str) -> Self {
        let rig = Rig::new(ShellBackend);
        let base = rig.repo.workflow("ci", workflow).commit();
        std::fs::write(rig.path("token"), format!("\u{feff}{TOKEN}\r\n")).unwrap();
        let hosted = Self { rig, forge: StandIn::start(brand), base };
        hosted.rig.set_config(&hosted.config());
        hosted
    }

    fn config(&self) -> String {
        let (url, kind, api_url) = (&self.rig.repo.path, self.forge.kind(), &self.forge.api_url);
        format!(
            "[[repo]]\nurl = {url:?}\nforge = '{kind}'\napi_url = '{api_url}'\n\
             project = 'acme/app'\ntoken_file = 'token'\n"
        )
    }
}

/// Runs a test on both stand-ins at once.
fn on_both(test: fn(Brand)) {
    std::thread::scope(|scope| {
        for brand in BOTH {
            let thread = std::thread::Builder::new().name(format!("{brand:?}"));
            thread.spawn_scoped(scope, move || test(brand)).unwrap();
        }
    });
}

fn has_outbox_alarm(server: &Server) -> bool {
    server
        .text("/metrics")
        .lines()
        .any(|line| line.contains("runs.outbox:") && !line.ends_with(" 0"))
}
