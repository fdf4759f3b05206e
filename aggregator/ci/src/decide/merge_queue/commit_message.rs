//! The messages of the commits that the queue lands.

use nodewell_forge::markdown::one_line;
use nodewell_git::{Authored, Sha, squash_trailer};

use super::branch_state::Candidate;
use crate::decide::plan;

const MAX_SUBJECT_CHARS: usize = 200;
/// Git's limit of 64 KiB must leave room for the trailers.
const MAX_BODY_BYTES: usize = 40 << 10;
const MAX_CO_AUTHORS: usize = 40;
const CO_AUTHOR: &str = "Co-authored-by:";

/// Uses the pull's title and description, or the commits' messages if the forge gives none.
pub fn squash(pull: &Candidate, onto: &Sha, commits: &[Authored]) -> String {
    let body = match (pull.description.trim(), commits) {
        ("", [only]) => match only.message.split_once('\n') {
            Some((_, body)) => body.to_owned(),
            None => String::new(),
        },
        // A marker on one commit along the way was not meant for all that the pull lands.
        ("", _) => commits
            .iter()
            .map(|it| format!("* {}\n\n", plan::without_skip_markers(&it.message)))
            .collect(),
        (description, _) => description.to_owned(),
    };
    let lines: Vec<_> = body.lines().filter(|line| co_author(line).is_none()).collect();
    let body = lines.join("\n");
    let mut trailers = co_authors(pull, commits);
    trailers.push(squash_trailer(&pull.head, onto));
    let subject = format!("{} ({})", subject(pull, commits), pull.label);
    let parts =
        [&subject, body[..body.floor_char_boundary(MAX_BODY_BYTES)].trim(), &trailers.join("\n")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn merge(pull: &Candidate, commits: &[Authored]) -> String {
    format!("Merge {}: {}", pull.label, subject(pull, commits))
}

fn subject(pull: &Candidate, commits: &[Authored]) -> String {
    let first = commits.first().and_then(|commit| commit.message.lines().next());
    let subject = match (pull.title.as_deref(), first) {
        (Some(title), _) => title.to_owned(),
        (None, Some(first)) if commits.len() == 1 => first.to_owned(),
        (None, first) => plan::without_skip_markers(first.unwrap_or("Land a pull")),
    };
    one_line(&subject, MAX_SUBJECT_CHARS)
}

/// The authors and co-authors of the commits, except the first, who is the squash's author.
fn co_authors(pull: &Candidate, commits: &[Authored]) -> Vec<String> {
    let texts = commits.iter().map(|commit| &commit.message).chain([&pull.description]);
    let named = texts.flat_map(|text| text.lines()).filter_map(co_author).map(str::to_owned);
    let mut people = Vec::<String>::new();
    for person in commits.iter().map(|commit| commit.author.to_string()).chain(named) {
        if people.len() <= MAX_CO_AUTHORS
            && !people.iter().any(|it| it.eq_ignore_ascii_case(&person))
        {
            people.push(one_line(&person, 512));
        }
    }
    people
        .iter()
        .skip(usize::from(!commits.is_empty()))
        .map(|it| format!("{CO_AUTHOR} {it}"))
        .collect()
}

fn co_author(line: &str) -> Option<&str> {
    let (key, person) = line.split_at_checked(CO_AUTHOR.len())?;
    key.eq_ignore_ascii_case(CO_AUTHOR).then(|| person.trim())
}

#[cfg(test)]
mod tests {
    use nodewell_git::{Author, Sha};

    use super::*;

    fn message(title: Option<&str>, description: &str, commits: &[(&str, &str)]) -> String {
        let head = Sha::try_from("a".repeat(40)).unwrap();
        let mut pull =
            Candidate::new("e".into(), "7".into(), "#7".into(), head, title.map(Into::into));
        pull.description = description.into();
        let commit = |&(name, message): &(&str, &str)| Authored {
            author: Author { name: name.into(), email: format!("{name}@example.com") },
            message: message.into(),
        };
        let message = squash(&pull, &pull.head, &commits.iter().map(commit).collect::<Vec<_>>());
        message.strip_suffix(&squash_trailer(&pull.head, &pull.head)).unwrap().to_owned()
    }

    #[test]
    fn a_squash_has_the_pulls_words_and_each_co_author_once() {
        let commits =
            [("a", "wip\n\nco-authored-by: c <c@example.com>"), ("b", "more"), ("a", "fix")];
        assert_eq!(
            message(Some("Add it"), "Why.\r\n\r\nCo-authored-by: b <b@example.com>", &commits),
            "Add it (#7)\n\nWhy.\n\nCo-authored-by: b <b@example.com>\n\
             Co-authored-by: c <c@example.com>\n"
        );
        assert_eq!(message(None, "", &[("a", "One\n\nIts body")]), "One (#7)\n\nIts body\n\n");
    }

    #[test]
    fn a_marker_on_one_commit_of_several_does_not_skip_the_landing() {
        let commits = [("a", "Draft [skip ci]"), ("a", "Typo [CI skip]"), ("a", "Done")];
        assert!(!plan::asks_to_skip(&message(None, "", &commits)));
        assert!(plan::asks_to_skip(&message(Some("Docs [skip ci]"), "", &commits)));
    }
}
