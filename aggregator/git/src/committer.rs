//! Who makes a commit, and with which key.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use crate::command::Git;
use crate::error::Error;

#[derive(Clone, Debug, PartialEq)]
pub struct Author {
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug)]
pub struct Committer {
    pub identity: Author,
    /// A private SSH key with no passphrase.
    pub signing_key: Option<PathBuf>,
}

impl Default for Committer {
    fn default() -> Self {
        let identity =
            Author { name: "nodewell".to_owned(), email: "nodewell@localhost".to_owned() };
        Self { identity, signing_key: None }
    }
}

impl Committer {
    /// Builds `git commit-tree` for this committer, who is also the author if none is given.
    pub(crate) fn commit_tree<'a>(&self, git: Git<'a>, author: Option<&Author>) -> Git<'a> {
        let (own, author) = (&self.identity, author.unwrap_or(&self.identity));
        let git = git
            .envs([("GIT_AUTHOR_NAME", &author.name), ("GIT_AUTHOR_EMAIL", &author.email)])
            .envs([("GIT_COMMITTER_NAME", &own.name), ("GIT_COMMITTER_EMAIL", &own.email)]);
        let Some(key) = &self.signing_key else { return git.args(["commit-tree"]) };
        let mut signing = OsString::from("--gpg-sign=");
        signing.push(key);
        git.args(["-c", "gpg.format=ssh", "commit-tree"]).args([signing])
    }

    /// Signs a commit that is thrown away, so that a key that cannot sign is found before a batch
    /// needs it.
    pub async fn try_key(&self) -> Result<(), Error> {
        let Some(key) = &self.signing_key else { return Ok(()) };
        let scratch = crate::trees::scratch_repository().await?;
        let tree = Git::local(scratch.path()).args(["mktree"]).sha().await?;
        let signing =
            self.commit_tree(Git::local(scratch.path()), None).args(["-m", "Try", tree.as_str()]);
        signing.run().await.map_err(Error::cannot(format!("sign with {}", key.display())))
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

impl std::str::FromStr for Author {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |part: &str| !part.contains(|c: char| c.is_control() || "<>".contains(c));
        match text.trim().strip_suffix('>').and_then(|text| text.split_once('<')) {
            Some((name, email))
                if name.contains(char::is_alphanumeric)
                    && email.contains('@')
                    && is_plain(name)
                    && is_plain(email) =>
            {
                Ok(Self { name: name.trim().to_owned(), email: email.trim().to_owned() })
            }
            _ => Err("expected a name and an address, such as \"CI <ci@example.com>\""),
        }
    }
}
