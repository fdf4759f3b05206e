//! A repository's URL, which may hold a credential that must never be shown or stored.

use std::fmt;
use std::path::Path;

use gix_url::{Scheme, Url};

use crate::login::Login;

/// A shorter secret, such as the `git` of ssh, is a user's name and a part of other words.
const MIN_REDACTED_BYTES: usize = 6;

/// `Display` and `Debug` leave the credential out.
#[derive(Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Remote {
    url: String,
    without_login: String,
    login_in_url: Option<Login>,
    token: Option<Login>,
    http_origin: Option<String>,
}

/// No variant quotes the URL, which may hold a credential.
#[derive(Debug, thiserror::Error)]
pub enum InvalidRemote {
    #[error("expected a repository's URL or path")]
    NoUrl,
    #[error("the URL is not valid; in a password, write `/` as %2F and `%` as %25")]
    Malformed,
    #[error(transparent)]
    Path(std::io::Error),
}

impl TryFrom<String> for Remote {
    type Error = InvalidRemote;

    /// Takes anything that `git clone` takes. A path is made absolute.
    fn try_from(url: String) -> Result<Self, InvalidRemote> {
        let url = url.trim();
        if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            return Err(InvalidRemote::NoUrl);
        }
        if url.split_once(':').is_some_and(|(before, _)| !before.contains('/')) {
            return Self::parse(url);
        }
        let path = Path::new(url).canonicalize().or_else(|_| std::path::absolute(url));
        Self::parse(&path.map_err(InvalidRemote::Path)?.to_string_lossy())
    }
}

impl Remote {
    pub(crate) fn parse(url: &str) -> Result<Self, InvalidRemote> {
        let (helper, address) = split_helper(url);
        let mut remote = Self {
            url: url.to_owned(),
            without_login: url.to_owned(),
            login_in_url: None,
            token: None,
            http_origin: None,
        };
        let mut parsed = match gix_url::parse(address) {
            Ok(parsed) if address.contains("://") => parsed,
            Err(_) if address.contains("://") && address.contains('@') => {
                return Err(InvalidRemote::Malformed);
            }
            // Such a URL holds no credential, and a remote helper may make sense of it.
            _ => return Ok(remote),
        };
        let (user, password) = (parsed.set_user(None), parsed.set_password(None));
        if [&user, &password].into_iter().flatten().any(|it| it.contains(char::is_control)) {
            return Err(InvalidRemote::Malformed);
        } else if user.is_some() || password.is_some() {
            remote.login_in_url = Some(Login { user: user.unwrap_or_default(), password });
            remote.without_login = format!("{helper}{}", parsed.to_bstring());
        }
        remote.http_origin = http_origin(&parsed).filter(|_| helper.is_empty());
        Ok(remote)
    }

    /// Git offers the token to this URL's host and to no other. Only HTTP takes a token.
    pub fn set_token(&mut self, secret: &str) {
        self.token = Some(Login::with_token(secret));
    }

    /// The URL that git is given, and the login with its origin. Git passes the URL to
    /// `git-remote-https` as an argument, which every user of the host can read.
    pub(crate) fn for_git(&self) -> (&str, Option<(&Login, &str)>) {
        let Some(origin) = &self.http_origin else { return (&self.url, None) };
        let in_url = self.login_in_url.as_ref();
        let login = in_url.filter(|it| it.password.is_some()).or(self.token.as_ref()).or(in_url);
        (&self.without_login, login.map(|login| (login, origin.as_str())))
    }

    /// The scheme, host and port, if git fetches it by HTTP.
    pub fn http_origin(&self) -> Option<String> {
        self.http_origin.clone()
    }

    pub fn is_path(&self) -> bool {
        self.url.starts_with('/')
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.is_path().then(|| Path::new(&self.url))
    }

    /// Whether the remote is a working tree, and not a bare repository.
    pub fn is_working_copy(&self) -> bool {
        self.path().is_some_and(|path| path.join(".git").exists())
    }

    /// The last two parts of its path: `owner/project`.
    pub fn default_name(&self) -> String {
        let shown = self.comparable();
        let (_, address) = split_helper(&shown);
        let path = match gix_url::parse(address) {
            Ok(url) if url.path_is_root() => url.host().unwrap_or_default().to_owned(),
            Ok(url) => url.original_path().to_string(),
            Err(_) => address.rsplit(':').next().unwrap_or_default().to_owned(),
        };
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        parts[parts.len().saturating_sub(2)..].join("/")
    }

    pub fn is_same_repository(&self, other: &Self) -> bool {
        self.comparable() == other.comparable()
    }

    /// Resolves a `url` of this repository's `.gitmodules`. The result is only compared and shown,
    /// never fetched.
    pub(crate) fn submodule(&self, mut url: &str) -> Result<Self, InvalidRemote> {
        if !url.starts_with("./") && !url.starts_with("../") {
            return Self::parse(url);
        }
        let mut base = format!("{}/", self.to_string().trim_end_matches('/'));
        loop {
            if let Some(rest) = url.strip_prefix("../") {
                base.pop();
                base.truncate(base.rfind(['/', ':']).map_or(0, |separator| separator + 1));
                url = rest;
            } else if let Some(rest) = url.strip_prefix("./") {
                url = rest;
            } else {
                return Self::parse(&(base + url));
            }
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let shown = self.to_string();
        let mut text = text.replace(&self.url, &shown).replace(&self.without_login, &shown);
        for login in self.login_in_url.iter().chain(&self.token) {
            text = text.replace(&format!("{}:{}@", login.user, login.secret()), "");
            if login.secret().len() >= MIN_REDACTED_BYTES {
                text = text.replace(login.secret(), "***");
            }
        }
        text
    }

    fn comparable(&self) -> String {
        let shown = self.to_string();
        shown.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    }
}

/// Splits off a `helper::` prefix from the address, which may be a URL with a credential of its
/// own.
fn split_helper(url: &str) -> (&str, &str) {
    let end = url.find("::").filter(|&at| !url[..at].contains([':', '/', '[']));
    url.split_at(end.map_or(0, |at| at + 2))
}

fn http_origin(url: &Url) -> Option<String> {
    let host = url.host().filter(|_| matches!(url.scheme, Scheme::Http | Scheme::Https))?;
    let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{host}{port}", url.scheme))
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.without_login;
        let may_have_query = url.contains("://");
        f.write_str(
            url.split_once('?').filter(|_| may_have_query).map_or(url, |(before, _)| before),
        )
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(url: &str) -> Remote {
        Remote::try_from(url.to_owned()).unwrap()
    }

    #[test]
    fn a_name_comes_from_any_kind_of_url() {
        for url in [
            "https://user:pw@example.com/group/acme/app.git/",
            "git@example.com:acme/app.git",
            "ssh://git@example.com:2222/acme/app",
            "knotless://host/acme/app",
            "helper::https://example.com/acme/app",
            "/nonexistent/acme/app/.git",
        ] {
            assert_eq!(remote(url).default_name(), "acme/app", "{url}");
        }
        assert_eq!(remote("https://example.com/a%20b/app").default_name(), "a%20b/app");
    }

    #[test]
    fn a_credential_is_never_shown() {
        for (url, shown) in [
            ("https://bot:hunter22@example.com/a%20b", "https://example.com/a%20b"),
            ("https://hunter22@[::1]:8443/a", "https://[::1]:8443/a"),
            ("https://example.com/a?token=hunter22", "https://example.com/a"),
            ("demo://bot:hunter22@host/a", "demo://host/a"),
            ("demo::https://bot:hunter22@host/a", "demo::https://host/a"),
        ] {
            assert_eq!(format!("{0} {0:?}", remote(url)), format!("{shown} {shown}"));
            assert!(!remote(url).redact(&format!("cannot read {url}/info")).contains("hunter22"));
        }
        let unescaped = Remote::try_from("https://bot:hunter22/x@example.com/a".to_owned());
        assert!(unescaped.unwrap_err().to_string().contains("%2F"));
    }

    #[test]
    fn a_relative_submodule_is_found_beside_its_parent() {
        let is_at = |parent, url, listed| {
            remote(parent).submodule(url).unwrap().is_same_repository(&remote(listed))
        };
        let parent = "https://bot:pw@example.com/acme/app.git";
        assert!(is_at(parent, "../lib.git", "https://example.com/acme/lib"));
        assert!(!is_at(parent, "../../other/lib.git", "https://example.com/acme/lib"));
        assert!(is_at("git@host:app", "../lib", "git@host:lib"));
    }

    #[test]
    fn a_login_reaches_git_through_the_helper_and_not_the_url() {
        for (login, user, secret) in
            [("bot:hunter%4022", "bot", "hunter@22"), ("tok", "tok", "tok")]
        {
            let remote = remote(&format!("https://{login}@example.com:8443/a"));
            let (url, Some((login, origin))) = remote.for_git() else { panic!("no login") };
            assert_eq!([url, origin], ["https://example.com:8443/a", "https://example.com:8443"]);
            assert_eq!([&login.user, login.secret()], [user, secret]);
        }
        assert_eq!(remote("ssh://git@host/a").for_git().0, "ssh://git@host/a");
    }
}
