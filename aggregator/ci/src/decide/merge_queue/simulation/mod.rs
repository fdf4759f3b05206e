//! Drives a queue through a simulated repository, and checks its invariants at every action.

mod driver;
mod model;

use self::model::{Change, Simulation};

const SEEDS: u64 = 300;

#[test]
fn the_promises_hold_through_pushes_flakes_red_bases_removals_and_crashes() {
    let mut seen = std::collections::BTreeMap::new();
    for seed in 0..SEEDS {
        let mut simulation = Simulation::new(seed);
        simulation.is_stormy = true;
        for _ in 0..150 {
            simulation.poll();
        }
        simulation.is_stormy = false;
        simulation.settle();
        for event in simulation.events {
            *seen.entry(event).or_insert(0) += 1;
        }
    }
    for event in [
        "landed",
        "guilty",
        "conflict",
        "pre-flight",
        "refused",
        "moved",
        "closed",
        "removed",
        "flake",
        "red base",
        "fix landed on a red base",
        "paused by errors",
        "lost the swap",
        "the swap's answer was lost",
        "removal refused",
    ] {
        assert!(seen.get(event) >= Some(&10), "{event} is hardly simulated: {seen:?}");
    }
}

#[test]
fn one_bad_pull_among_sixteen_costs_at_most_nine_batches() {
    for bad in 0..16 {
        let mut simulation = Simulation::new(0);
        for index in 0..16 {
            simulation.open_and_queue(Change { fails: index == bad, ..Change::default() });
        }
        simulation.settle();
        let count = |event| simulation.events.iter().filter(|it| **it == event).count();
        assert_eq!((count("landed"), count("guilty")), (15, 1));
        assert!(count("batch") <= 9, "pull {bad} cost {} batches", count("batch"));
    }
}

#[test]
fn a_remote_that_refuses_every_push_pauses_the_queue_and_ejects_nobody() {
    for pulls in [1, 2, 16] {
        let mut simulation = Simulation::new(0);
        (0..pulls).for_each(|_| simulation.open_and_queue(Change::default()));
        simulation.refuses_all = true;
        (0..30).for_each(|_| simulation.poll());
        for _ in 0..300 {
            simulation.poll();
            assert_eq!(simulation.queue.pause().unwrap(), "every push is refused: declined");
        }
        let batches = simulation.events.iter().filter(|it| **it == "batch").count();
        assert!(batches < 15 * pulls, "{pulls} pulls cost {batches} batches in 330 polls");
        simulation.refuses_all = false;
        simulation.settle();
        assert!(simulation.commits[simulation.base].changes.is_superset(&(0..pulls).collect()));
    }
}
