//! Parses the commands in a comment.

use pulldown_cmark::{Event, Parser, Tag};

use crate::model::message::SIGNATURE;

const MAX_IN_A_COMMENT: usize = 5;

pub const HELP: &str = "The commands are `/nodewell queue [COMMIT]`, `/nodewell remove`, \
                        `/nodewell approve COMMIT` and `/nodewell retry [WORKFLOW]`.";

#[derive(Debug, PartialEq)]
pub enum Command {
    Queue { commit: Option<String> },
    Remove,
    Approve { commit: Option<String> },
    Retry { workflow: Option<String> },
    Unknown,
}

/// A command is a line of its own. One in a quote, in code or in an HTML comment is ignored.
pub fn parse(comment: &str) -> Vec<Command> {
    // Our own comments come from an account with write access, and quote a stranger's output.
    if comment.contains(SIGNATURE) {
        return Vec::new();
    }
    let comment = nodewell_base::text_file::decode(comment.as_bytes()).unwrap_or_default();
    let mut commands = Vec::new();
    let mut open = Vec::new();
    for (event, range) in Parser::new(&comment).into_offset_iter() {
        match event {
            Event::Start(tag) => open.push(tag),
            Event::End(_) => drop(open.pop()),
            Event::Text(_) if is_spoken(&open) && is_line_start(&comment, range.start) => {
                let line = comment[range.start..].lines().next().unwrap_or_default();
                let words: Vec<_> =
                    line.split_whitespace().map(|it| it.trim_matches('`')).collect();
                if let ["/nodewell", words @ ..] = &words[..] {
                    commands.push(Command::new(words));
                }
            }
            _ => {}
        }
    }
    commands.truncate(MAX_IN_A_COMMENT);
    commands
}

/// A line right under a quote or a list belongs to it in Markdown, but its writer meant a command.
fn is_spoken(open: &[Tag<'_>]) -> bool {
    !open.iter().any(|tag| matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock))
}

fn is_line_start(text: &str, offset: usize) -> bool {
    offset == 0 || text[..offset].ends_with('\n')
}

impl Command {
    fn new(words: &[&str]) -> Self {
        let argument = words.get(1).map(|word| (*word).to_owned());
        match words {
            ["queue"] | ["queue", _] => Self::Queue { commit: argument },
            ["approve"] | ["approve", _] => Self::Approve { commit: argument },
            ["retry"] | ["retry", _] => Self::Retry { workflow: argument },
            ["remove"] => Self::Remove,
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::message::signed;

    #[test]
    fn commands_are_found_among_other_lines() {
        let comment = "Fine.\r\n```\r\nx\r\n```\r\n/nodewell  queue `abc`\r\n/nodewell land";
        assert_eq!(
            parse(comment),
            [Command::Queue { commit: Some("abc".into()) }, Command::Unknown]
        );
        assert_eq!(parse("/nodewell queue when it is green"), [Command::Unknown]);
    }

    #[test]
    fn a_command_that_is_only_spoken_of_is_none() {
        for comment in [
            "> /nodewell queue",
            "Write /nodewell queue",
            "`/nodewell queue`",
            "    /nodewell queue",
            "````text\n```\n/nodewell queue\n````",
            "~~~\n/nodewell queue",
            "See <!--\n/nodewell queue\n-->",
            "/nodewellqueue",
            &signed("/nodewell queue", "m"),
        ] {
            assert_eq!(parse(comment), [], "{comment}");
        }
    }
}
