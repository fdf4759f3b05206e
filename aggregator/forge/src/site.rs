//! Where a repository's pages are on its forge.

use crate::api::escape;
use crate::settings::{Kind, Location};

impl Location {
    /// An id that all repositories on one forge share.
    pub fn forge_id(&self) -> &str {
        self.api_url().trim_end_matches('/')
    }

    /// A title such as "Gitea at git.example.com".
    pub fn forge_title(&self) -> String {
        let product = match self.kind {
            Kind::GitHub => "GitHub",
            Kind::Gitea => "Gitea",
            Kind::Forgejo => "Forgejo",
            Kind::GitLab => "GitLab",
        };
        let host = self.site.split_once("://").map_or(&*self.site, |(_, rest)| rest);
        format!("{product} at {host}")
    }

    pub fn page(&self) -> String {
        let parts: Vec<_> = self.project.split('/').map(escape).collect();
        format!("{}/{}", self.site, parts.join("/"))
    }

    pub fn commit_page(&self, commit: &str) -> String {
        let route = if self.kind == Kind::GitLab { "-/commit" } else { "commit" };
        format!("{}/{route}/{}", self.page(), escape(commit))
    }

    pub fn pull_page(&self, pull: &str) -> String {
        let route = match self.kind {
            Kind::GitHub => "pull",
            Kind::Gitea | Kind::Forgejo => "pulls",
            Kind::GitLab => "-/merge_requests",
        };
        format!("{}/{route}/{}", self.page(), escape(pull))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_is_sent_to_the_host_that_git_uses_and_else_to_that_of_the_api() {
        let inner = Some("http://inner:3000/api/v1");
        for (kind, remote, api, expected) in [
            (Kind::GitHub, "git@github.com:a/b.git", None, "https://github.com/a/b/pull/7"),
            (Kind::Gitea, "https://h.test/git/a/b", inner, "https://h.test/git/a/b/pulls/7"),
            (Kind::Gitea, "git@h.test:a/b", inner, "http://inner:3000/a/b/pulls/7"),
            (Kind::Gitea, "https://u:p@h.test/a/b", None, "https://h.test/a/b/pulls/7"),
            (Kind::GitLab, "h.test:a/b/c", None, "https://h.test/a/b/c/-/merge_requests/7"),
        ] {
            assert_eq!(Location::new(kind, remote, api, None).unwrap().pull_page("7"), expected);
        }
    }
}
