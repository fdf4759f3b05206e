//! Reads the new comments on open pulls, and handles their commands in the order of writing.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Comment, Forge, Pull};

use super::commands::Request;
use super::poll::Poll;
use crate::decide::commands::command;
use crate::decide::commands::cursor::Cursor;
use crate::error::Result;
use crate::handles::{Queue, Runs};
use crate::model::pull::OpenPull;

/// The limit keeps the first poll of a busy repository short.
const MAX_PULLS_IN_A_POLL: usize = 30;
/// How far a forge's clock may be behind ours.
const CLOCK_SLACK: Duration = Duration::from_mins(1);

struct Unread {
    pull: Pull,
    /// All the pull's comments, both read and unread.
    comments: Vec<Comment>,
    cursor: Cursor,
    read_at: Timestamp,
}

/// `open` must have been listed before this call. What fails is done at the next poll.
pub async fn handle_new(
    poll: &Poll<'_>,
    (runs, queue): (&Runs, &Queue),
    open: &[OpenPull],
) -> Result<()> {
    let Some(forge) = poll.repo.forge.as_deref() else { return Ok(()) };
    let since = first_read(poll).await? - CLOCK_SLACK;
    let (unread, first_error) = read(poll, forge, open).await?;
    let mut in_order: Vec<_> = unread
        .iter()
        .flat_map(|it| {
            it.comments
                .iter()
                .filter(|comment| it.cursor.is_unread(comment))
                .map(|comment| (comment, &it.pull))
        })
        .collect();
    in_order.sort_by_key(|(comment, _)| (comment.created_at, comment.id));
    for (comment, pull) in in_order {
        let commands = command::parse(&comment.text);
        if comment.created_at < since || commands.is_empty() {
            continue;
        }
        // Fetch the pull again, since its head may have moved just before the comment.
        let Some(pull) = forge.open_pull(&pull.id).await? else { continue };
        if !(Request { poll, runs, queue, pull: &pull, comment }).handle(forge, &commands).await? {
            return Ok(());
        }
    }
    if !unread.is_empty() {
        let repo = poll.repo.name.clone();
        let saving = poll.db.write(move |write| {
            unread.iter().try_for_each(|Unread { pull, comments, read_at, .. }| {
                write.edit_cursor(&repo, &(&pull.id).into(), |it| {
                    it.advance(pull, comments, *read_at)
                })
            })
        });
        saving.await?;
    }
    first_error.map_or(Ok(()), |error| Err(error.into()))
}

/// When the repository's comments were first read. A time ahead comes from a clock that was wrong.
async fn first_read(poll: &Poll<'_>) -> Result<Timestamp> {
    let (repo, now) = (poll.repo.name.clone(), Timestamp::now());
    match poll.db.read(|store| store.comments_since(&repo))? {
        Some(since) if since <= now => Ok(since),
        _ => poll.db.write(move |write| write.set_comments_since(&repo, now).map(|()| now)).await,
    }
}

async fn read(
    poll: &Poll<'_>,
    forge: &dyn Forge,
    open: &[OpenPull],
) -> Result<(Vec<Unread>, Option<nodewell_forge::Error>)> {
    let mut behind = Vec::new();
    for (id, pull) in open.iter().rev().filter_map(|it| Some((&it.id, it.on_forge.as_ref()?))) {
        let cursor = poll.db.read(|store| store.cursor(&poll.repo.name, id))?;
        behind.extend(cursor.is_behind(pull).then_some((pull, cursor)));
    }
    behind.sort_by_key(|(_, cursor)| cursor.is_new());
    let (mut unread, mut errors) = (Vec::new(), Vec::new());
    for (pull, cursor) in behind.into_iter().take(MAX_PULLS_IN_A_POLL) {
        let read_at = Timestamp::now();
        match forge.comments(&pull.id).await {
            Ok(comments) => unread.push(Unread { pull: pull.clone(), comments, cursor, read_at }),
            Err(error) => errors.push(error),
        }
        // One error may be specific to its pull. Two mean that the forge is failing.
        if errors.len() > 1 {
            break;
        }
    }
    Ok((unread, errors.into_iter().next()))
}
