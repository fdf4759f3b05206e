//! Small helpers for messages and scripts.

use std::error::Error;

/// Longer input is no typo of a name, and comparing it would be slow.
const MAX_TYPO_CHARS: usize = 64;

/// An error's innermost cause, which for a network error is the informative one.
pub fn root_cause(error: &(dyn Error + '_)) -> String {
    std::iter::successors(error.source(), |&cause| cause.source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}

/// The choice that `wrong` was most likely meant to be, if any is near.
pub fn nearest<'a>(wrong: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.chars().take(MAX_TYPO_CHARS).collect::<String>().to_lowercase();
    let likeness = |choice: &str| {
        let choice = choice.to_lowercase();
        let (short, long) =
            if choice.len() < wrong.len() { (&choice, &wrong) } else { (&wrong, &choice) };
        let is_part = short.len() > 2 && long.contains(short);
        let is_swap = short.len() == 2 && short.chars().rev().eq(long.chars());
        let bonus = if is_part || is_swap { 0.5 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&wrong, &choice) + bonus
    };
    choices
        .into_iter()
        .map(|choice| (likeness(choice), choice))
        .filter(|(likeness, _)| *likeness > 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice)
}

/// One word of `sh`, always in quotes, so that it is never a keyword or an assignment.
pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// An argument in a command that a person reads, so in quotes only where it needs them.
pub fn shell_word(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._-".contains(it);
    if !text.is_empty() && text.chars().all(is_plain) { text.to_owned() } else { shell_quote(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_near_is_suggested() {
        let keys = ["on", "finish", "asked", "timeout", "steps", "env", "run"];
        for (wrong, right) in
            [("timout", "timeout"), ("Step", "steps"), ("no", "on"), ("environment", "env")]
        {
            assert_eq!(nearest(wrong, keys), Some(right));
        }
        for wrong in ["jobs", "if", "schedule", "container", "in", ""] {
            assert_eq!(nearest(wrong, keys), None, "{wrong}");
        }
    }

    #[test]
    fn a_shell_reads_back_what_was_quoted() {
        let texts = ["", "a/b.c", "it's", "$HOME `id` \\ \"*\"\n"];
        let words = texts.map(|text| format!("{} {}", shell_quote(text), shell_word(text)));
        let script = format!("printf '[%s]' {}", words.join(" "));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, texts.map(|it| format!("[{it}][{it}]")).concat().as_bytes());
        assert_eq!(shell_word("a/b.c"), "a/b.c");
    }
}
