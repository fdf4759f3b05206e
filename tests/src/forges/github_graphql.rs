//! The three queries of GitHub's GraphQL API that are used, told apart by their variables.

use serde_json::{Value, json};

use super::World;
use super::http::Call;

pub fn answer(world: &World, call: &Call<'_>) -> Value {
    let asked = &call.body["variables"];
    let repository = if asked["owner"] != "acme" || asked["name"] != "app" {
        None
    } else if asked["ref"].is_string() {
        Some(json!({ "ref": { "refUpdateRule": null } }))
    } else if asked["a"].is_string() {
        let file = |key: &str| {
            let text = world.code_owners.filter(|_| asked[key] == "refs/heads/main:CODEOWNERS");
            text.map(|text| json!({ "text": text, "isTruncated": false }))
        };
        Some(json!({ "a": file("a"), "b": file("b"), "c": file("c") }))
    } else {
        world
            .find_pull(&asked["number"].to_string())
            .map(|number| json!({ "pullRequest": pull(world, number) }))
    };
    match repository {
        Some(repository) => json!({ "data": { "repository": repository } }),
        None => {
            json!({ "data": { "repository": null }, "errors": [{ "type": "NOT_FOUND", "message": "Could not resolve" }] })
        }
    }
}

fn pull(world: &World, number: usize) -> Value {
    let pull = &world.pulls[number - 1];
    let decision = match world.required_approvals {
        0 => None,
        _ if world.uses_ruleset => None,
        _ if pull.has_changes_requested => Some("CHANGES_REQUESTED"),
        required if pull.approvers.len() < required => Some("REVIEW_REQUIRED"),
        _ => Some("APPROVED"),
    };
    let review = |state, login| json!({ "state": state, "author": { "login": login }, "commit": { "oid": pull.head } });
    let mut reviews: Vec<_> =
        pull.approvers.iter().map(|login| review("APPROVED", *login)).collect();
    reviews.extend(pull.has_changes_requested.then(|| review("CHANGES_REQUESTED", "another")));
    let threads = [json!({ "isResolved": true }), json!({ "isResolved": !pull.has_open_thread })];
    let protection =
        world.protects_conversations.then(|| json!({ "requiresConversationResolution": true }));
    json!({
        "reviewDecision": decision,
        "changedFiles": pull.files.len(),
        "headRefName": pull.branch,
        "headRepository": { "nameWithOwner": format!("{}/app", pull.fork.unwrap_or("acme")) },
        "baseRef": { "refUpdateRule": protection },
        "latestOpinionatedReviews": { "nodes": reviews },
        "reviewThreads": { "totalCount": threads.len(), "nodes": threads },
    })
}
