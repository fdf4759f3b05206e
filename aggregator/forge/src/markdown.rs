//! Puts other people's text in a comment or a status, so that it stays text.

/// Inline code, which mentions nobody and links nowhere.
pub fn code(text: &str) -> String {
    let text = one_line(text, 1_000);
    let fence = "`".repeat(longest_run_of_backticks(&text) + 1);
    let padding = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A block of code, with no line end after it. It must start a line.
pub fn block(text: &str) -> String {
    let text: String = text.chars().filter(|c| !c.is_control() || "\n\t".contains(*c)).collect();
    let fence = "`".repeat(longest_run_of_backticks(&text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// At most `max` characters, with single spaces for line ends and other control characters.
pub fn one_line(text: &str, max: usize) -> String {
    let words = text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max {
        return line;
    }
    line.chars().take(max - 1).chain(['…']).collect()
}

/// As [`one_line`], but it leaves out the middle, since a reason ends in its cause.
pub fn shortened(text: &str, max: usize) -> String {
    let line: Vec<_> = one_line(text, usize::MAX).chars().collect();
    if line.len() <= max {
        return line.into_iter().collect();
    }
    let (start, end) = (max / 4, max - max / 4 - 1);
    line[..start].iter().chain(&['…']).chain(&line[line.len() - end..]).collect()
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_own_quoting() {
        assert_eq!(code("a`b\n@all"), "`` a`b @all ``");
        assert_eq!(block("```\n@all\u{1b}\r\n"), "````\n```\n@all\n````");
    }

    #[test]
    fn a_line_is_cut_by_characters() {
        assert_eq!(one_line("äää\nööö", 5), "äää …");
        assert_eq!(one_line("äää\nö", 5), "äää ö");
        assert_eq!(shortened("paused: errors: the cause", 16), "paus…: the cause");
    }
}
