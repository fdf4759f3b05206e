//! The routes of both stand-ins that only an administrator may call.

use ring::hmac;
use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::world::id_of;
use super::{BOT, PROJECT, TOKEN, World};
use crate::http_client;

pub fn github(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ["repos", "acme", "app", ref path @ ..] = call.path[..] else { return None };
    Some(match (call.method, path) {
        _ if !call.is_admin => return None,
        ("PUT", ["collaborators", BOT]) => {
            world.lacks_access = false;
            Reply::new(204, Value::Null)
        }
        ("POST", ["rulesets"]) => {
            world.rules.extend(call.body["rules"].as_array()?.iter().cloned());
            world.protections.push(call.body.clone());
            Reply::new(201, json!({ "id": 1 }))
        }
        ("POST", ["hooks", _, "pings"]) => {
            let config = &world.webhooks.last()?["config"];
            let body = json!({ "repository": { "full_name": PROJECT } }).to_string();
            let key = hmac::Key::new(hmac::HMAC_SHA256, config["secret"].as_str()?.as_bytes());
            let signature: String = hmac::sign(&key, body.as_bytes())
                .as_ref()
                .iter()
                .map(|it| format!("{it:02x}"))
                .collect();
            deliver(&config["url"], ("x-hub-signature-256", format!("sha256={signature}")), body);
            Reply::new(204, Value::Null)
        }
        _ => webhooks(
            world,
            call,
            path,
            |hook| json!({ "config": { "url": hook["config"]["url"] } }),
        )?,
    })
}

pub fn gitlab(world: &mut World, call: &Call<'_>) -> Option<Reply> {
    let ["projects", "acme%2Fapp", ref path @ ..] = call.path[..] else { return None };
    Some(match (call.method, path) {
        _ if !call.is_admin => return None,
        ("POST", ["access_tokens"]) if world.is_premium => {
            world.lacks_access = false;
            Reply::new(201, json!({ "id": 1, "user_id": id_of(BOT), "token": TOKEN }))
        }
        // As on the free tier of GitLab's own host.
        ("POST", ["access_tokens"]) => {
            Reply::refusal(400, "User does not have permission to create project access token")
        }
        ("POST", ["members"]) => {
            world.lacks_access = false;
            Reply::new(201, json!({ "id": id_of(BOT) }))
        }
        ("GET", ["protected_branches", "main"]) => {
            let levels =
                |key: &str| Some(json!([{ "access_level": world.protections.last()?[key] }]));
            let (push, merge) = (levels("push_access_level")?, levels("merge_access_level")?);
            Reply::new(200, json!({ "push_access_levels": push, "merge_access_levels": merge }))
        }
        ("POST", ["protected_branches"]) => {
            world.protections.push(call.body.clone());
            Reply::new(201, json!({ "name": call.body["name"] }))
        }
        ("POST", ["hooks", _, "test", "push_events"]) => {
            let hook = world.webhooks.last()?;
            let body = json!({ "project": { "path_with_namespace": PROJECT } }).to_string();
            deliver(&hook["url"], ("x-gitlab-token", hook["token"].as_str()?.to_owned()), body);
            Reply::new(201, Value::Null)
        }
        _ => webhooks(world, call, path, |hook| json!({ "url": hook["url"] }))?,
    })
}

/// `shown` is a webhook without its secret.
fn webhooks(
    world: &mut World,
    call: &Call<'_>,
    path: &[&str],
    shown: fn(&Value) -> Value,
) -> Option<Reply> {
    Some(match (call.method, path) {
        ("GET", ["hooks"]) => {
            let mut hooks: Vec<_> = world.webhooks.iter().map(shown).collect();
            (1..).zip(&mut hooks).for_each(|(id, hook): (u64, _)| hook["id"] = id.into());
            call.page(20, hooks)
        }
        ("POST", ["hooks"]) => {
            world.webhooks.push(call.body.clone());
            Reply::new(201, json!({ "id": world.webhooks.len() }))
        }
        ("DELETE", ["hooks", id]) => {
            world.webhooks.remove(id.parse::<usize>().ok()? - 1);
            Reply::new(204, Value::Null)
        }
        _ => return None,
    })
}

fn deliver(url: &Value, (name, value): (&'static str, String), body: String) {
    let url = url.as_str().unwrap().to_owned();
    std::thread::spawn(move || {
        http_client().post(url).header(name, value).body(body).send().map(drop)
    });
}
