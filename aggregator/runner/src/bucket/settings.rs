//! `[store]` in the config file.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use http::Uri;
use nodewell_base::{text_file, units};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreSettings {
    pub(super) url: Location,
    endpoint: Option<Endpoint>,
    region: Option<String>,
    credentials_file: Option<PathBuf>,
    #[serde(default)]
    pub(super) direct_min: DirectMin,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidStore {
    #[error(transparent)]
    File(#[from] text_file::Error),
    #[error("{} has no line {name}=…", file.display())]
    NoLine { file: PathBuf, name: &'static str },
    #[error("{name} holds a character that no credential has")]
    NotACredential { name: &'static str },
    #[error(
        "[store] has no `credentials_file`, and AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are \
         not set"
    )]
    NoCredential,
    #[error("cannot use [store]: {0}")]
    Client(String),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Location {
    pub bucket: String,
    /// Empty, or ends in a `/`.
    pub prefix: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Endpoint(Uri);

/// From this many bytes, a pod gets the helper.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct DirectMin(pub ByteSize);

const CREDENTIALS: [(&str, Key); 3] = [
    ("AWS_ACCESS_KEY_ID", Key::AccessKeyId),
    ("AWS_SECRET_ACCESS_KEY", Key::SecretAccessKey),
    ("AWS_SESSION_TOKEN", Key::Token),
];

impl StoreSettings {
    pub fn resolve_paths(&mut self, folder: &Path) {
        self.credentials_file = self.credentials_file.take().map(|file| folder.join(file));
    }

    /// The variables may be set only where `serve` runs, so this checks only the credentials file.
    pub fn check_file(&self) -> Result<(), InvalidStore> {
        self.credentials_file.as_ref().map_or(Ok(()), |_| self.builder().map(drop))
    }

    /// Also returns the store's endpoint.
    pub(super) fn builder(&self) -> Result<(AmazonS3Builder, Uri), InvalidStore> {
        let usual = AmazonS3Builder::from_env();
        let mut builder = match &self.credentials_file {
            Some(file) => with_credentials(file)?,
            None => usual.clone(),
        };
        check_credentials(&builder)?;
        let region = self.region.clone().or(usual.get_config_value(&Key::Region));
        let region = region.unwrap_or_else(|| "us-east-1".to_owned());
        let named = [Key::S3Endpoint, Key::Endpoint].map(|key| usual.get_config_value(&key));
        let Endpoint(endpoint) = match (&self.endpoint, named.into_iter().flatten().next()) {
            (Some(endpoint), _) => endpoint.clone(),
            (None, named) => (named
                .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com")))
            .try_into()
            .map_err(|why| InvalidStore::Client(format!("its endpoint or region: {why}")))?,
        };
        builder = builder.with_config(Key::S3Endpoint, endpoint.to_string()).with_region(region);
        Ok((builder.with_bucket_name(&self.url.bucket), endpoint))
    }
}

/// Accepts a shell's `export` and quotes too, and the lower case of `~/.aws/credentials`.
fn with_credentials(file: &Path) -> Result<AmazonS3Builder, InvalidStore> {
    let (text, mut builder) = (text_file::read(file)?, AmazonS3Builder::new());
    for (name, key) in CREDENTIALS {
        let value =
            text.lines().filter_map(|line| line.split_once('=')).find_map(|(left, right)| {
                let is_it = left.trim().trim_start_matches("export ").eq_ignore_ascii_case(name);
                Some(right.trim().trim_matches(['"', '\'']))
                    .filter(|value| is_it && !value.is_empty())
            });
        match value {
            Some(value) => builder = builder.with_config(key, value),
            None if key == Key::Token => {}
            None => return Err(InvalidStore::NoLine { file: file.to_owned(), name }),
        }
    }
    Ok(builder)
}

/// With none of these, the library would ask a cloud's metadata address for the node's own.
fn check_credentials(builder: &AmazonS3Builder) -> Result<(), InvalidStore> {
    for (name, key) in CREDENTIALS {
        if builder
            .get_config_value(&key)
            .is_some_and(|it| !it.bytes().all(|c| c.is_ascii_graphic()))
        {
            return Err(InvalidStore::NotACredential { name });
        }
    }
    let sources = [
        [Key::AccessKeyId, Key::SecretAccessKey],
        [Key::WebIdentityTokenFile, Key::RoleArn],
        [Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
    ];
    let is_set = |key| builder.get_config_value(key).is_some();
    sources
        .iter()
        .any(|keys| keys.iter().all(is_set))
        .then_some(())
        .ok_or(InvalidStore::NoCredential)
}

impl TryFrom<String> for Location {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |name: &str| {
            !name.trim_matches('.').is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let path = text.strip_prefix("s3://").map(|path| path.trim_end_matches('/'));
        let path = path.filter(|path| path.split('/').all(is_plain)).ok_or(
            "expected s3://BUCKET/PREFIX, of letters, digits, `.`, `_` and `-`; the server's own \
             address goes in `endpoint`",
        )?;
        Ok(match path.split_once('/') {
            Some((bucket, prefix)) => Self { bucket: bucket.into(), prefix: format!("{prefix}/") },
            None => Self { bucket: path.into(), prefix: String::new() },
        })
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_server = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.query().is_none()
                && !text.contains('@')
                && reqwest::Url::parse(&text).is_ok()
        };
        let url = text.parse().ok().filter(is_server);
        url.map(Self).ok_or("expected a URL with no login, such as https://s3.example.com")
    }
}

impl Default for DirectMin {
    /// The API server carries about this much in the second that an init container takes.
    fn default() -> Self {
        Self(ByteSize::mib(64))
    }
}

impl TryFrom<String> for DirectMin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.parse() == Ok(ByteSize(0)) { Ok(ByteSize(0)) } else { units::size(&text) }.map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(content: &[u8]) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let checked =
            with_credentials(file.path()).and_then(|it| check_credentials(&it).map(|()| it));
        let builder = checked.map_err(|error| error.to_string())?;
        Ok(CREDENTIALS.map(|(_, key)| builder.get_config_value(&key).unwrap_or_default()).join(" "))
    }

    #[test]
    fn a_credentials_file_is_read_as_people_save_it_and_never_quoted() {
        for text in [
            "AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=se=cret",
            "\u{feff}# AWS_ACCESS_KEY_ID=old\r\nexport AWS_ACCESS_KEY_ID='id'\r\nAWS_SECRET_ACCESS_KEY=\"se=cret\"\r\n",
            "[default]\naws_access_key_id = id\naws_secret_access_key = se=cret\n",
        ] {
            assert_eq!(keys(text.as_bytes()).unwrap(), "id se=cret ");
        }
        let refusal = keys(b"AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=").unwrap_err();
        assert!(refusal.ends_with("has no line AWS_SECRET_ACCESS_KEY=…"), "{refusal}");
        let refusal = keys(b"AWS_ACCESS_KEY_ID=i d\nAWS_SECRET_ACCESS_KEY=s").unwrap_err();
        assert_eq!(refusal, "AWS_ACCESS_KEY_ID holds a character that no credential has");
    }

    #[test]
    fn half_a_credential_is_refused_and_so_never_leads_to_a_metadata_address() {
        for key in [Key::AccessKeyId, Key::RoleArn, Key::ContainerCredentialsFullUri, Key::Region] {
            let checked = check_credentials(&AmazonS3Builder::new().with_config(key, "set"));
            assert!(matches!(checked, Err(InvalidStore::NoCredential)));
        }
    }

    #[test]
    fn a_url_names_a_bucket_and_an_endpoint_a_server() {
        let place = |url: &str| Location::try_from(url.to_owned()).map(|it| (it.bucket, it.prefix));
        assert_eq!(place("s3://ci/a/b/"), Ok(("ci".into(), "a/b/".into())));
        assert_eq!(place("s3://ci"), Ok(("ci".into(), String::new())));
        for url in ["https://ci/a", "s3://", "s3://ci/../a", "s3://ci//a", "s3://a:b@ci"] {
            assert!(place(url).is_err(), "{url}");
        }
        for url in ["minio:9000", "http://a:b@minio", "s3://ci", "http://minio:99999"] {
            assert!(Endpoint::try_from(url.to_owned()).is_err(), "{url}");
        }
    }
}
