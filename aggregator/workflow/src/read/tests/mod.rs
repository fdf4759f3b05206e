mod refusals;

use std::time::Duration;

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::job::{CHECKOUT_KEYS, NEEDS, RESOURCES, SERVICE_KEYS, WORKFLOW_KEYS};
use super::steps::{SHARED_KEYS, STEP_KEYS, USES_KEYS};
use super::triggers::EVENT_KEYS;
use crate::setting::Setting;
use crate::*;

/// A name with no folder is in the first, and what is in `s/` is shared steps.
pub fn read(files: &[(&str, &[u8])]) -> Vec<WorkflowFile> {
    let source = |(name, text): &(&str, &[u8])| Source {
        path: if name.contains('/') { name.to_string() } else { format!("{}/{name}", FOLDERS[0]) },
        content: Ok(text.to_vec()),
    };
    let (shared, workflows): (Vec<_>, _) =
        files.iter().map(source).partition(|it| it.path.starts_with("s/"));
    parse_with(&workflows, &shared.into_iter().map(|it| (it.path, it.content)).collect())
}

#[track_caller]
fn valid(text: impl AsRef<[u8]>) -> Workflow {
    let file = read(&[("ci.yml", text.as_ref())]).remove(0);
    assert!(file.first_error().is_none(), "{:?}", file.mistakes);
    file.workflow
}

fn mistakes(text: &str) -> Vec<String> {
    let file = read(&[("ci.yml", text.as_bytes())]).remove(0);
    file.mistakes.iter().map(|mistake| format!("{}: {}", mistake.line, mistake.message)).collect()
}

#[test]
fn scalars_keep_their_source_text() {
    let workflow =
        valid("env:\n  A: 3.10\n  B: no\n  C: 0x1F\n  D: null\n  E:\n  F: ~\nsteps: [{run: true}]");
    let values: Vec<_> = workflow.job.env.values().collect();
    assert_eq!(values, ["3.10", "no", "0x1F", "null", "", "~"]);
    assert_eq!(workflow.job.steps[0].run, "true");
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let text = "\u{feff}timeout: 90s\r\nsteps:\r\n  - run: |\r\n      a\r\n      b\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for workflow in [valid(text), valid(utf16)] {
        assert_eq!(workflow.job.steps[0].run, "a\nb\n");
        assert_eq!(workflow.job.time_limit(), Duration::from_secs(90));
    }
}

#[test]
fn aliases_and_merges_work() {
    let workflow = valid("env: &base {A: 1, B: 2}\nsteps:\n- run: x\n  env: {<<: *base, B: 3}");
    assert_eq!(workflow.job.steps[0].env.values().collect::<Vec<_>>(), ["1", "3"]);
}

#[test]
fn a_flood_of_aliases_or_nesting_is_refused() {
    let mut bomb = "a0: &a0 [x, x]\n".to_owned();
    bomb.extend((1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)));
    assert!(mistakes(&bomb)[0].contains("aliases expanded"));
    assert!(mistakes(&format!("a: {}{}", "[".repeat(99), "]".repeat(99)))[0].contains("nested"));
    let mut chain = "steps:\n- &a0 {run: x}\n".to_owned();
    chain.extend((1..5000).map(|n| format!("- &a{n} {{<<: *a{}}}\n", n - 1)));
    assert!(mistakes(&chain)[0].contains("aliases expanded"));
}

#[test]
fn every_mistake_is_reported_with_its_line() {
    let text = "imgae: x\ntimeout: soon\non: {push: {refs: [main]}}\nsteps:\n  - rnu: x\n  - uses: y\n\
                attach: z\nenv: {A-B: 1}\ntimeout: 1\nartifacts: [../x]\n";
    assert_eq!(
        mistakes(text),
        [
            "1: unknown key `imgae` in the workflow; did you mean `image`?",
            "2: `timeout`: \"soon\" is not a time from 1s to 7d; write minutes (30), or `90s` or `2h`",
            "3: `refs`: write the full name, such as `refs/heads/main`",
            "5: unknown key `rnu` in a step; did you mean `run`?",
            "5: a step needs `run`",
            "6: `uses`: actions are not offered; write the commands in `run`, or name a file of \
             shared steps, such as `./.nodewell/steps/setup.yml`",
            "7: `attach` is a knotless key that has no effect here",
            "8: \"A-B\" is not a variable's name: use letters, digits and `_`, with no digit first",
            "9: `timeout` is given twice",
            "10: `artifacts`: \"../x\" is not in the workspace; copy it to $NODEWELL_RUN_OUTPUTS instead",
        ]
    );
}

#[test]
fn a_no_break_space_is_named_only_beside_a_mistake() {
    let found = mistakes("steps:\n\u{a0}\u{a0}- run: x");
    assert!(found[0].contains("line 2 has a no-break space"), "{found:?}");
    assert_eq!(valid("steps:\n- run: echo a\u{a0}b").job.steps[0].run, "echo a\u{a0}b");
}

#[test]
fn a_negated_command_is_not_silently_taken_for_a_tag() {
    assert!(mistakes("steps:\n- run: ! grep x y")[0].contains("in quotes"));
}

#[test]
fn triggers_choose_refs() {
    let runs = |on: &str, full_ref| {
        valid(format!("{on}\nsteps: [{{run: x}}]")).on.find(Event::Push, full_ref).is_some()
    };
    assert!(runs("", "refs/heads/a/b"));
    assert!(!runs("", "refs/tags/v1"));
    assert!(!runs("on: {}", "refs/heads/main"));
    assert!(!runs("on: [pull, asked]", "refs/heads/main"));
    assert!(runs("on:\n  push:", "refs/heads/main"));
    assert!(runs("on: {push: {refs: 'refs/heads/*'}}", "refs/heads/a/b"));
    assert!(!runs("on: {push: {refs: ['refs/tags/v*']}}", "refs/heads/v1"));
}

#[test]
fn paths_filter_only_a_known_diff() {
    let workflow = valid("on: {push: {paths: ['src/**', '*.toml', docs/]}}\nsteps: [{run: x}]");
    let trigger = workflow.on.find(Event::Push, "refs/heads/main").unwrap();
    let wants = |path: &str| trigger.wants(Some(&[path.to_owned()]));
    assert!(wants("src/a/b.rs") && wants("Cargo.toml") && wants("docs/a/b.md"));
    assert!(!wants("a/Cargo.toml") && !wants("docs2/a.md"));
    assert!(trigger.wants(None));
}

#[test]
fn an_empty_list_of_patterns_is_a_mistake() {
    assert_eq!(
        mistakes("on:\n  push:\n    paths:\nsteps: [{run: x, on: {refs: []}}]"),
        [
            "3: `paths` is empty, so nothing matches; leave it out",
            "4: `refs` is empty, so nothing matches; leave it out",
        ]
    );
}

#[test]
fn after_orders_workflows_and_refuses_circles_and_strangers() {
    let files = read(&[
        ("a.yml", b"after: b\nsteps: [{run: x}]"),
        ("b.yml", b"steps: [{run: x}]"),
        ("c.yml", b"after: c\nsteps: [{run: x}]"),
        ("d.yml", b"after: bb\nsteps: [{run: x}]"),
    ]);
    let seen: Vec<_> =
        files.iter().map(|file| (file.name(), file.first_error().is_some())).collect();
    assert_eq!(seen, [("b", false), ("a", false), ("d", true), ("c", true)]);
}

#[test]
fn the_schema_has_the_keys_that_are_read() {
    let schema: serde_json::Value = serde_json::from_str(JSON_SCHEMA).unwrap();
    for (pointer, keys) in [
        ("/properties", WORKFLOW_KEYS),
        ("/$defs/step/properties", STEP_KEYS),
        ("/$defs/uses/properties", USES_KEYS),
        ("/$defs/sharedSteps/properties", SHARED_KEYS),
        ("/properties/checkout/properties", CHECKOUT_KEYS),
        ("/properties/services/additionalProperties/properties", SERVICE_KEYS),
        ("/properties/needs/properties", &NEEDS.each_ref().map(Setting::key)),
        ("/properties/resources/properties", &RESOURCES.each_ref().map(Setting::key)),
        ("/$defs/events/properties", EVENT_KEYS),
    ] {
        let described = schema.pointer(pointer).unwrap().as_object().unwrap().keys();
        let mut described: Vec<_> = described.filter(|key| *key != "attach").collect();
        let mut read = keys.to_vec();
        described.sort();
        read.sort();
        assert_eq!(described, read);
    }
}

/// Runs are stored with this JSON, so it may gain keys and must lose none.
#[test]
fn a_job_is_stored_under_these_names() {
    let text = "image: rust\nshell: sh\nexecutor: big\nresources: {cpu: 2, memory: 1KiB}\nafter: b\n\
        needs: {gpu: amdgpu, disk: ssd}\nsuperseded: finish\ncheckout: {lfs: false}\nenv: {A: $B}\n\
        services: {s: {image: s, env: {discovery.type: one}}}\nsecrets: [K, {name: M, embed: true}]\n\
        cache: [target]\nartifacts: [./dist/]\ntimeout: 1.5\nstop: z\nsteps:\n- {run: x, shell: bash, \
        timeout: 2s, env: {C: d}, secrets: [], on: {refs: [refs/tags/*]}, finish: true}";
    let path = ".knotless/workflows/a.yml";
    let mut files = read(&[(path, text.as_bytes()), ("b.yml", b"steps: [{run: x}]")]);
    let mut job = files.remove(1).workflow.job;
    assert!(job.warnings[0].contains("`A`: $B stays text"), "{job:?}");
    job.warnings = vec!["w".to_owned()];
    let stored = json!({
        "name": "a", "after": ["b"], "superseded": "finish", "image": "rust", "size": "big",
        "size_is_hint": true, "resources": {"millicores": 2000, "memory_bytes": 1024},
        "needs": {"gpu": {"driver": "amdgpu"}, "disk": "ssd"},
        "services": [{"name": "s", "image": "s", "env": {"discovery.type": "one"}}],
        "checkout": {"lfs": false, "submodules": true}, "workspace": "work",
        "variable_prefix": "KNOTLESS_RUN_", "env": {"A": "$B"}, "secrets": ["K", "M"],
        "embeds": ["M"], "cache": ["target"], "artifacts": ["dist"], "timeout_ms": 90_000,
        "steps": [{"name": "x", "run": "x", "shell": "bash", "timeout_ms": 2000, "env": {"C": "d"},
            "secrets": [], "refs": ["refs/tags/*"], "finish": true}],
        "stop": {"name": "stop", "run": "z", "shell": "sh"}, "warnings": ["w"],
    });
    assert_eq!(serde_json::to_value(&job).unwrap(), stored);
    assert_eq!(serde_json::from_value::<Job>(stored).unwrap(), job);
    let plain = serde_json::to_string(&files[0].workflow.job).unwrap();
    assert_eq!(plain, r#"{"name":"b","steps":[{"name":"x","run":"x"}]}"#);
}

#[test]
fn one_name_in_both_folders_is_an_error_that_a_push_shows() {
    let off = b"on: {}\nsteps: [{run: x}]";
    let files = read(&[("ci.yml", off), (".knotless/workflows/ci.yml", b"steps: [{run: x}]")]);
    assert!(files[0].first_error().unwrap().message.contains(".knotless/workflows/ci.yml has"));
    assert!(files[0].workflow.on.find(Event::Push, "refs/heads/main").is_some());
}

#[test]
fn a_later_pattern_takes_away_and_a_first_one_cannot() {
    let on = "on: {push: {refs: ['refs/heads/*', '!*/wip'], paths: ['**.go', '!docs', docs/a.go]}}";
    let on = valid(format!("{on}\nsteps: [{{run: x}}]")).on;
    assert!(on.find(Event::Push, "refs/heads/wip").is_none());
    let trigger = on.find(Event::Push, "refs/heads/main").unwrap();
    let wanted = ["pkg/m.go", "docs/b.go", "docs/a.go"].map(|it| trigger.wants(Some(&[it.into()])));
    assert_eq!(wanted, [true, false, true]);
    assert!(mistakes("on: {push: {paths: ['!docs']}}\nsteps: [{run: x}]")[0].contains("first"));
}

#[test]
fn a_word_that_is_like_no_key_gets_no_suggestion() {
    for key in ["title", "version", "notify", "branches", "volumes", "cron"] {
        let expected = format!("1: unknown key `{key}` in the workflow");
        assert_eq!(mistakes(&format!("{key}: x\nsteps: [{{run: x}}]")), [expected]);
    }
}

#[test]
fn a_list_past_its_limit_is_refused_unread() {
    let many = |count| "A,".repeat(count);
    for key in ["secrets", "after", "runners", "cache", "artifacts"] {
        let found = mistakes(&format!("{key}: [{}]\nsteps: [{{run: x}}]", many(10_001)));
        assert!(matches!(&found[..], [one] if one.contains("may have at most")), "{found:?}");
    }
    let text = format!("secrets: [{}]\nsteps: [{}]", many(200), "{run: x},".repeat(201));
    assert!(read(&[("ci.yml", text.as_bytes())])[0].workflow.job.steps.is_empty());
}

#[test]
fn the_files_of_a_repository_share_one_limit() {
    let text = format!("stop: &a {}\nsteps: [{}]", "x".repeat(9000), "{run: *a},".repeat(200));
    let names: Vec<_> = (0..6).map(|n| format!("{n}.yml")).collect();
    let files = read(&names.iter().map(|name| (&**name, text.as_bytes())).collect::<Vec<_>>());
    assert!(files[3].first_error().is_none());
    assert!(files[4].first_error().unwrap().message.contains("larger than 8 MiB"));

    let mut selection = Selection::default();
    let admitted: Vec<_> =
        (0..200).filter_map(|_| selection.admit("a/b.yml", true, 1 << 18)).collect();
    assert_eq!((admitted.len(), admitted.iter().flatten().count()), (101, 16));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_gives_an_error_or_a_job_that_can_be_stored(
        lines in proptest::collection::vec(
            "(env|secrets|on|after|artifacts|cache|timeout|needs|checkout|shell|matrix|if|image|<<): \
             (&a )?(\\*a|\\[|\\{|\\]|\\}|, |: |a|é|\\$A|\\*\\*|push|name|gpu|2|'|\\$\\{\\{ sha \\}\\}|\n  ){0,5}",
            0..3,
        ),
    ) {
        let text = format!("steps: [{{run: x}}]\n{}", lines.join("\n"));
        let file = read(&[("ci.yml", text.as_bytes())]).remove(0);
        if file.first_error().is_none() {
            let stored = serde_json::to_string(&file.workflow.job)?;
            prop_assert_eq!(serde_json::from_str::<Job>(&stored)?, file.workflow.job);
        }
    }
}
