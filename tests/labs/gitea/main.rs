//! A real Gitea. Each test has an organization of its own, with a private, protected repository.

mod api;
mod project;
mod queue;
