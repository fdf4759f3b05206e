//! GitHub's CODEOWNERS file, whose patterns are nearly those of `.gitignore`.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};

pub struct CodeOwners(Vec<(GlobSet, Vec<String>)>);

impl CodeOwners {
    /// As on GitHub, a line with a mistake is left out.
    pub fn parse(text: &str) -> Self {
        let rule = |line: &str| {
            // A space in a path is escaped,
            // so another character stands for it until the line is split.
            let line = line.trim_start_matches('\u{feff}').replace("\\ ", "\0");
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let pattern = compile(&words.next()?.replace('\0', " "))?;
            Some((pattern, words.map(str::to_owned).collect()))
        };
        Self(text.lines().filter_map(rule).collect())
    }

    /// The owners of each file that has any. A file's last matching line decides.
    pub fn of_each(&self, files: &[String]) -> BTreeSet<Vec<String>> {
        let owners = |file| Some(&self.0.iter().rfind(|(pattern, _)| pattern.is_match(file))?.1);
        files.iter().filter_map(owners).filter(|owners| !owners.is_empty()).cloned().collect()
    }
}

/// Whether the patterns match any file. A later `!` excludes, and an invalid pattern matches all.
pub fn select_any(patterns: &[&str], files: &[String]) -> bool {
    let patterns: Vec<_> = patterns
        .iter()
        .map(|it| {
            it.strip_prefix('!').map_or_else(|| (true, compile(it)), |it| (false, compile(it)))
        })
        .collect();
    files.iter().any(|file| {
        let matches = |(adds, set): &&(bool, Option<GlobSet>)| {
            set.as_ref().map_or(*adds, |it| it.is_match(file))
        };
        patterns.iter().rfind(matches).is_some_and(|(adds, _)| *adds)
    })
}

fn compile(pattern: &str) -> Option<GlobSet> {
    let path = pattern.trim_end_matches('/');
    let start = if path.contains('/') { "" } else { "**/" };
    let path = format!("{start}{}", path.trim_start_matches('/'));
    let mut globs = Vec::new();
    if !pattern.ends_with('/') {
        globs.push(path.clone());
    }
    // Unlike in `.gitignore`, `docs/*` does not reach into the folders of `docs`.
    if !pattern.ends_with("/*") {
        globs.push(format!("{path}/**"));
    }
    let globs = globs.iter().map(|glob| GlobBuilder::new(glob).literal_separator(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_line_names_a_files_owners() {
        let text = "# all\n* @all\r\n*.rs @rust # why\n/build/logs/ @ops\ndocs/* @writer\napps/ @app @acme/qa\n\
                    /apps/free\n**/cache @cache\nmy\\ notes @me";
        for (file, expected) in [
            ("README", "@all"),
            ("a/b.rs", "@rust"),
            ("build/logs/a/b", "@ops"),
            ("x/build/logs/a", "@all"),
            ("docs/a", "@writer"),
            ("docs/a/b", "@all"),
            ("x/apps/y", "@app @acme/qa"),
            ("apps", "@all"),
            ("apps/free/a", ""),
            ("a/b/cache/c", "@cache"),
            ("my notes", "@me"),
        ] {
            let owners = CodeOwners::parse(text).of_each(&[file.to_owned()]);
            assert_eq!(
                owners.first().map(|it| it.join(" ")).unwrap_or_default(),
                expected,
                "{file}"
            );
        }
    }

    #[test]
    fn a_later_negation_takes_files_away() {
        let picks = |file: &str| select_any(&["*.sql", "!test/**"], &[file.to_owned()]);
        assert_eq!(["db/a.sql", "test/a.sql", "a.rs"].map(picks), [true, false, false]);
    }
}
