//! Caches the reviews of queued pulls, since each lookup costs several requests.
//!
//! A review changes the pull's entry in the forge's list, so an unchanged pull is seldom looked up.

use std::collections::HashMap;

use nodewell_forge::{Error, Forge, Pull, Reviews, Style};

use crate::decide::merge_queue::branch_state::BranchState;
use crate::error::Result;
use crate::model::ids::{EntryId, RefName};

const MAX_LOOKUPS_IN_A_POLL: u32 = 10;
/// A change to the branch's rules shows on no pull, so one waiting pull is refreshed every so many
/// polls.
const POLLS_BETWEEN_TURNS: u64 = 4;

/// Losing this cache costs only requests.
#[derive(Default)]
pub struct ReviewCache {
    answers: HashMap<EntryId, Answer>,
    polls: u64,
    lookups: u32,
    /// A lookup was put off until the next poll.
    pub is_behind: bool,
}

struct Answer {
    reviews: Reviews,
    /// The pull's activity stamp at the lookup. `None` once the answer is due for a refresh.
    activity: Option<String>,
    poll: u64,
}

impl ReviewCache {
    /// A webhook about a pull refreshes the oldest waiting answer at once.
    pub fn begin_poll(&mut self, queues: &[(RefName, BranchState)], has_webhook: bool) {
        (self.polls, self.lookups, self.is_behind) = (self.polls + 1, 0, false);
        self.answers
            .retain(|entry, _| queues.iter().any(|(_, queue)| queue.candidate(entry).is_some()));
        let waiting = self.answers.values_mut().filter(|answer| answer.reviews != Reviews::Met);
        if (has_webhook || self.polls.is_multiple_of(POLLS_BETWEEN_TURNS))
            && let Some(oldest) = waiting.min_by_key(|answer| answer.poll)
        {
            oldest.activity = None;
        }
    }

    /// The pull is about to land, so no earlier answer will do.
    pub fn forget(&mut self, entry: &EntryId) {
        self.answers.remove(entry);
    }

    /// Why the pull may not land yet. A pull in a batch is exempt from the limit on lookups.
    pub async fn missing(
        &mut self,
        forge: &dyn Forge,
        (entry, pull): (&EntryId, &Pull),
        style: Style,
        is_in_batch: bool,
    ) -> Result<Option<String>> {
        if self.answers.get(entry).is_none_or(|it| it.activity.as_ref() != Some(&pull.activity)) {
            if is_in_batch || self.lookups < MAX_LOOKUPS_IN_A_POLL {
                self.lookups += 1;
                let reviews = look_up(forge, pull, style, is_in_batch).await?;
                let activity = Some(pull.activity.clone());
                self.answers.insert(entry.clone(), Answer { reviews, activity, poll: self.polls });
            } else {
                self.is_behind = true;
            }
        }
        Ok(match self.answers.get(entry).map(|answer| &answer.reviews) {
            Some(Reviews::Met) => None,
            Some(Reviews::Unmet(why)) => Some(why.clone()),
            None => Some("its reviews are being looked up".to_owned()),
        })
    }
}

async fn look_up(
    forge: &dyn Forge,
    pull: &Pull,
    style: Style,
    is_in_batch: bool,
) -> Result<Reviews> {
    let reviews = match forge.reviews(pull, style).await {
        // If the forge refuses the lookup, only this pull waits.
        Err(why @ (Error::Denied(_) | Error::NotFound(_) | Error::Rejected(_))) => {
            Reviews::Unmet(format!("the queue cannot check its base's rules: {why}"))
        }
        reviews => reviews?,
    };
    // Since the pulls were listed, the landing of its parent may have given it a new base.
    let is_same = |now: Pull| (&now.head, &now.base_ref) == (&pull.head, &pull.base_ref);
    if is_in_batch
        && reviews == Reviews::Met
        && !forge.open_pull(&pull.id).await?.is_some_and(is_same)
    {
        return Ok(Reviews::Unmet("its head or its base has just changed".to_owned()));
    }
    Ok(reviews)
}
