//! The dashboard in a real Chromium. Every test fails on an error in the browser's console.

mod browser;
mod first_start;
mod history;
mod hosts;
mod journey;
mod large;
mod look;
mod pages;
mod pipelines;
mod queue;
mod red_runs;
mod scene;
