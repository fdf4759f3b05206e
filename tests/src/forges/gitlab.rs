//! GitLab's REST API, and the one GraphQL query that is used.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::world::{can_write, id_of, time};
use super::{ADMIN, BOT, PROJECT, StatusRecord, World};

const PAGE: usize = 20;

pub fn answer(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ok = |body| Reply::new(200, body);
    let path = match call.path[..] {
        ["graphql"] => return Some(ok(checks(world, call)?)),
        ["user"] => return Some(ok(user(if call.is_admin { ADMIN } else { BOT }))),
        ["users"] => return Some(ok(json!([user(call.query.get("username")?)]))),
        ["personal_access_tokens", "self"] => {
            return Some(ok(
                json!({ "scopes": [if world.is_read_only { "read_api" } else { "api" }] }),
            ));
        }
        ["projects", "acme%2Fapp", ref path @ ..] => path,
        _ => return None,
    };
    let sorted = |mut items: Vec<Value>| {
        if !call.asks_for("sort", "asc") {
            items.reverse();
        }
        call.page(PAGE, items)
    };
    Some(match (call.method, path) {
        ("GET", []) => {
            let roles = json!({ "project_access": { "access_level": 40 }, "group_access": null });
            ok(
                json!({ "id": 1, "path_with_namespace": PROJECT, "default_branch": "main", "permissions": roles }),
            )
        }
        ("POST", ["merge_requests"]) => {
            let number = world.open_from(call.text("source_branch")?, call.text("target_branch")?);
            Reply::new(201, merge_request(world, number))
        }
        ("GET", ["merge_requests", number, "reviewers"]) => {
            let asks = world.pull(world.find_pull(number)?).has_changes_requested;
            ok(
                json!([{ "user": user(ADMIN), "state": if asks { "requested_changes" } else { "unreviewed" } }]),
            )
        }
        ("PUT", ["merge_requests", _, "notes", id]) => {
            world.notes.get_mut(id.parse::<usize>().ok()? - 1)?.text = call.text("body")?;
            ok(json!({ "id": id.parse::<usize>().ok()? }))
        }
        ("GET", ["repository", "branches", name]) => {
            let (head, is_main) = (world.branches.get(*name).cloned(), *name == "main");
            let commit = json!({ "id": head.or(is_main.then(|| "0".repeat(40)))? });
            ok(
                json!({ "name": name, "commit": commit, "protected": is_main, "default": is_main, "can_push": !world.cannot_bypass }),
            )
        }
        ("DELETE", ["repository", "branches", name]) => {
            world.delete_branch(name)?;
            Reply::new(204, Value::Null)
        }
        ("GET", ["merge_requests"]) => {
            let only_open = call.asks_for("state", "opened");
            let numbers =
                if only_open { world.open_pulls() } else { (1..=world.pulls.len()).collect() };
            sorted(numbers.into_iter().map(|number| merge_request(world, number)).collect())
        }
        ("GET" | "PUT", ["merge_requests", number]) => {
            let number = world.find_pull(number)?;
            world.pull(number).is_closed |= call.body["state_event"] == "close";
            if let Some(base) = call.text("target_branch") {
                world.pull(number).base = base;
            }
            ok(merge_request(world, number))
        }
        ("GET", ["merge_requests", number, "approvals"]) => {
            let required = world.required_approvals;
            let left =
                required.saturating_sub(world.pull(world.find_pull(number)?).approvers.len());
            ok(json!({ "approvals_required": required, "approvals_left": left }))
        }
        ("GET", ["merge_requests", number, "notes"]) => {
            let notes = world.notes_on(world.find_pull(number)?).map(|(id, note)| {
                json!({ "id": id, "author": user(note.author), "body": note.text, "created_at": note.created_at, "system": note.is_system })
            });
            sorted(notes.collect())
        }
        ("POST", ["merge_requests", number, "notes"]) => {
            let text = call.text("body")?;
            let actions = text.lines().filter(|line| line.starts_with("/merge"));
            world.quick_actions.extend(actions.map(String::from));
            world.comment(world.find_pull(number)?, BOT, &text);
            Reply::new(201, json!({ "id": world.notes.len() }))
        }
        ("GET", ["members", "all", id]) => {
            let level = match id.parse().ok()? {
                id if Some(id) == id_of(BOT) => (!world.lacks_access).then_some(40)?,
                id if can_write(id) => 30,
                _ => 20,
            };
            ok(json!({ "access_level": level, "state": "active" }))
        }
        ("GET", ["repository", "commits", commit, "statuses"]) => {
            let own = world.statuses.iter().enumerate().filter(|(_, it)| it.commit == *commit);
            let statuses = own.map(|(id, it)| {
                json!({ "id": id, "name": it.context, "status": it.state, "description": it.description, "target_url": it.url })
            });
            call.page(PAGE, statuses)
        }
        ("POST", ["statuses", commit]) => set_status(world, commit, call)?,
        _ => return None,
    })
}

fn user(login: &str) -> Value {
    json!({ "id": id_of(login), "username": login })
}

fn merge_request(world: &World, number: usize) -> Value {
    let pull = &world.pulls[number - 1];
    json!({
        "iid": number,
        "state": if pull.is_closed { "closed" } else { "opened" },
        "title": format!("Change {number}"),
        "description": format!("Why change {number}."),
        "web_url": format!("http://forge.test/acme/app/-/merge_requests/{number}"),
        "author": user(pull.author),
        "draft": false,
        "sha": pull.head,
        "source_branch": pull.branch,
        "target_branch": pull.base,
        "source_project_id": if pull.fork.is_some() { 2 } else { 1 },
        "target_project_id": 1,
        // A note touches this once a minute at most.
        "updated_at": time(pull.updated_at / 60 * 60),
        "user_notes_count": world.notes_on(number).filter(|(_, note)| !note.is_system).count(),
        "force_remove_source_branch": world.deletes_merged_branches,
        "project_id": 1,
        // It hides every other reason.
        "detailed_merge_status": "checking",
    })
}

fn checks(world: &World, call: &Call<'_>) -> Option<Value> {
    let asked = &call.body["variables"];
    let pull = &world.pulls
        [world.find_pull(asked["iid"].as_str()?).filter(|_| asked["path"] == PROJECT)? - 1];
    let check = |name, fails| json!({ "identifier": name, "status": if fails { "FAILED" } else { "SUCCESS" } });
    let mut checks = vec![
        json!({ "identifier": "CONFLICT", "status": "CHECKING" }),
        check("DISCUSSIONS_NOT_RESOLVED", pull.has_open_thread),
    ];
    checks.extend(world.is_premium.then(|| check("REQUESTED_CHANGES", pull.has_changes_requested)));
    checks.extend(world.rules.clone());
    Some(json!({ "data": { "project": { "mergeRequest": { "mergeabilityChecks": checks } } } }))
}

fn set_status(world: &mut World, commit: &str, call: &Call<'_>) -> Option<Reply> {
    let (state, context) = (call.text("state")?, call.text("name")?);
    let (description, url) =
        (call.text("description").unwrap_or_default(), call.text("target_url"));
    let is_known = !world.unknown_commits.iter().any(|unknown| unknown == commit);
    let branch = Some(call.text("ref").filter(|_| is_known)?);
    if !["pending", "running", "success", "failed", "canceled", "skipped"].contains(&state.as_str())
        || url.iter().chain([&description]).any(|text| text.chars().count() > 255)
    {
        return Some(Reply::new(
            400,
            json!({ "error": "a parameter does not have a valid value" }),
        ));
    }
    let last = world.history(commit, &context).into_iter().rfind(|it| it.branch == branch);
    let last = last.map(|it| it.state).unwrap_or_default();
    if matches!(
        (last.as_str(), state.as_str()),
        ("pending" | "running", "pending") | ("running", "running")
    ) {
        return Some(Reply::refusal(400, &format!("Cannot transition status from :{last}")));
    }
    let commit = commit.to_owned();
    world.statuses.push(StatusRecord { commit, context, state, description, url, branch });
    Some(Reply::new(201, json!({ "id": world.statuses.len() })))
}
