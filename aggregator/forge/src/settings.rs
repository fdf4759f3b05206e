//! Which forge a repository is on, and where its API is.

use std::sync::Arc;

use reqwest::Url;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Api, escape};
use crate::gitea::Gitea;
use crate::github::GitHub;
use crate::gitlab::GitLab;
use crate::setup::Admin;
use crate::{Error, Forge};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    GitHub,
    Gitea,
    Forgejo,
    GitLab,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Forgejo, Self::Gitea, Self::GitLab, Self::GitHub];

    /// The forge's name in the config file.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::Gitea => "gitea",
            Self::Forgejo => "forgejo",
            Self::GitLab => "gitlab",
        }
    }

    /// Probes the host for each forge's own route, with no token.
    /// Gives `None` if it has none of them.
    pub async fn detect(remote: &str) -> Result<Option<Self>, String> {
        let host = web_address(remote).and_then(|url| url.host_str().map(str::to_owned));
        if host.is_some_and(|host| is_githubs_own(&host)) {
            return Ok(Some(Self::GitHub));
        }
        for kind in Self::ALL {
            let api = Api::new(Location::new(kind, remote, None, None)?.api, &"".into())?;
            let path = match kind {
                Self::GitHub => "meta",
                Self::Forgejo => "../forgejo/v1/version",
                Self::Gitea | Self::GitLab => "version",
            };
            match api.get::<Value>(path).await {
                Ok(_) => return Ok(Some(kind)),
                // A private instance asks for a login, but only on a route that it has.
                Err(Error::Denied(why)) if kind != Self::Forgejo && asks_for_login(&why) => {
                    return Ok(Some(kind));
                }
                Err(Error::Unavailable(why)) if why.starts_with("cannot reach") => return Err(why),
                Err(_) => {}
            }
        }
        Ok(None)
    }
}

fn asks_for_login(refusal: &str) -> bool {
    ["gave 401", "Only signed in user"].iter().any(|words| refusal.contains(words))
}

#[derive(Clone, Debug)]
pub struct Location {
    pub kind: Kind,
    /// `owner/name`. On GitLab it may have more parts.
    pub project: String,
    pub(crate) api: Url,
    /// Where a browser finds the forge, with no slash at its end.
    pub(crate) site: String,
}

impl Location {
    /// What is not given is taken from `remote`, the URL that git fetches.
    /// An error names the key to fix.
    pub fn new(
        kind: Kind,
        remote: &str,
        api_url: Option<&str>,
        project: Option<&str>,
    ) -> Result<Self, String> {
        let web = web_address(remote);
        let path = web.as_ref().map_or("", Url::path).trim_matches('/').trim_end_matches(".git");
        let parts: Vec<_> = path.split('/').collect();
        let owner_and_name = parts[parts.len().saturating_sub(2)..].join("/");
        let api = api_url.map(parse_api_url).transpose()?;
        let project = match (project, kind) {
            (Some(project), _) => project.trim_matches('/'),
            (None, Kind::GitLab) => {
                // GitLab may be served from a folder, which only its API's address shows.
                let folder = api.as_ref().and_then(|api| api.path().rsplit_once("/api/"));
                let folder = folder.map_or("", |(folder, _)| folder.trim_start_matches('/'));
                path.strip_prefix(&format!("{folder}/")).unwrap_or(path)
            }
            (None, _) => &owner_and_name,
        };
        let count = project.split('/').count();
        if project.split('/').any(|part| matches!(part, "" | "." | ".."))
            || (count != 2 && (kind != Kind::GitLab || count < 2))
        {
            return Err("set `project` to the repository's name on the forge: owner/name".into());
        }
        let api = match (api, &web) {
            (Some(api), _) => api,
            (None, Some(web)) => usual_api(kind, web, path.strip_suffix(project).unwrap_or("")),
            (None, None) => return Err("set `api_url`, since `url` names no host".into()),
        };
        let folder = path.strip_suffix(project).filter(|_| remote.starts_with("http"));
        let site = match web.as_ref().zip(folder) {
            Some((web, folder)) => format!("{}/{folder}", web.origin().ascii_serialization()),
            None => site_of(kind, &api),
        };
        let site = site.trim_end_matches('/').to_owned();
        Ok(Self { kind, project: project.to_owned(), api, site })
    }

    /// Whether git may give the forge's token to this URL.
    pub fn serves(&self, remote: &str) -> bool {
        let Ok(mut remote) = Url::parse(remote) else { return false };
        if remote.origin() == self.api.origin() {
            return true;
        }
        let api_host = format!("api.{}", remote.host_str().unwrap_or_default());
        self.kind == Kind::GitHub
            && remote.set_host(Some(&api_host)).is_ok()
            && remote.origin() == self.api.origin()
    }

    pub fn api_url(&self) -> &str {
        self.api.as_str()
    }

    /// Makes a client, without sending a request.
    pub fn connect(&self, token: &SecretString) -> Result<Arc<dyn Forge>, String> {
        Ok(self.client(token)?)
    }

    pub fn connect_as_admin(&self, token: &SecretString) -> Result<Arc<dyn Admin>, String> {
        Ok(self.client(token)?)
    }

    fn client(&self, token: &SecretString) -> Result<Arc<dyn Client>, String> {
        let api = Api::new(self.api.clone(), token)?;
        let parts: Vec<_> = self.project.split('/').map(escape).collect();
        Ok(match self.kind {
            Kind::GitHub => Arc::new(GitHub::new(api, &parts.join("/"), &self.project)),
            Kind::Gitea | Kind::Forgejo => Arc::new(Gitea::new(api, &parts.join("/"))),
            Kind::GitLab => Arc::new(GitLab::new(api, &self.project)),
        })
    }
}

trait Client: Forge + Admin {}

impl<T: Forge + Admin> Client for T {}

fn parse_api_url(text: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query()) == ("", None, None)
    };
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        "`api_url` must start with https:// or http://, and have no credential or query".to_owned()
    })
}

/// A forge that git reaches by SSH is taken to have HTTPS on the same host.
fn web_address(remote: &str) -> Option<Url> {
    let (host, path) = match Url::parse(remote).ok().filter(Url::has_host) {
        Some(url) if matches!(url.scheme(), "http" | "https") => return Some(url),
        Some(url) => (url.host_str()?.to_owned(), url.path().to_owned()),
        None => {
            let (login, path) = remote.split_once(':').filter(|(it, _)| !it.contains('/'))?;
            let host = login.rsplit('@').next().filter(|_| !path.starts_with("//"))?;
            (host.to_owned(), path.to_owned())
        }
    };
    Url::parse(&format!("https://{host}/{}", path.trim_start_matches('/'))).ok()
}

/// The inverse of [`usual_api`]. The result has no trailing slash.
pub(crate) fn site_of(kind: Kind, api: &Url) -> String {
    let origin = api.origin().ascii_serialization();
    match api.path().rsplit_once("/api/") {
        Some((folder, _)) => origin + folder,
        None if kind == Kind::GitHub => origin.replacen("://api.", "://", 1),
        None => origin,
    }
}

fn is_githubs_own(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// `folder` is empty, or ends with a slash.
fn usual_api(kind: Kind, web: &Url, folder: &str) -> Url {
    let mut api = web.clone();
    let host = web.host_str().unwrap_or_default();
    let version = match kind {
        Kind::GitHub if is_githubs_own(host) => {
            let _ = api.set_host(Some(&format!("api.{host}")));
            ""
        }
        Kind::GitHub => "api/v3",
        Kind::Gitea | Kind::Forgejo => "api/v1",
        Kind::GitLab => "api/v4",
    };
    api.set_path(&format!("{folder}{version}"));
    api
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_and_the_project_follow_from_the_url() {
        for (kind, remote, expected) in [
            (Kind::GitHub, "https://github.com/acme/app.git", "https://api.github.com/ acme/app"),
            (Kind::GitHub, "git@github.com:acme/app.git", "https://api.github.com/ acme/app"),
            (Kind::GitHub, "https://h.test/acme/app/", "https://h.test/api/v3 acme/app"),
            (Kind::Gitea, "http://h.test:3000/git/a/b", "http://h.test:3000/git/api/v1 a/b"),
            (Kind::Forgejo, "ssh://h.test:2222/a/b.git", "https://h.test/api/v1 a/b"),
            (Kind::GitLab, "h.test:a/b/c.git", "https://h.test/api/v4 a/b/c"),
        ] {
            let found = Location::new(kind, remote, None, None).unwrap();
            assert_eq!(format!("{} {}", found.api, found.project), expected);
        }
        let api = Some("https://h.test/lab/api/v4");
        let in_folder = Location::new(Kind::GitLab, "https://h.test/lab/a/b", api, None);
        assert_eq!(in_folder.unwrap().project, "a/b");
    }

    #[test]
    fn what_cannot_be_derived_is_asked_for() {
        let mistake = |remote, api, project| Location::new(Kind::Gitea, remote, api, project);
        assert!(mistake("/srv/a/b", None, Some("a/b")).unwrap_err().contains("`api_url`"));
        assert!(mistake("file:///a/b", None, Some("a/b")).unwrap_err().contains("`api_url`"));
        assert!(mistake("https://h.test/b", None, None).unwrap_err().contains("`project`"));
        assert!(mistake("https://h.test/a/b", None, Some("../b")).is_err());
        assert!(mistake("https://h.test/a/b", Some("https://u:p@h.test"), None).is_err());
    }

    #[test]
    fn the_token_is_for_the_forges_own_host() {
        let forge = Location::new(Kind::GitHub, "https://github.com/a/b", None, None).unwrap();
        assert!(forge.serves("https://github.com/a/lib"));
        for other in ["http://github.com/a", "https://github.com:8443/a", "https://github.com.test"]
        {
            assert!(!forge.serves(other), "{other}");
        }
    }
}
