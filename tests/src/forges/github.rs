//! GitHub's REST API as Enterprise Server has it, and the one GraphQL query that is used.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::world::{can_write, id_of, time};
use super::{BOT, StatusRecord, World};

const PAGE: usize = 30;

pub fn answer(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ok = |body| Reply::new(200, body);
    let path = match call.path[..] {
        ["graphql"] if call.method == "POST" => return Some(ok(reviews(world, call))),
        ["v3", "repos", "acme", "app", ref rest @ ..] => rest,
        _ => return None,
    };
    Some(match (call.method, path) {
        ("GET", []) => ok(repo(None)),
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
            let mut whole = pull(world, number);
            (whole["merged"], whole["comments"]) =
                (false.into(), world.notes_on(number).count().into());
            ok(whole)
        }
        ("GET", ["collaborators", login, "permission"]) => {
            ok(json!({ "permission": if can_write(id_of(login)?) { "write" } else { "read" } }))
        }
        ("GET", ["issues", number, "comments"]) => {
            let comments = world.notes_on(world.find_pull(number)?).map(|(id, note)| {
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
            ok(json!({ "name": name, "protection": { "required_status_checks": checks } }))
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
            call.page(PAGE, rules.into_iter().filter(|_| world.uses_ruleset))
        }
        _ => return None,
    })
}

fn user(login: &str) -> Value {
    json!({ "id": id_of(login).unwrap_or(99), "login": login })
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
        "head": { "ref": format!("change-{number}"), "sha": pull.head, "repo": repo(pull.fork) },
    })
}

fn set_status(world: &mut World, commit: &str, call: &Call<'_>) -> Option<Reply> {
    let (state, description) = (call.text("state")?, call.text("description").unwrap_or_default());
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

fn reviews(world: &World, call: &Call<'_>) -> Value {
    let asked = &call.body["variables"];
    let number = world.find_pull(&asked["number"].to_string());
    let Some(number) = number.filter(|_| asked["owner"] == "acme" && asked["name"] == "app") else {
        return json!({ "data": { "repository": null }, "errors": [{ "message": "Could not resolve" }] });
    };
    let pull = &world.pulls[number - 1];
    let decision = match world.required_approvals {
        0 => None,
        _ if world.uses_ruleset => None,
        _ if pull.has_changes_requested => Some("CHANGES_REQUESTED"),
        required if pull.approvals < required => Some("REVIEW_REQUIRED"),
        _ => Some("APPROVED"),
    };
    let mut nodes = vec![json!({ "state": "APPROVED" }); pull.approvals];
    nodes.extend(pull.has_changes_requested.then(|| json!({ "state": "CHANGES_REQUESTED" })));
    let pull =
        json!({ "reviewDecision": decision, "latestOpinionatedReviews": { "nodes": nodes } });
    json!({ "data": { "repository": { "pullRequest": pull } } })
}
