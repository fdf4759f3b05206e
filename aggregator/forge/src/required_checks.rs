//! The checks of other services that a branch requires. The queue judges nodewell's own itself.

use crate::{CONTEXT_PREFIX, Reviews, State, Status};

/// Judges the statuses that `is_it` picks: an error if one is unmet, else whether there are any.
pub fn judge(statuses: &[Status], is_it: impl Fn(&str) -> bool) -> Result<bool, Reviews> {
    let matching = || statuses.iter().filter(|status| is_it(&status.context));
    // Gitea's `warning` and `skipped` are read as cancelled, and it lets both pass.
    let is_unmet = |status: &&Status| {
        !is_ours(&status.context) && !matches!(status.state, State::Success | State::Cancelled)
    };
    match matching().find(is_unmet) {
        Some(status) => Err(unmet(&status.context)),
        None => Ok(matching().next().is_some()),
    }
}

pub fn is_ours(context: &str) -> bool {
    context.starts_with(CONTEXT_PREFIX)
}

pub fn unmet(context: &str) -> Reviews {
    Reviews::Unmet(format!("the required check {context:?} has not passed"))
}
