//! A real Gitea. Each test has an organization of its own, with a private, protected repository.

mod aggregator;
mod api;
#[path = "../browser/browser.rs"]
mod browser;
mod connect;
mod developers;
mod doctor;
#[path = "../browser/look.rs"]
mod look;
mod network;
mod project;
mod queue;
mod rules;
