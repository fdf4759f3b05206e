//! A repository's URL, which may hold a credential that must never be shown or stored.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::token::{Token, USUAL_USER};

/// `Display` and `Debug` leave the credential out.
#[derive(Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Remote {
    url: String,
    token: Option<Token>,
}

impl TryFrom<String> for Remote {
    type Error = String;

    /// Takes anything that `git clone` takes. A path is made absolute.
    fn try_from(url: String) -> Result<Self, String> {
        let url = url.trim();
        if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            return Err("expected a repository's URL or path".to_owned());
        }
        let is_path = url.split_once(':').is_none_or(|(before, _)| before.contains('/'));
        if !is_path {
            return Ok(Self::new(url.to_owned()));
        }
        let path = Path::new(url).canonicalize().or_else(|_| std::path::absolute(url));
        path.map(|path| Self::new(path.to_string_lossy().into_owned()))
            .map_err(|error| error.to_string())
    }
}

impl Remote {
    fn new(url: String) -> Self {
        Self { url, token: None }
    }

    /// Git will offer it to this URL's host and to no other. Only HTTP takes a token.
    pub fn set_token(&mut self, secret: &str) {
        let (user, secret) = (USUAL_USER.to_owned(), secret.to_owned());
        self.token = self.http_origin().map(|origin| Token { origin, user, secret });
    }

    /// The URL and the token that git is given. Git passes the URL to `git-remote-https` as an
    /// argument, which every user of the host can read, so a password in it becomes the token.
    pub(crate) fn for_git(&self) -> (String, Option<Token>) {
        match self.login_in_url() {
            Some(login) => (self.without_credential(), Some(login)),
            None => (self.url.clone(), self.token.clone()),
        }
    }

    /// A name with no password stays in the URL, since the host's helpers may go by it.
    fn login_in_url(&self) -> Option<Token> {
        let decode = |text: &str| {
            let text = percent_decode_str(text).decode_utf8().ok()?.into_owned();
            (!text.contains(char::is_control)).then_some(text)
        };
        let (user, secret) = self.credential()?.split_once(':')?;
        Some(Token { origin: self.http_origin()?, user: decode(user)?, secret: decode(secret)? })
    }

    /// The scheme, host and port, if git fetches it by HTTP.
    pub fn http_origin(&self) -> Option<String> {
        let shown = self.to_string();
        let (scheme, rest) = shown.split_once("://")?;
        let host = rest.split('/').next().filter(|_| matches!(scheme, "http" | "https"))?;
        Some(format!("{scheme}://{host}"))
    }

    pub fn is_path(&self) -> bool {
        self.url.starts_with('/')
    }

    /// The last two parts of its path: `owner/project`.
    pub fn default_name(&self) -> String {
        let shown = self.comparable();
        let path = match shown.split_once("://") {
            Some((_, rest)) => rest.split_once('/').map_or(rest, |(_, path)| path),
            None if self.is_path() => &shown,
            None => shown.rsplit(':').next().unwrap_or_default(),
        };
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        parts[parts.len().saturating_sub(2)..].join("/")
    }

    pub fn is_same_repository(&self, other: &Self) -> bool {
        self.comparable() == other.comparable()
    }

    /// Whether this is what a `.gitmodules` of `parent` means by `url`.
    pub(crate) fn is_submodule(&self, parent: &Self, mut url: &str) -> bool {
        if !url.starts_with("./") && !url.starts_with("../") {
            return self.is_same_repository(&Self::new(url.to_owned()));
        }
        let mut base = format!("{}/", parent.to_string().trim_end_matches('/'));
        loop {
            if let Some(rest) = url.strip_prefix("../") {
                base.pop();
                base.truncate(base.rfind(['/', ':']).map_or(0, |separator| separator + 1));
                url = rest;
            } else if let Some(rest) = url.strip_prefix("./") {
                url = rest;
            } else {
                return self.is_same_repository(&Self::new(base + url));
            }
        }
    }

    pub(crate) fn show(url: &str) -> String {
        Self::new(url.to_owned()).to_string()
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let shown = self.to_string();
        let mut text = text.replace(&self.url, &shown).replace(&self.without_credential(), &shown);
        if let Some(token) = &self.token {
            text = text.replace(&token.secret, "***");
        }
        if let Some(credential) = self.credential() {
            text = text.replace(&format!("{credential}@"), "");
            let secret = credential.split_once(':').map_or(credential, |(_, password)| password);
            // A short one, such as the `git` of ssh, is a user's name and a part of other words.
            if secret.len() >= 6 {
                text = text.replace(secret, "***");
            }
        }
        text
    }

    fn credential(&self) -> Option<&str> {
        let (_, rest) = self.url.split_once("://")?;
        let authority = rest.split('/').next()?;
        // A password may hold a `/` that was not escaped; a port is only digits.
        let is_cut = !authority.contains(['@', '['])
            && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
        let holder = if is_cut { rest } else { authority };
        holder.rsplit_once('@').map(|(credential, _)| credential)
    }

    fn without_credential(&self) -> String {
        match self.credential() {
            Some(credential) => self.url.replacen(&format!("{credential}@"), "", 1),
            None => self.url.clone(),
        }
    }

    fn comparable(&self) -> String {
        let shown = self.to_string();
        shown.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = self.without_credential();
        let has_query = url.contains("://");
        f.write_str(url.split_once('?').filter(|_| has_query).map_or(&url, |(before, _)| before))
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
            "/nonexistent/acme/app/.git",
        ] {
            assert_eq!(remote(url).default_name(), "acme/app", "{url}");
        }
    }

    #[test]
    fn a_credential_is_never_shown() {
        for url in [
            "https://bot:hunter22@example.com/a",
            "https://hunter22@example.com/a",
            "https://bot:hunter22/x@example.com/a",
            "https://example.com/a?token=hunter22",
        ] {
            assert_eq!(
                format!("{0} {0:?}", remote(url)),
                "https://example.com/a https://example.com/a"
            );
            assert!(!remote(url).redact(&format!("cannot read {url}/info")).contains("hunter22"));
        }
    }

    #[test]
    fn a_relative_submodule_is_found_beside_its_parent() {
        let parent = remote("https://bot:pw@example.com/acme/app.git");
        let listed = remote("https://example.com/acme/lib");
        assert!(listed.is_submodule(&parent, "../lib.git"));
        assert!(!listed.is_submodule(&parent, "../../other/lib.git"));
        assert!(remote("git@host:lib").is_submodule(&remote("git@host:app"), "../lib"));
    }

    #[test]
    fn a_password_reaches_git_through_the_helper_and_not_the_url() {
        let (url, token) = remote("https://bot:hunter%4022@example.com:8443/a").for_git();
        let Token { origin, user, secret } = token.unwrap();
        assert_eq!(
            [url, origin, user, secret],
            ["https://example.com:8443/a", "https://example.com:8443", "bot", "hunter@22"]
        );
        for url in ["https://bot@example.com/a", "demo://bot:hunter22@host/a"] {
            let (given, token) = remote(url).for_git();
            assert!(given == url && token.is_none(), "{url}");
        }
    }
}
