//! GitLab's REST API.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::world::{can_write, id_of, time};
use super::{BOT, PROJECT, StatusRecord, World};

const PAGE: usize = 20;

pub fn answer(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ["v4", "projects", "acme%2Fapp", ref path @ ..] = call.path[..] else { return None };
    let ok = |body| Reply::new(200, body);
    let sorted = |mut items: Vec<Value>| {
        if !call.asks_for("sort", "asc") {
            items.reverse();
        }
        call.page(PAGE, items)
    };
    Some(match (call.method, path) {
        ("GET", []) => ok(json!({ "id": 1, "path_with_namespace": PROJECT })),
        ("GET", ["merge_requests"]) => {
            let only_open = call.asks_for("state", "opened");
            let numbers =
                if only_open { world.open_pulls() } else { (1..=world.pulls.len()).collect() };
            sorted(numbers.into_iter().map(|number| merge_request(world, number)).collect())
        }
        ("GET" | "PUT", ["merge_requests", number]) => {
            let number = world.find_pull(number)?;
            world.pull(number).is_closed |= call.body["state_event"] == "close";
            ok(merge_request(world, number))
        }
        ("GET", ["merge_requests", number, "approvals"]) => {
            let required = world.required_approvals;
            let left = required.saturating_sub(world.pull(world.find_pull(number)?).approvals);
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
            let level = if can_write(id.parse().ok()?) { 30 } else { 20 };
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
        "source_branch": format!("change-{number}"),
        "target_branch": pull.base,
        "source_project_id": if pull.fork.is_some() { 2 } else { 1 },
        "target_project_id": 1,
        // A note touches this once a minute at most.
        "updated_at": time(pull.updated_at / 60 * 60),
        "user_notes_count": world.notes_on(number).filter(|(_, note)| !note.is_system).count(),
        "detailed_merge_status": if pull.has_changes_requested { "requested_changes" } else { "unchecked" },
    })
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
