//! Recognises a file of another CI system, and gives nodewell's equivalent of each of its keys.

use super::advice::{self, Advice};
use super::job::WORKFLOW_KEYS;
use super::reader::Reader;
use super::steps::STEP_KEYS;
use super::triggers::EVENT_KEYS;
use super::yaml::{Node, Value, items};

#[derive(Clone, Copy, PartialEq)]
enum System {
    GitHub,
    GitLab,
    Woodpecker,
}

/// `false` if the file is not foreign. A file with a nodewell step never is.
pub fn explain(reader: &mut Reader, root: &Node) -> bool {
    let Some(system) = recognise(root) else { return false };
    let name = match system {
        System::GitHub => "GitHub Actions",
        System::GitLab => "GitLab CI",
        System::Woodpecker => "Woodpecker",
    };
    reader.error(
        1,
        format!("this is a {name} file, which nodewell does not run; advice for each key follows"),
    );
    job(reader, system, root);
    root.get("jobs")
        .into_iter()
        .flat_map(Node::pairs)
        .for_each(|(_, _, it)| job(reader, system, it));
    true
}

fn recognise(root: &Node) -> Option<System> {
    let steps = steps_of(root);
    let has = |key| root.get(key).is_some();
    if steps.iter().any(|step| step.get("run").is_some() || step.get("uses").is_some()) {
        None
    } else if has("jobs") {
        Some(System::GitHub)
    } else if steps.iter().any(|step| step.get("commands").is_some() || step.get("image").is_some())
    {
        Some(System::Woodpecker)
    } else {
        let has_job =
            root.pairs().any(|(key, _, it)| !WORKFLOW_KEYS.contains(&key) && is_gitlab_job(it));
        (has("stages") || has("include") || has_job).then_some(System::GitLab)
    }
}

fn is_gitlab_job(node: &Node) -> bool {
    ["script", "extends", "trigger", "stage"].iter().any(|key| node.get(key).is_some())
}

/// Woodpecker's steps may be a map by name.
fn steps_of(job: &Node) -> Vec<&Node> {
    match job.get("steps").or_else(|| job.get("pipeline")) {
        Some(map) if map.pairs().any(|(_, _, it)| it.get("image").is_some()) => {
            map.pairs().map(|it| it.2).collect()
        }
        steps => steps.map(items).unwrap_or_default().iter().collect(),
    }
}

fn job(reader: &mut Reader, system: System, node: &Node) {
    for (key, line, value) in node.pairs() {
        let mut say = |advice: &str| reader.error(line, format!("`{key}`: {advice}"));
        let is_map = matches!(*value.value, Value::Map(_));
        match key {
            "needs" => say("write `after`; in nodewell, `needs` is for hardware"),
            "concurrency" if is_map => {
                say("write only the name; a newer push cancels older runs by itself")
            }
            "cache" => say("write `cache: [PATH]`, which needs no key"),
            "artifacts" => say("write `artifacts: [PATH]`, and `reports: {junit: [PATH]}`"),
            "services" if system != System::GitHub => {
                say("write `services: {NAME: {image: …, port: …}}`")
            }
            "services" => value
                .pairs()
                .for_each(|(_, _, it)| keys(reader, it, &["image", "env"], advice::SERVICE)),
            "on" => events(reader, value),
            "default" if system == System::GitLab => job(reader, system, value),
            _ if system == System::GitLab && (is_gitlab_job(value) || key.starts_with('.')) => {
                say(&format!(
                    "this job is a file of its own, .nodewell/workflows/{}.yml",
                    key.trim_start_matches('.')
                ));
                job(reader, system, value);
            }
            _ => key_of(reader, key, line, WORKFLOW_KEYS, advice::WORKFLOW),
        }
    }
    for step in steps_of(node) {
        match step.get("uses") {
            Some(uses) => {
                let name = uses.text().unwrap_or_default();
                reader.error(uses.line, format!("`uses: {name}`: {}", advice::about_action(name)));
            }
            None => keys(reader, step, STEP_KEYS, advice::STEP),
        }
    }
}

fn events(reader: &mut Reader, on: &Node) {
    for item in items(on) {
        item.text()
            .into_iter()
            .for_each(|it| key_of(reader, it, item.line, EVENT_KEYS, advice::EVENTS));
    }
    keys(reader, on, EVENT_KEYS, advice::EVENTS);
    on.pairs().for_each(|(_, _, it)| keys(reader, it, &["paths", "inputs"], advice::TRIGGER));
}

fn keys(reader: &mut Reader, node: &Node, ours: &[&str], advice: Advice) {
    node.pairs().for_each(|(key, line, _)| key_of(reader, key, line, ours, advice));
}

fn key_of(reader: &mut Reader, key: &str, line: usize, ours: &[&str], advice: Advice) {
    if !ours.contains(&key) && key != "<<" {
        let advice = advice::find(key, advice).unwrap_or("nodewell has nothing like it");
        reader.error(line, format!("`{key}`: {advice}"));
    }
}
