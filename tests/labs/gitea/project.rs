//! A repository on Gitea, set up as `docs/forges.md` says, with its people's verbs.

use std::process::Command;

use nodewell_tests::runs::Repo;
use nodewell_tests::{Finished, finish, http_client, wait_for, wait_until};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PASSWORD: &str = "only-for-this-lab";

pub struct Account {
    pub login: String,
    pub token: String,
}

pub struct Project {
    /// `OWNER/app`
    pub name: String,
    pub url: String,
    /// The aggregator's.
    pub bot: Account,
    pub writer: Account,
    pub reader: Account,
    pub root: Account,
    /// The writer's clone.
    pub clone: Repo,
    pub dir: TempDir,
    gitea: Gitea,
}

pub struct OpenedPull {
    pub id: String,
    pub head: String,
}

struct Gitea {
    url: String,
    http: Client,
}

impl Gitea {
    #[track_caller]
    fn call(&self, who: &Account, method: &str, path: &str, body: Value) -> Value {
        let request =
            self.http.request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url));
        let response = request.basic_auth(&who.login, Some(&who.token)).json(&body).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{method} {path} gave {status}: {text}");
        text.parse().unwrap_or_default()
    }

    fn add_account(&self, root: &Account, login: String) -> Account {
        let email = format!("{login}@example.com");
        let user = json!({ "username": login, "email": email, "password": PASSWORD, "must_change_password": false });
        self.call(root, "POST", "admin/users", user);
        let token =
            self.add_token(&login, &["write:repository", "write:issue", "read:organization"]);
        Account { login, token }
    }

    fn add_token(&self, login: &str, scopes: &[&str]) -> String {
        let by_password = Account { login: login.to_owned(), token: PASSWORD.into() };
        let wanted = json!({ "name": scopes.join(" "), "scopes": scopes });
        let made = self.call(&by_password, "POST", &format!("users/{login}/tokens"), wanted);
        made["sha1"].as_str().unwrap().into()
    }
}

impl Project {
    /// A private repository of a private organisation, with no commit and no collaborator.
    pub fn empty(owner: &str) -> Self {
        let variable = |name| std::env::var(name).expect("run `tests/lab.sh gitea`");
        let gitea = Gitea { url: variable("GITEA_URL"), http: http_client() };
        let health = format!("{}/api/healthz", gitea.url);
        wait_until("Gitea", || gitea.http.get(&health).send().is_ok_and(|it| it.status() == 200));
        let root = Account { login: "root".into(), token: variable("GITEA_ADMIN_TOKEN") };
        let [bot, writer, reader] = ["bot", "writer", "reader"]
            .map(|role| gitea.add_account(&root, format!("{owner}-{role}")));
        gitea.call(&root, "POST", "orgs", json!({ "username": owner, "visibility": "private" }));
        let repo = json!({ "name": "app", "private": true, "default_branch": "main" });
        gitea.call(&root, "POST", &format!("orgs/{owner}/repos"), repo);

        let (name, dir) = (format!("{owner}/app"), TempDir::new().unwrap());
        let (url, clone) = (format!("{}/{name}.git", gitea.url), Repo::new(dir.path(), "clone"));
        Self { name, url, bot, writer, reader, root, clone, dir, gitea }
    }

    /// `main` starts with what `fill` writes, and then moves only by the bot.
    pub fn new(owner: &str, required_approvals: u32, fill: impl FnOnce(&Repo)) -> Self {
        let project = Self::empty(owner);
        let Self { bot, writer, reader, root, .. } = &project;
        for (who, permission) in [(bot, "admin"), (writer, "write"), (reader, "read")] {
            let path = format!("/collaborators/{}", who.login);
            project.call(root, "PUT", &path, json!({ "permission": permission }));
        }
        fill(&project.clone);
        project.clone.commit();
        project.push(writer, "main").exits(0);
        // Gitea learns of a push through a queue. Until then, asking it for the branch panics.
        wait_until("Gitea to see the first push", || project.get("")["empty"] == false);
        project.allow_manual_merge(true);
        let protection = json!({
            "rule_name": "main",
            "enable_push": true,
            "enable_push_whitelist": true,
            "push_whitelist_usernames": [bot.login],
            "enable_merge_whitelist": true,
            "merge_whitelist_usernames": [bot.login],
            "required_approvals": required_approvals,
            "dismiss_stale_approvals": true,
            "block_on_rejected_reviews": true,
        });
        project.call(bot, "POST", "/branch_protections", protection);
        project
    }

    /// `path` starts after the repository's own.
    #[track_caller]
    pub fn call(&self, who: &Account, method: &str, path: &str, body: Value) -> Value {
        self.gitea.call(who, method, &format!("repos/{}{path}", self.name), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(&self.root, "GET", path, Value::Null)
    }

    pub fn protect(&self, rules: Value) {
        self.call(&self.root, "PATCH", "/branch_protections/main", rules);
    }

    pub fn add_token(&self, who: &Account, scopes: &[&str]) -> String {
        self.gitea.add_token(&who.login, scopes)
    }

    pub fn add_account(&self, role: &str) -> Account {
        self.gitea.add_account(&self.root, self.name.replace("/app", &format!("-{role}")))
    }

    /// Gives the id of a new team of the organisation, with these modes on all its repositories.
    pub fn add_team(&self, name: &str, units: Value) -> u64 {
        let team = json!({ "name": name, "includes_all_repositories": true, "units_map": units });
        let path = format!("orgs/{}", self.name.replace("/app", "/teams"));
        self.gitea.call(&self.root, "POST", &path, team)["id"].as_u64().unwrap()
    }

    pub fn join(&self, team: u64, who: &Account) {
        self.gitea.call(
            &self.root,
            "PUT",
            &format!("teams/{team}/members/{}", who.login),
            Value::Null,
        );
    }

    pub fn allow_manual_merge(&self, is_allowed: bool) {
        let settings = json!({ "has_pull_requests": true, "allow_manual_merge": is_allowed });
        self.call(&self.bot, "PATCH", "", settings);
    }

    pub fn url_for(&self, who: &Account) -> String {
        self.url.replace("://", &format!("://{}:{}@", who.login, who.token))
    }

    pub fn push(&self, who: &Account, refspec: &str) -> Finished {
        let mut git = Command::new("git");
        git.current_dir(&self.clone.path).env("GIT_CONFIG_GLOBAL", "/dev/null");
        finish(git.args(["push", "--quiet", &self.url_for(who), refspec]))
    }

    /// A branch off the first commit of `main`, with one new file. The writer pushes it, whoever asks.
    pub fn open_pull(
        &self,
        author: &Account,
        branch: &str,
        (path, content): (&str, &str),
    ) -> OpenedPull {
        self.clone.git(&["switch", "--quiet", "--create", branch, "main"]);
        let head = self.clone.write(path, content).commit();
        self.push(&self.writer, branch).exits(0);
        let wanted = json!({ "title": format!("Add {branch}"), "head": branch, "base": "main" });
        let id = self.call(author, "POST", "/pulls", wanted)["number"].to_string();
        OpenedPull { id, head }
    }

    /// The reader's pull from a fork, made as in the browser.
    pub fn open_pull_from_fork(&self) -> OpenedPull {
        let reader = &self.reader;
        self.call(reader, "POST", "/forks", json!({}));
        let file = json!({ "content": "YSBnaWZ0Cg==", "new_branch": "gift" });
        let path = format!("repos/{}/app/contents/gift", reader.login);
        let head = self.gitea.call(reader, "POST", &path, file)["commit"]["sha"].take();
        let wanted =
            json!({ "title": "A gift", "head": format!("{}:gift", reader.login), "base": "main" });
        let id = self.call(reader, "POST", "/pulls", wanted)["number"].to_string();
        OpenedPull { id, head: head.as_str().unwrap().into() }
    }

    pub fn comment(&self, who: &Account, pull: &OpenedPull, text: &str) {
        self.call(who, "POST", &format!("/issues/{}/comments", pull.id), json!({ "body": text }));
    }

    pub fn review(&self, who: &Account, pull: &OpenedPull, verdict: &str) {
        let review = json!({ "event": verdict, "body": "Read." });
        self.call(who, "POST", &format!("/pulls/{}/reviews", pull.id), review);
    }

    /// Gives the number of a new issue that blocks the pull.
    pub fn block(&self, pull: &OpenedPull) -> u64 {
        let number =
            self.call(&self.writer, "POST", "/issues", json!({ "title": "First this" }))["number"]
                .take();
        let issue =
            json!({ "owner": self.name.replace("/app", ""), "repo": "app", "index": number });
        self.call(&self.writer, "POST", &format!("/issues/{}/dependencies", pull.id), issue);
        number.as_u64().unwrap()
    }

    pub fn close(&self, issue: u64) {
        self.call(&self.writer, "PATCH", &format!("/issues/{issue}"), json!({ "state": "closed" }));
    }

    pub fn tip(&self) -> String {
        self.get("/branches/main")["commit"]["id"].as_str().unwrap().to_owned()
    }

    pub fn wait_until_merged(&self, pull: &OpenedPull) -> Value {
        wait_for("the pull to show as merged", || {
            Some(self.get(&format!("/pulls/{}", pull.id))).filter(|pull| pull["merged"] == true)
        })
    }
}
