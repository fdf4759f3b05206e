//! Reads the new comments on open pulls, and has their commands obeyed in the order of writing.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Comment, Error, Forge, Pull};

use super::command;
use super::obey::Order;
use crate::RequestError;
use crate::pulls::OpenPull;
use crate::service::Ci;
use crate::settings::Repo;
use crate::store;

/// So that first sight of a busy repository does not hold up its pushes.
const MOST_PULLS_IN_A_POLL: usize = 30;
/// For a forge whose clock is behind ours.
const CLOCK_SLACK: Duration = Duration::from_mins(1);

struct Unread<'a> {
    pull: &'a Pull,
    comments: Vec<Comment>,
    read_at: Timestamp,
}

impl Ci {
    /// `open` must have been listed before this call. What fails is done at the next poll.
    pub(crate) async fn obey_comments(
        &self,
        repo: &Repo,
        open: &[OpenPull],
    ) -> Result<(), RequestError> {
        let Some(forge) = repo.forge.as_deref() else { return Ok(()) };
        let since = self.state().store.comments_since(&repo.name, Timestamp::now())? - CLOCK_SLACK;
        let (unread, first_error) = self.read_comments(repo, forge, open).await?;
        let mut in_order: Vec<_> = unread
            .iter()
            .flat_map(|it| it.comments.iter().map(|comment| (comment, it.pull)))
            .collect();
        in_order.sort_by_key(|(comment, _)| comment.id);
        for (comment, pull) in in_order {
            let commands = command::parse(&comment.text);
            if comment.created_at < since || commands.is_empty() {
                continue;
            }
            // Asked again, since the head may have moved just before the comment.
            let Some(pull) = forge.open_pull(&pull.id).await? else { continue };
            let order = Order { ci: self, repo, pull: &pull, comment };
            if !order.obey(forge, &commands).await? {
                return Ok(());
            }
        }
        let store = &self.state().store;
        store.atomically(|| {
            unread.iter().try_for_each(|Unread { pull, comments, read_at }| {
                let last = comments.last().map_or(0, |comment| comment.id);
                store.edit_bookmark(&repo.name, &pull.id, |it| it.advance(pull, last, *read_at))
            })
        })?;
        first_error.map_or(Ok(()), |error| Err(error.into()))
    }

    async fn read_comments<'a>(
        &self,
        repo: &Repo,
        forge: &dyn Forge,
        open: &'a [OpenPull],
    ) -> store::Result<(Vec<Unread<'a>>, Option<Error>)> {
        let mut behind = Vec::new();
        for pull in open.iter().rev().filter_map(|pull| pull.on_forge.as_ref()) {
            let bookmark = self.state().store.bookmark(&repo.name, &pull.id)?;
            behind.extend(bookmark.is_behind(pull).then_some((pull, bookmark)));
        }
        behind.sort_by_key(|(_, bookmark)| bookmark.is_new());
        let (mut unread, mut errors) = (Vec::new(), Vec::new());
        for (pull, bookmark) in behind.into_iter().take(MOST_PULLS_IN_A_POLL) {
            let read_at = Timestamp::now();
            match forge.comments(&pull.id).await {
                Ok(mut comments) => {
                    comments.retain(|comment| comment.id > bookmark.last_comment);
                    unread.push(Unread { pull, comments, read_at });
                }
                Err(error) => errors.push(error),
            }
            // One may be that pull's own trouble. Two are the forge's.
            if errors.len() > 1 {
                break;
            }
        }
        Ok((unread, errors.into_iter().next()))
    }
}
