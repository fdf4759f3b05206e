//! GitHub's REST API.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::world::{can_write, id_of, time};
use super::{ADMIN, APP, BOT, READER, StatusRecord, WRITER, World, github_graphql};

const PAGE: usize = 30;

pub fn answer(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ok = |body| Reply::new(200, body);
    let path = match call.path[..] {
        ["graphql"] if call.method == "POST" => {
            return Some(ok(github_graphql::answer(world, call)));
        }
        ["user"] => return Some(ok(user(if call.is_admin { ADMIN } else { BOT }))),
        ["users", login] => return Some(ok(user(login))),
        // The one team has the writer.
        ["orgs", "acme", "teams", "core", "memberships", WRITER]
        | ["teams", "7", "memberships", WRITER] => {
            return Some(ok(json!({ "role": "member", "state": "active" })));
        }
        ["repos", "acme", "app", ref rest @ ..] => rest,
        _ => return None,
    };
    Some(match (call.method, path) {
        ("GET", []) => {
            let mut whole = repo(None);
            whole["default_branch"] = "main".into();
            whole["delete_branch_on_merge"] = world.deletes_merged_branches.into();
            whole["permissions"] = json!({ "admin": call.is_admin, "push": true, "pull": true });
            ok(whole)
        }
        ("POST", ["pulls"]) => {
            let number = world.open_from(call.text("head")?, call.text("base")?);
            Reply::new(201, pull(world, number))
        }
        ("GET", ["pulls", number, "files"]) => {
            let files = world.pull(world.find_pull(number)?).files.iter();
            call.page(PAGE, files.map(|name| json!({ "filename": name })))
        }
        ("GET", ["pulls", number, "reviews"]) => {
            let reviews =
                world.notes_on(world.find_pull(number)?).filter(|(_, note)| note.is_review);
            // They are numbered apart from comments.
            let reviews = (1..).zip(reviews).map(|(id, (_, note)): (u64, _)| {
                json!({ "id": id, "user": user(note.author), "body": note.text, "state": "COMMENTED", "submitted_at": note.created_at })
            });
            call.page(PAGE, reviews)
        }
        ("GET", ["activity"]) => {
            let pull = world.pulls.iter().find(|pull| call.asks_for("ref", &pull.branch))?;
            ok(json!([{ "activity_type": "push", "after": pull.head, "actor": user(pull.author) }]))
        }
        ("DELETE", ["git", "refs", "heads", name @ ..]) => {
            world.delete_branch(&name.join("/"))?;
            Reply::new(204, Value::Null)
        }
        ("GET", ["rulesets", "1"]) => ok(
            json!({ "id": 1, "current_user_can_bypass": if world.cannot_bypass { "never" } else { "always" } }),
        ),
        ("GET", ["pulls"]) => {
            let mut open = world.open_pulls();
            if !call.asks_for("direction", "asc") {
                open.reverse();
            }
            call.page(PAGE, open.into_iter().map(|number| pull(world, number)))
        }
        ("GET" | "PATCH", ["pulls", number]) => {
            let number = world.find_pull(number)?;
            world.pull(number).is_closed |= call.body["state"] == "closed";
            if let Some(base) = call.text("base") {
                world.pull(number).base = base;
            }
            let mut whole = pull(world, number);
            (whole["merged"], whole["comments"]) =
                (false.into(), world.notes_on(number).count().into());
            ok(whole)
        }
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = match id_of(login) {
                _ if *login == BOT && world.lacks_access => "none",
                Some(id) if can_write(id) => "write",
                _ if *login == READER => "read",
                // That is so for every App.
                _ => "none",
            };
            ok(json!({ "permission": permission }))
        }
        ("GET", ["issues", number, "comments"]) => {
            let comments = world.notes_on(world.find_pull(number)?).filter(|(_, note)| !note.is_review).map(|(id, note)| {
                json!({ "id": id, "user": user(note.author), "body": note.text, "created_at": note.created_at })
            });
            call.page(PAGE, comments)
        }
        ("POST", ["issues", number, "comments"]) => {
            world.comment(world.find_pull(number)?, BOT, &call.text("body")?);
            Reply::new(201, json!({ "id": world.notes.len() }))
        }
        ("GET", ["commits", commit, "statuses"]) => {
            let own = world.statuses.iter().enumerate().filter(|(_, it)| it.commit == *commit);
            let newest_first = own.rev().map(|(id, it)| {
                json!({ "id": id, "context": it.context, "state": it.state, "description": it.description, "target_url": it.url })
            });
            call.page(PAGE, newest_first)
        }
        ("POST", ["statuses", commit]) => set_status(world, commit, call)?,
        ("GET", ["branches", name]) => {
            let required = world.required_check.filter(|_| !world.uses_ruleset);
            let checks = json!({ "contexts": Vec::from_iter(required.map(|it| it.0)) });
            let (head, is_main) = (world.branches.get(*name).cloned(), *name == "main");
            let commit = json!({ "sha": head.or(is_main.then(|| "0".repeat(40)))? });
            ok(
                json!({ "name": name, "commit": commit, "protected": is_main, "protection": { "required_status_checks": checks } }),
            )
        }
        ("GET", ["commits", _, "check-runs"]) => {
            let asked = world.required_check.filter(|it| call.asks_for("check_name", it.0));
            let runs =
                Vec::from_iter(asked.and_then(|it| it.1).map(|it| json!({ "conclusion": it })));
            ok(json!({ "total_count": runs.len(), "check_runs": runs }))
        }
        ("GET", ["rules", "branches", "main"]) => {
            let parameters = json!({ "required_approving_review_count": world.required_approvals });
            let checks = Vec::from_iter(world.required_check.map(|it| json!({ "context": it.0 })));
            let checks = json!({ "required_status_checks": checks });
            let rules = [
                json!({ "type": "required_status_checks", "parameters": checks }),
                json!({ "type": "deletion" }),
                json!({ "type": "pull_request", "parameters": parameters }),
            ];
            let mut rules: Vec<_> = rules
                .into_iter()
                .filter(|_| world.uses_ruleset)
                .chain(world.rules.clone())
                .collect();
            rules.iter_mut().for_each(|rule| rule["ruleset_id"] = 1.into());
            call.page(PAGE, rules)
        }
        ("GET", ["rules", "branches", _]) => ok(json!([])),
        _ => return None,
    })
}

fn user(login: &str) -> Value {
    json!({ "id": id_of(login).unwrap_or(99), "login": login, "type": if login == APP { "Bot" } else { "User" } })
}

fn repo(fork: Option<&str>) -> Value {
    json!({ "id": if fork.is_some() { 2 } else { 1 }, "owner": user(fork.unwrap_or("acme")) })
}

/// As a list has it.
fn pull(world: &World, number: usize) -> Value {
    let pull = &world.pulls[number - 1];
    json!({
        "number": number,
        "state": if pull.is_closed { "closed" } else { "open" },
        "title": format!("Change {number}"),
        "body": format!("Why change {number}."),
        "html_url": format!("http://forge.test/acme/app/pull/{number}"),
        "user": user(pull.author),
        "draft": false,
        "updated_at": time(pull.updated_at),
        "base": { "ref": pull.base, "sha": "0".repeat(40), "repo": repo(None) },
        "head": { "ref": pull.branch, "sha": pull.head, "repo": repo(pull.fork) },
    })
}

fn set_status(world: &mut World, commit: &str, call: &Call<'_>) -> Option<Reply> {
    let (state, description) =
        (call.text("state").unwrap_or_default(), call.text("description").unwrap_or_default());
    let is_valid = ["error", "failure", "pending", "success"].contains(&state.as_str())
        && description.chars().count() <= 140
        && description.chars().all(|c| c.len_utf8() < 4)
        && !world.unknown_commits.iter().any(|unknown| unknown == commit);
    if !is_valid {
        return Some(Reply::refusal(422, "Validation Failed"));
    }
    let (commit, context, url) =
        (commit.to_owned(), call.text("context")?, call.text("target_url"));
    world.statuses.push(StatusRecord { commit, context, state, description, url, branch: None });
    Some(Reply::new(201, json!({ "id": world.statuses.len() })))
}
