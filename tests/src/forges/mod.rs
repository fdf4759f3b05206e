//! Stateful stand-ins for GitHub and GitLab on loopback, written from their API documentation.
//!
//! With `STAND_IN_TRAFFIC=FILE` they append each exchange there, for `tests/check-stand-ins.py`.

mod github;
mod github_graphql;
mod gitlab;
mod http;
mod setup;
mod world;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use tokio::runtime::Runtime;

pub use self::world::{Note, PullRecord, StatusRecord, Trouble, World};
use crate::wait_for;

pub const TOKEN: &str = "token-of-the-stand-in";
pub const ADMIN_TOKEN: &str = "token-of-the-administrator";
pub const PROJECT: &str = "acme/app";
/// Whose [`TOKEN`] it is.
pub const BOT: &str = "bot";
pub const WRITER: &str = "writer";
pub const READER: &str = "reader";
pub const ADMIN: &str = "admin";
/// A GitHub App.
pub const APP: &str = "updates[bot]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Brand {
    GitHub,
    GitLab,
}

pub struct StandIn {
    pub brand: Brand,
    pub api_url: String,
    world: Arc<Mutex<World>>,
    _server: Runtime,
}

impl StandIn {
    pub fn start(brand: Brand) -> Self {
        let world = Arc::new(Mutex::new(World::default()));
        let server =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let server = server.unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let version = if brand == Brand::GitHub { "v3" } else { "v4" };
        let api_url = format!("http://{}/api/{version}", listener.local_addr().unwrap());
        let routes = Router::new().fallback(http::answer).with_state((brand, world.clone()));
        server.spawn(async { axum::serve(listener, routes).await });
        Self { brand, api_url, world, _server: server }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// The value of `forge` in a `[[repo]]`.
    pub fn kind(&self) -> &'static str {
        if self.brand == Brand::GitHub { "github" } else { "gitlab" }
    }

    pub fn head_ref(&self, pull: usize) -> String {
        let folder = if self.brand == Brand::GitHub { "pull" } else { "merge-requests" };
        format!("refs/{folder}/{pull}/head")
    }

    /// Waits until the latest status of the context has a description that holds the text.
    #[track_caller]
    pub fn wait_for_status(&self, commit: &str, context: &str, text: &str) -> StatusRecord {
        wait_for(&format!("{context} to say {text:?}"), || {
            self.world().history(commit, context).pop().filter(|it| it.description.contains(text))
        })
    }

    #[track_caller]
    pub fn wait_for_answer(&self, pull: usize, text: &str) -> String {
        wait_for(&format!("a comment with {text:?}"), || {
            self.world().answers(pull).into_iter().find(|answer| answer.contains(text))
        })
    }
}
