//! Tracks when a pull's comments need reading, and which commit a command means.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::{Comment, Pull};
use serde::{Deserialize, Serialize};

/// A forge's timestamps are in whole seconds, so a second comment in the same second shows no new
/// activity. Comments are read once more after this delay.
const SETTLING: Duration = Duration::from_secs(2);
/// For so long after a push, a reviewer's open page may still show the commit before it.
const STALE_PAGE: Duration = Duration::from_mins(10);
const MIN_PREFIX: usize = 7;

/// A cursor is stored as JSON, so its names are a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// Comments up to this id have been dealt with.
    last_comment: u64,
    /// The reviews that have been dealt with. A review gets its id when it is begun, so a
    /// high-water mark would miss some.
    #[serde(skip_serializing_if = "Option::is_none")]
    reviews: Option<BTreeSet<u64>>,
    /// Strangers are answered once on each pull, so that they cannot spend our rate limit.
    pub has_refused_a_stranger: bool,
    /// The head just before the comments were last read. So it is older than every later comment.
    head: String,
    head_moved_at: Option<Timestamp>,
    activity: String,
    changed_at: Timestamp,
    read_at: Timestamp,
}

impl Cursor {
    pub fn is_behind(&self, pull: &Pull) -> bool {
        // A last reading from before the change means that the clock was set back.
        self.has_changed(pull)
            || (self.changed_at..self.changed_at + SETTLING).contains(&self.read_at)
    }

    pub fn is_new(&self) -> bool {
        self.head.is_empty()
    }

    fn has_changed(&self, pull: &Pull) -> bool {
        (&self.head, &self.activity) != (&pull.head, &pull.activity)
    }

    pub fn is_unread(&self, comment: &Comment) -> bool {
        match &self.reviews {
            _ if !comment.is_review => comment.id > self.last_comment,
            Some(read) => !read.contains(&comment.id),
            // The first release read no review, and an old one's command must not act now.
            None => comment.created_at + SETTLING >= self.read_at,
        }
    }

    /// Marks one comment as handled, so that a failure at a later comment does not repeat it.
    pub fn note(&mut self, comment: &Comment) {
        match &mut self.reviews {
            _ if !comment.is_review => self.last_comment = self.last_comment.max(comment.id),
            Some(read) => read.extend([comment.id]),
            None => {}
        }
    }

    /// `pull` was listed before all its comments were read at `now`.
    pub fn advance(&mut self, pull: &Pull, comments: &[Comment], now: Timestamp) {
        if self.has_changed(pull) {
            self.changed_at = now;
        }
        if !self.is_new() && self.head != pull.head {
            self.head_moved_at = Some(now);
        }
        (self.head, self.activity, self.read_at) = (pull.head.clone(), pull.activity.clone(), now);
        self.reviews.get_or_insert_default();
        comments.iter().for_each(|comment| self.note(comment));
    }

    /// Checks that the pull's head is what the comment's writer saw. The error says why it may not
    /// be.
    pub fn pin(
        &self,
        pull: &Pull,
        comment: &Comment,
        named: Option<&str>,
    ) -> Result<(), &'static str> {
        match named.map(str::to_ascii_lowercase) {
            Some(named) if named == pull.head => Ok(()),
            Some(named) if !pull.head.starts_with(&named) => {
                Err("that commit is not the pull's head")
            }
            // Making two commits whose ids start alike takes seconds.
            _ if !pull.author_can_write => {
                Err("a pull from someone without write access needs its commit's full id")
            }
            Some(named) if named.len() >= MIN_PREFIX => Ok(()),
            Some(_) => Err("a commit's id needs 7 digits or more"),
            None if self.head != pull.head => Err("the head may be newer than the comment"),
            None if comment.author.id != pull.author.id
                && self.head_moved_at.is_some_and(|at| comment.created_at < at + STALE_PAGE) =>
            {
                Err("the head moved shortly before the comment")
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use nodewell_forge::User;

    use super::*;

    const AUTHOR: i64 = 1;
    const REVIEWER: i64 = 2;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn pull(digit: &str) -> Pull {
        Pull {
            id: "7".into(),
            title: String::new(),
            description: String::new(),
            base_ref: String::new(),
            head_ref: String::new(),
            head: digit.repeat(40),
            own_branch: None,
            author: User { id: AUTHOR, ..User::default() },
            author_can_write: true,
            is_draft: false,
            activity: String::new(),
        }
    }

    fn comment(id: i64, second: i64) -> Comment {
        let author = User { id, ..User::default() };
        Comment { id: 1, is_review: false, author, text: String::new(), created_at: at(second) }
    }

    #[test]
    fn with_no_commit_named_the_head_must_be_older_than_the_comment() {
        let mut cursor = Cursor::default();
        assert!(cursor.pin(&pull("a"), &comment(AUTHOR, 9), None).is_err());
        cursor.advance(&pull("a"), &[], at(10));
        assert!(cursor.pin(&pull("a"), &comment(REVIEWER, 11), None).is_ok());
        assert!(cursor.pin(&pull("b"), &comment(AUTHOR, 11), None).is_err());
        cursor.advance(&pull("b"), &[], at(20));
        assert!(cursor.pin(&pull("b"), &comment(AUTHOR, 21), None).is_ok());
        assert!(cursor.pin(&pull("b"), &comment(REVIEWER, 619), None).is_err());
        assert!(cursor.pin(&pull("b"), &comment(REVIEWER, 620), None).is_ok());
    }

    #[test]
    fn a_strangers_pull_needs_the_whole_id() {
        let (own, strangers) = (pull("a"), Pull { author_can_write: false, ..pull("a") });
        let mut cursor = Cursor::default();
        cursor.advance(&own, &[], at(10));
        let pins = |pull, named: &str| {
            let named = Some(named).filter(|named| !named.is_empty());
            cursor.pin(pull, &comment(REVIEWER, 9_999), named).is_ok()
        };
        let names = ["", "aaaaaa", "AAAAAAA", &"a".repeat(39), &"a".repeat(40), &"b".repeat(40)];
        assert_eq!(names.map(|named| pins(&own, named)), [true, false, true, true, true, false]);
        assert_eq!(names.map(|it| pins(&strangers, it)), [false, false, false, false, true, false]);
    }

    #[test]
    fn comments_are_read_once_more_after_the_second_of_a_change() {
        let mut cursor = Cursor::default();
        cursor.advance(&pull("a"), &[], at(10));
        assert!(cursor.is_behind(&pull("a")));
        cursor.advance(&pull("a"), &[], at(25));
        assert!(!cursor.is_behind(&pull("a")));
        assert!(cursor.is_behind(&Pull { activity: "later".into(), ..pull("a") }));
    }

    #[test]
    fn a_review_is_read_once_whatever_its_id_and_not_at_all_from_before_an_upgrade() {
        let review = |id, second| Comment { id, is_review: true, ..comment(REVIEWER, second) };
        let mut cursor = Cursor { read_at: at(100), ..Cursor::default() };
        assert_eq!([review(7, 50), review(8, 101)].map(|it| cursor.is_unread(&it)), [false, true]);
        cursor.advance(&pull("a"), &[review(7, 50), review(8, 101)], at(110));
        assert_eq!([7, 8, 3].map(|id| cursor.is_unread(&review(id, 120))), [false, false, true]);
        assert!(cursor.is_unread(&comment(REVIEWER, 120)));
    }

    #[test]
    fn a_cursor_of_format_1_is_read() {
        let stored = serde_json::json!({
            "last_comment": 3, "has_refused_a_stranger": true, "head": "a", "activity": "x",
            "head_moved_at": at(1), "changed_at": at(2), "read_at": at(3),
        });
        assert_eq!(serde_json::json!(Cursor::deserialize(&stored).unwrap()), stored);
    }
}
