//! Runs on a real cluster, beside kubectl. The parts are `start`, `steps`, `cache`, `log`, `load`
//! and `growth`.

mod bare;
mod cache;
mod growth;
mod latency;
mod load;
mod log;
mod tail;

fn main() {
    nodewell_tests::bench::run_parts(&[
        ("start", &latency::start),
        ("steps", &latency::further_steps),
        ("cache", &cache::restore),
        ("log", &log::masking),
        ("load", &load::many_runs),
        ("growth", &growth::cost_follows_the_work),
    ]);
}
