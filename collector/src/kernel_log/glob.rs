//! The patterns of log lines. A pattern matches the start of a text.
//!
//! `*` stands for any text and `%` for a word. `@` matches a word too, and captures it.

/// No device's name is longer. The limit bounds the cost of matching a word.
const MAX_WORD_BYTES: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) struct Match<'t> {
    /// What `@` stood for. Empty if the pattern has none.
    pub word: &'t str,
    pub rest: &'t str,
}

/// Each wildcard takes as little as it can. One that ends the pattern takes its whole word.
pub(super) fn strip<'t>(pattern: &str, text: &'t str) -> Option<Match<'t>> {
    let (wanted, bytes) = (pattern.as_bytes(), text.as_bytes());
    let mut at = 0;
    while at < wanted.len() && !matches!(wanted[at], b'*' | b'%' | b'@') {
        if at == bytes.len() || bytes[at] != wanted[at] {
            return None;
        }
        at += 1;
    }
    let text = &text[at..];
    let Some(&wildcard) = wanted.get(at) else { return Some(Match { word: "", rest: text }) };
    let pattern = &pattern[at + 1..];
    let (mut end, longest) = match wildcard {
        b'*' => (0, text.len()),
        _ => (1, text.find(' ').unwrap_or(text.len()).min(MAX_WORD_BYTES)),
    };
    let next = pattern.bytes().next().filter(|byte| !b"*%@".contains(byte));
    if pattern.is_empty() {
        end = end.max(longest);
    }
    while end <= longest {
        let may_end = match next {
            Some(next) => at + end < bytes.len() && bytes[at + end] == next,
            None => true,
        };
        if may_end && let Some(found) = text.get(end..).and_then(|rest| strip(pattern, rest)) {
            return Some(if wildcard == b'@' {
                Match { word: &text[..end], ..found }
            } else {
                found
            });
        }
        end += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_may_hold_what_follows_it_but_no_space() {
        let found = strip("% @: ", "ice 0000:01:00.0: ünder: way");
        assert_eq!(found, Some(Match { word: "0000:01:00.0", rest: "ünder: way" }));
        assert_eq!(strip("@: down", "not eth0: down"), None);
        assert_eq!(strip("dev @", "dev sda1 failed").unwrap().word, "sda1");
        assert_eq!(strip("dev @", "dev "), None);
    }

    #[test]
    fn only_a_star_skips_text() {
        assert!(strip("timeout", "a timeout").is_none());
        assert!(strip("*timeout, reset", "é timeout, timeout, reset").is_some());
    }
}
