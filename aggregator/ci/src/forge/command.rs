//! The commands that a comment holds. Pure.

use super::message::SIGNATURE;

const MOST_IN_A_COMMENT: usize = 5;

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

/// A command is a line of its own. One that is quoted, or is in code or hidden, is only spoken of.
pub fn parse(comment: &str) -> Vec<Command> {
    // Ours come from an account that may write, and repeat what a stranger's code printed.
    if comment.contains(SIGNATURE) {
        return Vec::new();
    }
    let mut commands = Vec::new();
    let mut block = None;
    for line in comment.trim_start_matches('\u{feff}').lines() {
        let words: Vec<_> = line.split_whitespace().map(|word| word.trim_matches('`')).collect();
        match block.take() {
            Some(Block::Code(fence)) if ends_code(line.trim(), fence) => {}
            Some(Block::Hidden) if line.contains("-->") => {}
            Some(open) => block = Some(open),
            None if line.starts_with("/nodewell") && words[0] == "/nodewell" => {
                commands.push(Command::new(&words[1..]));
            }
            None => block = Block::opened_by(line.trim()),
        }
    }
    commands.truncate(MOST_IN_A_COMMENT);
    commands
}

enum Block<'a> {
    Code(&'a str),
    Hidden,
}

impl<'a> Block<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        if line.starts_with("```") || line.starts_with("~~~") {
            let rest = line.trim_start_matches(&line[..1]);
            return Some(Self::Code(&line[..line.len() - rest.len()]));
        }
        line.rsplit_once("<!--").filter(|(_, rest)| !rest.contains("-->")).map(|_| Self::Hidden)
    }
}

fn ends_code(line: &str, fence: &str) -> bool {
    line.starts_with(fence) && line.trim_start_matches(&fence[..1]).is_empty()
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
    use crate::forge::message::signed;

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
