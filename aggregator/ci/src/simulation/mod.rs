//! A seeded simulation of pushes, retries, cancels, crashes and restores, through the real planner
//! and state machine.
//!
//! Each rule of `docs/pipelines.md` is asserted against a model of git trees and of what is
//! deployed, which knows nothing of our rows. `SIMULATION_SEEDS` sets how many seeds are tried.

mod disk;
mod git;
mod rules;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::world::{OldRule, World};
use crate::store::{Store, Transaction};

const SEEDS: u64 = 600;

#[test]
fn no_sequence_of_events_breaks_a_rule() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(SEEDS, |text| text.parse().unwrap());
    let mut seen = BTreeMap::<_, u64>::new();
    for seed in 0..seeds {
        let played = catch_unwind(|| World::new(seed, None, None).play());
        let events = played.unwrap_or_else(|_| panic!("seed {seed} broke a rule"));
        events.into_iter().for_each(|event| *seen.entry(event).or_default() += 1);
    }
    println!("{seeds} seeds: {seen:#?}");
    for event in world::EVENTS {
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
fn each_rule_of_the_first_release_is_caught() {
    for (rule, broken) in [
        (OldRule::SkipByTheLastPush, "Skip"),
        (OldRule::SkipsHideTheirAfter, "After"),
        (OldRule::DeploysAreNotOrdered, "Order"),
        (OldRule::OneRunForACommit, "Convergence"),
        (OldRule::RestoresGoOn, "Restore"),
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
