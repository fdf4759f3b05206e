//! Whether a test's failures fall on some nodes more than chance explains: Fisher's exact test.

use std::collections::{HashMap, HashSet};

use super::history::{AttemptContext, Outcome};

/// A node may have broken at any time, so each of this many latest failures is tried as the start.
const MAX_STARTS: usize = 30;
/// The suspect nodes must fail at least `MIN_SHARE` of their runs, and the others at most
/// `MAX_SHARE_ELSEWHERE`.
const MIN_SHARE: f64 = 0.6;
const MAX_SHARE_ELSEWHERE: f64 = 0.1;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub failed: u32,
    pub all: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Concentration {
    pub there: Tally,
    pub elsewhere: Tally,
    /// The p-value: how likely it is that so many of the failures would fall there by chance.
    pub chance: f64,
}

/// A broken branch fails until it is mended, so its failures on one node count once between passes.
pub fn independent<'a>(outcomes: &[Outcome<'a>]) -> Vec<Outcome<'a>> {
    let mut failing = HashMap::<_, HashSet<_>>::new();
    let is_news = |Outcome { context, passed }: &Outcome<'a>| {
        if *passed {
            failing.remove(&context.full_ref);
        }
        *passed || failing.entry(&context.full_ref).or_default().insert(&context.node)
    };
    outcomes.iter().copied().filter(is_news).collect()
}

/// Only runs since the first of the failures are compared, since the code may have broken then.
pub fn measure<'a>(
    oldest_first: impl DoubleEndedIterator<Item = &'a Outcome<'a>>,
    is_there: impl Fn(&AttemptContext) -> bool,
) -> Option<Concentration> {
    let (mut so_far, mut strongest) = (Concentration::default(), None::<Concentration>);
    for Outcome { context, passed } in oldest_first.rev() {
        let is_there = is_there(context);
        let tally = if is_there { &mut so_far.there } else { &mut so_far.elsewhere };
        (tally.failed, tally.all) = (tally.failed + u32::from(!passed), tally.all + 1);
        let Concentration { there, elsewhere, .. } = so_far;
        if there.failed as usize > MAX_STARTS {
            break;
        }
        let is_lopsided = there.share() >= MIN_SHARE && elsewhere.share() <= MAX_SHARE_ELSEWHERE;
        if is_there && !passed && there.failed > 1 && is_lopsided {
            let chance = fisher(there, elsewhere);
            if strongest.is_none_or(|it| chance < it.chance) {
                strongest = Some(Concentration { chance, ..so_far });
            }
        }
    }
    strongest
}

impl Tally {
    /// With no runs the share is NaN, which fails every comparison.
    fn share(self) -> f64 {
        f64::from(self.failed) / f64::from(self.all)
    }
}

fn fisher(there: Tally, elsewhere: Tally) -> f64 {
    let failed = there.failed + elsewhere.failed;
    let all_ways = ln_choose(there.all + elsewhere.all, failed);
    let ways = |count| ln_choose(there.all, count) + ln_choose(elsewhere.all, failed - count);
    (there.failed..=failed.min(there.all)).map(|count| (ways(count) - all_ways).exp()).sum()
}

fn ln_choose(from: u32, count: u32) -> f64 {
    (0..count).map(|taken| (f64::from(from - taken) / f64::from(taken + 1)).ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lady_tasting_tea_guesses_as_in_the_book() {
        let cups = |failed| Tally { failed, all: 4 };
        assert!((fisher(cups(4), cups(0)) - 1.0 / 70.0).abs() < 1e-12);
        assert!((fisher(cups(3), cups(1)) - 17.0 / 70.0).abs() < 1e-12);
    }
}
