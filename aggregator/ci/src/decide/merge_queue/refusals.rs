//! Handles refused pushes. The remote may refuse one pull, as for a protected file, or every pull.
//!
//! A pull is ejected when it is refused alone, another lands, and it is refused again. Without that
//! last try, fixing the account's rights would eject every pull but the first.

use jiff::Timestamp;

use super::branch_state::{BranchState, Candidate, Refusal, doubled, is_ahead};
use super::machine::{Action, Ejection, Rules, Step};
use crate::model::ids::EntryId;

impl BranchState {
    /// `entries` are those that were in the push.
    pub fn refused(
        &mut self,
        entries: &[EntryId],
        why: String,
        rules: &Rules,
        now: Timestamp,
    ) -> Vec<Action> {
        // The next try is built anew, since the operator may have given the queue a key meanwhile.
        let mut actions = Vec::from_iter(self.batch.take().map(Action::Discard));
        match entries {
            [] => self.back_off(why, rules, now),
            [entry] => {
                self.suspects.retain(|suspect| suspect != entry);
                let Some(own) = self.candidates.iter_mut().find(|it| it.entry == *entry) else {
                    return actions;
                };
                if own.refusal.as_ref().is_some_and(|earlier| earlier.is_overtaken) {
                    actions.extend(self.eject(entry, Ejection::Refused(why)));
                } else {
                    let count = own.refusal.as_ref().map_or(0, |earlier| earlier.count);
                    let next_try = now + doubled(rules.first_pause, count);
                    own.refusal =
                        Some(Refusal { why, count: count + 1, next_try, is_overtaken: false });
                }
            }
            _ => {
                self.end_bisection();
                self.suspects = entries.to_vec();
            }
        }
        actions
    }

    pub(super) fn overtake_the_refused(&mut self) {
        for refusal in self.candidates.iter_mut().filter_map(|it| it.refusal.as_mut()) {
            refusal.is_overtaken = true;
        }
    }
}

impl Step<'_> {
    /// Whether the entry may be pushed now.
    pub(super) fn is_due(&self, candidate: &Candidate) -> bool {
        let is_resting = |it: &Refusal| {
            !it.is_overtaken && is_ahead(it.next_try, self.rules.first_pause, self.now)
        };
        candidate.held.is_none() && !candidate.refusal.as_ref().is_some_and(is_resting)
    }
}

/// A refused entry is tried alone: at once if it was overtaken, and else when no other is ready.
pub(super) fn next_alone(due: &[Candidate]) -> Option<&Candidate> {
    let refused = due.iter().filter_map(|it| Some((it, it.refusal.as_ref()?)));
    let (first, refusal) = refused.min_by_key(|(_, it)| (!it.is_overtaken, it.next_try))?;
    (refusal.is_overtaken || due.iter().all(|it| it.refusal.is_some())).then_some(first)
}
