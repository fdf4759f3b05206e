//! The messages in the outbox, and their texts.

use nodewell_forge::{Landing, Marked, State, Status};
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use super::ids::{PullId, RunId};

/// Starts the hidden first line of each of our comments.
pub const SIGNATURE: &str = "<!-- nodewell ";
/// GitHub takes 65,536 characters, and the others more.
const MAX_COMMENT_BYTES: usize = 60_000;

/// A message is stored as JSON, so these names are a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Message {
    /// The run's status is worked out when it is sent, so an old one never overtakes a new one.
    Run {
        id: RunId,
    },
    Queue {
        pull: PullId,
        head: Sha,
        state: State,
        description: String,
    },
    /// `mark` is an idempotency key: a retry looks for it before posting the comment again.
    Comment {
        pull: PullId,
        text: String,
        mark: String,
    },
    /// This becomes a comment once the forge has said which pull landed the commit.
    AboutCommit {
        commit: Sha,
        text: String,
    },
    Landed {
        pull: PullId,
        landing: Landing,
    },
}

impl Message {
    pub fn comment(pull: &PullId, markdown: String) -> Self {
        Self::Comment { pull: pull.clone(), text: markdown, mark: nodewell_base::random_id(12) }
    }
}

pub fn queue_status(state: State, description: &str) -> Status {
    Status { context: "nodewell/queue".into(), state, description: description.into(), url: None }
}

pub fn signature(mark: &str) -> String {
    format!("{SIGNATURE}{mark} -->")
}

pub fn signed(text: &str, mark: &str) -> String {
    format!("{}\n\n{}", signature(mark), &text[..text.floor_char_boundary(MAX_COMMENT_BYTES)])
}

/// A comment for a landed pull that the forge does not show as merged.
pub fn landing_comment(Landing { head, commit, .. }: &Landing, marked: Marked) -> Option<String> {
    match marked {
        Marked::Merged => None,
        Marked::Closed => Some(format!(
            "Landed as {commit} through the merge queue. \
             It shows as closed, since the forge would not mark it merged."
        )),
        Marked::Blocked => Some(format!(
            "Landed as {commit} through the merge queue. \
             It stays open, since an open issue blocks it now."
        )),
        Marked::LeftOpen => Some(format!(
            "{head} landed as {commit} through the merge queue. \
             What was pushed since did not, so this stays open."
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_of_format_1_are_read() {
        let head = "a".repeat(40);
        let stored = format!(
            r#"[{{"kind":"run","id":"r1"}},
            {{"kind":"queue","pull":"7","head":"{head}","state":"pending","description":"d"}},
            {{"kind":"comment","pull":"7","text":"t","mark":"m"}},
            {{"kind":"landed","pull":"7",
              "landing":{{"head":"a","commit":"b","is_squashed":true}}}}]"#
        );
        let messages: Vec<Message> = serde_json::from_str(&stored).unwrap();
        assert_eq!(serde_json::json!(messages), stored.parse::<serde_json::Value>().unwrap());
    }
}
