//! The operator's file of secrets. No error quotes a value, even one under the wrong key.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nodewell_base::{text_file, toml_file};
use nodewell_runner::secrets::{OperatorsFile, OperatorsSecret, Secret};
use serde::Deserialize;
use toml::Spanned;

pub struct SecretsFile(pub PathBuf);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    #[serde(default)]
    secret: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    value: String,
    repo: String,
    refs: Option<Vec<String>>,
    #[serde(default)]
    pulls: bool,
}

impl OperatorsFile for SecretsFile {
    fn read(&self) -> Result<Vec<OperatorsSecret>, String> {
        let (path, shown) = (&self.0, self.0.display());
        let facts = path.metadata().map_err(|error| format!("cannot read {shown}: {error}"))?;
        if !facts.is_file() {
            return Err(format!("{shown} is not a plain file"));
        } else if facts.permissions().mode() & 0o006 != 0 {
            return Err(format!("any user can read or write {shown}; run `chmod 600` on it"));
        }
        let text = text_file::read(path);
        parse(path, &text.map_err(|error| format!("{:#}", anyhow::Error::new(error)))?)
    }
}

fn parse(path: &Path, text: &str) -> Result<Vec<OperatorsSecret>, String> {
    let content: Content = toml_file::parse(path, text).map_err(without_values)?;
    let read = |entry: &Spanned<Entry>| {
        entry.get_ref().to_secret().map_err(|why| {
            let line = text[..entry.span().start].matches('\n').count() + 1;
            format!("{}, line {line}: {why}", path.display())
        })
    };
    content.secret.iter().map(read).collect()
}

impl Entry {
    fn to_secret(&self) -> Result<OperatorsSecret, String> {
        if Secret::check_grant(&self.name, &[]).is_err() {
            return Err("`name` may have letters, digits and `_`, with no digit first".to_owned());
        } else if self.refs.as_ref().is_some_and(Vec::is_empty) {
            return Err("`refs` is empty; leave it out for the default branch alone".to_owned());
        } else if self.repo.is_empty() {
            return Err("`repo` is empty; write a repository's name, or `*` for all".to_owned());
        }
        let secret = Secret::new(&self.name, &self.value, self.refs.as_deref().unwrap_or_default());
        secret
            .and_then(|it| OperatorsSecret::new(&self.repo, it, self.pulls))
            .map_err(|why| why.to_string())
    }
}

/// Removes the value that serde quotes, as in "invalid type: integer `1234`, expected a string".
fn without_values(mut error: text_file::Error) -> String {
    if let text_file::Error::Invalid { message, .. } = &mut error
        && ["invalid type", "invalid value"].iter().any(|start| message.starts_with(start))
    {
        let expected = message.rsplit_once(", expected ").map_or("another value", |(_, it)| it);
        *message = match expected {
            "a string" => "expected text in quotes".to_owned(),
            "a sequence" => "expected a list; each secret starts with [[secret]]".to_owned(),
            "struct Entry" => "each secret starts with [[secret]]".to_owned(),
            other => format!("expected {other}"),
        };
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_has_its_line_and_never_the_value() {
        let entry = |rest| format!("\n[[secret]]\nname = 'KEY'\n{rest}");
        for (text, expected) in [
            (entry("repo = '*'\nvalue = 7654321"), "f, line 5: expected text in quotes"),
            (entry("repo = '*'\nvalue = 7654321x"), "f, line 5: "),
            (entry("repo = '*'\nvalue = 765432176543217654321765"), "f, line 5: "),
            (entry("repo = '*'\nvalue = \"7654321"), "f, line 5: "),
            (entry("value = '7654321'"), "f, line 2: missing key `repo`"),
            (entry("valeu = '7654321'"), "f, line 4: unknown key `valeu`; did you mean `value`?"),
            (entry("repo = '*'\nvalue = '7654321'\nrefs = ['main']"), "f, line 2: write the full"),
            (entry("repo = '*'\nvalue = ''"), "f, line 2: the value of KEY is empty"),
            ("secret = '7654321'".to_owned(), "f, line 1: expected a list"),
        ] {
            let error = parse(Path::new("f"), &text).unwrap_err();
            assert!(error.starts_with(expected) && !error.contains("654321"), "{error}");
        }
    }
}
