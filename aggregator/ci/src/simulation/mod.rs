//! A seeded simulation of pushes, ticks, retries, cancels, crashes and restores, through the real
//! planner and state machine.
//!
//! Each rule of `docs/pipelines.md` is asserted against a model of git trees and of what is
//! deployed, which knows nothing of our rows. `SIMULATION_SEEDS` is a count of seeds, or a range
//! such as `7..8`. One seed alone prints each input and the runs that it changes.

mod disk;
mod git;
mod order;
mod rules;
mod workflow;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::world::{World, WrongRule};
use crate::store::{Store, Transaction};

const SEEDS: u64 = 600;

#[test]
fn no_sequence_of_events_breaks_a_rule() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(0..SEEDS, |text| {
        let (first, end) = text.split_once("..").unwrap_or(("0", &text));
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (mut seen, mut broken) = (BTreeMap::<_, u64>::new(), Vec::new());
    let is_traced = seeds.end == seeds.start + 1;
    for seed in seeds.clone() {
        match catch_unwind(|| World::new(seed, None, None).traced(is_traced).play()) {
            Ok(events) => events.into_iter().for_each(|it| *seen.entry(it).or_default() += 1),
            Err(_) => {
                println!("seed {seed} broke a rule");
                broken.push(seed);
            }
        }
    }
    println!("seeds {seeds:?}: {seen:#?}");
    assert!(broken.is_empty(), "these seeds broke a rule: {broken:?}");
    for event in world::EVENTS.iter().filter(|_| !is_traced) {
        assert!(seen.get(event).is_some_and(|count| *count >= 5), "too few of: {event}");
    }
}

/// The store also cleans up, and the simulation's own disk does not.
#[test]
fn the_store_gives_the_machine_the_same_state_whatever_it_has_cleaned_up() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..25 {
        let (store, _) = Store::open(&folder.path().join(seed.to_string())).unwrap();
        let (events, _) =
            Transaction::run(&store, |write| Ok(World::new(seed, None, Some(write)).play()))
                .unwrap();
        assert!(!events.is_empty());
    }
}

#[test]
fn each_wrong_rule_is_caught() {
    for (rule, broken) in [
        (WrongRule::SkipByTheLastPush, "Skip"),
        (WrongRule::SkipsHideTheirAfter, "After"),
        (WrongRule::DeploysAreNotOrdered, "Order"),
        (WrongRule::OneRunForACommit, "Convergence"),
        (WrongRule::RestoresGoOn, "Restore"),
        (WrongRule::EachRefHasItsOwnNames, "Concurrency"),
        (WrongRule::ConditionsAreIgnored, "If"),
        (WrongRule::TicksJustifyAnySkip, "Skip"),
    ] {
        let is_caught = (0..SEEDS).any(|seed| {
            let played =
                catch_unwind(AssertUnwindSafe(|| World::new(seed, Some(rule), None).play()));
            played.is_err_and(|why| {
                why.downcast_ref::<String>().is_some_and(|it| it.starts_with(broken))
            })
        });
        assert!(is_caught, "{rule:?} breaks no rule of {broken}");
    }
}
