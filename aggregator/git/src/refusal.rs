//! Why a remote refused a push, in its own words.

const MAX_CHARS: usize = 600;
const RACES: [&str; 4] =
    ["cannot lock", "failed to lock", "failed to update ref", "incorrect old value"];

/// `None` unless git's output reports a refusal. A lost race with another push does not count.
pub fn refusal(stderr: &str) -> Option<String> {
    let rejected =
        stderr.lines().find(|line| line.trim_start().starts_with("! [remote rejected]"))?;
    let verdict = rejected.split_once(" (").map_or(rejected, |(_, why)| why.trim_end_matches(')'));
    if RACES.iter().any(|race| verdict.contains(race)) {
        return None;
    }
    // A hook may frame its message with empty lines and rows of stars.
    let said = stderr.lines().filter_map(|line| line.strip_prefix("remote:")).map(str::trim);
    let said = said.map(|line| line.trim_start_matches("error:").trim());
    let said: Vec<_> = said.filter(|line| line.contains(char::is_alphanumeric)).collect();
    let words = if said.is_empty() { verdict.to_owned() } else { said.join("; ") };
    Some(format!("{words:.MAX_CHARS$}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_cause_and_a_lost_race_is_none() {
        let rejected =
            |why| format!("To /app\n ! [remote rejected] a -> main ({why})\nerror: failed to push");
        let framed = format!(
            "remote: \nremote: ****\nremote: error: no\nremote: it is a secret\n{}",
            rejected("hook declined")
        );
        assert_eq!(refusal(&framed).unwrap(), "no; it is a secret");
        assert_eq!(refusal(&rejected("push blocked")).unwrap(), "push blocked");
        assert_eq!(refusal(&rejected("cannot lock ref 'refs/heads/main'")), None);
        assert_eq!(refusal(" ! [rejected] a -> main (stale info)"), None);
    }
}
