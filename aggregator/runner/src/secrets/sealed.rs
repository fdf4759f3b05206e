//! Secrets that a repository's owner seals with age to an aggregator's key, and commits.
//!
//! Inside the seal is one line of JSON that says what the value is for, and then the value.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use age::armor::{ArmoredReader, ArmoredWriter, Format};
use age::pq::Identity;
use age::{DecryptError, Decryptor, Encryptor};
use nodewell_base::text_file;
use nodewell_git::{self as git, Mirror};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::secret::{InvalidSecret, Secret};

pub const SEALED_FOLDER: &str = ".nodewell/secrets";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_FILES: usize = 200;
const MAX_KEYS: usize = 32;

/// The keys are post-quantum, since a sealed file stays in a repository's history for good.
pub type PublicKey = age::pq::Recipient;

/// The two ends of a key, which is about 2,000 characters long.
pub fn abbreviate(key: &PublicKey) -> String {
    let text = key.to_string();
    format!("{}…{}", &text[..15], &text[text.len() - 8..])
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum KeyFileError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, String),
    #[error("{0} does not hold age keys, one a line; restore it")]
    Malformed(PathBuf),
}

/// Why a sealed file cannot be opened. It never holds a part of the value.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    #[error(transparent)]
    KeyFile(KeyFileError),
    #[error("it is not sealed to this aggregator's key, {0}")]
    OtherKey(String),
    #[error("it is damaged, or is not an age file")]
    Damaged,
    #[error("it was not made by `nodewell secret set`")]
    Unlabelled,
    #[error("a newer nodewell sealed it")]
    Newer,
    #[error("it is sealed for the repository {sealed:?}, not {ours:?}")]
    OtherRepo { sealed: String, ours: String },
    #[error("it is sealed under the name {0:?}")]
    OtherName(String),
    #[error(transparent)]
    Invalid(InvalidSecret),
    #[error("only the first {MAX_FILES} sealed files are read")]
    TooMany,
    #[error("it is not a plain file")]
    NotAFile,
    #[error("it is over {} KiB", MAX_FILE_BYTES >> 10)]
    TooLarge,
}

#[derive(Serialize, Deserialize)]
struct Label {
    version: u32,
    repo: String,
    name: String,
    refs: Vec<String>,
}

/// The text of a new key file, in the format of age's identity files.
pub fn generate_key() -> SecretString {
    let key = Identity::generate();
    format!("# public key: {}\n{}\n", key.to_public(), key.to_string().expose_secret()).into()
}

/// The keys of a key file. Any of them opens a file, and the first is the one to seal to.
pub struct Keys(Vec<Identity>);

impl Keys {
    pub fn read(path: &Path) -> Result<Self, KeyFileError> {
        let unreadable =
            |why: io::Error| KeyFileError::Unreadable(path.to_owned(), why.to_string());
        let bytes = Zeroizing::new(std::fs::read(path).map_err(unreadable)?);
        let keys =
            text_file::decode_verbatim(&bytes).ok().and_then(|it| Self::parse(&Zeroizing::new(it)));
        keys.ok_or_else(|| KeyFileError::Malformed(path.to_owned()))
    }

    fn parse(text: &str) -> Option<Self> {
        let lines = text.lines().map(str::trim);
        let keys = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let keys: Vec<_> = keys.map(|line| line.parse().ok()).collect::<Option<_>>()?;
        (!keys.is_empty()).then_some(Self(keys))
    }

    pub fn public(&self) -> PublicKey {
        self.0[0].to_public()
    }

    fn decrypt(&self, file: &[u8]) -> Result<Zeroizing<String>, DecryptError> {
        // An editor or git may have added a byte order mark, or changed the line ends.
        let text = text_file::decode(file).map(|text| {
            let lines = text.trim().lines();
            lines.flat_map(|line| [line.trim(), "\n"]).collect::<String>()
        });
        let armored = ArmoredReader::new(text.as_ref().map_or(file, String::as_bytes));
        let keys = self.0.iter().map(|key| key as &dyn age::Identity);
        let mut content = Zeroizing::new(String::new());
        Decryptor::new_buffered(armored)?.decrypt(keys)?.read_to_string(&mut content)?;
        Ok(content)
    }

    fn open(&self, file: &[u8], repo: &str, name: &str) -> Result<Secret, SealError> {
        let content = self.decrypt(file).map_err(|error| match error {
            DecryptError::NoMatchingKeys => SealError::OtherKey(abbreviate(&self.public())),
            _ => SealError::Damaged,
        })?;
        let (label, value) = content.split_once('\n').ok_or(SealError::Unlabelled)?;
        let label: serde_json::Value =
            serde_json::from_str(label).map_err(|_| SealError::Unlabelled)?;
        if label["version"].as_u64().ok_or(SealError::Unlabelled)? != u64::from(VERSION) {
            return Err(SealError::Newer);
        }
        let label: Label = serde_json::from_value(label).map_err(|_| SealError::Unlabelled)?;
        if label.repo != repo {
            return Err(SealError::OtherRepo { sealed: label.repo, ours: repo.to_owned() });
        } else if label.name != name {
            return Err(SealError::OtherName(label.name));
        }
        Secret::new(name, value, &label.refs).map_err(SealError::Invalid)
    }
}

/// The text of `NAME.age`, which each of these keys' aggregators can open.
pub fn seal(secret: &Secret, repo: &str, keys: &[PublicKey]) -> io::Result<Vec<u8>> {
    if keys.len() > MAX_KEYS {
        return Err(io::Error::other(format!("a secret may be sealed to at most {MAX_KEYS} keys")));
    }
    let (name, refs) = (secret.name.clone(), secret.refs());
    let label = serde_json::to_string(&Label { version: VERSION, repo: repo.into(), name, refs })?;
    let encryptor = Encryptor::with_recipients(keys.iter().map(|key| key as &dyn age::Recipient));
    let armored = ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?;
    let mut out = encryptor.map_err(io::Error::other)?.wrap_output(armored)?;
    write!(out, "{label}\n{}", secret.value.expose_secret())?;
    out.finish()?.finish()
}

pub struct SealedFile {
    pub name: String,
    pub content: Result<Secret, SealError>,
}

impl SealedFile {
    /// Only the tip of the default branch counts, so that deleting a file there revokes it.
    pub async fn read_all(
        mirror: &Mirror,
        repo: &str,
        key_file: &Path,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>, git::Error> {
        let Some(branch) = mirror.default_branch() else { return Ok(Vec::new()) };
        let (keys, mut files) = (Keys::read(key_file), Vec::new());
        for entry in mirror.list_folders(&mirror.tip(&branch).await?, &[SEALED_FOLDER]).await? {
            let name = entry.path.rsplit('/').next().and_then(|name| name.strip_suffix(".age"));
            let Some(name) = name.filter(|name| is_wanted(name)) else { continue };
            let content = match &keys {
                _ if files.len() >= MAX_FILES => Err(SealError::TooMany),
                _ if !entry.is_file => Err(SealError::NotAFile),
                _ if entry.size > MAX_FILE_BYTES => Err(SealError::TooLarge),
                Ok(keys) => keys.open(&mirror.read_blobs(&[&entry.id]).await?.concat(), repo, name),
                Err(why) => Err(SealError::KeyFile(why.clone())),
            };
            files.push(Self { name: name.to_owned(), content });
        }
        Ok(files)
    }

    pub fn path(&self) -> String {
        format!("{SEALED_FOLDER}/{}.age", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys() -> Keys {
        Keys::parse(generate_key().expose_secret()).unwrap()
    }

    #[test]
    fn a_seal_opens_only_for_its_keys_repository_and_name() {
        let (east, west) = (keys(), keys());
        let secret = Secret::new("KEY", "two\nlines\r\n", &["refs/tags/v*".to_owned()]).unwrap();
        let file = seal(&secret, "acme/app", &[east.public(), west.public()]).unwrap();
        let from_windows =
            format!("\u{feff}{}\n", str::from_utf8(&file).unwrap()).replace('\n', "\r\n");
        for (keys, file) in [(&east, &file[..]), (&west, from_windows.as_bytes())] {
            let opened = keys.open(file, "acme/app", "KEY").unwrap();
            assert_eq!(opened.value.expose_secret(), "two\nlines\r\n");
            assert_eq!(opened.refs(), ["refs/tags/v*"]);
        }
        let refusal =
            |keys: &Keys, file, repo, name| keys.open(file, repo, name).unwrap_err().to_string();
        assert!(refusal(&keys(), &file, "acme/app", "KEY").contains("not sealed to this"));
        assert!(refusal(&east, &file, "acme/fork", "KEY").contains(r#"repository "acme/app""#));
        assert!(refusal(&east, &file, "acme/app", "OTHER").contains(r#"the name "KEY""#));
        assert!(refusal(&east, &file[..file.len() - 60], "acme/app", "KEY").contains("damaged"));
    }

    #[test]
    fn what_age_alone_sealed_is_refused_and_not_quoted() {
        let keys = keys();
        let refusal = |content: &str| {
            let file = age::encrypt(&keys.public(), content.as_bytes()).unwrap();
            keys.open(&file, "acme/app", "KEY").unwrap_err().to_string()
        };
        assert_eq!(refusal("hunter2\n"), "it was not made by `nodewell secret set`");
        assert_eq!(refusal("{\"version\": 2}\nhunter2"), "a newer nodewell sealed it");
    }

    #[test]
    fn version_1_opens_with_a_key_that_is_no_longer_the_first() {
        let (old, mut rotated) = (keys(), keys());
        let content = "{\"version\":1,\"repo\":\"acme/app\",\"name\":\"KEY\",\"refs\":[]}\nhunter2";
        let file = age::encrypt(&old.public(), content.as_bytes()).unwrap();
        rotated.0.extend(old.0);
        let secret = rotated.open(&file, "acme/app", "KEY").unwrap();
        assert_eq!(secret.value.expose_secret(), "hunter2");
    }
}
