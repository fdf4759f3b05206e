//! A real Gitea. Each test has an organization of its own, with a private, protected repository.

mod aggregator;
mod api;
mod connect;
mod doctor;
mod network;
mod project;
mod queue;
mod rules;
