//! Runs on a real cluster, beside kubectl. The parts are `start`, `steps`, `verdict`, `cache`, `log`, `load`,
//! `growth`, and with an object store `store`, `store-start` and `cells`.

mod bare;
mod cache;
mod cells;
mod growth;
mod latency;
mod load;
mod log;
mod tail;
mod verdict;

fn main() {
    nodewell_tests::bench::run_parts(&[
        ("start", &latency::start),
        ("steps", &latency::further_steps),
        ("verdict", &verdict::red_beside_green),
        ("cache", &cache::restore),
        ("store", &cache::restore_from_a_store),
        ("store-start", &latency::start_with_a_store),
        ("cells", &cells::share_one_checkout),
        ("log", &log::masking),
        ("load", &load::many_runs),
        ("growth", &growth::cost_follows_the_work),
    ]);
}
